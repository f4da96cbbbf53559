//! The objects that `load -o` prints, for another tool to apply.

use anyhow::{Result, ensure};
use kubegraft_api::{Grants, Permission, PolicyModule, WebhookEndpoint};
use kubegraft_core::model::json::text;
use kubegraft_core::model::{Guest, Manifest};
use kubegraft_registry::storage;
use serde_json::{Value, json};

use crate::cluster::{access, crds, rbac, webhooks};
use crate::module::code::Code;
use crate::output;

/// What is printed only if the command line asks for it.
pub struct PrintOptions {
    pub crds: bool,
    pub mode: bool,
    pub steps: bool,
    /// With the hosts' authority, the webhooks are printed.
    pub authority: Option<String>,
}

impl PrintOptions {
    pub fn objects(&self, code: &Code, mut module: PolicyModule) -> Result<Vec<Value>> {
        let (manifest, name) =
            (&module.spec.options().manifest(code.module.manifest())?, module.name().to_owned());
        let mut objects = self.definitions(manifest)?;
        let rights = Grants::needed(manifest, &module.spec.namespaces);
        let listed = self.list_rights(manifest, &rights);
        format!("{name} asks for these rights:\n{listed}").lines().for_each(output::note);
        rights.store_in(&mut module.spec.calls);
        // Printing a Namespace would let `kubectl delete -f` take all that is in it.
        for namespace in &Grants::needed(manifest, &[]).namespaces() & &rights.namespaces() {
            output::note(format!("Create the namespace {namespace} first, if it does not exist."));
        }
        objects.extend(rbac::objects(&name, &rights));
        let (parent, narrowed) =
            (&manifest.parent.kind, Grants::needed(manifest, &["default".into()]));
        if rights.may_release(parent, None)
            && !parent.cluster_scoped
            && narrowed.rules().contains_key(&None)
        {
            objects.extend(rbac::to_release(&name, "parents", None, parent));
        }
        for further in &manifest.controllers {
            let (role, kind) = (format!("controller:{}", further.name), &further.parent.kind);
            let scopes = rights
                .permissions()
                .filter(|one| **one == Permission::to_patch(kind, one.namespace.as_deref()));
            objects
                .extend(scopes.flat_map(|one| {
                    rbac::to_release(&name, &role, one.namespace.as_deref(), kind)
                }));
        }
        let endpoint = WebhookEndpoint { authority: self.authority.clone(), ..Default::default() };
        let hooks = webhooks::objects(&module, manifest, &endpoint);
        if self.authority.is_some() {
            objects.extend(hooks);
        } else if !hooks.is_empty() {
            output::note("The module's webhooks are not printed. --webhook-ca adds them.");
        }
        if module.spec.source.reference.is_none() {
            let (stored, chunks) = storage::pack_to_apply(&code.wasm, &name);
            module.spec.source.config_maps = stored.config_maps;
            objects.extend(chunks);
        }
        // Argo CD then removes it before the rights with which the host releases its parents.
        let wave = ("argocd.argoproj.io/sync-wave".into(), "1".into());
        module.metadata.annotations = Some([wave].into());
        let mut object = json!(module);
        if self.steps {
            object["spec"]["rollout"]["steps"] = json!(module.spec.rollout.steps);
        }
        if let Some(spec) = object["spec"].as_object_mut().filter(|_| !self.mode) {
            spec.remove("mode");
        }
        objects.push(object);
        Ok(objects)
    }

    /// All that applying the objects grants, which includes the webhooks' powers if they are printed.
    fn list_rights(&self, manifest: &Manifest, rights: &Grants) -> String {
        let hooks = self.authority.as_ref().map(|_| webhooks::new_powers(manifest, None));
        access::describe(manifest, rights, &hooks.unwrap_or_default())
    }

    fn definitions(&self, manifest: &Manifest) -> Result<Vec<Value>> {
        let definitions = crds::objects(manifest);
        let to_create = "`kubegraft inspect FILE --crds | kubectl create -f -` adds it if it is \
                         missing, and replaces nothing";
        for crd in &definitions {
            let name = text(&crd["metadata"]["name"]);
            ensure!(
                !self.crds || !crds::is_stand_in(manifest, crd),
                "the module's CRD {name} may only stand in for another operator's, which applying \
                 it would replace; leave out --with-crds. {to_create}"
            );
            output::note(match self.crds {
                true => format!(
                    "warning: applying this replaces any CRD {name} in the cluster, unchecked, and \
                     deleting it deletes every object of that kind."
                ),
                false => format!("The CRD {name} is not printed. {to_create}."),
            });
        }
        Ok(if self.crds { definitions } else { vec![] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rights_include_the_powers_of_the_webhooks_that_are_printed() {
        let parent = json!({
            "apiVersion": "example.com/v1", "kind": "Db", "plural": "dbs",
            "default": true, "validate": true,
        });
        let manifest = json!({ "manifestVersion": 1, "name": "db", "parent": parent });
        let manifest = Manifest::parse(&manifest.to_string()).unwrap();
        let listed = |authority| {
            let options = PrintOptions { crds: false, mode: false, steps: false, authority };
            options.list_rights(&manifest, &Grants::needed(&manifest, &[]))
        };
        let powers = "  change the spec of each Db.example.com at admission\n  \
                      refuse any Db.example.com at admission\n";
        assert_eq!(listed(Some("certificate".into())), listed(None) + powers);
    }
}
