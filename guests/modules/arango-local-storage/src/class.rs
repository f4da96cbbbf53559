//! The StorageClass, and which class is the cluster's default.

use k8s::api::storage::v1::StorageClass;
use kubegraft_sdk::prelude::*;

use crate::api::{ArangoLocalStorage, is_true};

pub const PROVISIONER: &str = "storage.arangodb.com/localstorage";
const IS_DEFAULT: &str = "storageclass.kubernetes.io/is-default-class";
/// Names the resource that made a class the default. A mark without it is an administrator's.
const HOLDER: &str = "storage.arangodb.com/default-for";

/// Plans the class and the default marks. Gives `None` until the class exists.
pub fn ensure(
    storage: &ArangoLocalStorage,
    name: &str,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<Option<Condition>> {
    let Some(class) = pass.get::<StorageClass>(name)? else {
        let class = json!({
            "provisioner": PROVISIONER,
            "reclaimPolicy": "Retain",
            "volumeBindingMode": "WaitForFirstConsumer",
        });
        plan.child::<StorageClass>(name, class).create_only().retain();
        return Ok(None);
    };
    let ready = |holds, reason, message: String| {
        Ok(Some(Condition::new("StorageClassReady", holds).reason(reason).message(message)))
    };
    if class.provisioner != PROVISIONER {
        let why =
            format!("StorageClass {name} has provisioner {}, not {PROVISIONER}", class.provisioner);
        return ready(false, "ForeignProvisioner", why);
    }
    if storage.wants_default() {
        if let Some(rival) = make_default(storage, &class, pass, plan)? {
            let why = format!(
                "ArangoLocalStorage {rival} has the default class; turn isDefault off in one"
            );
            return ready(false, "DefaultClassConflict", why);
        }
    } else if holder(&class) == Some(storage.name()) {
        plan.patch(class.target(), mark(None));
    }
    ready(true, "Available", format!("StorageClass {name} exists"))
}

/// Moves the mark to our class, unless another resource holds it. Then it gives that one's name.
fn make_default(
    storage: &ArangoLocalStorage,
    ours: &StorageClass,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<Option<String>> {
    let me = storage.name();
    let classes = pass.list::<StorageClass>(&Selector::all())?;
    for class in &classes {
        let Some(rival) = holder(class).filter(|rival| *rival != me) else { continue };
        // If two resources marked their classes at the same moment, the first name wins.
        let outranked = holder(ours) == Some(me) && me < rival;
        if !outranked && still_wants_default(rival, pass)? {
            return Ok((class.name() != ours.name()).then(|| rival.into()));
        }
    }
    for other in classes.iter().filter(|class| is_default(class) && class.name() != ours.name()) {
        plan.patch(other.target(), mark(None));
    }
    if classes.iter().any(|class| is_default(class) != (class.name() == ours.name())) {
        let why = "to choose another, turn storageClass.isDefault off";
        plan.event("DefaultClass", format!("made {} the only default class; {why}", ours.name()));
    }
    plan.patch(ours.target(), mark(Some(me)));
    Ok(None)
}

fn still_wants_default(name: &str, pass: &Pass) -> Result<bool> {
    match pass.get::<ArangoLocalStorage>(name) {
        // A malformed resource keeps what it has, and must not stop this one.
        Err(ReadError::Other(_)) => Ok(true),
        storage => Ok(storage?.is_some_and(|storage| storage.wants_default())),
    }
}

pub fn is_default(class: &StorageClass) -> bool {
    class.annotation(IS_DEFAULT).is_some_and(is_true)
}

fn holder(class: &StorageClass) -> Option<&str> {
    class.annotation(HOLDER).filter(|_| is_default(class))
}

/// The patch that makes a class the default for this resource, or for `None`, not the default.
fn mark(holder: Option<&str>) -> Value {
    let annotations = json!({ IS_DEFAULT: holder.is_some().to_string(), HOLDER: holder });
    json!({ "metadata": { "annotations": annotations } })
}
