//! A test fixture that does what its parent says. It uses the contract directly, without the SDK,
//! so it can also say what the SDK would not. `tests/e2e/rig/probe.rs` has helpers for it.
//!
//! The `spec` of a `Probe` is a script. Every key is optional.
//!
//! ```yaml
//! reads:      # each answer goes to status.reads.NAME; an error as {error: notInstalled}
//!   one: {get: REF, pick: /data}       # `pick` is a JSON pointer into each object; absent is "absent"
//!   many: {list: REF, selector: a=b}   # without `pick`, each object's name
//!   mine: {children: REF}
//! plan:       # any entry takes `independent: true`, and `if` or `unless` with a value
//!   - {apply: OBJECT, createOnly: true, retain: true, owner: none, ownedBy: 0}   # 0: the first child
//!   - {apply: OBJECT, repeat: 500}     # `{i}` in any text becomes 0 to 499
//!   - {raw: TEXT}                      # applied as it is, valid or not
//!   - {keep: REF}
//!   - {delete: REF, orphan: true, evict: true, replacedBy: OBJECT}
//!   - {patch: REF, with: MERGE_PATCH}
//!   - {checkpoint: STATUS}
//! status: STATUS
//! removeConditions: [TYPE]
//! events: [{reason: R, message: M, warning: true}]
//! logs: [TEXT]
//! metrics: [{name: probe_level, label: L, value: 1}]
//! requeueMs: 100
//! outcome: done                        # or waiting, retry, invalid, ignore
//! diff:       # by child's name, for kinds with customDiff. With `at`, the verdict is given only
//!             # while live and desired differ there, and `update` copies that part
//!   NAME: {verdict: update, at: /spec/replicas}   # or unchanged, recreate, recreateOrphaning, hold
//! misbehave: loop                      # see misbehave.rs; also a verdict, and a setting
//! finalize: SCRIPT                     # needs a manifest with parent.finalize
//! variants: {NAME: SCRIPT}             # with the setting variant=NAME, its keys replace those above
//! onFailure: SCRIPT                    # likewise, after a failed write
//! ```
//!
//! A `REF` is `{apiVersion, kind, name, namespace}`. Anywhere, `{$: POINTER, or: DEFAULT}` is
//! replaced by a part of `{parent, settings, now, seed, failures, reads}`, and `{$text: POINTER}` by
//! that part as text.
//!
//! `manifest.json` lies in the `.wasm` file as plain text, padded with spaces. The rig makes
//! variants by overwriting it. If it is overwritten with the name of a misbehaviour, `describe`
//! misbehaves.

#![cfg(target_arch = "wasm32")]

mod misbehave;
mod script;

use serde_json::Value;

use self::exports::kubegraft::policy::{controller, differ, finalizer};
use self::kubegraft::policy::host::{self, Comparison, Pass, Plan};
use self::kubegraft::policy::types::Outcome;
use self::script::Script;

wit_bindgen::generate!({ world: "full-policy", path: "../../wit" });
export!(Probe);

static MANIFEST: [u8; 16384] = {
    let mut padded = [b' '; 16384];
    let text = include_bytes!("../manifest.json");
    padded.split_at_mut(text.len()).0.copy_from_slice(text);
    padded
};

struct Probe;

impl controller::Guest for Probe {
    fn describe() -> String {
        let manifest = String::from_utf8_lossy(std::hint::black_box(&MANIFEST)).trim().to_owned();
        misbehave::alone(&manifest);
        manifest
    }

    fn reconcile(pass: &Pass, plan: &Plan) -> Outcome {
        Script::read(pass, "").map_or_else(Outcome::Invalid, |script| script.run(pass, plan))
    }
}

impl finalizer::Guest for Probe {
    fn finalize(pass: &Pass, plan: &Plan) -> Outcome {
        Script::read(pass, "/finalize").map_or(Outcome::Done, |script| script.run(pass, plan))
    }
}

impl differ::Guest for Probe {
    fn diff(pass: &Pass, child: &Comparison) {
        let (mut live, desired) = (parse(&child.live()), parse(&child.desired()));
        let script = Script::read(pass, "").expect("reconcile has read it");
        let rule = &script.steps["diff"][text(&live["metadata"]["name"])];
        let at = text(&rule["at"]);
        if !at.is_empty() && live.pointer(at) == desired.pointer(at) {
            return;
        }
        match text(&rule["verdict"]) {
            "unchanged" => child.unchanged(),
            "update" => {
                *live.pointer_mut(at).expect("`at` is in the live child") =
                    desired.pointer(at).cloned().unwrap_or_default();
                child.update(&live.to_string());
            }
            "recreate" => drop(child.recreate()),
            "recreateOrphaning" => child.recreate().orphan(),
            "hold" => child.hold("the script says so"),
            other => misbehave::alone(other),
        }
    }
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).expect("the host gives JSON")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
