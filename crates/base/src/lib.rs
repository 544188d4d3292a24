//! The values that every other crate shares. Nothing here touches the user's files or knows of a model.

mod cancel;
mod change;
mod differences;
mod error;
mod hashing;
pub mod http;
mod path;
mod secret;
mod shell;
mod text;
mod tokens;
mod usage;
pub mod wording;

pub use cancel::{Cancel, Cancelled};
pub use change::{ChangeSet, FileChange, PROTECTED_FOLDERS};
pub use differences::differences;
pub use error::{Error, Result, Status};
pub use hashing::{fingerprint, random};
pub use path::ProjectPath;
pub use secret::Secret;
pub use shell::{quote, shell_command};
pub use text::{MAX_INPUT_BYTES, NotText, Text, indentation};
pub use tokens::estimate_tokens;
pub use usage::{Finish, Usage};
