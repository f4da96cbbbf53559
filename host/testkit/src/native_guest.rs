//! A module for unit tests, whose hooks are a Rust function.

use std::sync::Arc;

use kubegraft_core::model::{
    Guest, Hook, Instance, Limits, Manifest, Outcome, Plan, Target, Trap, Verdict, World,
};
use serde_json::{Value, json};

type Hooks = fn(&dyn World, Hook) -> (Outcome, Plan);

/// The module `db`, whose parent is a Db and which owns ConfigMaps. `more` is merged into its
/// manifest.
pub fn guest(more: &Value, hooks: Hooks) -> Arc<dyn Guest> {
    let mut manifest = json!({
        "manifestVersion": 1,
        "name": "db",
        "parent": { "apiVersion": "example.com/v1", "kind": "Db", "plural": "dbs" },
        "owns": [{ "apiVersion": "v1", "kind": "ConfigMap", "plural": "configmaps" }],
    });
    json_patch::merge(&mut manifest, more);
    Arc::new(NativeGuest {
        manifest: Manifest::parse(&manifest.to_string()).unwrap().into(),
        hooks,
    })
}

pub fn config_map(name: &str) -> Target {
    Target {
        api_version: "v1".into(),
        kind: "ConfigMap".into(),
        namespace: None,
        name: name.into(),
    }
}

struct NativeGuest {
    manifest: Arc<Manifest>,
    hooks: Hooks,
}

struct NativeInstance {
    world: Arc<dyn World>,
    hooks: Hooks,
}

impl Guest for NativeGuest {
    fn manifest(&self) -> &Arc<Manifest> {
        &self.manifest
    }

    fn start(&self, world: Arc<dyn World>, _: Limits) -> Result<Box<dyn Instance>, Trap> {
        Ok(Box::new(NativeInstance { world, hooks: self.hooks }))
    }
}

impl Instance for NativeInstance {
    fn call(&mut self, hook: Hook) -> Result<(Outcome, Plan), Trap> {
        Ok((self.hooks)(&*self.world, hook))
    }

    fn diff(&mut self, _: &str, _: &str) -> Result<Verdict, Trap> {
        Err(Trap("this module has no diff hook".into()))
    }
}
