//! Pods that really run.

use std::ffi::OsStr;
use std::io;
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;

use super::environment::Rig;

impl Rig {
    /// From now on, this namespace's new pods with the image really run, with `dir` as `/usr/local`.
    /// They are killed when the rig is dropped.
    #[track_caller]
    pub fn run_image(&self, image: &str, dir: impl AsRef<Path>) {
        let result = self.nodes().kubelet().run_image(image, dir.as_ref(), Some(self.namespace()));
        result.unwrap_or_else(|error| panic!("{error:#}"));
    }

    /// A port at a pod's present address.
    #[track_caller]
    pub fn pod_address(&self, pod: &str, port: u16) -> SocketAddr {
        let pod = self.get("Pod", pod);
        let ip = pod["status"]["podIP"].as_str().expect("the pod has no address yet");
        SocketAddr::new(ip.parse().unwrap(), port)
    }

    /// Dials a pod's address.
    pub fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        self.pod_network().connect(address)
    }

    /// A command that can dial pods' addresses, and nothing outside their network.
    pub fn in_pod_network(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.plane().command(program);
        self.pod_network().enter(&mut command);
        command
    }

    /// Sends a signal to a container's first process.
    #[track_caller]
    pub fn signal_container(&self, pod: &str, container: &str, signal: Signal) {
        self.nodes().kubelet().signal(self.namespace(), pod, container, signal).unwrap();
    }
}
