//! `pods/portforward` and `pods/exec`, over the API server's WebSocket protocol.
//!
//! Each binary message begins with the number of its channel. kube's own client for this cannot
//! impersonate, so it would not act as the module.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use futures::{SinkExt, StreamExt};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Status;
use kubegraft_core::model::{ApiError, ExecOutput, ObjectId};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::client::{Client, WebSocket};
use crate::request::path;
use crate::response::no_answer;

const MAX_MESSAGE_BYTES: usize = 32 << 10;

const FORWARDED_DATA: u8 = 0;
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const EXEC_STATUS: u8 = 3;
/// Closes the channel that the next byte names. Only version 5 has it.
const CLOSE: u8 = 255;

fn message(channel: u8, bytes: &[u8]) -> Message {
    Message::binary([&[channel], bytes].concat())
}

/// The next message and its channel, or `None` at the end.
fn poll_message(socket: &mut WebSocket, cx: &mut Context) -> Poll<io::Result<Option<(u8, Bytes)>>> {
    loop {
        return Poll::Ready(match ready!(socket.poll_next_unpin(cx)) {
            Some(Ok(Message::Binary(mut bytes))) if !bytes.is_empty() => {
                Ok(Some((bytes.get_u8(), bytes)))
            }
            None
            | Some(Ok(Message::Close(_)))
            | Some(Err(Error::Protocol(ProtocolError::ResetWithoutClosingHandshake))) => Ok(None),
            Some(Ok(_)) => continue,
            Some(Err(why)) => Err(io::Error::other(why)),
        });
    }
}

impl Client {
    /// Opens one connection to a port on the Pod's localhost. If nothing listens there, it is the
    /// first read that fails.
    pub async fn port_forward(&self, pod: &ObjectId, port: u16) -> Result<PortForward, ApiError> {
        let url = format!("{}/portforward?ports={port}", path(pod));
        let socket = self.upgrade(&url, "v4.channel.k8s.io").await?;
        Ok(PortForward { socket, greeted: [false; 2], unread: Bytes::new() })
    }

    /// Runs a command in a container. It fails once the output is longer than `limit`.
    pub async fn exec(
        &self,
        pod: &ObjectId,
        container: &str,
        command: &[String],
        stdin: &[u8],
        limit: usize,
    ) -> Result<ExecOutput, ApiError> {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("container", container), ("stdout", "true"), ("stderr", "true")])
            .append_pair("stdin", if stdin.is_empty() { "false" } else { "true" })
            .extend_pairs(command.iter().map(|word| ("command", word)))
            .finish();
        let protocols = match stdin {
            [] => "v5.channel.k8s.io, v4.channel.k8s.io",
            _ => "v5.channel.k8s.io",
        };
        let mut socket = self.upgrade(&format!("{}/exec?{query}", path(pod)), protocols).await?;

        let mut input = stdin.chunks(MAX_MESSAGE_BYTES).map(|chunk| message(STDIN, chunk));
        let mut input = input.by_ref().chain((!stdin.is_empty()).then(|| message(CLOSE, &[STDIN])));
        let (mut output, mut status) = (ExecOutput::default(), vec![]);
        // A command may write before it has read all, and may end without reading. So the input is
        // sent while the output is awaited, and only the status says whether the command failed.
        while let Some((channel, bytes)) = std::future::poll_fn(|cx| {
            while let Poll::Ready(Ok(())) = socket.poll_ready_unpin(cx)
                && let Some(next) = input.next()
            {
                _ = socket.start_send_unpin(next);
            }
            _ = socket.poll_flush_unpin(cx);
            poll_message(&mut socket, cx)
        })
        .await
        .or_else(|why| if status.is_empty() { Err(no_answer(&why)) } else { Ok(None) })?
        {
            match channel {
                STDOUT => output.stdout.extend(bytes),
                STDERR => output.stderr.extend(bytes),
                EXEC_STATUS => status.extend(bytes),
                _ => {}
            }
            if output.stdout.len() + output.stderr.len() + status.len() > limit {
                let why = format!("the command wrote more than the limit of {} MiB", limit >> 20);
                return Err(ApiError::new(413, "TooLarge", why));
            }
        }
        Ok(ExecOutput { exit_code: exit_code(&status)?, ..output })
    }
}

/// Reads the Status that ends an `exec`. Without one, no one knows how the command ended.
fn exit_code(status: &[u8]) -> Result<i32, ApiError> {
    let status: Status = serde_json::from_slice(status).map_err(|_| {
        ApiError::new(0, "NoAnswer", "the connection closed before the command ended")
    })?;
    if status.status.as_deref() == Some("Success") {
        return Ok(0);
    }
    let mut causes = status.details.into_iter().flat_map(|details| details.causes).flatten();
    let code = causes.find(|cause| cause.reason.as_deref() == Some("ExitCode"));
    let code = code.and_then(|cause| cause.message?.parse().ok());
    code.ok_or_else(|| ApiError::new(500, "InternalError", status.message.unwrap_or_default()))
}

/// One forwarded connection.
pub struct PortForward {
    socket: WebSocket,
    /// The data channel and the error channel each begin with two bytes that repeat the port.
    greeted: [bool; 2],
    unread: Bytes,
}

impl AsyncRead for PortForward {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        while self.unread.is_empty() {
            let Some((channel, mut bytes)) = ready!(poll_message(&mut self.socket, cx))? else {
                return Poll::Ready(Ok(()));
            };
            let is_data = channel == FORWARDED_DATA;
            if !std::mem::replace(&mut self.greeted[usize::from(is_data)], true) {
                bytes.advance(bytes.len().min(2));
            }
            if is_data {
                self.unread = bytes;
            } else if !bytes.is_empty() {
                return Poll::Ready(Err(io::Error::other(String::from_utf8_lossy(&bytes))));
            }
        }
        let length = self.unread.len().min(buffer.remaining());
        buffer.put_slice(&self.unread.split_to(length));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for PortForward {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        ready!(self.socket.poll_ready_unpin(cx)).map_err(io::Error::other)?;
        let bytes = &bytes[..bytes.len().min(MAX_MESSAGE_BYTES)];
        self.socket.start_send_unpin(message(FORWARDED_DATA, bytes)).map_err(io::Error::other)?;
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.socket.poll_flush_unpin(cx).map_err(io::Error::other)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.socket.poll_close_unpin(cx).map_err(io::Error::other)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_status_says_how_a_command_ended() {
        let ended = |status: serde_json::Value| exit_code(status.to_string().as_bytes());
        let causes = json!({ "causes": [{ "reason": "ExitCode", "message": "3" }] });
        assert_eq!(ended(json!({ "status": "Success" })).unwrap(), 0);
        assert_eq!(ended(json!({ "status": "Failure", "details": causes })).unwrap(), 3);
        let failed = ended(json!({ "status": "Failure", "message": "no such file" }));
        assert_eq!(failed.unwrap_err().message, "no such file");
        assert!(exit_code(b"").unwrap_err().message.contains("before the command ended"));
    }
}
