//! The loop: build, preview, swap.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kubegraft_api::{PolicyModule, PolicyModuleSpec};
use kubegraft_cluster::Client;
use kubegraft_core::model::Guest;
use kubegraft_registry::storage;
use kubegraft_testkit::files;
use kubegraft_testkit::local::{ControlPlane, tools};
use serde_json::json;
use tokio::task::block_in_place;

use crate::cluster::connect::ClusterFlags;
use crate::cluster::swap::{Swap, SwapFlags};
use crate::cluster::{crds, installation, modules, wait};
use crate::dev::watch::Watch;
use crate::module::code::Code;
use crate::module::kinds::KindFlags;
use crate::module::settings::SettingsFlags;
use crate::output;
use crate::preview::compare::Proposal;
use crate::preview::print;
use crate::project::build;
use crate::project::rust::Profile;

const EXAMPLE: &str = "example.yaml";

pub struct Session {
    pub plane: Arc<ControlPlane>,
    pub dir: PathBuf,
    pub settings: SettingsFlags,
    pub kinds: KindFlags,
    /// The PolicyModule, once there is one. It keeps its name if the manifest's changes.
    pub name: Option<String>,
    /// The example as last applied.
    pub example: Option<Vec<u8>>,
}

/// The host's process. It is killed when this is dropped, so that it ends before its API server.
struct Host(Child);

impl Drop for Host {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

impl Session {
    /// Runs until the host or the control plane fails.
    pub async fn run(mut self) -> Result<()> {
        let target = ClusterFlags {
            kubeconfig: Some(self.plane.kubeconfig()),
            contexts: vec![],
            namespace: None,
        };
        let client = target.client().await?;
        installation::install(&client).await?;
        let mut host = self.start_host()?;
        let mut watch = Watch::new(&self.dir, &self.settings.values);
        loop {
            if let Err(error) = self.round(&client).await {
                output::error(&error);
                if self.name.is_some() {
                    output::note("The last good module is still running.");
                }
            }
            if let Err(error) = block_in_place(|| self.apply_example()) {
                output::error(&error);
            }
            output::result("Watching for changes. Ctrl-C stops.");
            while !watch.saved().await {
                self.plane.check()?;
                if let Some(status) = host.0.try_wait()? {
                    bail!("the host ended with {status}");
                }
            }
        }
    }

    fn start_host(&self) -> Result<Host> {
        let mut command = self.plane.command(std::env::current_exe()?);
        command
            .args(["run", "--listen", "127.0.0.1:0", "--webhook-listen", "127.0.0.1:0"])
            .args(["--webhook-url", "https://127.0.0.1:0", "--kubeconfig"])
            .arg(self.plane.kubeconfig());
        // It is outside the terminal's process group, so its log comes through this process.
        let mut host = command.stderr(Stdio::piped()).spawn().context("cannot start the host")?;
        let log = BufReader::new(host.stderr.take().context("the host has no log")?);
        std::thread::spawn(move || {
            log.lines()
                .map_while(Result::ok)
                .for_each(|line| output::note(format!("host: {line}")));
        });
        Ok(Host(host))
    }

