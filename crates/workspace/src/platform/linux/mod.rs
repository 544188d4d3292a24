//! The Linux sandbox.
//!
//! Landlock confines files but knows only ports, not addresses. So a program gets a network
//! namespace with a loopback of its own, or, where namespaces are forbidden, no sockets at all.
#![allow(unsafe_code, reason = "confinement is applied between fork and exec")]

mod bubblewrap;
mod namespaces;
mod ruleset;
mod seccomp;

use landlock::RulesetCreated;
use seccompiler::BpfProgram;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{fs, io};

use super::Policy;
use namespaces::Namespaces;

/// A way to confine a program.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sandbox {
    /// Landlock confines files, and namespaces give the program its own mounts and network.
    Landlock,
    /// The `bwrap` program confines both files and the network.
    Bubblewrap,
    /// Landlock confines files, and seccomp forbids sockets. Tests that listen on loopback cannot run in this one.
    LandlockWithoutSockets,
}

impl Sandbox {
    /// Yields the sandboxes that really start on this machine, best first.
    pub fn available() -> impl Iterator<Item = Self> {
        let best_first = [Self::Landlock, Self::Bubblewrap, Self::LandlockWithoutSockets];
        best_first.into_iter().filter(|sandbox| sandbox.is_sound() && sandbox.starts())
    }

    /// Whether this kernel can enforce what the sandbox promises.
    fn is_sound(&self) -> bool {
        *self == Self::Bubblewrap || ruleset::is_landlock_sound()
    }

    /// Whether a trivial command succeeds in the sandbox.
    fn starts(&self) -> bool {
        let Ok(mut command) = self.shell_command("exit 0", &Policy::default(), false) else { return false };
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command.status().is_ok_and(|status| status.success())
    }

    /// Whether every socket file is out of reach, including one that a service makes while a program runs.
    pub fn hides_local_services(&self) -> bool {
        match self {
            Self::Landlock => ruleset::can_forbid_socket_files(),
            Self::Bubblewrap => false,
            Self::LandlockWithoutSockets => true,
        }
    }

    /// Prepares a process that runs `line` in this sandbox, with the network only if `network` is set.
    pub(crate) fn shell_command(&self, line: &str, policy: &Policy, network: bool) -> io::Result<Command> {
        let sockets_to_hide = if network || self.hides_local_services() { Vec::new() } else { socket_files() };
        if *self == Self::Bubblewrap {
            return Ok(bubblewrap::shell_command(line, policy, network, &sockets_to_hide));
        }
        let rules = ruleset::build(policy, network).map_err(io::Error::other)?;
        let isolation = if *self == Self::Landlock {
            Isolation::Namespaces(Namespaces::new(!network, &policy.read_only, &sockets_to_hide)?)
        } else {
            Isolation::Seccomp(seccomp::filter(network).map_err(io::Error::other)?)
        };
        let mut confinement = LandlockConfinement { isolation, rules: Some(rules) };
        let mut command = kinglet_base::shell_command(line);
        // SAFETY: the closure only makes system calls, on data prepared before the fork.
        unsafe { command.pre_exec(move || confinement.apply()) };
        Ok(command)
    }
}

/// What confines a program in the ways that Landlock cannot.
enum Isolation {
    Namespaces(Namespaces),
    Seccomp(BpfProgram),
}

/// All that a child needs to confine itself. It is prepared before the fork, after which nothing may be allocated.
struct LandlockConfinement {
    isolation: Isolation,
    /// The Landlock rules, until enforcing them uses them up.
    rules: Option<RulesetCreated>,
}

impl LandlockConfinement {
    /// Confines the calling process. An error keeps the program from starting.
    fn apply(&mut self) -> io::Result<()> {
        match &self.isolation {
            Isolation::Namespaces(namespaces) => namespaces.enter()?,
            Isolation::Seccomp(filter) => seccompiler::apply_filter(filter).map_err(|_| io::ErrorKind::Unsupported)?,
        }
        let rules = self.rules.take().ok_or(io::ErrorKind::Unsupported)?;
        ruleset::enforce(rules)
    }
}

/// Lists the socket files on which the machine's services listen, as far as this user can see.
fn socket_files() -> Vec<PathBuf> {
    let table = fs::read_to_string("/proc/net/unix").unwrap_or_default();
    // The path is a row's last column, which only sockets that have a file fill in.
    let paths = table.lines().filter_map(|row| Some(&row[row.find(" /")? + 1..]));
    let mut files: Vec<PathBuf> = paths.flat_map(fs::canonicalize).collect();
    files.sort();
    files.dedup();
    files
}
