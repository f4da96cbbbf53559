//! The parts of cargo's JSON output that a build reads.

use std::path::PathBuf;

use serde::Deserialize;

/// The output of `cargo metadata --format-version=1`.
#[derive(Deserialize)]
pub struct Metadata {
    pub packages: Vec<Package>,
    pub workspace_root: String,
    pub target_directory: String,
}

#[derive(Deserialize)]
pub struct Package {
    pub id: String,
    pub name: String,
    pub manifest_path: PathBuf,
    pub targets: Vec<Target>,
}

#[derive(Deserialize)]
pub struct Target {
    pub crate_types: Vec<String>,
}

/// A line that `--message-format=json` prints.
#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub enum Message {
    CompilerArtifact {
        package_id: String,
        filenames: Vec<PathBuf>,
    },
    #[serde(other)]
    Other,
}

/// The `.wasm` file that cargo's messages name for a package.
pub fn wasm_file(messages: &str, package: &str) -> Option<PathBuf> {
    // A procedural macro may print lines of its own, which are not JSON.
    messages.lines().find_map(|line| match serde_json::from_str(line).ok()? {
        Message::CompilerArtifact { package_id, filenames } if package_id == package => {
            filenames.into_iter().find(|file| file.extension() == Some("wasm".as_ref()))
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_packages_own_wasm_file_is_taken() {
        let messages = r#"printed by a macro
{"reason":"compiler-artifact","package_id":"other","filenames":["/t/other.wasm"],"fresh":true}
{"reason":"compiler-artifact","package_id":"app","filenames":["/t/build-script-build"]}
{"reason":"build-script-executed","package_id":"app"}
{"reason":"compiler-artifact","package_id":"app","filenames":["/t/libapp.rlib","/t/app.wasm"]}
{"reason":"build-finished","success":true}"#;
        assert_eq!(super::wasm_file(messages, "app"), Some("/t/app.wasm".into()));
        assert_eq!(super::wasm_file(messages, "absent"), None);
    }
}
