//! The log route.

use std::fs::File;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use bytes::Bytes;
use futures::{StreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;

use super::request::{Request, Response, flag, values};
use crate::local::kubelet::state::Pod;

const UNSUPPORTED: [&str; 4] = ["limitBytes", "sinceSeconds", "sinceTime", "timestamps"];
const POLL: Duration = Duration::from_millis(100);

pub fn respond(request: &Request, pod: Arc<Pod>, name: &str) -> Result<Response> {
    for option in UNSUPPORTED {
        let absent = values(request, option).is_empty();
        ensure!(absent, "the local control plane does not support {option} for logs");
    }
    let (container, previous) = (pod.container(name), flag(request, "previous"));
    // While a container waits for its restart, its last run is also the previous one.
    let earlier = previous && container.state.get("waiting").is_none();
    let run = container.runs.saturating_sub(earlier.into());
    ensure!(run > 0, "container {name} has {}", if previous { "not ended" } else { "not started" });

    let mut file = File::open(pod.log(name, run))?;
    let mut so_far = Vec::new();
    file.read_to_end(&mut so_far)?;
    if let Some(count) = values(request, "tailLines").first() {
        let lines: Vec<&[u8]> = so_far.split_inclusive(|byte| *byte == b'\n').collect();
        so_far = lines[lines.len().saturating_sub(count.parse()?)..].concat();
    }
    let (name, pod) = (name.to_owned(), Arc::downgrade(&pod));
    let is_running = move || {
        let container = pod.upgrade().map(|pod| pod.container(&name));
        container.is_some_and(|container| container.runs == run && container.process.is_some())
    };
    let following = flag(request, "follow").then_some((file, is_running));
    let rest = stream::unfold(following, |following| async {
        let (mut file, is_running) = following?;
        tokio::time::sleep(POLL).await;
        let (goes_on, mut more) = (is_running(), Vec::new());
        file.read_to_end(&mut more).ok()?;
        Some((more, goes_on.then_some((file, is_running))))
    });
    let frames =
        stream::iter([so_far]).chain(rest).map(|bytes| Ok(Frame::data(Bytes::from(bytes))));
    Ok(Response::new(StreamBody::new(frames).boxed_unsync()))
}
