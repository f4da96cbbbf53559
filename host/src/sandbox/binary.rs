//! What can be said of a module file without compiling it.

use wasmparser::{Encoding, Parser, Payload};

use crate::model::{MAX_MODULE_BYTES, text};

const CONTROLLER: &str = "kubegraft:policy/controller";

/// Refuses a file that is not a whole component for this host's version of the contract.
pub fn check_binary(wasm: &[u8]) -> Result<(), String> {
    if wasm.len() > MAX_MODULE_BYTES {
        return Err(format!(
            "the module is larger than the limit of {} MiB",
            MAX_MODULE_BYTES >> 20
        ));
    }
    if !wasm.starts_with(b"\0asm") {
        let what = if wasm.is_empty() { "is empty" } else { "is not WebAssembly" };
        return Err(format!("the file {what}; make a module with `kubegraft build`"));
    }
    let damaged = |why: wasmparser::BinaryReaderError| {
        format!("the module is truncated or damaged ({why}); build or copy it again")
    };
    let (mut depth, mut exports) = (0, vec![]);
    for payload in Parser::new(0).parse_all(wasm) {
        match payload.map_err(damaged)? {
            Payload::Version { encoding: Encoding::Module, .. } if depth == 0 => {
                return Err("this is a core Wasm module, not a component; \
                            `kubegraft build` makes the component"
                    .into());
            }
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    exports.push(export.map_err(damaged)?.name.name);
                }
            }
            _ => {}
        }
    }
    let versions =
        exports.iter().filter_map(|name| name.strip_prefix(CONTROLLER)?.strip_prefix('@'));
    match versions.min_by_key(|version| !version.starts_with("1.")) {
        Some(version) if version.starts_with("1.") => Ok(()),
        Some(version) => Err(format!(
            "the module is built for interface version kubegraft:policy@{}, and this kubegraft \
             speaks 1.x; rebuild it with a matching SDK",
            text::line(version, 40)
        )),
        None => Err(format!(
            "the component does not export {CONTROLLER}@1.0.0, so it is truncated or is not a \
             kubegraft module"
        )),
    }
}
