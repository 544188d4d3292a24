//! The Linux sandbox.
//!
//! Landlock confines files but knows only ports, not addresses. So a program gets a network
//! namespace with a loopback of its own, or, where namespaces are forbidden, no IP sockets at all.
#![allow(unsafe_code, reason = "confinement is applied between fork and exec")]

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, RulesetStatus,
    Scope, path_beneath_rules,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use std::ffi::{CStr, CString};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::ptr::null;

use super::Policy;

const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/ptmx", "/dev/pts/ptmx"];
/// The version of Landlock that can forbid connecting to a socket file.
const SOCKET_FILE_ABI: i64 = 9;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sandbox {
    Landlock,
    Bubblewrap,
    /// Tests that listen on loopback cannot run in this one.
    LandlockWithoutSockets,
}

impl Sandbox {
    /// Those that really start here, best first.
    pub fn available() -> impl Iterator<Item = Self> {
        let nothing = Policy::default();
        let starts = move |sandbox: &Self| {
            let status = sandbox.shell_command("exit 0", &nothing, false).and_then(|mut command| {
                command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()
            });
            status.is_ok_and(|status| status.success())
        };
        [Self::Landlock, Self::Bubblewrap, Self::LandlockWithoutSockets].into_iter().filter(starts)
    }

    pub fn hides_local_services(&self) -> bool {
        // SAFETY: with this flag the call only returns the kernel's version of Landlock.
        let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, 1u32) };
        *self != Self::Bubblewrap && abi >= SOCKET_FILE_ABI as _
    }

    pub(crate) fn shell_command(&self, line: &str, policy: &Policy, network: bool) -> io::Result<Command> {
        if *self == Self::Bubblewrap {
            return Ok(bubblewrap(line, policy, network));
        }
        let mut ruleset = Some(ruleset(policy, network).map_err(io::Error::other)?);
        let identity = (*self == Self::Landlock).then(Identity::own);
        let read_only = policy.read_only.iter().map(|path| CString::new(path.as_os_str().as_encoded_bytes()));
        let read_only = read_only.collect::<Result<Vec<_>, _>>()?;
        let filter = (!network && identity.is_none()).then(no_ip_sockets).transpose().map_err(io::Error::other)?;
        let confine = move || {
            if let Some(identity) = &identity {
                enter_namespaces(identity, !network, !read_only.is_empty())?;
                read_only.iter().try_for_each(|path| mount_read_only(path))?;
            }
            if let Some(filter) = &filter {
                seccompiler::apply_filter(filter).map_err(|_| io::ErrorKind::Unsupported)?;
            }
            match ruleset.take().map(RulesetCreated::restrict_self) {
                Some(Ok(status)) if status.ruleset != RulesetStatus::NotEnforced => Ok(()),
                _ => Err(io::ErrorKind::Unsupported.into()),
            }
        };
        let mut command = super::shell_command(line);
        // SAFETY: the closure only makes system calls, on data prepared before the fork.
        unsafe { command.pre_exec(confine) };
        Ok(command)
    }
}

fn ruleset(policy: &Policy, network: bool) -> Result<RulesetCreated, RulesetError> {
    let all = AccessFs::from_all(ABI::V9);
    let mut everywhere = AccessFs::ReadDir | AccessFs::Execute;
    if network {
        everywhere |= AccessFs::ResolveUnix;
    }
    Ruleset::default()
        .handle_access(all)?
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(["/"], everywhere))?
        .add_rules(path_beneath_rules(all_but(Path::new("/"), &policy.hidden), AccessFs::ReadFile))?
        .add_rules(path_beneath_rules(DEVICES, all))?
        .add_rules(path_beneath_rules(&policy.writable, all))
}

/// Landlock can only allow, so hiding a path means allowing everything beside it and its parents.
fn all_but(folder: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    if hidden.iter().any(|path| path == folder) || folder.is_symlink() {
        Vec::new()
    } else if hidden.iter().any(|path| path.starts_with(folder)) {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries.flat_map(|entry| all_but(&entry.path(), hidden)).collect()
    } else {
        vec![folder.to_owned()]
    }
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

fn enter_namespaces(identity: &Identity, own_network: bool, own_mounts: bool) -> io::Result<()> {
    let flags = (i32::from(own_network) * libc::CLONE_NEWNET) | (i32::from(own_mounts) * libc::CLONE_NEWNS);
    // SAFETY: `unshare` takes only flags, and `mount` allows these nulls when it changes propagation.
    unsafe {
        if libc::unshare(flags) != 0 {
            check(libc::unshare(libc::CLONE_NEWUSER | flags))?;
            for (file, text) in &identity.0 {
                std::fs::File::options().write(true).open(file)?.write_all(text.as_bytes())?;
            }
        }
        if own_mounts {
            // Or the mounts to come would show outside the sandbox too.
            check(libc::mount(null(), c"/".as_ptr(), null(), libc::MS_REC | libc::MS_PRIVATE, null()))?;
        }
    }
    if own_network { raise_loopback() } else { Ok(()) }
}

/// Landlock cannot make an exception inside a folder that it allows.
fn mount_read_only(path: &CStr) -> io::Result<()> {
    // The kernel's `mount_attr`: what to set, what to clear, propagation and a namespace.
    let read_only: [u64; 4] = [1, 0, 0, 0];
    // SAFETY: `path` is NUL-terminated, and the attributes have the size that is passed.
    unsafe {
        check(libc::mount(path.as_ptr(), path.as_ptr(), null(), libc::MS_BIND | libc::MS_REC, null()))?;
        let (here, size) = (libc::AT_FDCWD, size_of_val(&read_only));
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

fn no_ip_sockets() -> Result<BpfProgram, seccompiler::BackendError> {
    let family = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, libc::AF_UNIX as u64)?;
    let rules = [
        (libc::SYS_socket as _, vec![SeccompRule::new(vec![family])?]),
        // io_uring can open sockets without that call.
        (libc::SYS_io_uring_setup as _, Vec::new()),
    ];
    let refuse = SeccompAction::Errno(libc::ENETUNREACH as u32);
    SeccompFilter::new(rules.into(), SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?.try_into()
}

fn bubblewrap(line: &str, policy: &Policy, network: bool) -> Command {
    let mut command = Command::new("bwrap");
    command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-pid", "--cap-drop", "ALL"]);
    if !network {
        // Most services keep their socket files in /run.
        command.args(["--unshare-net", "--tmpfs", "/run"]);
    }
    for path in &policy.writable {
        command.arg("--bind").args([path, path]);
    }
    for path in &policy.read_only {
        command.arg("--ro-bind").args([path, path]);
    }
    for path in &policy.hidden {
        command.args(if path.is_dir() { &["--tmpfs"][..] } else { &["--ro-bind", "/dev/null"] }).arg(path);
    }
    command.args(["/bin/sh", "-c", line]);
    command
}
