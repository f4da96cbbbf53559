//! Runs the module's real drivers against the stand-in, with no sockets between them.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};

use base64ct::{Base64, Encoding};
use kubegraft_sdk::{Json, Tls};

use super::stand_in::{Connection, DEFAULT_CREDENTIAL, Database};
use super::*;
use crate::server::calls;
use crate::server::login::Network;

/// Hashing takes seconds in a debug build, so these tests use a marker in its place.
pub fn credential(password: &str) -> String {
    if password == "admin" { DEFAULT_CREDENTIAL.into() } else { format!("hash of {password}") }
}

struct ToPod<'a> {
    database: &'a Arc<Mutex<Database>>,
    pod: &'a str,
    secrets: &'a [Value],
}

struct Stream {
    database: Arc<Mutex<Database>>,
    connection: Connection,
    unread: VecDeque<u8>,
}

impl Network for ToPod<'_> {
    type Stream = Stream;

    fn open(&self, _: u16, _: Option<Tls>) -> Result<Stream, CallError> {
        let uid = self.database.lock().unwrap().nodes.get(self.pod).map(|node| node.uid.clone());
        let connection = Connection::to(&uid.ok_or(CallError::Unreachable("refused".into()))?);
        Ok(Stream { database: self.database.clone(), connection, unread: VecDeque::new() })
    }

    fn value(&self, secret: &str, key: &str) -> Result<Option<Vec<u8>>, CallError> {
        let secret = self.secrets.iter().find(|each| each["metadata"]["name"] == secret);
        Ok(secret.and_then(|secret| Base64::decode_vec(secret["data"][key].as_str()?).ok()))
    }

    fn credential(&self, password: &[u8]) -> String {
        credential(str::from_utf8(password).unwrap())
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.unread.read(buffer)
    }
}

impl Write for Stream {
    fn write(&mut self, frame: &[u8]) -> io::Result<usize> {
        let answer = self.connection.answer(&mut self.database.lock().unwrap(), frame);
        self.unread.extend(answer.unwrap_or_default());
        Ok(frame.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn drive(
    database: &Arc<Mutex<Database>>,
    secrets: &[Value],
    call: &kubegraft_harness::Call,
) -> Result<Value, CallError> {
    fn run<A: Json, R: Json>(
        arguments: &Value,
        driver: impl Fn(A) -> Result<R, CallError>,
    ) -> Result<Value, CallError> {
        Ok(json!(driver(serde_json::from_value(arguments.clone())?)?))
    }
    let (to, arguments) = (&ToPod { database, pod: &call.targets[0], secrets }, &call.arguments);
    match &*call.name {
        "status" => run(arguments, |with| calls::status(to, with)),
        "accounts" => run(arguments, |with| calls::list_accounts(to, with)),
        "quiesce" => run(arguments, |with| calls::quiesce(to, with)),
        "undo-quiesce" => run(arguments, |with| calls::undo_quiesce(to, with)),
        "recluster" => run(arguments, |with| calls::recluster(to, with)),
        "set-fill-delay" => run(arguments, |with| calls::set_fill_delay(to, with)),
        "tip" => run(arguments, |with| calls::tip(to, with)),
        "forget" => run(arguments, |with| calls::forget(to, with)),
        "set-roster" => run(arguments, |with| calls::set_roster(to, with)),
        "set-user" => run(arguments, |with| calls::set_user(to, with)),
        "set-role" => run(arguments, |with| calls::set_role(to, with)),
        "drop-user" => run(arguments, |with| calls::drop_user(to, with)),
        "drop-role" => run(arguments, |with| calls::drop_role(to, with)),
        other => panic!("there is no driver for {other}"),
    }
}
