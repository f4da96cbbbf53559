//! `kubegraft new`.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::output;
use kubegraft_core::model::text;

/// The folder of a project that holds its copy of the SDK.
pub(super) const SDK: &str = "kubegraft-sdk";
const MAX_NAME: usize = 40;
/// rustfmt's.
const MAX_LINE: usize = 100;

/// Make a project for a new module
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubegraft new web-site --lang python")]
pub(super) struct Args {
    /// The name of the module and its folder. web-site gives the kind WebSite
    #[arg(value_parser = name)]
    name: String,
    /// The language
    #[arg(long, value_enum, default_value = "rust")]
    lang: Language,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Rust,
    Python,
}

/// Paths in a project, with their text.
type Files = &'static [(&'static str, &'static str)];

/// `host/cli/assets/sdk` links to the SDKs, as `cargo package` leaves out `guests/`.
macro_rules! assets {
    ($dir:literal: $($path:literal $(from $file:literal)?),* $(,)?) => {
        &[$(($path, assets!(@read $dir, $($file,)? $path))),*]
    };
    (@read $dir:literal, $file:literal $(, $path:literal)?) => {
        include_str!(concat!("../assets/", $dir, "/", $file))
    };
}

const WIT: Files = &[("wit/policy.wit", include_str!("../assets/wit/policy.wit"))];
const LOCK: Files = assets!("starter/rust": "Cargo.lock" from "Cargo.lock.in");
const IGNORED: Files = &[(".gitignore", "/target/\n/.tools/\n__pycache__/\n")];
const COMMON: Files =
    assets!("starter": "example.yaml", "scenarios/basic.yaml" from "scenario.yaml");
const RUST: Files =
    assets!("starter/rust": "src/lib.rs" from "lib.rs", "Cargo.toml" from "Cargo.toml.in");
const PYTHON: Files = assets!("starter/python": "src/module.py" from "module.py", "pyproject.toml");
const RUST_SDK: Files = assets!("sdk/rust":
    "Cargo.toml" from "Cargo.toml.in", "rustfmt.toml", "src/bindings.rs", "src/compare.rs",
    "src/condition.rs", "src/crd.rs", "src/error.rs", "src/heap.rs", "src/lib.rs", "src/module.rs",
    "src/pass.rs", "src/plan.rs", "src/plan_check.rs", "src/quantity.rs", "src/resource.rs",
    "src/rollout.rs", "src/selector.rs", "src/testing.rs",
);
const PYTHON_SDK: Files = assets!("sdk/python":
    "kubegraft/__init__.py", "kubegraft/_exports.py", "kubegraft/_module.py", "kubegraft/_pass.py",
    "kubegraft/_plan.py", "kubegraft/_schema.py", "kubegraft/_values.py", "kubegraft/py.typed",
);

fn name(name: &str) -> Result<String, String> {
    let starts_well = name.starts_with(|first: char| first.is_ascii_lowercase());
    if !text::is_dns_label(name) || !starts_well || name.len() > MAX_NAME {
        return Err(format!(
            "use at most {MAX_NAME} lower-case letters, digits and dashes, and start with a letter"
        ));
    }
    let kind = kind(name);
    let code = RUST[0].1.lines().filter(|line| !line.trim_start().starts_with("//"));
    let words = code.flat_map(|line| line.split(|it: char| !it.is_ascii_alphanumeric()));
    if words.chain(["Self", "List"]).any(|word| word == kind && word != "MyKind") {
        return Err(format!("the starter already uses the name {kind}; try my-{name}"));
    }
    if ["serde", "schemars", SDK].contains(&name) {
        return Err(format!("the starter depends on {name}; try my-{name}"));
    }
    Ok(name.into())
}

fn kind(name: &str) -> String {
    let words = name.split('-').filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

/// Puts the names into a template, and wraps a signature that has grown too long as rustfmt would.
fn fill(template: &str, name: &str) -> String {
    let kind = kind(name);
    let words = template.split_inclusive(|it: char| !it.is_ascii_alphanumeric() && it != '-');
    let named = words.map(|word| {
        let names = [
            ("MyKind", &*kind),
            ("myplural", &kubegraft_core::model::text::plural(&kind)),
            ("my-name", name),
        ];
        let found =
            names.iter().find_map(|(mark, text)| Some([text, word.strip_prefix(mark)?].concat()));
        found.unwrap_or_else(|| word.into())
    });
    let wrap = |line: &str| match line.starts_with("fn ") && line.len() > MAX_LINE {
        true => line.replace('(', "(\n    ").replace(", ", ",\n    ").replace(')', ",\n)") + "\n",
        false => format!("{line}\n"),
    };
    named.collect::<String>().lines().map(wrap).collect()
}

pub(super) fn run(Args { name, lang }: Args) -> Result<()> {
    let (own, sdk, lock) = match lang {
        Language::Rust => (RUST, RUST_SDK, LOCK),
        Language::Python => (PYTHON, PYTHON_SDK, [].as_slice()),
    };
    let dir = Path::new(&name);
    ensure!(
        dir.symlink_metadata().is_err() || dir.read_dir().is_ok_and(|mut it| it.next().is_none()),
        "{name} exists and is not an empty folder; choose another name"
    );
    let write = |path: &Path, text: &str| {
        let made = std::fs::create_dir_all(path.parent().unwrap_or(dir));
        made.and_then(|()| std::fs::write(path, text))
            .with_context(|| format!("cannot write {path:?}"))
    };
    for (path, template) in [own, COMMON].concat() {
        write(&dir.join(path), &fill(template, &name))?;
    }
    // cargo keeps the lock's versions, and drops the packages that this project does not use.
    for (path, text) in [lock, IGNORED].concat() {
        write(&dir.join(path), text)?;
    }
    for (path, text) in [sdk, WIT].concat() {
        write(&dir.join(SDK).join(path), text)?;
    }
    let next = format!(
        "Created {name}, a controller for the kind {}. Its code is in {}. Next:\n\n  \
         cd {name}\n  kubegraft test    # build it, and run its scenarios\n  \
         kubegraft dev     # run it on a local control plane, and swap on each save",
        kind(&name),
        own[0].0
    );
    next.lines().for_each(output::result);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_of_the_sdks_is_embedded() {
        for (files, sdk, folder) in [(RUST_SDK, "rust", "src"), (PYTHON_SDK, "python", "kubegraft")]
        {
            let sdk = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../guests/sdk").join(sdk);
            for path in crate::build::sources(&sdk.join(folder)).unwrap() {
                let listed = files.iter().any(|(name, _)| sdk.join(name) == path);
                assert!(listed, "add {path:?} to the lists in new.rs");
            }
        }
    }

    #[test]
    fn plurals_are_english() {
        let plurals = ["Policy", "Gateway", "Ingress", "Patch", "WebSite"]
            .map(kubegraft_core::model::text::plural);
        assert_eq!(plurals, ["policies", "gateways", "ingresses", "patches", "websites"]);
    }
}
