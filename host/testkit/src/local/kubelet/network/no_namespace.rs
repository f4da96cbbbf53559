//! Takes the place of `namespace.rs` on systems other than Linux, where no namespace can be made.

use std::fs::File;
use std::io;
use std::os::fd::{OwnedFd, RawFd};
use std::process::Command;

use rustix::process::Pid;

pub enum Namespace {}

impl Namespace {
    pub fn first() -> io::Result<Self> {
        Err(io::Error::other("this is not Linux"))
    }

    pub fn sibling(&self) -> io::Result<Self> {
        match *self {}
    }

    pub fn descriptor(&self) -> RawFd {
        match *self {}
    }

    pub fn netlink_socket(&self) -> io::Result<File> {
        match *self {}
    }

    pub fn tcp_socket(&self) -> io::Result<OwnedFd> {
        match *self {}
    }

    pub fn enter(&self, _: &mut Command) {
        match *self {}
    }

    pub fn enter_passing(&self, _: &mut Command, _: OwnedFd) {
        match *self {}
    }

    pub fn enter_container(&self, _: &mut Command, _: Pid, _: &str) -> io::Result<()> {
        match *self {}
    }
}
