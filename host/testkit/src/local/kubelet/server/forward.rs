//! The port-forward route. As containerd does, it dials the pod's own loopback address.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::{Arc, Weak};

use anyhow::{Context, Result, ensure};
use futures::future::join_all;
use tokio::task::JoinSet;

use super::channel::{Channel, LINGER, Outgoing};
use super::request::{Request, Response, values};
use super::{spdy, websocket};
use crate::local::kubelet::state::Pod;

pub fn respond(request: Request, pod: &Arc<Pod>) -> Result<Response> {
    // An open session must not keep a deleted pod's address alive.
    let pod = Arc::downgrade(pod);
    if !websocket::is_wanted(&request) {
        return spdy::accept(request, "portforward.k8s.io", |streams| pair_up(pod, streams));
    }
    let ports = values(&request, "port").join(",");
    let ports: Result<Vec<u16>, _> = ports.split(',').map(str::parse).collect();
    let ports = ports.context("the query parameter `ports` must list port numbers")?;
    ensure!(ports.len() < 128, "a WebSocket has channels for 127 ports");
    websocket::accept(request, 2 * ports.len() as u8, |channels| async move {
        let (mut channels, mut forwards) = (channels.into_iter(), Vec::new());
        for port in ports {
            let Some((data, error)) = channels.next().zip(channels.next()) else { break };
            data.outgoing.send(port.to_le_bytes().to_vec()).await;
            error.outgoing.send(port.to_le_bytes().to_vec()).await;
            forwards.push(forward(pod.clone(), port, data, error.outgoing));
        }
        join_all(forwards).await;
    })
}

/// For each connection, the client opens an error stream and then a data stream.
async fn pair_up(pod: Weak<Pod>, mut streams: tokio::sync::mpsc::Receiver<spdy::Stream>) {
    let (mut errors, mut forwards) = (HashMap::new(), JoinSet::new());
    while let Some(spdy::Stream { mut headers, channel }) = streams.recv().await {
        let [kind, id, port] =
            ["streamtype", "requestid", "port"].map(|key| headers.remove(key).unwrap_or_default());
        if kind == "error" {
            errors.insert(id, channel.outgoing);
        } else if let Some(error) = errors.remove(&id) {
            forwards.spawn(forward(pod.clone(), port.parse().unwrap_or(0), channel, error));
        }
        while forwards.try_join_next().is_some() {}
    }
    forwards.join_all().await;
}

async fn forward(pod: Weak<Pod>, port: u16, data: Channel, error: Outgoing) {
    let Channel { incoming, outgoing } = data;
    let copy = async {
        let pod = pod.upgrade().context("the pod is gone")?;
        let mut stream = pod.link.connect(Ipv4Addr::LOCALHOST, port).await?;
        drop(pod);
        let (reader, writer) = stream.split();
        let upload = async {
            incoming.copy_to(writer).await;
            tokio::time::sleep(LINGER).await;
        };
        tokio::select! {
            result = outgoing.copy_from(reader) => result?,
            () = upload => {}
        }
        anyhow::Ok(())
    };
    if let Err(why) = copy.await {
        // Clients look for Go's words, such as "connection refused".
        error.send(format!("error forwarding port {port} to pod: {why:#}").to_lowercase()).await;
    }
    outgoing.finish().await;
    error.finish().await;
}
