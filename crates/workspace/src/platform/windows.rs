use std::fs::{self, File, Metadata};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use win32job::{ExtendedLimitInfo, Job};

pub const VENV_PYTHON: &str = r"Scripts\python.exe";
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

/// Going through `cmd` is also what finds `npm.cmd` and `gradlew.bat` by their bare names.
pub fn shell_command(line: &str) -> Command {
    let mut command = Command::new("cmd.exe");
    command.raw_arg(format!("/d /e:on /v:off /s /c \"{line}\""));
    command
}

/// Keeps the console's Ctrl+C from reaching the child.
pub fn detach(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// Windows has no job control.
pub fn suspend_job() {}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(1)
}

/// Symbolic links need a privilege that most users lack, so folders get a junction and files a copy.
pub fn link(destination: &Path, link: &Path) -> io::Result<()> {
    if !destination.is_dir() {
        return fs::copy(destination, link).map(drop);
    }
    let [link, destination] = [link, destination].map(|path| super::quote(&path.to_string_lossy()));
    let status = shell_command(&format!("mklink /J {link} {destination}")).stdout(Stdio::null()).status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other("mklink failed")) }
}

/// The user's profile folders are private already.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

/// A new file inherits its folder's access list.
pub fn copy_owner(_: &Metadata, _: &File) {}

pub fn address_space_limit() -> Option<u64> {
    None
}

/// A job object that kills its processes when its handle closes, however Kinglet dies.
pub struct ProcessGroup {
    job: Option<Job>,
}

impl ProcessGroup {
    pub fn spawn(mut command: Command) -> io::Result<(Self, Child)> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close());
        let job = job.map_err(io::Error::other)?;
        detach(&mut command);
        let mut child = command.spawn()?;
        if let Err(error) = job.assign_process(child.as_raw_handle() as isize) {
            child.kill()?;
            return Err(io::Error::other(error));
        }
        Ok((Self { job: Some(job) }, child))
    }

    pub fn kill(&mut self) {
        drop(self.job.take());
    }
}

/// A user's own folders are private already.
pub fn make_private(_: &File) -> io::Result<()> {
    Ok(())
}

/// The console cannot be read without waiting, so what is typed waits for the next prompt.
pub fn typed_line() -> Option<String> {
    None
}
