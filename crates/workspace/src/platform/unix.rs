//! Processes, terminals and file modes on Unix. `windows.rs` has the counterparts.
#![allow(unsafe_code, reason = "the standard library has no killpg, getrlimit, nice or poll")]

use kinglet_base::shell_command;
use std::fs::{DirBuilder, File, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

/// Where the interpreter is inside a Python virtual environment.
pub const VENV_PYTHON: &str = "bin/python";
/// The most of a typed line that is read, which is as much as a Linux terminal holds.
const MAX_TYPED_BYTES: usize = 4096;
/// What a shell adds to a signal's number to make an exit status of it.
const SIGNAL_STATUS_BASE: i32 = 128;
/// The bits of a file's mode that hold its permissions rather than its type.
const PERMISSION_BITS: u32 = 0o7777;
const BACKGROUND_NICENESS: i32 = 10;
const PRIVATE_FOLDER_MODE: u32 = 0o700;
const PRIVATE_FILE_MODE: u32 = 0o600;
/// The script of a group's guard, which ignores signals, waits for its input to close, and then kills the group.
const GUARD_SCRIPT: &str = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";
/// The adjustment that makes a process the first that Linux kills when memory runs out.
const MAX_OOM_SCORE_ADJUSTMENT: &str = "1000";

/// Keeps the terminal's Ctrl+C, and a signal to Kinglet's group, from reaching the child.
pub fn detach(command: &mut Command) {
    command.process_group(0);
}

/// Lets other programs go first, before this thread and the programs that it starts.
pub fn lower_priority() {
    // SAFETY: the call takes no pointer. If it fails, the priority stays as it is.
    unsafe { libc::nice(BACKGROUND_NICENESS) };
}

/// Reads a whole line that is waiting at the terminal, without blocking. Anything less is left for the next prompt.
pub fn typed_line() -> Option<String> {
    let mut input = libc::pollfd { fd: libc::STDIN_FILENO, events: libc::POLLIN, revents: 0 };
    // SAFETY: the pointer is to one live `pollfd`, which is the count that is passed.
    let is_waiting = unsafe { libc::poll(&mut input, 1, 0) } > 0;
    if !is_waiting {
        return None;
    }
    let mut line = [0u8; MAX_TYPED_BYTES];
    // SAFETY: the pointer is to a live buffer of the length that is passed.
    let result = unsafe { libc::read(libc::STDIN_FILENO, line.as_mut_ptr().cast(), line.len()) };
    let length = usize::try_from(result).ok().filter(|&length| length > 0)?;
    Some(String::from_utf8_lossy(&line[..length]).into_owned())
}

/// Returns the status as a shell reports it, where death by a signal is 128 plus the signal's number.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| SIGNAL_STATUS_BASE + status.signal().unwrap_or_default())
}

/// Creates a symbolic link at `link` that leads to `destination`.
pub fn link(destination: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(destination, link)
}

/// Creates a folder and its missing parents so that only this user can open them.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE_FOLDER_MODE).create(folder)
}

/// Lets only this user read and write `file`.
pub fn make_private(file: &File) -> io::Result<()> {
    set_mode(file, PRIVATE_FILE_MODE)
}

/// Returns a file's permission bits, which on Unix it always has.
pub fn mode(file: &Metadata) -> Option<u32> {
    Some(file.mode() & PERMISSION_BITS)
}

/// Gives `file` exactly the permission bits in `mode`.
pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(std::fs::Permissions::from_mode(mode))
}

/// Whether `path` is a regular file that has more than one name.
pub fn has_hard_links(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.nlink() > 1)
}

/// Gives the file `to` the owner and group that `from` records, if this user is allowed to.
pub fn copy_owner(from: &Metadata, to: &File) {
    // Only root may give a file away; anyone else's stays their own.
    let _ = std::os::unix::fs::fchown(to, Some(from.uid()), Some(from.gid()));
}

/// Returns the bytes that `ulimit -v` allows, or `None` if there is no limit.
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
    /// Starts a guard in a new process group, then starts `command` in that group.
    pub fn spawn(mut command: Command) -> io::Result<(Self, Child)> {
        let mut guard = shell_command(GUARD_SCRIPT);
        guard.env_clear().process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let group = Self { guard: guard.spawn()? };
        let child = command.process_group(group.guard.id() as i32).spawn()?;
        // When memory runs out between two checks, Linux should kill this rather than the user's work.
        let _ = std::fs::write(format!("/proc/{}/oom_score_adj", child.id()), MAX_OOM_SCORE_ADJUSTMENT);
        Ok((group, child))
    }

    /// Kills every process in the group at once, the guard included.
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
