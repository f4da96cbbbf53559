//! Kubernetes' channels over a WebSocket: the first byte of a message is its channel's number.

use anyhow::{Context, Result, ensure};
use futures::{SinkExt, StreamExt};
use tokio::sync::mpsc;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::channel::{Channel, Frame, QUEUE, both_ways};
use super::request::{Request, Response, offers, upgrade};

/// The API server turns a client's v5 into SPDY, so only this version arrives.
const PROTOCOL: &str = "v4.channel.k8s.io";

pub fn is_wanted(request: &Request) -> bool {
    offers(request, "upgrade", "websocket")
}

/// Gives the handler `count` channels, and closes the connection when it returns.
pub fn accept<F: Future<Output = ()> + Send + 'static>(
    request: Request,
    count: u8,
    handler: impl FnOnce(Vec<Channel>) -> F + Send + 'static,
) -> Result<Response> {
    let offered = offers(&request, "sec-websocket-protocol", PROTOCOL);
    ensure!(offered, "the local control plane needs the subprotocol {PROTOCOL}");
    let key = request.headers().get("sec-websocket-key").context("the WebSocket has no key")?;
    let key = derive_accept_key(key.as_bytes());
    let headers = [
        ("upgrade", "websocket"),
        ("sec-websocket-accept", key.as_str()),
        ("sec-websocket-protocol", PROTOCOL),
    ];
    upgrade(request, &headers, move |connection| async move {
        let config = WebSocketConfig::default().read_buffer_size(16 * 1024);
        let socket = WebSocketStream::from_raw_socket(connection, Role::Server, Some(config)).await;
        let (mut sink, mut messages) = socket.split();
        let (frames, mut queue) = mpsc::channel(QUEUE);
        let (inputs, channels): (Vec<_>, Vec<_>) =
            (0..count).map(|id| Channel::new(id.into(), &frames)).unzip();
        let read = async move {
            while let Some(Ok(message)) = messages.next().await {
                if let Message::Binary(bytes) = message
                    && let Some(input) = bytes.first().and_then(|id| inputs.get(usize::from(*id)))
                {
                    _ = input.send(bytes.slice(1..)).await;
                }
            }
        };
        let write = async move {
            while let Some(frame) = queue.recv().await {
                match frame {
                    Frame::Data(id, bytes) => {
                        sink.send(Message::binary([&[id as u8], &bytes[..]].concat())).await?;
                    }
                    Frame::Finish(_) | Frame::Control(_) => {}
                    Frame::Close => break,
                }
            }
            sink.close().await?;
            Ok::<_, Error>(())
        };
        let handle = async move {
            handler(channels).await;
            _ = frames.send(Frame::Close).await;
        };
        both_ways(read, async { drop(tokio::join!(handle, write)) }).await;
    })
}
