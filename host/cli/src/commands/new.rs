//! `kubegraft new`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kubegraft_core::model::text;

use crate::output;
use crate::project::assets::{COMMON, IGNORED, LOCK, PYTHON, PYTHON_SDK, RUST, RUST_SDK, WIT};
use crate::project::layout::SDK;

const MAX_NAME: usize = 40;
/// The width at which rustfmt wraps a line.
const MAX_LINE: usize = 100;

/// Make a project for a new module
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubegraft new web-site --lang python")]
pub struct Args {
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

fn name(name: &str) -> Result<String> {
    let starts_well = name.starts_with(|first: char| first.is_ascii_lowercase());
    if !text::is_dns_label(name) || !starts_well || name.len() > MAX_NAME {
        bail!(
            "use at most {MAX_NAME} lower-case letters, digits and dashes, and start with a letter"
        );
    }
    let kind = kind(name);
    let code = RUST[0].1.lines().filter(|line| !line.trim_start().starts_with("//"));
    let words =
        code.flat_map(|line| line.split(|character: char| !character.is_ascii_alphanumeric()));
    if words.chain(["Self", "List"]).any(|word| word == kind && word != "MyKind") {
        bail!("the starter already uses the name {kind}; try my-{name}");
    }
    if ["serde", "schemars", SDK].contains(&name) {
        bail!("the starter depends on {name}; try my-{name}");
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
    let words = template
        .split_inclusive(|character: char| !character.is_ascii_alphanumeric() && character != '-');
    let named = words.map(|word| {
        let names = [("MyKind", &*kind), ("myplural", &text::plural(&kind)), ("my-name", name)];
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

pub fn run(Args { name, lang }: Args) -> Result<()> {
    let (own, sdk, lock) = match lang {
        Language::Rust => (RUST, RUST_SDK, LOCK),
        Language::Python => (PYTHON, PYTHON_SDK, [].as_slice()),
    };
    let dir = Path::new(&name);
    ensure!(
        dir.symlink_metadata().is_err()
            || dir.read_dir().is_ok_and(|mut entries| entries.next().is_none()),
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
    fn plurals_are_english() {
        let plurals = ["Policy", "Gateway", "Ingress", "Patch", "WebSite"].map(text::plural);
        assert_eq!(plurals, ["policies", "gateways", "ingresses", "patches", "websites"]);
    }
}
