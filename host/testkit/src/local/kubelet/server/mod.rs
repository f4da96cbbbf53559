//! The kubelet's routes for logs, exec and port-forward, which the API server passes requests to.

mod channel;
mod exec;
mod forward;
mod listener;
mod logs;
mod request;
mod spdy;
mod websocket;

pub use listener::Server;
