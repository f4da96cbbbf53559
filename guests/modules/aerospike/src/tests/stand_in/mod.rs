//! A stand-in for an Aerospike cluster, since the real server cannot be installed for tests.
//!
//! It holds numbered records. They move only by migration, so a server that goes with the last copy
//! of one really loses it. It shares no code with the driver. The end-to-end tests use it too, and
//! check it against the makers' client.

#![allow(dead_code, reason = "the native and the end-to-end tests each use a part")]

mod admin;
mod cluster;
mod conf;
mod info;

pub use admin::DEFAULT_CREDENTIAL;
pub use cluster::Database;

/// One client's connection to the server of one pod.
pub struct Connection {
    pod_uid: String,
    user: Option<String>,
}

impl Connection {
    pub fn to(pod_uid: &str) -> Self {
        Self { pod_uid: pod_uid.into(), user: None }
    }

    /// Answers one frame. `None` closes the connection.
    pub fn answer(&mut self, database: &mut Database, frame: &[u8]) -> Option<Vec<u8>> {
        let mut nodes = database.nodes.iter();
        let (pod, _) = nodes.find(|(_, node)| node.uid == self.pod_uid && node.answers)?;
        let (pod, body) = (pod.clone(), &frame[8..]);
        let answer = match frame[..2] {
            [2, 1] => {
                let lines = str::from_utf8(body).ok()?.lines().map(|command| {
                    let answer = info::answer(database, &pod, self.user.as_deref(), command);
                    format!("{command}\t{answer}\n")
                });
                lines.collect::<String>().into_bytes()
            }
            [2, 2] => admin::answer(database, &pod, &mut self.user, body)?,
            _ => return None,
        };
        let length = (answer.len() as u64).to_be_bytes();
        Some([&frame[..2], &length[2..], &answer].concat())
    }
}
