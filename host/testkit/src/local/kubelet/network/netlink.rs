//! The few requests of rtnetlink(7) that set up the pod network.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::Ipv4Addr;
use std::os::fd::RawFd;

const RTM_NEWLINK: u16 = 16;
const RTM_NEWADDR: u16 = 20;
const NLM_F_REQUEST_ACK_CREATE: u16 = 0x405;
const IFLA_ADDRESS: u16 = 1;
const IFLA_IFNAME: u16 = 3;
const IFLA_MASTER: u16 = 10;
const IFLA_LINKINFO: u16 = 18;
const IFLA_NET_NS_FD: u16 = 28;
const IFLA_INFO_KIND: u16 = 1;
const IFLA_INFO_DATA: u16 = 2;
const VETH_INFO_PEER: u16 = 1;
const IFA_LOCAL: u16 = 2;
const AF_INET: u8 = 2;
const IFF_UP: u32 = 1;
const LOOPBACK: u32 = 1;
/// The index of the bridge in its namespace, and of `eth0` in a pod's.
const MAIN: u32 = 1000;

/// A netlink socket. It acts on the namespace in which it was opened.
pub struct Netlink(pub File);

impl Netlink {
    pub fn add_bridge(&self) -> io::Result<()> {
        // Without a hardware address of its own, a bridge changes it as pods come and go.
        let address = attribute(IFLA_ADDRESS, &[2, 0, 0, 0, 0, 1]);
        let kind = attribute(IFLA_LINKINFO, &attribute(IFLA_INFO_KIND, b"bridge"));
        self.request(RTM_NEWLINK, &[link(MAIN, 0), name("pods"), address, kind])
    }

    /// Joins the bridge to a new `eth0` in another namespace. Each gets another `number`, from 1.
    pub fn add_veth(&self, number: u32, namespace: RawFd) -> io::Result<()> {
        let namespace = attribute(IFLA_NET_NS_FD, &namespace.to_ne_bytes());
        let peer = attribute(VETH_INFO_PEER, &[link(MAIN, 0), name("eth0"), namespace].concat());
        let kind = [attribute(IFLA_INFO_KIND, b"veth"), attribute(IFLA_INFO_DATA, &peer)].concat();
        let bridge = attribute(IFLA_MASTER, &MAIN.to_ne_bytes());
        let parts = [link(MAIN + number, IFF_UP), bridge, attribute(IFLA_LINKINFO, &kind)];
        self.request(RTM_NEWLINK, &parts)
    }

    /// Gives the bridge or `eth0` its address, and brings it and loopback up.
    pub fn bring_up(&self, address: Ipv4Addr, prefix: u8) -> io::Result<()> {
        let header = [[AF_INET, prefix, 0, 0], MAIN.to_ne_bytes()].concat();
        self.request(RTM_NEWADDR, &[header, attribute(IFA_LOCAL, &address.octets())])?;
        self.request(RTM_NEWLINK, &[link(LOOPBACK, IFF_UP)])?;
        self.request(RTM_NEWLINK, &[link(MAIN, IFF_UP)])
    }

    fn request(&self, type_: u16, parts: &[Vec<u8>]) -> io::Result<()> {
        let body = parts.concat();
        let length = (16 + body.len() as u32).to_ne_bytes();
        let (type_, flags) = (type_.to_ne_bytes(), NLM_F_REQUEST_ACK_CREATE.to_ne_bytes());
        (&self.0).write_all(&[&length[..], &type_, &flags, &[0; 8], &body].concat())?;
        // The answer is a header, a negated error number, and a rest that the kernel drops.
        let mut answer = [0; 20];
        (&self.0).read_exact(&mut answer)?;
        let [.., a, b, c, d] = answer;
        match i32::from_ne_bytes([a, b, c, d]) {
            0 => Ok(()),
            error => Err(io::Error::from_raw_os_error(-error)),
        }
    }
}

/// An `ifinfomsg` that sets these flags.
fn link(index: u32, flags: u32) -> Vec<u8> {
    [0, index, flags, flags].map(u32::to_ne_bytes).concat()
}

fn name(name: &str) -> Vec<u8> {
    attribute(IFLA_IFNAME, format!("{name}\0").as_bytes())
}

fn attribute(type_: u16, value: &[u8]) -> Vec<u8> {
    let length = 4 + value.len() as u16;
    let mut bytes = [&length.to_ne_bytes(), &type_.to_ne_bytes(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}
