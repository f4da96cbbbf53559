//! Keeps one ConfigMap under a generated name. The setting `fault` plants a mistake in it.

use k8s::api::core::v1::{ConfigMap, PersistentVolumeClaim, Secret};
use kubegraft_sdk::prelude::*;

resource!(Widget, "faults.kubegraft.dev", "v1", "widgets", Namespaced, spec: Spec, status: Status);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Spec {
    size: u32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Status {
    id: Option<String>,
    passes: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct Settings {
    #[serde(default)]
    fault: String,
}

export!(
    Module::new(reconcile)
        .settings::<Settings>()
        .crd(Crd::of::<Widget>())
        .owns::<ConfigMap>()
        .owns::<PersistentVolumeClaim>()
        .reads_with::<Secret>(|secrets| secrets.on_demand())
);

fn reconcile(widget: &Widget, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    let fault = pass.settings::<Settings>()?.fault;
    if widget.spec.size == 0 {
        return Err(invalid("spec.size must be at least 1"));
    }
    match (pass.get::<Secret>("license"), fault.as_str()) {
        (Ok(Some(_)), _) => {}
        (Ok(None), "returns-early") | (Err(_), "swallows-errors") => return Ok(Outcome::Done),
        (Ok(None), _) => return Ok(Outcome::Waiting("there is no license".into())),
        (Err(why), _) => return Err(why.into()),
    }

    let status = widget.status.as_ref();
    let random = digest(&pass.random("id"))[..8].to_owned();
    let id = status.and_then(|status| status.id.clone()).unwrap_or(random.clone());
    match fault.as_str() {
        "loses-id" | "leaks-claim" => plan.status(json!({ "id": id })),
        _ => plan.checkpoint(json!({ "id": id })),
    }

    let name = format!("{}-{id}", widget.name());
    let mut data = json!({ "size": widget.spec.size.to_string() });
    match fault.as_str() {
        "never-settles" => {
            plan.status(json!({ "passes": status.and_then(|it| it.passes).unwrap_or(0) + 1 }));
        }
        "reads-seed" => data["token"] = random.into(),
        "reads-clock" => data["updated"] = pass.now_unix_ms().to_string().into(),
        // No fault: it asks for a pass when the day ends.
        "counts-days" => {
            const DAY_MS: u64 = 86_400_000;
            data["day"] = (pass.now_unix_ms() / DAY_MS).to_string().into();
            let left = DAY_MS - pass.now_unix_ms() % DAY_MS;
            plan.requeue_after(std::time::Duration::from_millis(left));
        }
        "sets-unknown-status" => plan.status(json!({ "colour": "red" })),
        "panics" => panic!("size {} is too much", widget.spec.size),
        // The child gets another name, and the plan waits until that one exists.
        "renames" => {
            let renamed = format!("{name}-v2");
            plan.child::<ConfigMap>(&renamed, json!({ "data": data }));
            return Ok(match pass.child::<ConfigMap>(&renamed)? {
                Some(_) => Outcome::Done,
                None => Outcome::Waiting("the new ConfigMap does not exist yet".into()),
            });
        }
        // Only the API server refuses this key, so no preview fails.
        "breaks-large" if widget.spec.size > 1 => data["not a key"] = "".into(),
        "marks-all-and-breaks-large" => {
            data[if widget.spec.size > 1 { "not a key" } else { "small" }] = "".into();
        }
        // No fault: it changes only the large widgets.
        "marks-large" if widget.spec.size > 1 => data["large"] = "yes".into(),
        "leaks-claim" => {
            let resources = json!({ "requests": { "storage": "1Gi" } });
            let spec = json!({ "accessModes": ["ReadWriteOnce"], "resources": resources });
            plan.child::<PersistentVolumeClaim>(&name, json!({ "spec": spec }));
            return Ok(Outcome::Done);
        }
        _ => {}
    }
    plan.child::<ConfigMap>(&name, json!({ "data": data }));
    Ok(Outcome::Done)
}
