//! The Linux sandbox.
//!
//! Landlock confines files but knows only ports, not addresses. So a program gets a network
//! namespace with a loopback of its own, or, where namespaces are forbidden, no sockets at all.
#![allow(unsafe_code, reason = "confinement is applied between fork and exec")]

mod namespaces;

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, RulesetStatus,
    Scope, path_beneath_rules,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use super::Policy;
use namespaces::Namespaces;

const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
const TERMINALS: [&str; 2] = ["/dev/ptmx", "/dev/pts"];
/// Earlier versions of Landlock let a program truncate any file, and the first forbids all renames across folders.
const LEAST_ABI: i64 = 3;
/// The version of Landlock that can forbid connecting to a socket file.
const SOCKET_FILE_ABI: i64 = 9;

/// A way to confine a program.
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
        let is_sound = |sandbox: &Self| *sandbox == Self::Bubblewrap || landlock_abi() >= LEAST_ABI;
        [Self::Landlock, Self::Bubblewrap, Self::LandlockWithoutSockets].into_iter().filter(is_sound).filter(starts)
    }

    /// Whether every socket file is out of reach, also one that a service makes while a program runs.
    pub fn hides_local_services(&self) -> bool {
        match self {
            Self::Landlock => landlock_abi() >= SOCKET_FILE_ABI,
            Self::Bubblewrap => false,
            Self::LandlockWithoutSockets => true,
        }
    }

    pub(crate) fn shell_command(&self, line: &str, policy: &Policy, network: bool) -> io::Result<Command> {
        let sockets = if network || self.hides_local_services() { Vec::new() } else { socket_files() };
        if *self == Self::Bubblewrap {
            return Ok(bubblewrap(line, policy, network, &sockets));
        }
        let mut ruleset = Some(ruleset(policy, network).map_err(io::Error::other)?);
        let namespaces =
            (*self == Self::Landlock).then(|| Namespaces::new(!network, &policy.read_only, &sockets)).transpose()?;
        let filter = namespaces.is_none().then(|| system_call_filter(network)).transpose().map_err(io::Error::other)?;
        let confine = move || {
            if let Some(namespaces) = &namespaces {
                namespaces.enter()?;
            }
            if let Some(filter) = &filter {
                seccompiler::apply_filter(filter).map_err(|_| io::ErrorKind::Unsupported)?;
            }
            // The terminals are added last, since a mount namespace has just replaced them.
            let terminals = path_beneath_rules(TERMINALS, AccessFs::from_all(ABI::V9));
            match ruleset.take().map(|ruleset| ruleset.add_rules(terminals)?.restrict_self()) {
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

fn landlock_abi() -> i64 {
    // SAFETY: with this flag the call only returns the kernel's version of Landlock.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, 1u32) as _ }
}

/// Where the machine's services listen, as far as this user can see.
fn socket_files() -> Vec<PathBuf> {
    let table = fs::read_to_string("/proc/net/unix").unwrap_or_default();
    let paths = table.lines().filter_map(|line| Some(&line[line.find(" /")? + 1..]));
    let mut files: Vec<_> = paths.flat_map(fs::canonicalize).collect();
    files.sort();
    files.dedup();
    files
}

fn ruleset(policy: &Policy, network: bool) -> Result<RulesetCreated, RulesetError> {
    let all = AccessFs::from_all(ABI::V9);
    let mut everywhere = AccessFs::ReadDir | AccessFs::Execute;
    if network {
        everywhere |= AccessFs::ResolveUnix;
    }
    let closed: Vec<_> = policy.hidden.iter().chain(&policy.home).cloned().collect();
    let opened = policy.readable.iter().flat_map(|place| all_but(place, &policy.hidden));
    Ruleset::default()
        .handle_access(all)?
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(["/"], everywhere))?
        .add_rules(path_beneath_rules(all_but(Path::new("/"), &closed).into_iter().chain(opened), AccessFs::ReadFile))?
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

/// Stands in for namespaces. Pairs of sockets stay allowed, as they reach no service.
fn system_call_filter(network: bool) -> Result<BpfProgram, seccompiler::BackendError> {
    // The user's terminals can be opened, so nothing may be typed into one.
    let types_input = SeccompCondition::new(1, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::TIOCSTI as _)?;
    let mut rules = BTreeMap::from([(libc::SYS_ioctl as _, vec![SeccompRule::new(vec![types_input])?])]);
    if !network {
        let is_ip = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, libc::AF_UNIX as u64)?;
        let when = if landlock_abi() >= SOCKET_FILE_ABI { vec![SeccompRule::new(vec![is_ip])?] } else { Vec::new() };
        rules.insert(libc::SYS_socket as _, when);
        // io_uring can open sockets without that call.
        rules.insert(libc::SYS_io_uring_setup as _, Vec::new());
    }
    let refuse = SeccompAction::Errno(libc::ENETUNREACH as u32);
    SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?.try_into()
}

fn bubblewrap(line: &str, policy: &Policy, network: bool, sockets: &[PathBuf]) -> Command {
    let mut command = Command::new("bwrap");
    command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-pid", "--cap-drop", "ALL"]);
    if !network {
        // Most services keep their socket files in /run.
        command.args(["--unshare-net", "--tmpfs", "/run"]);
    }
    if let Some(home) = &policy.home {
        command.arg("--tmpfs").arg(home);
        // A toolchain may be on another disk, behind a link.
        for entry in fs::read_dir(home).into_iter().flatten().flatten() {
            if let Ok(target) = fs::read_link(entry.path()) {
                command.arg("--symlink").args([target, entry.path()]);
            }
        }
    }
    for (option, paths) in
        [("--ro-bind", &policy.readable), ("--bind", &policy.writable), ("--ro-bind", &policy.read_only)]
    {
        for path in paths {
            command.arg(option).args([path, path]);
        }
    }
    let elsewhere = sockets.iter().filter(|socket| !socket.starts_with("/run") && !socket.starts_with("/dev"));
    for path in policy.hidden.iter().chain(elsewhere) {
        command.args(if path.is_dir() { &["--tmpfs"][..] } else { &["--ro-bind", "/dev/null"] }).arg(path);
    }
    command.args(["/bin/sh", "-c", line]);
    command
}
