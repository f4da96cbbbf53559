//! The scene in which pods really run: a Valkey cluster grows and shrinks while a client writes.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use kubegraft_core::model::json::{items, text};
use kubegraft_testkit::local::{RunError, condition};
use serde_json::{Value, json};

use crate::files::{example, repo};
use crate::stage::{self, NAMESPACE, Stage};
use crate::valkey::{ValkeyClient, Writer};

const KIND: &str = "ValkeyCluster";
const NAME: &str = "store";

pub fn scale_under_load(stage: &mut Stage) -> Result<()> {
    let (image, programs) = (example("valkey")["spec"]["image"].take(), repo(".tools/valkey"));
    match stage.kubelet().run_image(text(&image), &programs, None) {
        Err(why @ RunError::NoUserNamespaces(_)) => {
            stage::doing(format!("This scene is left out: {why}"));
            return Ok(());
        }
        result => result?,
    }
    stage.load("valkey", &[])?;
    stage.apply_example("valkey")?;
    wait_until_ready(stage, None)?;

    let secret = stage.wait("Secret", NAMESPACE, "store-password", |_| true)?;
    let client = ValkeyClient {
        cli: programs.join("bin/valkey-cli"),
        network: stage.kubelet().network()?,
        api: stage.api().clone(),
        namespace: NAMESPACE.into(),
        password: String::from_utf8(BASE64_STANDARD.decode(text(&secret["data"]["password"]))?)?,
    };
    stage::doing("valkey-cli starts to write new keys, with no pause");
    let writer = client.start_writing();
    for shards in [4, 3] {
        stage::doing(format!("spec.shards becomes {shards}"));
        stage.patch(KIND, NAMESPACE, NAME, &json!({ "spec": { "shards": shards } }))?;
        wait_until_ready(stage, Some(&writer))?;
    }

    let writes = writer.stop();
    client.read_back(&writes)?;
    let (count, failed) = (writes.acknowledged.len(), writes.failed);
    stage::saw(format!("Every acknowledged write reads back: {count}, and {failed} were refused"));
    client.check()?;
    stage::saw("valkey-cli --cluster check finds nothing wrong");
    Ok(())
}

/// Shows the steps that move or remove data, and then the shards.
fn wait_until_ready(stage: &Stage, writer: Option<&Writer>) -> Result<()> {
    let message = |parent: &Value| text(&condition(parent, "Ready")["message"]).to_owned();
    let is_ready = |parent: &Value| condition(parent, "Ready")["status"] == "True";
    let mut last = String::new();
    let parent = loop {
        let parent = stage.wait(KIND, NAMESPACE, NAME, |parent| {
            parent["status"]["observedGeneration"] == parent["metadata"]["generation"]
                && (is_ready(parent) || message(parent) != last)
        });
        let parent = parent.with_context(|| format!("it last said {last:?}"))?;
        if is_ready(&parent) {
            break parent;
        }
        last = message(&parent);
        if last.starts_with("moving") || last.starts_with("removing") {
            stage::saw(format!("The module is {last}"));
        }
    };
    let shard = |shard: &Value| format!("{} has {}", text(&shard["primary"]), shard["slots"]);
    let shards: Vec<_> = items(&parent["status"]["shards"]).iter().map(shard).collect();
    let writes = writer.map(|writer| format!(" after {} writes", writer.acknowledged()));
    let (writes, shards) = (writes.unwrap_or_default(), shards.join(" and "));
    stage::saw(format!("It is Ready{writes}. Of the slots, {shards}"));
    Ok(())
}
