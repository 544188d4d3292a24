//! A temporary project and home, and a way to run Kinglet in them with a scripted model and a scripted user.
//!
//! Invariant: nothing here changes the process's environment or current folder, since tests run side by side.

mod frontend;
mod launch;
mod model;
mod project;

pub use kinglet_base::Status::{BadUsage, Done, NeededApproval, NotAchieved};
pub use model::{Request, ScriptedModel, WINDOW, call, calling, editing, running, saying};
pub use project::{Project, SETTINGS};

/// A file with a fault, as its name and its text.
pub const BUGGY: (&str, &str) = ("calc.py", "def add(a, b):\n    return a - b\n");
/// The text of that file once it is right.
pub const MENDED: &str = "def add(a, b):\n    return a + b\n";

/// Returns `text` as Notepad would save it.
pub fn from_windows(text: &str) -> String {
    format!("\u{FEFF}{}", text.replace('\n', "\r\n"))
}
