//! A parent is Ready only if its writes succeeded.

use super::*;

fn ready_with(child: Value) -> Value {
    let status = json!({ "conditions": [{ "type": "Ready", "status": "True" }] });
    with(applying(&[child]), json!({ "status": status }))
}

#[test]
fn a_parent_whose_write_failed_is_not_ready() {
    let f = Field::start();
    assert_eq!(condition(&f.run("a", ready_with(map("c"))), "Ready")["status"], "True");

    let refused = f.run("a", ready_with(bad_map("c")));
    let ready = condition(&refused, "Ready");
    assert_eq!((text(&ready["status"]), text(&ready["reason"])), ("False", "WriteFailed"));
    assert!(text(&ready["message"]).contains("not a key"), "{ready}");

    // A module that gives up on the write cannot claim to be ready either.
    let giving_up = with(ready_with(bad_map("c")), json!({ "onFailure": { "outcome": "retry" } }));
    assert_eq!(condition(&f.run("a", giving_up), "Ready")["status"], "False");

    f.run("a", ready_with(map("c")));
    f.wait_condition("Probe", "a", "Ready", "True");
}
