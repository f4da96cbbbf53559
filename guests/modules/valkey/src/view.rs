//! What one server says of itself and of the cluster. Each has its own view, and they may differ.
//!
//! A view has no running counters or times, so it stays the same until something happens that matters.

use std::fmt;

use kubegraft_sdk::prelude::*;

/// Every key belongs to one of this many hash slots.
pub const SLOT_COUNT: usize = 16384;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct View {
    pub me: Node,
    pub peers: Vec<Node>,
    /// It refuses clients, since it takes the cluster to be down.
    pub down: bool,
    pub has_keys: bool,
    /// It is a replica that lacks its primary's data, or has lost the link.
    pub syncing: bool,
    /// While it is `syncing`: how many bytes of its primary's writes it has had.
    pub stalled_at: Option<u64>,
    /// Slots are on their way to it or from it.
    pub migrating: bool,
    /// Why its latest migration failed, if it did.
    pub migration_error: Option<String>,
}

impl View {
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.peers.iter().chain([&self.me])
    }

    pub fn node(&self, id: &str) -> Option<&Node> {
        self.nodes().find(|node| node.id == id)
    }
}

/// A line of `CLUSTER NODES`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Node {
    /// It is kept on the volume, so it outlasts Pods and addresses.
    pub id: String,
    /// `IP:PORT@BUS-PORT`.
    pub address: String,
    /// The id of its primary, if it is a replica.
    pub replica_of: Option<String>,
    pub slots: Slots,
    pub unreachable: bool,
}

impl Node {
    /// Reads `ID ADDRESS FLAGS PRIMARY PING PONG EPOCH LINK SLOTS...`, and gives the flags too.
    pub fn parse(line: &str) -> Option<(Self, Vec<&str>)> {
        let words: Vec<_> = line.split_whitespace().collect();
        let [id, address, flags, primary, _, _, _, link, ref slots @ ..] = words[..] else {
            return None;
        };
        let flags: Vec<_> = flags.split(',').collect();
        let node = Self {
            id: id.into(),
            address: address.split(',').next()?.into(),
            replica_of: flags.contains(&"slave").then(|| primary.into()),
            slots: Slots::parse(slots)?,
            unreachable: link != "connected" || flags.iter().any(|flag| flag.starts_with("fail")),
        };
        Some((node, flags))
    }
}

/// Hash slots, as ranges that include both ends, in rising order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Slots(pub Vec<(u16, u16)>);

impl Slots {
    /// A word in brackets is about a migration, and says nothing of who owns the slot.
    fn parse(words: &[&str]) -> Option<Self> {
        let ranges = words.iter().filter(|word| !word.starts_with('[')).map(|word| {
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            Some((first.parse().ok()?, last.parse().ok()?))
        });
        ranges.collect::<Option<_>>().map(Self)
    }

    pub fn iter(&self) -> impl Iterator<Item = u16> {
        self.0.iter().flat_map(|&(first, last)| first..=last)
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|&(first, last)| (first..=last).len()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<u16> for Slots {
    fn from_iter<I: IntoIterator<Item = u16>>(rising: I) -> Self {
        let mut ranges: Vec<(u16, u16)> = vec![];
        for slot in rising {
            match ranges.last_mut() {
                Some((_, last)) if last.checked_add(1) == Some(slot) => *last = slot,
                _ => ranges.push((slot, slot)),
            }
        }
        Self(ranges)
    }
}

impl fmt::Display for Slots {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranges: Vec<_> = self.0.iter().map(|(first, last)| format!("{first}-{last}")).collect();
        f.write_str(&ranges.join(","))
    }
}
