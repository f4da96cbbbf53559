//! Finds the cluster, as kubectl does.

use std::ffi::OsString;
use std::net::IpAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::Uri;
use kube::config::{Config, KubeConfigOptions, Kubeconfig, KubeconfigError};
use kubegraft_cluster::Client;

use crate::names::dns_label;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster options")]
pub struct ClusterFlags {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config or, with neither, the pod's ServiceAccount]
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// The namespace of the parents that a command is about [default: the context's]
    #[arg(short, long, global = true, value_name = "NAME", value_parser = dns_label)]
    pub namespace: Option<String>,
}

impl ClusterFlags {
    /// Whether anything points at a kubeconfig. If so, the pod's own cluster is not the one that is
    /// meant, however broken that kubeconfig is.
    fn is_chosen(&self, variable: Option<OsString>, default_file: Option<PathBuf>) -> bool {
        self.kubeconfig.is_some()
            || self.context.is_some()
            || variable.is_some()
            || default_file.is_some_and(|file| file.symlink_metadata().is_ok())
    }

    async fn read_kubeconfig(&self) -> Result<Config, KubeconfigError> {
        let options = KubeConfigOptions { context: self.context.clone(), ..Default::default() };
        let file = self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from)?;
        Config::from_custom_kubeconfig(file, &options).await
    }

    async fn config(&self) -> Result<Config> {
        let default_file = std::env::home_dir().map(|home| home.join(".kube/config"));
        let mut config = if self.is_chosen(std::env::var_os("KUBECONFIG"), default_file) {
            self.read_kubeconfig().await.map_err(|why| {
                anyhow!("no cluster: {why}; check --kubeconfig, --context and KUBECONFIG")
            })?
        } else {
            Config::incluster().map_err(|why| {
                anyhow!(
                    "no cluster: there is no ~/.kube/config, and this is no pod with a \
                     ServiceAccount ({why}); choose one with --kubeconfig or KUBECONFIG"
                )
            })?
        };
        bypass_proxy_on_loopback(&mut config);
        config.default_namespace = self.namespace.clone().unwrap_or(config.default_namespace);
        Ok(config)
    }

    /// A client that has not yet spoken to the cluster.
    pub async fn client(&self) -> Result<Client> {
        Client::new(self.config().await?).context("cannot use the kubeconfig")
    }

    /// A client of a cluster that answers, and whether the host is installed there.
    pub async fn reach(&self) -> Result<(Client, bool)> {
        let config = self.config().await?;
        let url = config.cluster_url.clone();
        let client = Client::new(config).context("cannot use the kubeconfig")?;
        match client.discover(&kubegraft_api::kind()).await {
            Ok(served) => Ok((client, served.is_some())),
            Err(why) if why.code == 0 => bail!("cannot reach the cluster at {url}: {why}"),
            Err(why) => Err(why).with_context(|| format!("cannot use the cluster at {url}")),
        }
    }

    /// A client of a cluster in which the host is installed.
    pub async fn installed(&self) -> Result<Client> {
        let (client, installed) = self.reach().await?;
        ensure!(installed, "kubegraft is not installed in this cluster; run `kubegraft install`");
        Ok(client)
    }
}

/// As for kubectl, `HTTPS_PROXY` does not apply to this machine, though a kubeconfig's proxy does.
fn bypass_proxy_on_loopback(config: &mut Config) {
    let host = config.cluster_url.host().unwrap_or_default().trim_matches(['[', ']']);
    let local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());
    let mut given = ["HTTPS_PROXY", "https_proxy"].into_iter().flat_map(std::env::var);
    config.proxy_url.take_if(|proxy| {
        local && given.any(|text| text.parse().is_ok_and(|url: Uri| url == *proxy))
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pods_cluster_is_used_only_when_nothing_points_elsewhere() {
        let home = tempfile::tempdir().unwrap();
        let file = || Some(home.path().join("config"));
        let plain = || ClusterFlags { kubeconfig: None, context: None, namespace: None };
        assert!(!plain().is_chosen(None, file()));

        for variable in ["/no/such/file", ""] {
            assert!(plain().is_chosen(Some(variable.into()), file()), "{variable:?}");
        }
        assert!(ClusterFlags { kubeconfig: file(), ..plain() }.is_chosen(None, None));
        assert!(ClusterFlags { context: Some("gone".into()), ..plain() }.is_chosen(None, None));
        std::os::unix::fs::symlink("/no/such/file", file().unwrap()).unwrap();
        assert!(plain().is_chosen(None, file()));
    }
}
