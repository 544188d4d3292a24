//! A program's own view of the mounts and the network, for what Landlock cannot say.
#![allow(unsafe_code, reason = "the standard library has no unshare or mount")]

use std::ffi::{CStr, CString};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::PathBuf;
use std::ptr::null;

/// The kernel's attribute that makes a mount read-only.
const MOUNT_ATTR_RDONLY: u64 = 1;

/// All that entering the namespaces needs. It is prepared before the fork, after which nothing may be allocated.
pub struct Namespaces {
    id_maps: IdMaps,
    has_own_network: bool,
    read_only: Vec<CString>,
    sockets: Vec<CString>,
}

impl Namespaces {
    /// Prepares namespaces in which the `read_only` folders cannot be written and the `sockets` are out of reach.
    pub fn new(has_own_network: bool, read_only: &[PathBuf], sockets: &[PathBuf]) -> io::Result<Self> {
        Ok(Self {
            id_maps: IdMaps::for_current_user(),
            has_own_network,
            read_only: c_strings(read_only)?,
            sockets: c_strings(sockets)?,
        })
    }

    /// Moves the calling process into new namespaces, and sets up their mounts and loopback.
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
        let mut flags = libc::CLONE_NEWNS;
        if self.has_own_network {
            flags |= libc::CLONE_NEWNET;
        }
        // SAFETY: the call takes only flags.
        let unshare = |flags| check(unsafe { libc::unshare(flags) });
        if unshare(flags).is_err() {
            // An ordinary user may make namespaces only inside a user namespace of their own.
            unshare(libc::CLONE_NEWUSER | flags)?;
            self.id_maps.write()?;
        }
        // Unless they are private, the mounts to come would show outside the sandbox too.
        mount(c"none", c"/", c"none", libc::MS_REC | libc::MS_PRIVATE, c"")
    }
}

fn c_strings(paths: &[PathBuf]) -> io::Result<Vec<CString>> {
    paths.iter().map(|path| Ok(CString::new(path.as_os_str().as_encoded_bytes())?)).collect()
}

/// The files to write, with the text of each, that map this user and group to themselves in a new user namespace.
struct IdMaps([(&'static str, String); 3]);

impl IdMaps {
    fn for_current_user() -> Self {
        // SAFETY: the call takes nothing and cannot fail.
        let user = unsafe { libc::geteuid() };
        // SAFETY: the call takes nothing and cannot fail.
        let group = unsafe { libc::getegid() };
        Self([
            ("/proc/self/setgroups", "deny".to_owned()),
            ("/proc/self/uid_map", format!("{user} {user} 1")),
            ("/proc/self/gid_map", format!("{group} {group} 1")),
        ])
    }

    fn write(&self) -> io::Result<()> {
        for (file, text) in &self.0 {
            std::fs::File::options().write(true).open(file)?.write_all(text.as_bytes())?;
        }
        Ok(())
    }
}

/// Turns the negative result of a failed system call into its error.
fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn mount(source: &CStr, target: &CStr, kind: &CStr, flags: libc::c_ulong, options: &CStr) -> io::Result<()> {
    // SAFETY: each string is NUL-terminated, and outlives the call.
    check(unsafe { libc::mount(source.as_ptr(), target.as_ptr(), kind.as_ptr(), flags, options.as_ptr().cast()) })?;
    Ok(())
}

/// Mounts a folder over itself as read-only, since Landlock cannot make an exception inside a folder that it allows.
fn mount_read_only(path: &CStr) -> io::Result<()> {
    // The kernel's `mount_attr`: what to set, what to clear, propagation and a namespace.
    let read_only: [u64; 4] = [MOUNT_ATTR_RDONLY, 0, 0, 0];
    // SAFETY: `path` is NUL-terminated, and the attributes have the size that is passed.
    unsafe {
        check(libc::mount(path.as_ptr(), path.as_ptr(), null(), libc::MS_BIND | libc::MS_REC, null()))?;
        let here = libc::AT_FDCWD;
        let size = size_of_val(&read_only);
        check(libc::syscall(libc::SYS_mount_setattr, here, path.as_ptr(), libc::AT_RECURSIVE, &read_only, size) as _)?;
    }
    Ok(())
}

/// Brings up the loopback interface, which is down in a new network namespace.
fn raise_loopback() -> io::Result<()> {
    // SAFETY: the socket is new and owned here, and `ifreq` is plain data, valid when zeroed, that outlives the call.
    unsafe {
        let socket = OwnedFd::from_raw_fd(check(libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0))?);
        let mut loopback: libc::ifreq = std::mem::zeroed();
        loopback.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        loopback.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &loopback))?;
    }
    Ok(())
}
