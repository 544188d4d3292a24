//! Processes, consoles and files on Windows. `unix.rs` has the counterparts.
#![allow(unsafe_code, reason = "the standard library cannot resume a suspended process")]

use kinglet_base::{quote, shell_command};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use win32job::{ExtendedLimitInfo, Job};

/// Where the interpreter is inside a Python virtual environment.
pub const VENV_PYTHON: &str = r"Scripts\python.exe";
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
const CREATE_SUSPENDED: u32 = 0x4;

#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtResumeProcess(process: RawHandle) -> i32;
}

/// Keeps the console's Ctrl+C from reaching the child.
pub fn detach(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// Does nothing, since Windows already favours the window that the user works in.
pub fn lower_priority() {}

/// Returns the process's exit code, or 1 if it has none.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(1)
}

/// Makes `destination` available at `link`.
///
/// Symbolic links need a privilege that most users lack, so folders get a junction and files a copy.
pub fn link(destination: &Path, link: &Path) -> io::Result<()> {
    if !destination.is_dir() {
        return fs::copy(destination, link).map(drop);
    }
    let [link, destination] = [link, destination].map(|path| quote(&path.to_string_lossy()));
    let status = shell_command(&format!("mklink /J {link} {destination}")).stdout(Stdio::null()).status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other("mklink failed")) }
}

/// Creates a folder and its missing parents. The user's profile folders are private already.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

/// Does nothing, since a new file inherits its folder's access list.
pub fn copy_owner(_: &Metadata, _: &File) {}

/// Returns `None`, since files have access lists and no modes.
pub fn mode(_: &Metadata) -> Option<u32> {
    None
}

/// Does nothing, since files have access lists and no modes.
pub fn set_mode(_: &File, _: u32) -> io::Result<()> {
    Ok(())
}

/// Returns `false`, since the standard library cannot count a file's hard links on Windows.
pub fn has_hard_links(_: &Path) -> bool {
    false
}

/// Returns `None`, since Windows has no `ulimit -v`.
pub fn address_space_limit() -> Option<u64> {
    None
}

/// A job object that kills its processes when its handle closes, however Kinglet dies.
pub struct ProcessGroup {
    job: Option<Job>,
}

impl ProcessGroup {
    /// Starts `command` inside a new job object.
    pub fn spawn(mut command: Command) -> io::Result<(Self, Child)> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close());
        let job = job.map_err(io::Error::other)?;
        // It waits until it is in the job, or what it starts at once would be outside.
        command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_SUSPENDED);
        let mut child = command.spawn()?;
        if let Err(error) = job.assign_process(child.as_raw_handle() as isize) {
            child.kill()?;
            return Err(io::Error::other(error));
        }
        // SAFETY: the handle is that of a child which is still owned here.
        if unsafe { NtResumeProcess(child.as_raw_handle()) } < 0 {
            return Err(io::Error::other("it could not be resumed"));
        }
        Ok((Self { job: Some(job) }, child))
    }

    /// Kills every process in the job, by closing its handle.
    pub fn kill(&mut self) {
        drop(self.job.take());
    }
}

/// Does nothing, since a user's own folders are private already.
pub fn make_private(_: &File) -> io::Result<()> {
    Ok(())
}

/// Returns `None`, since the console cannot be read without waiting. What is typed is left for the next prompt.
pub fn typed_line() -> Option<String> {
    None
}
