#![allow(unsafe_code, reason = "the standard library has no killpg, getrlimit, poll or termios")]

use std::fs::{DirBuilder, File, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

pub const VENV_PYTHON: &str = "bin/python";

pub fn shell_command(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

/// Keeps the terminal's Ctrl+C, and a signal to Kinglet's group, from reaching the child.
pub fn detach(command: &mut Command) {
    command.process_group(0);
}

/// What Ctrl+Z does on a terminal that is not in raw mode.
pub fn suspend_job() {
    // SAFETY: no memory is involved.
    unsafe { libc::kill(0, libc::SIGTSTP) };
}

/// A whole line that is waiting at the terminal. Anything less is left for the next prompt.
pub fn typed_line() -> Option<String> {
    let (mut input, mut line) = (libc::pollfd { fd: 0, events: libc::POLLIN, revents: 0 }, [0u8; 4096]);
    // SAFETY: both pointers are to live buffers of the lengths that are passed.
    let length =
        unsafe { (libc::poll(&mut input, 1, 0) > 0).then(|| libc::read(0, line.as_mut_ptr().cast(), line.len())) };
    let length = usize::try_from(length?).ok().filter(|&length| length > 0)?;
    Some(String::from_utf8_lossy(&line[..length]).into_owned())
}

/// Returns what puts the terminal's modes back as they are now.
pub fn remember_terminal() -> impl Fn() {
    let mut modes = std::mem::MaybeUninit::uninit();
    // SAFETY: the call fills `modes` if it succeeds.
    let modes = unsafe { (libc::tcgetattr(0, modes.as_mut_ptr()) == 0).then(|| modes.assume_init()) };
    move || {
        // SAFETY: `modes` is whole. A job in the background would be stopped for trying.
        let _ = modes.map(|modes| unsafe {
            libc::tcgetpgrp(0) == libc::getpgrp() && libc::tcsetattr(0, libc::TCSANOW, &modes) == 0
        });
    }
}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

pub fn link(destination: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(destination, link)
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

pub fn make_private(file: &File) -> io::Result<()> {
    set_mode(file, 0o600)
}

pub fn mode(file: &Metadata) -> Option<u32> {
    Some(file.mode() & 0o7777)
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(std::fs::Permissions::from_mode(mode))
}

/// Whether a file has hard links.
pub fn has_other_names(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.nlink() > 1)
}

pub fn copy_owner(from: &Metadata, to: &File) {
    // Only root may give a file away; anyone else's stays their own.
    let _ = std::os::unix::fs::fchown(to, Some(from.uid()), Some(from.gid()));
}

pub fn address_space_limit() -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is a valid place for the result.
    let known = unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) } == 0;
    (known && limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as _)
}

/// A process group led by a guard, which kills the group when its pipe from Kinglet closes. That
/// happens however Kinglet dies, `kill -9` included.
pub struct ProcessGroup {
    guard: Child,
}

impl ProcessGroup {
    pub fn spawn(mut command: Command) -> io::Result<(Self, Child)> {
        let mut guard = shell_command("trap '' HUP INT TERM; read -r _; kill -s KILL 0");
        guard.env_clear().process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let group = Self { guard: guard.spawn()? };
        let child = command.process_group(group.guard.id() as i32).spawn()?;
        // When memory runs out between two checks, Linux should kill this rather than the user's work.
        let _ = std::fs::write(format!("/proc/{}/oom_score_adj", child.id()), "1000");
        Ok((group, child))
    }

    pub fn kill(&mut self) {
        // SAFETY: no memory is involved, and the guard is not reaped before `drop`, so the
        // group's number cannot have been reused.
        unsafe { libc::killpg(self.guard.id() as i32, libc::SIGKILL) };
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
        let _ = self.guard.wait();
    }
}
