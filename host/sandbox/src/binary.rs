//! What can be said of a module file without compiling it.

use anyhow::{Result, anyhow, bail};
use kubegraft_core::model::{MAX_MODULE_BYTES, text};
use wasmparser::{Encoding, Parser, Payload};

const CONTROLLER: &str = "kubegraft:policy/controller";
/// The version of `wit/policy.wit`. A module for an earlier 1.x runs as it is, because Wasmtime
/// matches imports and exports by their major version, and later versions only add to the contract.
pub(super) const CONTRACT_VERSION: &str = "1.1.0";

/// Refuses a file that is not a whole component for this host's version of the contract.
pub fn check_binary(wasm: &[u8]) -> Result<()> {
    if wasm.len() > MAX_MODULE_BYTES {
        bail!("the module is larger than the limit of {} MiB", MAX_MODULE_BYTES >> 20);
    }
    if !wasm.starts_with(b"\0asm") {
        let what = if wasm.is_empty() { "is empty" } else { "is not WebAssembly" };
        bail!("the file {what}; make a module with `kubegraft build`");
    }
    let damaged = |why: wasmparser::BinaryReaderError| {
        anyhow!("the module is truncated or damaged ({why}); build or copy it again")
    };
    let (mut depth, mut exports) = (0, vec![]);
    for payload in Parser::new(0).parse_all(wasm) {
        match payload.map_err(damaged)? {
            Payload::Version { encoding: Encoding::Module, .. } if depth == 0 => {
                bail!(
                    "this is a core Wasm module, not a component; `kubegraft build` makes the component"
                );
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
        Some(version) if version.starts_with("1.") => {
            if minor(version) <= minor(CONTRACT_VERSION) {
                return Ok(());
            }
            Err(anyhow!(
                "the module is built for interface version kubegraft:policy@{}, and this \
                 kubegraft speaks up to {CONTRACT_VERSION}; upgrade kubegraft",
                text::line(version, 40)
            ))
        }
        Some(version) => Err(anyhow!(
            "the module is built for interface version kubegraft:policy@{}, and this kubegraft \
             speaks 1.x; rebuild it with a matching SDK",
            text::line(version, 40)
        )),
        None => Err(anyhow!(
            "the component does not export {CONTROLLER}, so it is truncated or is not a \
             kubegraft module"
        )),
    }
}

fn minor(version: &str) -> Option<u64> {
    version.split('.').nth(1)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A component that has nothing but the export of the controller's instance.
    fn built_for(version: &str) -> Vec<u8> {
        let name = format!("{CONTROLLER}@{version}");
        let exports = [&[1, 0, name.len() as u8], name.as_bytes(), &[5, 0, 0]].concat();
        [b"\0asm\x0d\0\x01\0".as_slice(), &[11, exports.len() as u8], &exports].concat()
    }

    #[test]
    fn the_version_is_that_of_the_contract() {
        let package = format!("package kubegraft:policy@{CONTRACT_VERSION};");
        assert!(include_str!("../../../wit/policy.wit").contains(&package));
    }

    #[test]
    fn a_module_for_a_later_contract_asks_for_a_newer_host() {
        for version in ["1.0.0", CONTRACT_VERSION, "1.1.7"] {
            assert!(check_binary(&built_for(version)).is_ok(), "{version}");
        }
        for version in ["1.2.0", "1.10.0"] {
            let error = check_binary(&built_for(version)).unwrap_err().to_string();
            assert!(error.contains(version) && error.ends_with("upgrade kubegraft"), "{error}");
        }
    }
}
