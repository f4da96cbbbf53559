//! One of the byte streams that share a WebSocket or SPDY connection.

use std::pin::pin;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures::future::{Either, select};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

/// How many frames may wait in each direction.
pub const QUEUE: usize = 16;
/// How long one direction may go on after the other has ended.
pub const LINGER: Duration = Duration::from_secs(5);

/// What goes to the client.
pub enum Frame {
    Data(u32, Bytes),
    /// The end of one stream.
    Finish(u32),
    /// A SPDY control frame, as it is sent.
    Control(Vec<u8>),
    /// The end of the connection.
    Close,
}

pub struct Channel {
    pub incoming: Incoming,
    pub outgoing: Outgoing,
}

pub struct Incoming(mpsc::Receiver<Bytes>);

/// What is sent after the client has left is dropped.
pub struct Outgoing {
    id: u32,
    frames: mpsc::Sender<Frame>,
}

impl Channel {
    /// Also returns the sender for what arrives. Dropping that ends the input.
    pub fn new(id: u32, frames: &mpsc::Sender<Frame>) -> (mpsc::Sender<Bytes>, Self) {
        let (sender, receiver) = mpsc::channel(QUEUE);
        let outgoing = Outgoing { id, frames: frames.clone() };
        (sender, Self { incoming: Incoming(receiver), outgoing })
    }
}

impl Incoming {
    /// Passes on all that arrives, and then closes the writer.
    pub async fn copy_to(mut self, mut writer: impl AsyncWrite + Unpin) {
        while let Some(bytes) = self.0.recv().await
            && writer.write_all(&bytes).await.is_ok()
        {}
        _ = writer.shutdown().await;
    }
}

impl Outgoing {
    pub async fn send(&self, bytes: impl Into<Bytes>) {
        _ = self.frames.send(Frame::Data(self.id, bytes.into())).await;
    }

    pub async fn copy_from(&self, mut reader: impl AsyncRead + Unpin) -> std::io::Result<()> {
        let mut buffer = BytesMut::new();
        loop {
            buffer.reserve(16 * 1024);
            if reader.read_buf(&mut buffer).await? == 0 {
                return Ok(());
            }
            self.send(buffer.split()).await;
        }
    }

    pub async fn finish(self) {
        _ = self.frames.send(Frame::Finish(self.id)).await;
    }
}

/// Runs both directions of a connection.
pub async fn both_ways(reading: impl Future, writing: impl Future) {
    match select(pin!(reading), pin!(writing)).await {
        Either::Left((_, writing)) => drop(tokio::time::timeout(LINGER, writing).await),
        Either::Right((_, reading)) => drop(tokio::time::timeout(LINGER, reading).await),
    }
}
