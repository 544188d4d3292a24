//! Turns a [`Policy`] into a `bwrap` command line.
//!
//! Invariant: a later mount covers an earlier one, so the mounts go from the most general to the hidden paths.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::filesystem;
use crate::platform::Policy;

/// Prepares a process that runs `line` under `bwrap`. `sockets` are the socket files to put out of reach.
pub fn shell_command(line: &str, policy: &Policy, network: bool, sockets: &[PathBuf]) -> Command {
    let mut command = Command::new("bwrap");
    command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-pid", "--cap-drop", "ALL"]);
    if !network {
        // Most services keep their socket files in /run.
        command.args(["--unshare-net", "--tmpfs", "/run"]);
    }
    if let Some(home) = &policy.home {
        empty_home(&mut command, home);
    }
    bind(&mut command, "--ro-bind", &policy.readable);
    bind(&mut command, "--bind", &policy.writable);
    bind(&mut command, "--ro-bind", &policy.read_only);
    let visible_sockets = sockets.iter().filter(|socket| !socket.starts_with("/run") && !socket.starts_with("/dev"));
    for path in policy.hidden.iter().chain(visible_sockets) {
        hide(&mut command, path);
    }
    command.args(["/bin/sh", "-c", line]);
    command
}

/// Covers the home folder with an empty one that keeps only its links, since a toolchain may be behind one on another
/// disk.
fn empty_home(command: &mut Command, home: &Path) {
    command.arg("--tmpfs").arg(home);
    for entry in filesystem::readable_entries(home) {
        if let Ok(target) = fs::read_link(entry.path()) {
            command.arg("--symlink").args([target, entry.path()]);
        }
    }
}

/// Mounts each of `paths` at its own place, with the given `bwrap` option.
fn bind(command: &mut Command, option: &str, paths: &[PathBuf]) {
    for path in paths {
        command.arg(option).args([path, path]);
    }
}

/// Covers a folder with an empty one, and anything else with `/dev/null`.
fn hide(command: &mut Command, path: &Path) {
    if path.is_dir() {
        command.arg("--tmpfs").arg(path);
    } else {
        command.args(["--ro-bind", "/dev/null"]).arg(path);
    }
}
