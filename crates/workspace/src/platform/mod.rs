//! Everything that differs between operating systems.

#[cfg(target_os = "linux")]
mod linux;
mod memory;
mod processes;
mod processor;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
pub use linux::Sandbox;
#[cfg(target_os = "macos")]
pub use seatbelt::Sandbox;
#[cfg(unix)]
use unix as os;
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub use unsandboxed::Sandbox;
#[cfg(windows)]
use windows as os;

pub use memory::free_memory;
pub use os::{ProcessGroup, VENV_PYTHON, copy_owner, exit_code, link, make_private};
pub use os::{create_private_folder, detach, lower_priority, typed_line};
pub(crate) use os::{has_hard_links, mode, set_mode};
pub(crate) use processes::{TreeUsage, kill_descendants, tree_usage};
pub use processor::processor;

use std::path::PathBuf;

/// What a sandboxed program may write, and may not read. All paths exist and are canonical.
#[derive(Debug, Clone, Default)]
#[cfg_attr(not(any(target_os = "linux", target_os = "macos")), allow(unused))]
pub(crate) struct Policy {
    /// The folders that the program may write to.
    pub writable: Vec<PathBuf>,
    /// The folders inside the writable ones that it may only read.
    pub read_only: Vec<PathBuf>,
    /// The paths that it may not even read.
    pub hidden: Vec<PathBuf>,
    /// The home folder, which is hidden except for what is `writable` or `readable` in it.
    pub home: Option<PathBuf>,
    /// The paths inside the home folder that it may read.
    pub readable: Vec<PathBuf>,
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod unsandboxed {
    //! Stands in for the sandbox on platforms that have none.

    use std::process::Command;

    /// A way to confine a program. This platform has none, so the type has no values.
    #[derive(Debug, Clone)]
    pub enum Sandbox {}

    impl Sandbox {
        /// Yields the sandboxes that start on this machine, of which there are none.
        pub fn available() -> impl Iterator<Item = Self> {
            std::iter::empty()
        }

        /// Whether the machine's services are out of a sandboxed program's reach.
        pub fn hides_local_services(&self) -> bool {
            match *self {}
        }

        pub(crate) fn shell_command(&self, _: &str, _: &super::Policy, _: bool) -> std::io::Result<Command> {
            match *self {}
        }
    }
}
