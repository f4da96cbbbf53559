//! What Kubernetes' own controllers do about deletions. It happens between passes, and at once.

use serde_json::{Value, json};

use super::api_server::CLAIM_PROTECTION;
use super::store::{CONTENTS, ClusterState, Store, namespace};
use crate::model::json::items;
use crate::model::{ApiError, Object};

/// A real API server puts this finalizer on every PersistentVolume.
const VOLUME_PROTECTION: &str = "kubernetes.io/pv-protection";

/// Collects garbage, empties deleted namespaces, and removes the finalizers that waited for that.
pub fn collect(store: &Store) -> Result<(), ApiError> {
    loop {
        let state = store.state();
        let mut changed = false;
        for object in state.objects.values() {
            changed |= collect_one(store, &state, object)?;
        }
        if !changed {
            return Ok(());
        }
    }
}

/// Takes the next step that is due for one object. Returns whether there was one.
fn collect_one(store: &Store, state: &ClusterState, object: &Object) -> Result<bool, ApiError> {
    let (id, meta) = (&object.id, &object.meta);
    if !meta.deleting {
        let ownerless = !meta.owners.is_empty()
            && meta.owners.iter().all(|owner| state.gone.contains(&owner.uid));
        let home = id.key.namespace().and_then(|name| state.objects.get(&namespace(name)));
        let doomed = ownerless || home.is_some_and(|home| home.meta.deleting);
        return if doomed { store.delete(id, false).map(|()| true) } else { Ok(false) };
    }
    let mut others = state.objects.values();
    let released = if object.has_finalizer("orphan") {
        for dependent in others
            .filter_map(|other| store.get(&other.id))
            .filter(|other| other.is_owned_by(&meta.uid))
        {
            let metadata = dependent.field("metadata").unwrap_or_default();
            let owners = items(&metadata["ownerReferences"])
                .iter()
                .filter(|owner| owner["uid"] != *meta.uid);
            let owners: Value = owners.cloned().collect();
            store.patch(&dependent.id, json!({ "metadata": { "ownerReferences": owners } }))?;
        }
        "orphan"
    } else if object.has_finalizer(CLAIM_PROTECTION) && !others.any(|pod| mounts(pod, object)) {
        CLAIM_PROTECTION
    } else if object.has_finalizer(VOLUME_PROTECTION) && !is_bound(object) {
        VOLUME_PROTECTION
    } else if object.has_finalizer(CONTENTS)
        && others.all(|other| other.id.key.namespace != id.key.name)
    {
        CONTENTS
    } else {
        return Ok(false);
    };
    let finalizers: Vec<_> = meta.finalizers.iter().filter(|name| *name != released).collect();
    store.patch(id, json!({ "metadata": { "finalizers": finalizers } })).map(|_| true)
}

fn is_bound(volume: &Object) -> bool {
    volume.field("status").is_ok_and(|status| status["phase"] == "Bound")
}

fn mounts(pod: &Object, claim: &Object) -> bool {
    let names = |volume: &Value| volume["persistentVolumeClaim"]["claimName"] == *claim.id.key.name;
    pod.id.kind.is("v1", "Pod")
        && pod.id.key.namespace == claim.id.key.namespace
        && pod.field("spec").is_ok_and(|spec| items(&spec["volumes"]).iter().any(names))
}
