//! Compiles a Rust crate into a module.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use kubegraft_testkit::local::tools;
use serde_json::json;

use crate::output;
use crate::project::artifact::Artifact;
use crate::project::cargo;

const TARGET: &str = "wasm32-unknown-unknown";

/// What matters most in a Rust build.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Profile {
    Reproducible,
    /// Compiles only the functions that changed, which gives other bytes.
    Quick,
}

pub fn build(dir: &Path, profile: Profile) -> Result<Artifact> {
    let rust = Toolchain::with_wasm_target(dir.into())?;
    let package = Package::read(&rust)?;
    let wasm = componentize(&std::fs::read(compile(&rust, &package, profile)?)?)?;
    let folder = format!("{}/", package.target_dir);
    if wasm.windows(folder.len()).any(|bytes| bytes == folder.as_bytes()) {
        output::note(format!(
            "warning: a dependency put {folder:?} in the module, so its digest depends on it"
        ));
    }
    let path = Path::new(&package.target_dir).join(format!("modules/{}.wasm", package.name));
    Ok(Artifact { wasm, path })
}

/// A toolchain, as seen from the crate's folder.
struct Toolchain {
    dir: PathBuf,
    path: OsString,
}

impl Toolchain {
    fn with_wasm_target(dir: PathBuf) -> Result<Self> {
        let own = Self { dir, path: env::var_os("PATH").unwrap_or_default() };
        if own.has_wasm_target() {
            return Ok(own);
        }
        if let Some(bin) = tools::near(&own.dir, "rust") {
            let path = env::join_paths([bin].into_iter().chain(env::split_paths(&own.path)))?;
            let installed = Self { dir: own.dir.clone(), path };
            if installed.has_wasm_target() {
                return Ok(installed);
            }
        }
        if env::split_paths(&own.path).any(|dir| dir.join("rustup").is_file()) {
            bail!("Rust's {TARGET} target is missing. Run: rustup target add {TARGET}");
        }
        bail!(
            "no Rust with the {TARGET} target was found. In the crate's folder, run: \
             micromamba create -p ./.tools/rust -c conda-forge rust rust-std-{TARGET}"
        )
    }

    fn has_wasm_target(&self) -> bool {
        self.output_of("rustc", &["--print", "target-libdir", "--target", TARGET])
            .is_ok_and(|dir| Path::new(&dir).is_dir())
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.dir).env("PATH", &self.path);
        command
    }

    fn output_of(&self, program: &str, args: &[&str]) -> Result<String> {
        let output = self.command(program).args(args).output();
        let output = output.with_context(|| format!("cannot run {program}"))?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{program} {} failed: {}", args[0], errors.trim());
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    }
}

struct Package {
    id: String,
    name: String,
    workspace: String,
    target_dir: String,
}

impl Package {
    fn read(rust: &Toolchain) -> Result<Self> {
        let metadata = rust.output_of("cargo", &["metadata", "--no-deps", "--format-version=1"])?;
        let metadata: cargo::Metadata = serde_json::from_str(&metadata)
            .context("cannot read the output of `cargo metadata`")?;
        let manifest = rust.dir.join("Cargo.toml");
        let package = (metadata.packages.into_iter())
            .find(|package| package.manifest_path == manifest)
            .with_context(|| format!("{manifest:?} is a workspace; give one member's folder"))?;
        let mut crate_types = package.targets.iter().flat_map(|target| &target.crate_types);
        ensure!(
            crate_types.any(|crate_type| crate_type == "cdylib"),
            "{manifest:?} builds no module; give it a [lib] with crate-type = [\"cdylib\"]"
        );
        Ok(Self {
            id: package.id,
            name: package.name,
            workspace: metadata.workspace_root,
            target_dir: metadata.target_directory,
        })
    }
}

/// Runs cargo, and returns the path of the core module.
///
/// Panic messages hold source paths, so those are remapped to make the bytes the same in any folder.
/// Flags that differ between folders go to the last crate only, which keeps built dependencies valid.
fn compile(rust: &Toolchain, package: &Package, profile: Profile) -> Result<PathBuf> {
    let remap = |from: &str, to: &str| format!("--remap-path-prefix={from}={to}");
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let cargo_home = cargo_home.or_else(|| Some(env::home_dir()?.join(".cargo")));
    let mut shared = vec![remap(&rust.output_of("rustc", &["--print", "sysroot"])?, "/rust")];
    shared.extend(cargo_home.map(|home| remap(&home.to_string_lossy(), "/cargo")));

    let mut cargo = rust.command("cargo");
    cargo.args(["rustc", "--lib", "--release", "--target", TARGET]);
    cargo.env("CARGO_INCREMENTAL", "0");
    cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit());
    // Flags from the environment silence those from the configuration.
    let spaced =
        || Some(env::var("RUSTFLAGS").ok()?.split_whitespace().collect::<Vec<_>>().join("\x1f"));
    match env::var("CARGO_ENCODED_RUSTFLAGS").ok().or_else(spaced) {
        Some(own) => {
            let flags = format!("{own}\x1f{}", shared.join("\x1f"));
            cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.trim_start_matches('\x1f'))
        }
        None => cargo.arg("--config").arg(format!("target.{TARGET}.rustflags={}", json!(shared))),
    };
    cargo.arg("--").args([remap(&package.workspace, "."), remap(&package.target_dir, "/target")]);
    if profile == Profile::Quick {
        cargo.arg(format!("-Cincremental={}/dev-incremental", package.target_dir));
    }

    let output = cargo.output().context("cannot run cargo")?;
    ensure!(output.status.success(), "cargo could not build {}", package.name);
    cargo::wasm_file(&String::from_utf8_lossy(&output.stdout), &package.id)
        .context("cargo named no .wasm file among its results")
}

fn componentize(core: &[u8]) -> Result<Vec<u8>> {
    let (_, embedded) = wit_component::metadata::decode(core)?;
    ensure!(
        !embedded.resolve.worlds[embedded.world].exports.is_empty(),
        "the crate exports no hook; call the SDK's `export!` in its src/lib.rs"
    );
    let encoder = wit_component::ComponentEncoder::default().validate(true).module(core);
    encoder.and_then(|mut encoder| encoder.encode()).context(
        "cannot make a component. A module may import nothing but kubegraft's interface, so look \
         for a dependency that needs JavaScript or a C library",
    )
}
