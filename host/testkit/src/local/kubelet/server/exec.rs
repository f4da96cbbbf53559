//! The exec route.

use std::collections::HashMap;
use std::future::pending;
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokio::io::AsyncRead;

use super::channel::Channel;
use super::request::{Request, Response, flag, values};
use super::{spdy, websocket};
use crate::local::kubelet::bubblewrap::{Exec, exit_code};
use crate::local::kubelet::state::Pod;

/// The streams by their names in SPDY, in the order of a WebSocket's channels.
const STREAMS: [&str; 4] = ["stdin", "stdout", "stderr", "error"];

type Channels = HashMap<String, Channel>;

pub fn respond(request: Request, pod: Arc<Pod>, container: &str) -> Result<Response> {
    ensure!(!flag(&request, "tty"), "the local control plane has no terminals; leave out -t");
    let (process, command) = (pod.process(container)?, values(&request, "command"));
    let wanted = ["input", "output", "error"].map(|name| flag(&request, name));
    let start = move || {
        let streams = wanted.map(|wanted| if wanted { Stdio::piped() } else { Stdio::null() });
        let words: Vec<&str> = command.iter().map(String::as_str).collect();
        process.exec(&pod.link.namespace, &words, streams)
    };
    if websocket::is_wanted(&request) {
        return websocket::accept(request, 4, move |channels| async move {
            // An empty message on the first channel that is written tells the client to begin.
            let first = (1..3).find(|index| wanted[*index]).unwrap_or(3);
            channels[first].outgoing.send("").await;
            run(start(), STREAMS.map(String::from).into_iter().zip(channels).collect()).await;
        });
    }
    spdy::accept(request, "v4.channel.k8s.io", move |mut streams| async move {
        let mut channels = Channels::new();
        while channels.len() <= wanted.iter().filter(|wanted| **wanted).count() {
            let Some(mut stream) = streams.recv().await else { return };
            channels
                .insert(stream.headers.remove("streamtype").unwrap_or_default(), stream.channel);
        }
        run(start(), channels).await;
    })
}

async fn run(exec: Result<Exec>, mut channels: Channels) {
    let [stdin, stdout, stderr, error] = STREAMS.map(|name| channels.remove(name));
    let status = match exec {
        Err(error) => json!({ "status": "Failure", "message": format!("{error:#}") }),
        Ok(mut exec) => {
            let child = &mut exec.0;
            let input = stdin.zip(child.stdin.take());
            let feed = async {
                if let Some((channel, pipe)) = input {
                    channel.incoming.copy_to(pipe).await;
                }
                pending().await
            };
            let outputs = (drain(child.stdout.take(), stdout), drain(child.stderr.take(), stderr));
            tokio::select! {
                () = feed => return,
                (code, ..) = async { tokio::join!(exit_code(child), outputs.0, outputs.1) } => {
                    status(code)
                }
            }
        }
    };
    if let Some(Channel { outgoing, .. }) = error {
        outgoing.send(status.to_string()).await;
        outgoing.finish().await;
    }
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>, channel: Option<Channel>) {
    if let Some((pipe, Channel { outgoing, .. })) = pipe.zip(channel) {
        _ = outgoing.copy_from(pipe).await;
        outgoing.finish().await;
    }
}

fn status(code: i32) -> Value {
    if code == 0 {
        return json!({ "metadata": {}, "status": "Success" });
    }
    json!({
        "metadata": {},
        "status": "Failure",
        "reason": "NonZeroExitCode",
        "message": format!("command terminated with non-zero exit code {code}"),
        "details": { "causes": [{ "reason": "ExitCode", "message": code.to_string() }] },
    })
}
