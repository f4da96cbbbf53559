//! A WebSocket to a pod's `exec` or `portforward`, as a client other than kubegraft opens it.

use futures::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use kubegraft_testkit::local::Api;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::Role;

pub struct Channels(WebSocketStream<TokioIo<Upgraded>>);

impl Channels {
    /// `version` is that of the subprotocol, such as `v4`.
    pub async fn open(api: &Api, path: &str, version: &str) -> Self {
        let request = http::Request::get(path)
            .header("connection", "Upgrade")
            .header("upgrade", "websocket")
            .header("sec-websocket-version", "13")
            .header("sec-websocket-key", generate_key())
            .header("sec-websocket-protocol", format!("{version}.channel.k8s.io"));
        let response = api.client().send(request.body(Vec::new().into()).unwrap()).await.unwrap();
        assert_eq!(response.status(), 101, "{path}");
        let connection = TokioIo::new(hyper::upgrade::on(response).await.unwrap());
        Self(WebSocketStream::from_raw_socket(connection, Role::Client, None).await)
    }

    pub async fn send(&mut self, channel: u8, bytes: &[u8]) {
        self.0.send(Message::binary([&[channel], bytes].concat())).await.unwrap();
    }

    /// All that arrives on each channel until the server closes.
    pub async fn rest(mut self) -> [Vec<u8>; 4] {
        let mut channels = <[Vec<u8>; 4]>::default();
        while let Message::Binary(bytes) = self.0.next().await.unwrap().unwrap() {
            channels[usize::from(bytes[0])].extend(&bytes[1..]);
        }
        channels
    }
}
