//! A program's own view of the mounts and the network, for what Landlock cannot say.
#![allow(unsafe_code, reason = "the standard library has no unshare or mount")]

use std::ffi::{CStr, CString};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::PathBuf;
use std::ptr::null;

/// All that entering them needs. It is prepared before the fork, after which nothing may be allocated.
pub struct Namespaces {
    identity: Identity,
    has_own_network: bool,
    read_only: Vec<CString>,
    sockets: Vec<CString>,
}

impl Namespaces {
    /// `sockets` are the socket files to put out of reach.
    pub fn new(has_own_network: bool, read_only: &[PathBuf], sockets: &[PathBuf]) -> io::Result<Self> {
        Ok(Self {
            identity: Identity::own(),
            has_own_network,
            read_only: c_strings(read_only)?,
            sockets: c_strings(sockets)?,
        })
    }

    pub fn enter(&self) -> io::Result<()> {
        self.unshare()?;
        for path in &self.read_only {
            mount_read_only(path)?;
        }
        for socket in &self.sockets {
            // One that is gone by now, or in a folder that this user cannot open, is out of reach already.
            let _ = mount(c"/dev/null", socket, c"none", libc::MS_BIND, c"");
        }
        // A program may open terminals of its own, but none of the user's.
        mount(c"devpts", c"/dev/pts", c"devpts", 0, c"newinstance,ptmxmode=0666")?;
        mount(c"/dev/pts/ptmx", c"/dev/ptmx", c"none", libc::MS_BIND, c"")?;
        if self.has_own_network { raise_loopback() } else { Ok(()) }
    }

    fn unshare(&self) -> io::Result<()> {
        let flags = libc::CLONE_NEWNS | if self.has_own_network { libc::CLONE_NEWNET } else { 0 };
        // SAFETY: the call takes only flags.
        let unshare = |flags| check(unsafe { libc::unshare(flags) });
        if unshare(flags).is_err() {
            unshare(libc::CLONE_NEWUSER | flags)?;
            for (file, text) in &self.identity.0 {
                std::fs::File::options().write(true).open(file)?.write_all(text.as_bytes())?;
            }
        }
        // Or the mounts to come would show outside the sandbox too.
        mount(c"none", c"/", c"none", libc::MS_REC | libc::MS_PRIVATE, c"")
    }
}

fn c_strings(paths: &[PathBuf]) -> io::Result<Vec<CString>> {
    paths.iter().map(|path| Ok(CString::new(path.as_os_str().as_encoded_bytes())?)).collect()
}

/// Maps this user and group to themselves in a new user namespace.
struct Identity([(&'static str, String); 3]);

impl Identity {
    fn own() -> Self {
        // SAFETY: these calls take nothing and cannot fail.
        let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
        Self([
            ("/proc/self/setgroups", "deny".to_owned()),
            ("/proc/self/uid_map", format!("{user} {user} 1")),
            ("/proc/self/gid_map", format!("{group} {group} 1")),
        ])
    }
}

fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn mount(source: &CStr, target: &CStr, kind: &CStr, flags: libc::c_ulong, options: &CStr) -> io::Result<()> {
    // SAFETY: each string is NUL-terminated, and outlives the call.
    check(unsafe { libc::mount(source.as_ptr(), target.as_ptr(), kind.as_ptr(), flags, options.as_ptr().cast()) })
        .map(drop)
}

/// Landlock cannot make an exception inside a folder that it allows.
fn mount_read_only(path: &CStr) -> io::Result<()> {
    // The kernel's `mount_attr`: what to set, what to clear, propagation and a namespace.
    let read_only: [u64; 4] = [1, 0, 0, 0];
    // SAFETY: `path` is NUL-terminated, and the attributes have the size that is passed.
    unsafe {
        check(libc::mount(path.as_ptr(), path.as_ptr(), null(), libc::MS_BIND | libc::MS_REC, null()))?;
        let here = libc::AT_FDCWD;
        let size = size_of_val(&read_only);
        check(libc::syscall(libc::SYS_mount_setattr, here, path.as_ptr(), libc::AT_RECURSIVE, &read_only, size) as _)
            .map(drop)
    }
}

fn raise_loopback() -> io::Result<()> {
    // SAFETY: the socket is new and owned here, and `ifreq` is plain data, valid when zeroed, that outlives the call.
    unsafe {
        let socket = OwnedFd::from_raw_fd(check(libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0))?);
        let mut loopback: libc::ifreq = std::mem::zeroed();
        loopback.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        loopback.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &loopback)).map(drop)
    }
}
