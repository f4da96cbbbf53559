//! A control plane with three simulated nodes.

use std::sync::{Arc, Once};

use kubegraft_testkit::local::{ControlPlane, Nodes, Options};

pub struct Cluster {
    pub nodes: Nodes,
    pub plane: ControlPlane,
    pub installed: Once,
}

impl Cluster {
    pub fn start(controllers: bool) -> Arc<Self> {
        let plane = ControlPlane::start(Options { controllers, audit: true });
        let plane = plane.unwrap_or_else(|error| panic!("{error:#}"));
        let nodes = plane.simulate_nodes().unwrap();
        for (name, zone) in [("node-1", "zone-a"), ("node-2", "zone-b"), ("node-3", "zone-c")] {
            nodes.add(name, &[("topology.kubernetes.io/zone", zone)]).unwrap();
        }
        Arc::new(Self { nodes, plane, installed: Once::new() })
    }
}
