//! The real crane, oras and cosign, from `scripts/tools registry`.

use std::cell::RefCell;
use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command};

use tempfile::TempDir;

use crate::rig::*;

/// A registry on loopback, and a home folder for the tools that use it.
pub struct Registry<'a> {
    t: &'a Rig,
    home: TempDir,
    server: RefCell<Child>,
    /// `127.0.0.1:PORT`.
    pub address: String,
}

fn program(name: &str) -> PathBuf {
    let path = repo(&format!(".tools/registry/bin/{name}"));
    assert!(path.is_file(), "{name} is not installed. Run `scripts/tools registry`");
    path
}

impl<'a> Registry<'a> {
    pub fn start(t: &'a Rig) -> Self {
        let home = TempDir::new_in(t.plane().dir()).unwrap();
        let log = home.path().join("registry.log");
        let mut crane = t.plane().command(program("crane"));
        crane.args(["registry", "serve", "--address", "127.0.0.1:0"]);
        let server = crane.stderr(File::create(&log).unwrap()).spawn().unwrap().into();
        let address = wait_for("the registry to listen", || {
            let log = std::fs::read_to_string(&log).unwrap();
            Some(format!("127.0.0.1:{}", log.split_once("on port ")?.1.split_once('\n')?.0))
        });
        Self { t, home, server, address }
    }

    pub fn stop(&self) {
        let mut server = self.server.borrow_mut();
        _ = server.kill().and_then(|()| server.wait());
    }

    /// The full reference for `REPOSITORY:TAG`.
    pub fn at(&self, name: &str) -> String {
        format!("{}/{name}", self.address)
    }

    /// A path in the tools' home, which is also their working folder and holds Docker's config.json.
    pub fn path(&self, name: &str) -> String {
        self.home.path().join(name).to_str().unwrap().into()
    }

    fn run(&self, mut command: Command, args: &[&str]) -> Output {
        let home = self.home.path();
        command.current_dir(home).env("HOME", home).env("DOCKER_CONFIG", home);
        // The registry is no proxy, so any request beyond loopback fails.
        command.env("HTTPS_PROXY", format!("http://{}", self.address));
        command.env_remove("NO_PROXY").env_remove("no_proxy").env("COSIGN_PASSWORD", "");
        run(command.args(args))
    }

    pub fn tool(&self, name: &str, args: &[&str]) -> Output {
        self.run(self.t.plane().command(program(name)), args)
    }

    /// Runs `kubegraft` with the Docker credentials of this home.
    pub fn kubegraft(&self, args: &[&str]) -> Output {
        self.run(self.t.plane().command(env!("CARGO_BIN_EXE_kubegraft")), args)
    }

    /// Pushes a file as `REPOSITORY:TAG`, and returns the reference with its digest.
    pub fn push(&self, file: &str, name: &str) -> String {
        self.kubegraft(&["push", file, &self.at(name)]).ok().trim().into()
    }

    /// Makes a key pair, and returns the path of its public half.
    pub fn key(&self, name: &str) -> String {
        self.tool("cosign", &["generate-key-pair", "--output-key-prefix", name]).ok();
        self.path(&format!("{name}.pub"))
    }

    /// `cosign VERB` with the key of this name, and with no service of Sigstore's.
    pub fn cosign(&self, verb: &str, key: &str, args: &[&str]) {
        let key = format!("--key={key}.key");
        let alone = [verb, &key, "--yes", "--tlog-upload=false", "--use-signing-config=false"];
        self.tool("cosign", &[&alone, args].concat()).ok();
    }
}

impl Drop for Registry<'_> {
    fn drop(&mut self) {
        self.stop();
    }
}
