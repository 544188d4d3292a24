//! Turns a [`Policy`] into Landlock rules, and asks what this kernel's Landlock can do.
#![allow(unsafe_code, reason = "the version of Landlock is asked for with a raw system call")]

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, RulesetStatus,
    Scope, path_beneath_rules,
};
use std::io;
use std::path::{Path, PathBuf};

use crate::filesystem;
use crate::platform::Policy;

/// The devices that every program may use.
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
/// What a program needs in order to open a pseudo-terminal.
const TERMINALS: [&str; 2] = ["/dev/ptmx", "/dev/pts"];
/// The oldest version of Landlock that is used.
///
/// Earlier ones let a program truncate any file, and the first forbids all renames across folders.
const MIN_ABI: i64 = 3;
/// The first version of Landlock that can forbid connecting to a socket file.
const SOCKET_FILE_ABI: i64 = 9;
/// The kernel's flag that makes `landlock_create_ruleset` return the version instead of a ruleset.
const LANDLOCK_CREATE_RULESET_VERSION: u32 = 1;

/// Whether this kernel has a version of Landlock that can be relied on.
pub fn is_landlock_sound() -> bool {
    landlock_abi() >= MIN_ABI
}

/// Whether this kernel's Landlock can keep a program from connecting to socket files.
pub fn can_forbid_socket_files() -> bool {
    landlock_abi() >= SOCKET_FILE_ABI
}

fn landlock_abi() -> i64 {
    // SAFETY: with this flag the call only returns the kernel's version of Landlock.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, LANDLOCK_CREATE_RULESET_VERSION) as _ }
}

/// Builds all the rules for `policy` except those for terminals, which [`enforce`] adds.
pub fn build(policy: &Policy, network: bool) -> Result<RulesetCreated, RulesetError> {
    let full_access = AccessFs::from_all(ABI::V9);
    let mut allowed_everywhere = AccessFs::ReadDir | AccessFs::Execute;
    if network {
        allowed_everywhere |= AccessFs::ResolveUnix;
    }
    Ruleset::default()
        .handle_access(full_access)?
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(["/"], allowed_everywhere))?
        .add_rules(path_beneath_rules(readable_paths(policy), AccessFs::ReadFile))?
        .add_rules(path_beneath_rules(DEVICES, full_access))?
        .add_rules(path_beneath_rules(&policy.writable, full_access))
}

/// Restricts the calling process to `rules`, and fails if the kernel enforces none of them.
pub fn enforce(rules: RulesetCreated) -> io::Result<()> {
    // The terminals are added last, since a mount namespace has just replaced them.
    let terminals = path_beneath_rules(TERMINALS, AccessFs::from_all(ABI::V9));
    match rules.add_rules(terminals).and_then(|rules| rules.restrict_self()) {
        Ok(status) if status.ruleset != RulesetStatus::NotEnforced => Ok(()),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

/// Lists all that is outside the home folder and the readable paths inside it, without what is hidden.
fn readable_paths(policy: &Policy) -> Vec<PathBuf> {
    let mut closed = policy.hidden.clone();
    if let Some(home) = &policy.home {
        closed.push(home.clone());
    }
    let mut readable = all_but(Path::new("/"), &closed);
    for path in &policy.readable {
        readable.extend(all_but(path, &policy.hidden));
    }
    readable
}

/// Lists paths that together cover `folder`, except for links and what is `hidden`.
///
/// Landlock can only allow, so hiding a path means allowing everything beside it and its parents.
fn all_but(folder: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    if hidden.iter().any(|path| path == folder) || folder.is_symlink() {
        Vec::new()
    } else if hidden.iter().any(|path| path.starts_with(folder)) {
        filesystem::readable_entries(folder).flat_map(|entry| all_but(&entry.path(), hidden)).collect()
    } else {
        vec![folder.to_owned()]
    }
}
