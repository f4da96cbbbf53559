use std::io::{self, Cursor, Read, Write};

use kubegraft_sdk::prelude::*;

use crate::resp::{Client, Reply};
use crate::session::Session;
use crate::view::View;

/// A server that says this, whatever it is asked.
struct Canned(Cursor<String>);

impl Read for Canned {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Canned {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn reply(bytes: &str) -> Result<Reply, CallError> {
    Client::new(Canned(Cursor::new(bytes.into()))).send(&["PING"])
}

/// Each migration is a state and a message.
fn view(migrations: &[[&str; 2]], nodes: &str, replication: &str) -> Result<View, CallError> {
    let text = |text: &str| format!("${}\r\n{text}\r\n", text.len());
    let mut said = format!("*{}\r\n", migrations.len());
    for [state, message] in migrations {
        said += &format!("*4\r\n{}", ["state", state, "message", message].map(text).concat());
    }
    let keyspace = "# Keyspace\r\ndb0:keys=1,expires=0\r\n";
    said += &[nodes, replication, keyspace, "cluster_state:ok\r\n"].map(text).concat();
    Session(Client::new(Canned(Cursor::new(said)))).view()
}

#[test]
fn what_is_not_a_whole_reply_is_an_error() {
    assert_eq!(reply("-WRONGPASS no\r\n"), Err(failed("WRONGPASS no")));
    for garbage in ["HTTP/1.1 400\r\n", "\r\n", "é\r\n", "$x\r\n", &"*1\r\n".repeat(9)] {
        assert_eq!(reply(garbage), Err(failed("the answer is not in Valkey's protocol")));
    }
    for cut in ["", "+OK", "$4000000000\r\nabc", "*4000000000\r\n:1\r\n"] {
        assert!(matches!(reply(cut), Err(CallError::Unreachable(_))), "{cut:?}");
    }
}

#[test]
fn a_replica_reports_its_link_and_its_peers() {
    let nodes = "\
        c 10.0.0.3:6379@16379,host master,fail? - 0 9 2 connected 7 9-16383\n\
        b 10.0.0.2:6379@16379 myself,slave a 0 0 1 connected\n\
        x 10.0.0.9:6379@16379 handshake - 0 0 0 disconnected\n\
        a 10.0.0.1:6379@16379 master - 0 9 1 connected 0-6 8\n";
    let stalled = view(&[], nodes, "master_link_status:down\r\nslave_repl_offset:42\r\n").unwrap();
    assert_eq!(stalled.me.replica_of.as_deref(), Some("a"));
    assert!(stalled.syncing && stalled.has_keys && !stalled.down && !stalled.migrating);
    assert_eq!(stalled.stalled_at, Some(42));
    let [a, c] = &stalled.peers[..] else { panic!("{stalled:?}") };
    assert_eq!((a.slots.to_string(), a.unreachable), ("0-6,8-8".into(), false));
    assert_eq!((&*c.address, c.slots.len(), c.unreachable), ("10.0.0.3:6379@16379", 16376, true));

    let in_sync = view(&[], nodes, "master_link_status:up\r\nslave_repl_offset:43\r\n").unwrap();
    assert_eq!((in_sync.syncing, in_sync.stalled_at), (false, None));
}

#[test]
fn a_migration_runs_until_it_is_known_to_have_ended() {
    let me = "a :6379@16379 myself,master - 0 0 1 connected 0-9";
    let state = |migrations: &[[&str; 2]], nodes: &str| {
        let view = view(migrations, nodes, "").unwrap();
        (view.migrating, view.migration_error)
    };
    assert_eq!(state(&[["success", ""], ["failed", "old"]], me), (false, None));
    assert_eq!(state(&[["a-new-state", ""], ["failed", "OOM"]], me), (true, Some("OOM".into())));
    assert_eq!(state(&[], &format!("{me} [3->-b]")), (true, None));
}

#[test]
fn a_list_of_nodes_that_cannot_be_read_is_no_view() {
    for nodes in ["", "a myself", "a :1@2 myself,master - 0 0 1 connected 0-x"] {
        assert!(matches!(view(&[], nodes, ""), Err(CallError::Failed(_))), "{nodes:?}");
    }
}
