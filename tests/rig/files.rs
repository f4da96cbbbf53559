//! The files that tests read.

use std::path::{Path, PathBuf};

use serde_json::Value;

/// A path in this repository.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR").trim_end_matches("host/cli")).join(path)
}

/// The folder of a module's source.
#[track_caller]
pub fn project(name: &str) -> PathBuf {
    let groups = ["guests/modules", "guests/examples", "tests/fixtures"];
    let found = groups.into_iter().map(|group| repo(group).join(name)).find(|dir| dir.is_dir());
    found.unwrap_or_else(|| panic!("no module is named {name}"))
}

/// The path of a built module.
#[track_caller]
pub fn module(name: &str) -> String {
    let path = repo(&format!("target/modules/{name}.wasm"));
    assert!(path.is_file(), "{} is not built. Run `make tools modules` first", path.display());
    path.to_str().unwrap().to_owned()
}

/// A program from the set of that name in `scripts/tools`.
#[track_caller]
pub fn tool(name: &str) -> PathBuf {
    let path = repo(&format!(".tools/{name}/bin/{name}"));
    assert!(path.is_file(), "{name} is not installed. Run `scripts/tools {name}` first");
    path
}

/// The folder of a set in `scripts/tools`, with its programs in `bin`.
#[track_caller]
pub fn tool_set(name: &str) -> PathBuf {
    let path = repo(&format!(".tools/{name}"));
    assert!(path.is_dir(), "{name} is not installed. Run `scripts/tools {name}` first");
    path
}

/// A path in the folder of the originals' files, such as `upstream/canary`.
#[track_caller]
pub fn shared(path: &str) -> PathBuf {
    let dir = std::env::var_os("KUBEGRAFT_SHARED");
    let path = Path::new(&dir.expect("this test needs `make test SHARED=DIR`")).join(path);
    assert!(path.exists(), "{} does not exist; check SHARED", path.display());
    path
}

/// The first object in the `example.yaml` of a module's project.
#[track_caller]
pub fn example(name: &str) -> Value {
    yaml_file(project(name).join("example.yaml")).remove(0)
}

/// One YAML document.
#[track_caller]
pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str_with_options(text, options()).unwrap()
}

/// Every document in a YAML or JSON file.
#[track_caller]
pub fn yaml_file(path: impl AsRef<Path>) -> Vec<Value> {
    let path = path.as_ref();
    let text = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    serde_saphyr::from_multiple_with_options(&text, options())
        .unwrap_or_else(|error| panic!("{path:?}: {error}"))
}

/// Real CRDs are larger than the parser's default budget.
fn options() -> serde_saphyr::Options {
    serde_saphyr::options! { budget: None, strict_booleans: true }
}