    async fn round(&mut self, client: &Client) -> Result<()> {
        let started = Instant::now();
        let wasm = block_in_place(|| build::compile(&self.dir, Profile::Quick))?.wasm;
        let built = started.elapsed();
        let code = Code::new(wasm)?;
        let name = self.name.clone().unwrap_or_else(|| code.module.manifest().name.clone());
        let current = modules::find(client, &name).await?;
        let mut module = current
            .clone()
            .unwrap_or_else(|| PolicyModule::new(&name, PolicyModuleSpec::default()));
        let kinds = self.kinds.resolve(Some(client), code.module.manifest()).await?;
        kinds.apply(code.module.manifest(), &mut module.spec.allow_kinds);
        let module = self.configure(module, &code)?;
        let active =
            current.as_ref().and_then(|current| current.status.as_ref()?.revisions.first());
        if active.is_some_and(|active| active.id == module.revision().id)
            && current.as_ref().is_some_and(|current| current.revision().id == module.revision().id)
        {
            output::result("The module is unchanged.");
            return Ok(());
        }
        // Nothing in this cluster is worth keeping, so a CRD may narrow.
        crds::install(client, &crds::objects(code.module.manifest())).await?;
        if current.is_some() {
            let proposal = Proposal { stored: current.as_ref(), module: &module, code: &code };
            match proposal.compare(client, false).await {
                Ok(report) => print::show(&report.changes()),
                Err(why) => output::note(format!("warning: there is no preview: {why:#}")),
            }
        }
        let flags = SwapFlags { yes: true, approve: true, timeout: 300 };
        let swap = Swap {
            client,
            code: &code,
            crds: Default::default(),
            flags: &flags,
            is_rollback: false,
        };
        match swap.run(module).await {
            // The revision is in service all the same.
            Err(error) if error.is::<wait::ParentsFail>() => output::note(error.to_string()),
            swapped => swapped?,
        }
        let verb = if self.name.replace(name).is_some() { "Swapped" } else { "Loaded" };
        let (all, built) = (started.elapsed().as_secs_f64(), built.as_secs_f64());
        output::result(format!("{verb} in {all:.1} s, of which the build took {built:.1} s."));
        Ok(())
    }

    /// Approves the revision whatever its preview says: seeing it at work is the point.
    fn configure(&self, mut module: PolicyModule, code: &Code) -> Result<PolicyModule> {
        let manifest = code.module.manifest();
        module.spec.source = storage::pack(&code.wasm).0;
        self.settings.apply(manifest, &mut module.spec.settings)?;
        module
            .context(manifest, &module.revision())
            .map_err(|why| anyhow!("bad settings: {why}"))?;
        module
            .check_parent_kind(manifest)
            .map_err(|why| anyhow!("{why}. Or restart `kubegraft dev`"))?;
        module.spec.rollout.approved = Some(module.revision().id);
        Ok(module)
    }

    fn apply_example(&mut self) -> Result<()> {
        let example = std::fs::read(self.dir.join(EXAMPLE)).ok();
        if self.name.is_none() || example.is_none() || example == self.example {
            return Ok(());
        }
        self.create_namespaces()?;
        let mut kubectl = self.plane.command(tools::find("kubectl")?);
        kubectl.current_dir(&self.dir).args(["apply", "--filename", EXAMPLE, "--cache-dir"]);
        let ended =
            kubectl.arg(self.plane.dir().join("kubectl")).output().context("cannot run kubectl")?;
        String::from_utf8_lossy(&ended.stdout).lines().for_each(output::result);
        ensure!(
            ended.status.success(),
            "cannot apply {EXAMPLE}: {}",
            String::from_utf8_lossy(&ended.stderr).trim()
        );
        self.example = example;
        Ok(())
    }

    /// Creates the namespaces that the example's objects are in, as `test` and `render` do.
    fn create_namespaces(&self) -> Result<()> {
        // kubectl says what is wrong with a file that cannot be read.
        for object in files::objects(&self.dir.join(EXAMPLE)).unwrap_or_default() {
            let name = object.value["metadata"]["namespace"].as_str();
            let Some(name) = name.filter(|name| !name.is_empty()) else { continue };
            let namespace = json!({ "metadata": { "name": name } });
            let body = Some(("application/json", &namespace));
            match self.plane.api().request("POST", "/api/v1/namespaces", body) {
                Err(why) if why.code != 409 => bail!("cannot create the namespace {name}: {why}"),
                _ => {}
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use rustix::process::{Pid, test_kill_process};

    use super::*;

    #[test]
    fn the_host_has_ended_once_it_is_dropped() {
        let mut process = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        // The process would end by itself if its input were closed.
        let (_input, id) = (process.stdin.take(), Pid::from_child(&process));
        drop(Host(process));
        assert!(test_kill_process(id).is_err());
    }
}
