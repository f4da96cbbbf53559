//! The scripted fixture module. `tests/fixtures/test-probe/src/lib.rs` describes its scripts.
//!
//! ```ignore
//! t.load_probe(&[]).ok(); // the PolicyModule is t.name("probe")
//! t.run_probe("a", json!({ "plan": [{ "apply": config_map("c", json!({ "k": "v" })) }] }));
//!
//! let finalizing = t.probe_variant(|manifest| manifest["parent"]["finalize"] = json!(true));
//! t.load_file("probe", &finalizing, &["--yes"]).ok();
//! ```

use serde_json::{Value, json};

use super::cli::Output;
use super::environment::Rig;
use super::files::{module, repo};
use super::kube::Kube;

/// The room for the manifest in the module's file.
const ROOM: usize = 16384;

impl Rig {
    /// Loads the probe as `self.name("probe")`, or swaps it, with more arguments for `load`.
    pub fn load_probe(&self, args: &[&str]) -> Output {
        self.load_file("probe", &module("test-probe"), &[args, &["--yes"]].concat())
    }

    /// The path of a probe with an edited manifest. Each distinct one is compiled once per run, so
    /// keep the test's own names out of it. To change the CRD, rename the kind too.
    pub fn probe_variant(&self, edit: impl FnOnce(&mut Value)) -> String {
        self.file("probe.wasm", probe_with_manifest(edit))
    }

    /// The path of a probe whose `describe` returns this text, or misbehaves if it names a way to.
    pub fn probe_describing(&self, text: &str) -> String {
        self.file("probe.wasm", probe_with_description(text))
    }
}

/// The bytes of a [`Rig::probe_variant`], for a test that has no cluster.
pub fn probe_with_manifest(edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let mut manifest = serde_json::from_str(&manifest_text()).unwrap();
    edit(&mut manifest);
    probe_with_description(&manifest.to_string())
}

fn probe_with_description(text: &str) -> Vec<u8> {
    let (mut wasm, original) = (std::fs::read(module("test-probe")).unwrap(), manifest_text());
    let at = wasm.windows(original.len()).position(|bytes| bytes == original.as_bytes());
    let room = &mut wasm[at.expect("run `make module-test-probe`")..][..ROOM];
    room.fill(b' ');
    room[..text.len()].copy_from_slice(text.as_bytes());
    wasm
}

impl Kube {
    /// Creates a Probe with this script, or replaces its script. It does not wait.
    #[track_caller]
    pub fn set_probe(&self, name: &str, script: Value) -> Value {
        match self.find("Probe", name) {
            Some(_) => self.patch(
                "Probe",
                name,
                json!([{ "op": "add", "path": "/spec", "value": script }]),
            ),
            None => self.create(json!({
                "apiVersion": "test.example.com/v1", "kind": "Probe",
                "metadata": { "name": name }, "spec": script,
            })),
        }
    }

    /// [`Kube::set_probe`], then waits until a pass with this script has written its status, which
    /// comes after its other writes. The script gains `status.seen`, the parent's generation.
    #[track_caller]
    pub fn run_probe(&self, name: &str, mut script: Value) -> Value {
        script["status"]["seen"] = json!({ "$": "/parent/metadata/generation" });
        let generation = self.set_probe(name, script)["metadata"]["generation"].clone();
        self.wait_until("Probe", name, |probe| probe["status"]["seen"] == generation)
    }
}

/// A ConfigMap, for a script or for [`Kube::apply`].
pub fn config_map(name: &str, data: Value) -> Value {
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name }, "data": data })
}

fn manifest_text() -> String {
    std::fs::read_to_string(repo("tests/fixtures/test-probe/manifest.json")).unwrap()
}
