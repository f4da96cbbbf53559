//! A connection of any transport, as a driver reads and writes it.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use kubegraft_core::model::{CallError, Connection};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::deadline::Deadline;

const MAX_RECEIVED_BYTES: usize = 64 << 20;

pub(super) trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

pub(super) type Stream = Box<dyn Io>;

/// Connects to the first of these addresses that accepts.
pub(super) async fn dial(addresses: &[SocketAddr]) -> Result<Stream, CallError> {
    let unreachable = |why| CallError::Unreachable(format!("cannot connect: {why}"));
    let stream = TcpStream::connect(addresses).await.map_err(unreachable)?;
    stream.set_nodelay(true).map_err(unreachable)?;
    Ok(Box::new(stream))
}

/// Counts what one call has received over all its connections.
#[derive(Default)]
pub(super) struct Received(AtomicUsize);

impl Received {
    pub(super) fn add(&self, bytes: usize) -> Result<(), CallError> {
        if self.0.fetch_add(bytes, Ordering::Relaxed) + bytes <= MAX_RECEIVED_BYTES {
            return Ok(());
        }
        let limit = MAX_RECEIVED_BYTES >> 20;
        Err(CallError::Failed(format!("the target sent more than the limit of {limit} MiB")))
    }
}

pub(super) struct BlockingStream {
    pub(super) stream: Stream,
    pub(super) deadline: Arc<Deadline>,
    pub(super) received: Arc<Received>,
}

fn broken(why: io::Error) -> CallError {
    CallError::Unreachable(format!("the connection broke: {why}"))
}

impl Connection for BlockingStream {
    fn read(&mut self, limit: usize) -> Result<Vec<u8>, CallError> {
        let mut bytes = vec![0; limit];
        let length =
            self.deadline.wait(async { self.stream.read(&mut bytes).await.map_err(broken) })?;
        self.received.add(length)?;
        bytes.truncate(length);
        Ok(bytes)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), CallError> {
        self.deadline.wait(async {
            self.stream.write_all(bytes).await.map_err(broken)?;
            self.stream.flush().await.map_err(broken)
        })
    }
}
