//! Registers a module's admission hooks with the API server, with the caller's credentials.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use kubegraft_api::{
    Mode, PROBE_ANSWER, PROBE_PATH, PolicyModule, WebhookEndpoint, webhook_service,
};
use kubegraft_cluster::{Client, DryRun};
use kubegraft_core::model::json::text;
use kubegraft_core::model::{
    FailurePolicy, MODULES_NAMESPACE, Manifest, SYSTEM_NAMESPACE, Section, tracking,
};
use serde_json::{Value, json};

use crate::cluster::modules;
use crate::cluster::objects::{MANAGER, apply, id_of};
use crate::cluster::progress::Poller;
use crate::module::registry::use_file;
use crate::output;

/// Labels a module's webhook configurations.
pub const LABEL: &str = "kubegraft.dev/webhooks-of";
/// An annotation of a configuration, which says what it was made from.
const MARK: &str = "kubegraft.dev/webhook-mark";
/// An annotation that only the dry runs of [`wait_until_served`] have.
const PROBE: &str = "kubegraft.dev/webhook-probe";
/// Each kind of configuration, with its hook.
const KINDS: [(&str, &str); 2] =
    [("MutatingWebhookConfiguration", "default"), ("ValidatingWebhookConfiguration", "validate")];
/// So a parent can be labelled, finalized and deleted while no host runs.
const CHANGES_SPEC: &str = "oldObject == null || (!has(object.metadata.deletionTimestamp) && object.?spec != oldObject.?spec)";
const TIMEOUT: Duration = Duration::from_secs(30);

/// The file of `--webhook-ca`.
pub fn read_authority(path: &Path) -> Result<String> {
    use_file("--webhook-ca", path, |bytes| {
        let text = str::from_utf8(bytes)?;
        ensure!(
            !text.contains("PRIVATE KEY"),
            "it holds a private key, which must not be printed; give only tls.crt"
        );
        let start =
            text.find("-----BEGIN CERTIFICATE-----").context("it holds no PEM certificate")?;
        Ok(text[start..].into())
    })
}

fn configuration(kind: &str, module: &str) -> Value {
    let metadata =
        json!({ "name": format!("kubegraft-module-{module}"), "labels": { LABEL: module } });
    json!({ "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": metadata })
}

/// What the webhooks of `new` may do to requests, and those of `old` may not. It needs consent.
pub fn new_powers(new: &Manifest, old: Option<&Manifest>) -> Vec<String> {
    let powers = |Section { parent, .. }: Section| {
        let kind = parent.kind.qualified();
        let fails = parent.has_admission() && parent.failure_policy == Some(FailurePolicy::Fail);
        let all = [
            (parent.default, format!("change the spec of each {kind} at admission")),
            (parent.validate, format!("refuse any {kind} at admission")),
            (fails, format!("refuse every new spec of any {kind} while no host answers")),
        ];
        all.into_iter().filter_map(|(has, power)| has.then_some(power))
    };
    let old = Vec::from_iter(old.iter().flat_map(|old| old.sections()).flat_map(powers));
    new.sections().flat_map(powers).filter(|power| !old.contains(power)).collect()
}

/// Whether the module's configurations are missing, or were made for another spec, code or host.
pub async fn are_out_of_date(client: &Client, module: &PolicyModule) -> Result<bool> {
    let wanted = module.current_status().and_then(|status| status.webhooks.as_ref()?.mark.clone());
    let mut marks = vec![];
    for (kind, _) in KINDS {
        let found = client.get(&id_of(&configuration(kind, module.name()))).await?;
        let metadata = found.map(|found| found.field("metadata")).transpose()?;
        marks.extend(metadata.map(|of| of["annotations"][MARK].as_str().map(String::from)));
    }
    let is_missing = marks.is_empty() && wanted.is_some();
    Ok(module.current_status().is_some()
        && (is_missing || marks.iter().any(|mark| *mark != wanted)))
}

/// The configurations that the manifest needs.
pub fn objects(
    module: &PolicyModule,
    manifest: &Manifest,
    endpoint: &WebhookEndpoint,
) -> Vec<Value> {
    let webhook = |name: &str, path: &str, mut fields: Value| {
        let service = json!({ "namespace": SYSTEM_NAMESPACE, "name": webhook_service(module.class()), "path": path });
        let mut config = endpoint
            .url
            .as_ref()
            .map_or(json!({ "service": service }), |url| json!({ "url": format!("{url}{path}") }));
        config["caBundle"] =
            BASE64_STANDARD.encode(endpoint.authority.as_deref().unwrap_or_default()).into();
        let common = json!({
            "name": format!("{name}.kubegraft.dev"), "clientConfig": config, "timeoutSeconds": 10,
            "admissionReviewVersions": ["v1"], "sideEffects": "None",
        });
        json_patch::merge(&mut fields, &common);
        fields
    };
    let configurations = KINDS.iter().filter_map(|(kind, hook)| {
        let has_hook =
            |of: &Section| if *hook == "default" { of.parent.default } else { of.parent.validate };
        let webhooks = manifest.sections().filter(has_hook).map(|section| {
            let identity = tracking::identity(module.name(), section.name);
            webhook(
                &format!("{hook}.{identity}"),
                &format!("/{hook}/{identity}"),
                scope(module, section),
            )
        });
        let mut webhooks: Vec<_> = webhooks.collect();
        if webhooks.is_empty() {
            return None;
        }
        let mark = endpoint.mark_of(module, &module.spec.options().namespaces, manifest);
        webhooks.push(webhook(
            &format!("{hook}.{}.probe", module.name()),
            PROBE_PATH,
            probe_scope(&format!("{kind}-{mark}")),
        ));
        let mut object = configuration(kind, module.name());
        object["metadata"]["annotations"] = json!({ MARK: mark });
        object["webhooks"] = webhooks.into();
        Some(object)
    });
    configurations.collect()
}

