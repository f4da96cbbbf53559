//! The admin's password, users and roles.

use super::driver::credential;
use super::stand_in::DEFAULT_CREDENTIAL;
use super::*;

fn control(users: Value, roles: Value) -> Value {
    json!({ "aerospikeAccessControl": { "users": users, "roles": roles } })
}

fn with_app(role: Value) -> Value {
    let app = json!({ "name": "app", "secretName": "app", "roles": ["orders", "read"] });
    control(json!([admin("auth"), app]), json!([with(role, json!({ "name": "orders" }))]))
}

#[track_caller]
fn assert_password(world: &mut World, user: &str, password: &str) {
    assert_eq!(world.settle().result, Ok(Outcome::Done));
    assert_eq!(world.database().accounts.users[user].credential, credential(password).as_bytes());
}

/// The expected value is from libxcrypt.
#[test]
fn a_password_is_hashed_as_other_clients_hash_it() {
    assert_eq!(crate::server::login::credential(b"admin"), DEFAULT_CREDENTIAL);
}

#[test]
fn users_and_roles_follow_the_spec_and_other_peoples_stay() {
    let mut world = World::running(secure());
    assert_password(&mut world, "admin", "first-password");
    world.database().accounts.roles.entry("theirs".into()).or_default();

    let role =
        json!({ "privileges": ["read.test.a", "data-admin"], "whitelist": ["192.0.2.1/32"] });
    world.secret("app", &[("password", "app-password")]).edit(with_app(role));
    assert_password(&mut world, "app", "app-password");
    world.edit(with_app(json!({ "privileges": ["write.test"], "readQuota": 7 })));
    assert_password(world.secret("app", &[("password", "app-rotated")]), "app", "app-rotated");
    {
        let role = &world.database().accounts.roles["orders"];
        assert_eq!(Vec::from_iter(&role.privileges), [b"\x0d\x04test\x00"]);
        assert_eq!((role.whitelist.len(), role.quotas), (0, [7, 0]));
    }
    world.database().accounts.users.remove("app");
    assert_password(&mut world, "app", "app-rotated");

    assert_password(
        world.edit(control(json!([admin("auth")]), json!([]))),
        "admin",
        "first-password",
    );
    let accounts = &world.database().accounts;
    assert_eq!(
        Vec::from_iter(accounts.users.keys().chain(accounts.roles.keys())),
        ["admin", "theirs"]
    );
    assert!(world.restarts.is_empty());
}

#[test]
fn the_admin_password_survives_a_crash_between_two_rotations() {
    let mut world = World::running(secure());
    world.secret("second", &[("password", "second-password")]);
    world.secret("third", &[("password", "third-password")]);
    world.edit(control(json!([admin("second")]), json!([]))).dies_after = Some(1);
    (0..20)
        .find(|_| !world.pass().actions().is_empty() && !world.database().orders.is_empty())
        .unwrap();
    world.edit(control(json!([admin("third")]), json!([]))).dies_after = None;
    assert_password(&mut world, "admin", "third-password");
}

#[test]
fn a_rotation_that_is_taken_back_after_a_crash_brings_back_the_old_password() {
    let mut world = World::running(secure());
    world.secret("second", &[("password", "second-password")]);
    world.edit(control(json!([admin("second")]), json!([]))).dies_after = Some(1);
    (0..20)
        .find(|_| !world.pass().actions().is_empty() && !world.database().orders.is_empty())
        .unwrap();
    world.edit(control(json!([admin("auth")]), json!([]))).dies_after = None;
    assert_password(&mut world, "admin", "first-password");
}

#[test]
fn an_admin_secret_that_is_edited_in_place_needs_the_previous_password() {
    let mut world = World::running(secure());
    world.secret("auth", &[("password", "new-password")]).settle();
    assert!(world.blocked().contains("under the key previous-password"), "{}", world.blocked());
    world.secret("auth", &[("password", "new-password"), ("previous-password", "first-password")]);
    assert_password(&mut world, "admin", "new-password");
}

#[test]
fn security_is_turned_on_by_a_rolling_restart() {
    let mut world = World::running(json!({}));
    world.secret("auth", &[("password", "first-password")]).edit(secure());
    assert_password(&mut world, "admin", "first-password");
    assert_eq!((world.restarts.len(), world.database().unquiesced_stops.len()), (3, 0));
}

#[test]
fn an_access_control_with_a_fault_changes_nothing_and_names_it() {
    let mut world = World::running(secure());
    let weak = with(admin("auth"), json!({ "roles": ["user-admin"] }));
    for (patch, saying) in [
        (control(json!([weak]), json!([])), "sys-admin and user-admin"),
        (control(json!([admin("auth"), admin("auth")]), json!([])), "listed twice"),
        (control(json!([admin("auth")]), json!([{ "name": "a;b" }])), "1 to 63 bytes"),
        (control(json!([admin("auth")]), json!([{ "name": "read" }])), "every server has"),
        (with_app(json!({ "privileges": ["sys-admin.test"] })), "cannot have a namespace"),
        (with_app(json!({ "privileges": ["reed"] })), "is not a privilege"),
        (with_app(json!({})), "create Secret app"),
    ] {
        world.edit(patch).settle();
        assert!(world.blocked().contains(saying), "{}", world.blocked());
        assert_eq!(world.database().orders, [""; 0]);
    }
}
