//! Network namespaces that need no root, and that last only while this process holds them.
//!
//! A process with threads cannot enter a user namespace. So a short-lived child enters, opens
//! sockets there and passes them back. A socket stays in the namespace in which it was opened.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType, socket_with,
};
use rustix::process::{Pid, getegid, geteuid};
use rustix::thread::{CapabilitiesSecureBits, UnshareFlags, move_into_link_name_space};

/// How many sockets one child opens.
const BATCH: usize = 64;

/// A network namespace, with the user namespace that owns it.
pub struct Namespace {
    user: Arc<OwnedFd>,
    net: Arc<OwnedFd>,
    spare_sockets: Mutex<Vec<OwnedFd>>,
}

impl Namespace {
    /// A new user namespace, in which this user keeps their id, and a first network namespace.
    pub fn first() -> io::Result<Self> {
        let [uid, gid] = [geteuid().as_raw(), getegid().as_raw()].map(|id| format!("{id} {id} 1"));
        let user = from_child(1, move |give| {
            unshare(UnshareFlags::NEWUSER)?;
            write(c"/proc/self/setgroups", "deny")?;
            write(c"/proc/self/uid_map", &uid)?;
            write(c"/proc/self/gid_map", &gid)?;
            give(open(c"/proc/self/ns/user", OFlags::RDONLY)?)
        });
        Self::owned_by(Arc::new(user?.remove(0)))
    }

    /// Another network namespace of the same user namespace.
    pub fn sibling(&self) -> io::Result<Self> {
        Self::owned_by(self.user.clone())
    }

    fn owned_by(user: Arc<OwnedFd>) -> io::Result<Self> {
        let owner = user.clone();
        let net = from_child(1, move |give| {
            enter(&owner)?;
            unshare(UnshareFlags::NEWNET)?;
            // As with containerd, any user may listen on port 80. Some machines lock this file.
            _ = write(c"/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
            give(open(c"/proc/self/ns/net", OFlags::RDONLY)?)
        });
        Ok(Self { user, net: Arc::new(net?.remove(0)), spare_sockets: Mutex::default() })
    }

    /// The descriptor by which netlink knows this namespace.
    pub fn descriptor(&self) -> RawFd {
        self.net.as_raw_fd()
    }

    pub fn netlink_socket(&self) -> io::Result<File> {
        let sockets = self.sockets(1, AddressFamily::NETLINK, SocketType::RAW);
        Ok(sockets?.remove(0).into())
    }

    pub fn tcp_socket(&self) -> io::Result<OwnedFd> {
        let mut spare = self.spare_sockets.lock();
        if spare.is_empty() {
            *spare = self.sockets(BATCH, AddressFamily::INET, SocketType::STREAM)?;
        }
        Ok(spare.swap_remove(0))
    }

    fn sockets(
        &self,
        count: usize,
        family: AddressFamily,
        type_: SocketType,
    ) -> io::Result<Vec<OwnedFd>> {
        let (user, net) = (self.user.clone(), self.net.clone());
        from_child(count, move |give| {
            enter(&user).and_then(|()| enter(&net))?;
            (0..count)
                .try_for_each(|_| give(socket_with(family, type_, SocketFlags::CLOEXEC, None)?))
        })
    }

    /// Makes the command start in this namespace.
    pub fn enter(&self, command: &mut Command) {
        let (user, net) = (self.user.clone(), self.net.clone());
        before_exec(command, move || enter(&user).and_then(|()| enter(&net)));
    }

    /// The same, and leaves a descriptor open in the command's process.
    pub fn enter_passing(&self, command: &mut Command, fd: OwnedFd) {
        self.enter(command);
        before_exec(command, move || Ok(rustix::io::fcntl_setfd(&fd, FdFlags::empty())?));
    }

    /// Makes the command start beside a container's process, with no capabilities. Only the
    /// command's children get the container's process ids.
    pub fn enter_container(&self, command: &mut Command, pid: Pid, dir: &str) -> io::Result<()> {
        let open = |kind| Ok(File::open(format!("/proc/{}/ns/{kind}", pid.as_raw_pid()))?.into());
        let namespaces: io::Result<Vec<OwnedFd>> =
            ["ipc", "uts", "pid", "mnt", "user"].into_iter().map(open).collect();
        let (namespaces, dir) = (namespaces?, CString::new(dir)?);
        self.enter(command);
        before_exec(command, move || {
            namespaces.iter().try_for_each(enter)?;
            rustix::thread::set_capabilities_secure_bits(CapabilitiesSecureBits::NO_ROOT)?;
            Ok(rustix::process::chdir(&*dir)?)
        });
        Ok(())
    }
}

type Give<'a> = &'a dyn Fn(OwnedFd) -> io::Result<()>;

/// Runs `work` in a child, and returns the `count` descriptors that it gave.
fn from_child(
    count: usize,
    work: impl Fn(Give) -> io::Result<()> + Send + Sync + 'static,
) -> io::Result<Vec<OwnedFd>> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut command = Command::new("/bin/sh");
    before_exec(command.args(["-c", ":"]).env_clear(), move || work(&|fd| send(&theirs, &fd)));
    command.status()?;
    drop(command);
    (0..count).map(|_| receive(&ours)).collect()
}

fn send(socket: &UnixStream, fd: &OwnedFd) -> io::Result<()> {
    let fds = [fd.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&fds));
    rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::DONTWAIT)?;
    Ok(())
}

fn receive(socket: &UnixStream) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT;
    rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, flags)?;
    let fd = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
        _ => None,
    });
    fd.ok_or_else(|| io::Error::other("this process has too many open files"))
}

#[allow(unsafe_code)]
fn before_exec(command: &mut Command, step: impl Fn() -> io::Result<()> + Send + Sync + 'static) {
    // SAFETY: Each step in this file only makes system calls. None allocates or takes a lock.
    unsafe { command.pre_exec(step) };
}

#[allow(unsafe_code)]
fn unshare(namespace: UnshareFlags) -> io::Result<()> {
    // SAFETY: The hazard is in unsharing the table of descriptors, and no caller asks for that.
    Ok(unsafe { rustix::thread::unshare_unsafe(namespace) }?)
}

fn enter(namespace: &OwnedFd) -> io::Result<()> {
    Ok(move_into_link_name_space(namespace.as_fd(), None)?)
}

fn open(path: &CStr, flags: OFlags) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(path, flags | OFlags::CLOEXEC, Mode::empty())?)
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    rustix::io::write(open(path, OFlags::WRONLY)?, text.as_bytes())?;
    Ok(())
}
