//! `kubegraft call`.

use std::collections::BTreeMap;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use kubegraft_calls::{DriverCaller, Pods};
use kubegraft_core::model::{
    Call, CallError, CallGrant, CallScope, CallTarget, Caller, Context, Guest, Secrets, settings,
};
use kubegraft_testkit::files;
use serde_json::Value;

use crate::module::code::Code;
use crate::output::{self, Format};
use crate::project::build;

/// Run one query or action of a module against a server of your own, with no cluster
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kubegraft call version --target localhost:8080\n  \
    kubegraft call status db.wasm --target localhost:7000 --arguments '{\"secret\": \"db\"}' -f secret.yaml\n\n\
    An action is really sent. The module reaches only the targets, on the ports of its manifest.")]
pub struct Args {
    /// The query or action
    name: String,
    /// The module's .wasm file [default: build the project in this folder]
    module: Option<PathBuf>,
    /// A URL, or HOST[:PORT] of a server that stands for a Pod. With a PORT, every connection to
    /// that Pod goes there. Repeat it for more targets
    #[arg(long, value_name = "ADDR", required = true)]
    target: Vec<String>,
    /// The call's arguments
    #[arg(long, value_name = "JSON", default_value = "null", value_parser = |json: &str| json.parse::<Value>())]
    arguments: Value,
    /// The Secrets that the driver reads: a file, a folder, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Set a setting
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// How to print the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "json")]
    output: Format,
}

pub async fn run(args: Args) -> Result<()> {
    let objects = args.files.iter().map(|path| files::objects(path)).collect::<Result<Vec<_>>>()?;
    let secrets = GivenSecrets(objects.into_iter().flatten().map(|object| object.value).collect());
    let file = args.module.map_or_else(|| build::project(Path::new(".")), Ok)?;
    let module = Code::from_file(file)?.module;
    let (manifest, name) = (module.manifest().clone(), args.name);
    let Some(kind) = manifest.calls.kind_of(&name) else {
        bail!("the module has no query or action {name:?}; `kubegraft inspect` lists its calls");
    };
    let mut given = serde_json::Map::new();
    settings::assign(&manifest, &mut given, &args.set)?;
    let settings =
        settings::resolve(&manifest, &given).map_err(|why| anyhow!("bad settings: {why}"))?;
    let mut context = Context { settings: settings.to_string().into(), ..Context::new(manifest) };

    let (mut targets, mut servers) = (vec![], BTreeMap::new());
    for (index, target) in args.target.into_iter().enumerate() {
        if target.contains("://") {
            let url = target.parse::<http::Uri>().context("--target is not a URL")?;
            let host = url.host().unwrap_or_default().trim_matches(['[', ']']).to_ascii_lowercase();
            Arc::make_mut(&mut context.call_grants).0.insert(CallGrant::AllowedHost(host));
            targets.push(CallTarget::Url(target));
        } else {
            let name = format!("target-{index}");
            servers.insert(name.clone(), addresses(&target)?);
            targets.push(CallTarget::Pod { namespace: "default".into(), name, uid: String::new() });
        }
    }

    let call = Call { name: name.clone(), targets, arguments: args.arguments.to_string() };
    let scope = CallScope { context: context.into(), kind, secrets: Arc::new(secrets) };
    let caller = DriverCaller::new(module, Pods::servers(servers), Arc::new(|_, _, _| {}));
    let end = tokio::task::spawn_blocking(move || caller.run(&[call], &scope).remove(0)).await?;
    end.logs.iter().for_each(|(_, line)| output::note(format!("log: {line}")));
    let answer = end.answer.map_err(|error| anyhow!("{name}: {}: {error}", error.reason()))?;
    output::document(args.output, &answer.parse::<Value>()?)
}

/// The addresses of `HOST:PORT`, or those of `HOST` with port 0.
fn addresses(target: &str) -> Result<Vec<SocketAddr>> {
    let found = target.to_socket_addrs().or_else(|_| (target, 0).to_socket_addrs());
    let unknown = || format!("cannot look up --target {target:?}; write HOST:PORT or a URL");
    Ok(found.with_context(unknown)?.collect())
}

/// The objects in the given files. A Secret is found by its name alone.
struct GivenSecrets(Vec<Value>);

impl Secrets for GivenSecrets {
    fn value(&self, _: Option<&str>, name: &str, key: &str) -> Result<Option<Vec<u8>>, CallError> {
        let is_it =
            |object: &&Value| object["kind"] == "Secret" && object["metadata"]["name"] == name;
        let Some(secret) = self.0.iter().rfind(is_it) else { return Ok(None) };
        if let Some(plain) = secret["stringData"][key].as_str() {
            return Ok(Some(plain.into()));
        }
        let decoded = secret["data"][key].as_str().map(|encoded| BASE64_STANDARD.decode(encoded));
        let malformed = |_| CallError::Failed(format!("data.{key} of Secret {name} is not base64"));
        decoded.transpose().map_err(malformed)
    }
}