/// The requests that one controller's webhook gets.
fn scope(module: &PolicyModule, Section { parent, .. }: Section) -> Value {
    let (operator, names) = match module.spec.options().namespaces {
        all if all.is_empty() => ("NotIn", json!([SYSTEM_NAMESPACE, MODULES_NAMESPACE])),
        some => ("In", json!(some)),
    };
    let namespaces =
        json!({ "key": "kubernetes.io/metadata.name", "operator": operator, "values": names });
    let named = parent.name.iter().map(
        |name| json!({ "name": "named", "expression": format!("request.name == {}", json!(name)) }),
    );
    let conditions =
        [json!({ "name": "changes-spec", "expression": CHANGES_SPEC })].into_iter().chain(named);
    let version = parent.kind.api_version.rsplit('/').next();
    json!({
        "rules": [{
            "apiGroups": [parent.kind.group()], "apiVersions": [version],
            "resources": [parent.kind.plural], "operations": ["CREATE", "UPDATE"],
        }],
        "namespaceSelector": { "matchExpressions": [namespaces] },
        "objectSelector": { "matchExpressions": parent.selector.expressions() },
        "matchConditions": Value::from_iter(conditions),
        // A module that is not active allows everything, and its hosts may well be stopped.
        "failurePolicy": parent.failure_policy.filter(|_| module.spec.mode == Mode::Active).unwrap_or_default(),
    })
}

/// Only a dry run on a PolicyModule that carries the mark of this very configuration.
fn probe_scope(mark: &str) -> Value {
    let kind = kubegraft_api::kind();
    let marked = format!(
        "request.dryRun && object.metadata.?annotations[?'{PROBE}'].orValue('') == '{mark}'"
    );
    json!({
        "rules": [{ "apiGroups": [kind.group()], "apiVersions": ["*"], "resources": [kind.plural], "operations": ["UPDATE"] }],
        "matchConditions": [{ "name": "probe", "expression": marked }],
        "failurePolicy": FailurePolicy::Fail,
    })
}

/// Makes the module's webhooks those of this manifest, if its revision is the one in service.
pub async fn register(client: &Client, written: &PolicyModule, manifest: &Manifest) -> Result<()> {
    let (name, started, mut poller) = (written.name(), Instant::now(), Poller::default());
    let endpoint = loop {
        let status = modules::get(client, name).await?.status.unwrap_or_default();
        if status.active_revision != Some(written.revision_with(&status).id) {
            return Ok(());
        }
        match status.webhooks {
            Some(WebhookEndpoint { authority: None, .. }) if started.elapsed() < TIMEOUT => {
                poller.sleep().await
            }
            Some(WebhookEndpoint { authority: None, .. }) => {
                bail!("the host cannot serve webhooks; its log says why")
            }
            endpoint => break endpoint,
        }
    };
    if endpoint.is_none() && manifest.sections().any(|section| section.parent.has_admission()) {
        output::note(format!(
            "{name} checks each parent only before its passes, since the host serves no webhooks; see `kubegraft run --webhook-listen`."
        ));
    }
    let mut wanted =
        endpoint.map(|endpoint| objects(written, manifest, &endpoint)).unwrap_or_default();
    // The garbage collector then removes them, however the PolicyModule is deleted.
    let (of, uid) = (kubegraft_api::kind(), &written.metadata.uid);
    let owner = json!({ "apiVersion": of.api_version, "kind": of.kind, "name": name, "uid": uid });
    for object in &mut wanted {
        object["metadata"]["ownerReferences"] = json!([owner]);
        apply(client, object).await?;
    }
    remove_all_but(client, name, &wanted).await?;
    for object in &wanted {
        wait_until_served(client, name, object).await?;
    }
    Ok(())
}

/// Deletes the module's other configurations. Whoever may not read them has made none.
pub async fn remove_all_but(client: &Client, module: &str, kept: &[Value]) -> Result<()> {
    for (kind, _) in KINDS.iter().filter(|(kind, _)| kept.iter().all(|one| one["kind"] != *kind)) {
        let id = id_of(&configuration(kind, module));
        let found =
            client.get(&id).await.or_else(|why| if why.code == 403 { Ok(None) } else { Err(why) });
        if found.with_context(|| format!("cannot read {id}"))?.is_some() {
            client.delete(&id, &json!({})).await.with_context(|| format!("cannot delete {id}"))?;
        }
    }
    Ok(())
}

/// The API server takes a moment to use a configuration, and a firewall may keep it from the host.
async fn wait_until_served(client: &Client, module: &str, configuration: &Value) -> Result<()> {
    let (id, started, mut poller) = (kubegraft_api::id(module), Instant::now(), Poller::default());
    let mark = text(&configuration["metadata"]["annotations"][MARK]);
    let mark = format!("{}-{mark}", text(&configuration["kind"]));
    let probe = json!({ "metadata": { "annotations": { PROBE: mark } } });
    loop {
        let why = match client.dry_run(&id, MANAGER, &DryRun::Merge(&probe)).await {
            Err(refusal) if refusal.message.contains(PROBE_ANSWER) => return Ok(()),
            Err(error) => error.message,
            Ok(()) => "the API server does not use them".into(),
        };
        ensure!(
            started.elapsed() < TIMEOUT,
            "the webhooks of {module} are registered and do not answer: {why}. Let the API server reach the hosts' webhook port"
        );
        poller.sleep().await;
    }
}
