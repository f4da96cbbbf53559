//! The fault proxy does what the other tests rely on.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use kubegraft_testkit::local::Api;

use crate::rig::*;

fn admin_token(t: &Rig) -> String {
    yaml_file(t.plane().kubeconfig())[0]["users"][0]["user"]["token"].as_str().unwrap().into()
}

#[test]
fn the_proxy_refuses_loses_and_holds_writes() {
    let t = Rig::shared();
    let proxy = t.proxy();
    let api = Api::new(t.plane().kubeconfig_for(&proxy.url(), Some(&admin_token(&t)))).unwrap();
    let write =
        |name| api.apply(&config_map(name, json!({})), t.namespace(), "test").map_err(|e| e.code);
    let mark = t.mark();

    proxy.on(Match::write().path("/refused"), Fault::Status(409));
    proxy.on(Match::write().path("/dropped"), Fault::Drop);
    proxy.on(Match::write().path("/lost"), Fault::LoseReply);
    proxy.on(Match::write().path("/twice"), Fault::Replay);
    proxy.on(Match::write().path("/second").nth(2), Fault::Throttle(1));
    assert_eq!(["refused", "dropped", "lost"].map(write), [Err(409), Err(0), Err(0)]);
    assert_eq!(["second"; 3].map(|name| write(name).err()), [None, Some(429), None]);
    write("twice").unwrap();

    let hold = proxy.on(Match::write(), Fault::Hold);
    std::thread::scope(|scope| {
        scope.spawn(|| write("held").unwrap());
        hold.wait_hits(1);
        assert_eq!(t.find("ConfigMap", "held"), None);
        hold.lift();
    });
    let calls = t.calls_since(mark).into_iter().filter(|call| call.namespace == t.namespace());
    let arrived: Vec<_> = calls.map(|call| call.name).collect();
    assert_eq!(arrived, ["lost", "second", "second", "twice", "twice", "held"]);
}

#[test]
fn the_proxy_stalls_replays_and_expires_watches() {
    let t = Rig::shared();
    let proxy = t.proxy();
    let mut stream = TcpStream::connect(proxy.url().trim_start_matches("http://")).unwrap();
    let path = format!("/api/v1/namespaces/{}/configmaps", t.namespace());
    let token = admin_token(&t);
    write!(stream, "GET {path}?watch=true&resourceVersion=0 HTTP/1.0\r\n").unwrap();
    write!(stream, "Authorization: Bearer {token}\r\n\r\n").unwrap();
    let lines = BufReader::new(stream).lines().map(Result::unwrap);
    let mut events = lines.filter(|line| line.starts_with('{')).map(|line| yaml(&line));

    t.create(config_map("first", json!({})));
    assert_eq!(name_of(&events.next().unwrap()["object"]), "first");
    let stall = proxy.on(Match::watch(), Fault::Hold);
    t.create(config_map("missed", json!({})));
    stall.wait_hits(1);
    proxy.replay_watches(Match::watch());
    assert_eq!(name_of(&events.next().unwrap()["object"]), "first");
    proxy.expire_watches(Match::watch().path("/configmaps"));
    assert_eq!(events.next().unwrap()["object"]["code"], 410);
    assert_eq!(events.next(), None);
}
