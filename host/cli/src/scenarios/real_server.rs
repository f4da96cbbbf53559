//! A real API server behind the scenarios' store.
//!
//! No controller runs beside it. The harness plays their part here too, so a run has no races.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::ServiceAccount;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kubegraft_cluster::{Cache, Client, ClusterWriter, Origin, Patch, ResourceEventHandler, Role};
use kubegraft_core::fake::{Request, Server};
use kubegraft_core::model::{
    ApiError, Kind, Object, ObjectId, UnreadableObject, Write, Writer, tracking,
};
use kubegraft_testkit::local::{ControlPlane, Options, runtime};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::cluster::objects::{apply, id_of};
use crate::cluster::wait;

const TIMEOUT: Duration = Duration::from_secs(120);
/// The server makes these itself, and will not delete most of them.
const BUILT_IN_NAMESPACES: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

pub struct RealServer {
    cache: Arc<Cache>,
    contents: Mutex<Contents>,
    plane: ControlPlane,
}

/// What the scenarios have put on the server.
#[derive(Default)]
struct Contents {
    /// Each kind in use: the CRD that it was installed from, and whether status is a subresource.
    served: HashMap<Arc<Kind>, (Option<Value>, bool)>,
    created: BTreeSet<ObjectId>,
    /// Each UID that the scenario sees, with the one that the server chose.
    uids: Vec<(String, String)>,
}

impl Contents {
    /// Whether the server may have this object though the scenario has not made it: a built-in
    /// namespace or role, or the ServiceAccount that was made for a Pod.
    fn may_have(&self, id: &ObjectId) -> bool {
        is_built_in(id)
            || id.kind.is("rbac.authorization.k8s.io/v1", "ClusterRole")
            || self.created.contains(id)
    }
}

struct NoWatches;

impl ResourceEventHandler for NoWatches {
    fn changed(&self, _: Role, _: Option<&Arc<Object>>, _: Option<&Arc<Object>>, _: Origin) {}

    fn health_changed(&self) {}
}

impl RealServer {
    pub fn start() -> Result<Self> {
        let plane = ControlPlane::start(Options { controllers: false, audit: false })?;
        let client = runtime().block_on(async {
            let kubeconfig = kube::config::Kubeconfig::read_from(plane.kubeconfig())?;
            let mut config =
                kube::Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await?;
            config.proxy_url = None;
            anyhow::Ok(Client::new(config)?.with_deadline(TIMEOUT))
        })?;
        Ok(Self {
            cache: Cache::new(client, TIMEOUT, Arc::new(NoWatches)),
            contents: Mutex::default(),
            plane,
        })
    }

    /// Removes what the last scenario left.
    pub fn clear(&self) -> Result<()> {
        let mut contents = self.contents.lock();
        contents.uids.clear();
        let mut created = Vec::from_iter(std::mem::take(&mut contents.created));
        created.sort_by_key(is_namespace);
        let client = &self.cache.client;
        for id in &created {
            let Some(live) = runtime().block_on(client.get(id))? else { continue };
            let bare =
                json!({ "metadata": { "finalizers": null, "labels": null, "annotations": null } });
            if is_built_in(id) || !live.meta.finalizers.is_empty() {
                runtime().block_on(client.patch(id, "", Patch::Merge, "kubegraft", &bare))?;
            }
            if !is_built_in(id) {
                self.delete(id, false).with_context(|| format!("cannot remove {id}"))?;
            }
        }
        Ok(())
    }

    /// No kubelet ends a pod's grace period, and no controller a namespace's `kubernetes` finalizer.
    fn delete(&self, id: &ObjectId, orphan: bool) -> Result<Option<Arc<Object>>, ApiError> {
        let policy = if orphan { "Orphan" } else { "Background" };
        let options = json!({ "gracePeriodSeconds": 0, "propagationPolicy": policy });
        let client = &self.cache.client;
        let left = runtime().block_on(client.delete(id, &options))?;
        if let Some(mut namespace) =
            left.filter(|_| is_namespace(id)).and_then(|namespace| namespace.to_value().ok())
        {
            namespace["spec"] = json!({});
            let path = format!("/api/v1/namespaces/{}/finalize", id.key.name);
            let finalized =
                self.plane.api().request("PUT", &path, Some(("application/json", &namespace)));
            finalized.map_err(|why| ApiError::new(why.code, "", why.message))?;
        }
        runtime().block_on(client.get(id))
    }

