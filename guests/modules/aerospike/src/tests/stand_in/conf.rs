//! The little that the stand-in reads from `aerospike.conf`.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Conf {
    pub secure: bool,
    pub fill_delay: u64,
    pub namespaces: BTreeMap<String, Namespace>,
}

pub struct Namespace {
    pub factor: usize,
    pub strong: bool,
    /// Its first file or device. Without one, its records end with the server.
    pub store: Option<String>,
}

impl Conf {
    pub fn parse(text: &str) -> Self {
        let (mut conf, mut current) = (Self::default(), String::new());
        for line in text.lines() {
            let words: Vec<_> = line.split_whitespace().collect();
            match (&words[..], conf.namespaces.get_mut(&current)) {
                (["security", "{"], _) => conf.secure = true,
                (["migrate-fill-delay", seconds], _) => conf.fill_delay = seconds.parse().unwrap(),
                (["namespace", name, "{"], _) if line.starts_with("namespace") => {
                    current = (*name).into();
                    let namespace = Namespace { factor: 2, strong: false, store: None };
                    conf.namespaces.insert(current.clone(), namespace);
                }
                (["replication-factor", factor], Some(of)) => of.factor = factor.parse().unwrap(),
                (["strong-consistency", "true"], Some(of)) => of.strong = true,
                (["file" | "device", path, ..], Some(of)) => {
                    of.store.get_or_insert((*path).into());
                }
                _ => {}
            }
        }
        conf
    }
}
