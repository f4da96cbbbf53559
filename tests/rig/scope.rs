//! What a test's rig and its hosts share.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::cluster::Cluster;
use super::kube::Kube;

pub struct Scope {
    pub cluster: Arc<Cluster>,
    pub kube: Kube,
    /// What sets this test's names apart in a shared cluster.
    pub id: Option<String>,
    pub host_logs: Mutex<Vec<PathBuf>>,
}

/// A number that no other caller in this process gets.
pub fn next_number() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