    /// Installs the kind if need be, and says whether its status is a subresource.
    async fn serve(
        &self,
        contents: &mut Contents,
        kind: &Arc<Kind>,
        crd: Option<&Value>,
    ) -> Result<bool> {
        let client = &self.cache.client;
        let known = contents.served.get(kind);
        if let Some((_, subresource)) = known.filter(|(known, _)| known.as_ref() == crd) {
            return Ok(*subresource);
        }
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {
                "name": format!("{}.{}", kind.plural, kind.group()),
                "annotations": { "api-approved.kubernetes.io": "unapproved, for tests" },
            },
            "spec": crd.map_or_else(|| schemaless(kind), |crd| crd["spec"].clone()),
        });
        // An update would keep the old schema in force for a moment that cannot be observed.
        if known.is_some() {
            let (id, started) = (id_of(&definition), Instant::now());
            client.delete(&id, &json!({})).await?;
            while client.get(&id).await?.is_some() || client.discover(kind).await?.is_some() {
                ensure!(started.elapsed() < TIMEOUT, "{id} does not go away");
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        }
        if client.discover(kind).await?.is_none() {
            apply(client, &definition).await?;
            wait::served(client, kind).await?;
        }
        let subresource = client
            .discover(kind)
            .await?
            .is_some_and(|served| served.subresources.iter().any(|name| name == "status"));
        contents.served.insert(kind.clone(), (crd.cloned(), subresource));
        Ok(subresource)
    }

    fn send(
        &self,
        contents: &mut Contents,
        request: &Request,
    ) -> Result<Option<Arc<Object>>, ApiError> {
        let (id, client) = (request.id, &self.cache.client);
        let served = runtime().block_on(self.serve(contents, &id.kind, request.crd));
        let subresource = served.map_err(|why| ApiError::new(0, "", format!("{why:#}")))?;
        let real =
            |value: &Value| translate(value, contents.uids.iter().map(|(ours, real)| (ours, real)));
        let body = |value: &Value| {
            let mut body = real(value);
            json_patch::merge(
                &mut body,
                &json!({ "metadata": { "uid": null, "creationTimestamp": null, "generation": null } }),
            );
            body
        };
        let write = match request.write {
            Write::Delete { orphan, .. } => return self.delete(id, *orphan),
            Write::Status { status, .. } => {
                let patch = json!([{ "op": "add", "path": "/status", "value": real(status) }]);
                let (path, manager) =
                    (if subresource { "/status" } else { "" }, tracking::manager(request.module));
                // Only this subresource takes the conditions Approved and Denied.
                if id.kind.is("certificates.k8s.io/v1", "CertificateSigningRequest") {
                    runtime().block_on(client.patch(
                        id,
                        "/approval",
                        Patch::Json,
                        &manager,
                        &patch,
                    ))?;
                }
                return runtime()
                    .block_on(client.patch(id, path, Patch::Json, &manager, &patch))
                    .map(Some);
            }
            Write::Create(object) if request.live.is_none() && contents.may_have(id) => {
                Write::Apply(body(object))
            }
            Write::Create(object) => Write::Create(body(object).into()),
            Write::Apply(object) => Write::Apply(body(object)),
            Write::Update(object) => Write::Update(body(object)),
            Write::Subresource { subresource, resource_version, value } => Write::Subresource {
                subresource: *subresource,
                resource_version: resource_version.clone(),
                value: real(value),
            },
            Write::Validate(object) => Write::Validate(body(object).into()),
            Write::Merge { patch, tracking } => {
                Write::Merge { patch: real(patch), tracking: *tracking }
            }
            Write::Prepare { resource_version, operations } => Write::Prepare {
                resource_version: resource_version.clone(),
                operations: operations.iter().map(real).collect(),
            },
        };
        if let Write::Create(pod) = &write
            && id.kind.is("v1", "Pod")
        {
            let name = pod["spec"]["serviceAccountName"].as_str().filter(|name| !name.is_empty());
            let metadata = ObjectMeta {
                name: Some(name.unwrap_or("default").into()),
                namespace: Some(id.key.namespace.to_string()),
                ..ObjectMeta::default()
            };
            let account = json!(ServiceAccount { metadata, ..ServiceAccount::default() });
            let id = id_of(&account);
            if contents.created.insert(id.clone()) {
                runtime().block_on(client.patch(&id, "", Patch::Apply, "kubegraft", &account))?;
            }
        }
        let writer = {
            let _inside = runtime().enter();
            ClusterWriter::new(self.cache.clone(), request.module, Box::new(|_, _| {}))
        };
        let stored = writer.write(id, &write)?;
        match stored {
            // The answer to the removal of the last finalizer is the object as it last was.
            // The store wants the object, and not its Scale.
            Some(object) if object.meta.deleting || matches!(write, Write::Subresource { .. }) => {
                runtime().block_on(client.get(id))
            }
            stored => Ok(stored),
        }
    }
}

impl Server for RealServer {
    fn write(&self, request: &Request) -> Result<Option<Arc<Object>>, ApiError> {
        let (mut contents, id) = (self.contents.lock(), request.id);
        let Some(stored) = self.send(&mut contents, request)? else { return Ok(None) };
        let unreadable = |why: UnreadableObject| ApiError::new(0, "", why.to_string());
        let ours = match (request.live, request.write) {
            (None, Write::Create(body)) => {
                let uid = body["metadata"]["uid"].as_str().unwrap_or_default();
                contents.uids.push((uid.into(), stored.meta.uid.to_string()));
                contents.created.insert(id.clone());
                body["metadata"].clone()
            }
            (live, _) => live.unwrap_or(&stored).field("metadata").map_err(unreadable)?,
        };
        let mut object = stored.to_value().map_err(unreadable)?;
        object["metadata"]["managedFields"] = stored.managed_fields().into();
        object["metadata"]["creationTimestamp"] = ours["creationTimestamp"].clone();
        let object = translate(&object, contents.uids.iter().map(|(ours, real)| (real, ours)));
        Object::from_value(&id.kind, &object)
            .map(Some)
            .map_err(|why| ApiError::new(0, "", why.to_string()))
    }
}

/// Replaces the values of `uid` fields, also within the keys of `managedFields`.
fn translate<'a>(value: &Value, pairs: impl Iterator<Item = (&'a String, &'a String)>) -> Value {
    let json = pairs.fold(value.to_string(), |json, (from, to)| {
        let json = json.replace(&format!("\"uid\":\"{from}\""), &format!("\"uid\":\"{to}\""));
        json.replace(&format!("\\\"uid\\\":\\\"{from}\\\""), &format!("\\\"uid\\\":\\\"{to}\\\""))
    });
    serde_json::from_str(&json).unwrap_or_else(|_| value.clone())
}

fn is_namespace(id: &ObjectId) -> bool {
    id.kind.is("v1", "Namespace")
}

fn is_built_in(id: &ObjectId) -> bool {
    is_namespace(id) && BUILT_IN_NAMESPACES.contains(&&*id.key.name)
}

/// A CRD's spec for a kind that neither the module nor the scenario defines.
fn schemaless(kind: &Kind) -> Value {
    let schema = json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
    json!({
        "group": kind.group(),
        "scope": if kind.cluster_scoped { "Cluster" } else { "Namespaced" },
        "names": { "kind": kind.kind, "plural": kind.plural },
        "versions": [{
            "name": kind.api_version.rsplit('/').next(), "served": true, "storage": true,
            "schema": { "openAPIV3Schema": schema }, "subresources": { "status": {} },
        }],
    })
}
