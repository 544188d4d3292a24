//! The ways in which fetching, loading or asking a model can fail.
//!
//! Each message says what went wrong and what the user can do about it. The errors are serialisable, because the
//! engine sends them from a process of its own.

use bytesize::ByteSize;
use kinglet_base::Cancel;
use serde::{Deserialize, Serialize};
use std::io;
use std::path::Path;
use std::time::Duration;

/// Why a model could not be fetched, loaded or asked.
#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum ModelError {
    /// The work was cancelled before it ended.
    #[error("cancelled")]
    Cancelled,
    /// The request does not fit in the model's window.
    #[error("the request needs {tokens} tokens and the window holds {window}; send less, or free some memory")]
    Overflow {
        /// The tokens that the request needs, or zero if the server does not say.
        tokens: usize,
        /// The tokens that the window holds, or zero if the server does not say.
        window: usize,
    },
    /// The model does not fit in the memory that is free.
    #[error(
        "{name} needs about {} of memory and {} is free; close other programs, or choose a smaller model from `kinglet models`",
        format_size(*needed), format_size(*free)
    )]
    TooLarge {
        /// The model that was to be loaded.
        name: String,
        /// The bytes of memory that the model needs.
        needed: u64,
        /// The bytes of memory that are free.
        free: u64,
    },
    /// A file could not be read as a model.
    #[error(
        "{path} is damaged or is not a model ({cause}); fetch it again (`kinglet models rm`, then `pull`), or choose another with --model"
    )]
    Corrupt {
        /// The file or folder that was read.
        path: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The model, or whatever runs it, cannot do what was asked.
    #[error("{what}; {remedy}")]
    Unsupported {
        /// A clause that says what cannot be done.
        what: String,
        /// A clause that says what the user can do instead.
        remedy: String,
    },
    /// A name is neither in the catalogue nor that of a repository, a file or a folder.
    #[error(
        "there is no model called {name}; give a name from `kinglet models`, a Hugging Face repository (owner/name), a GGUF file or a folder"
    )]
    Unknown {
        /// The name as the user gave it.
        name: String,
    },
    /// The model has not been fetched yet.
    #[error("{name} is not installed; `kinglet models` shows what is, and `kinglet models pull {name}` fetches it")]
    NotInstalled {
        /// The model that was asked for.
        name: String,
    },
    /// The hub answered a request for a model with an error.
    #[error(
        "the hub refused {name} (HTTP {status}); check the name, and set HF_TOKEN if the model is private or gated"
    )]
    Refused {
        /// What the hub was asked for.
        name: String,
        /// The HTTP status of the hub's answer.
        status: u16,
    },
    /// The connection to the hub could not be made, or broke.
    #[error(
        "cannot download from {host} ({cause}); check the network or HF_ENDPOINT and try again, which resumes the download, or give a GGUF file with --model"
    )]
    Unreachable {
        /// The address of the hub.
        host: String,
        /// What went wrong with the connection.
        cause: String,
    },
    /// A downloaded file did not match its checksum, and was deleted.
    #[error("{file} did not match its checksum and was discarded; pull it again")]
    Checksum {
        /// The name of the file that was downloaded.
        file: String,
    },
    /// The disk has no room for the model.
    #[error(
        "the disk holding {path} has {} free and the model needs {}; free some space, or point HF_HOME at another disk",
        format_size(*free), format_size(*needed)
    )]
    NoSpace {
        /// Where the model would be stored.
        path: String,
        /// The bytes of disk space that the model needs.
        needed: u64,
        /// The bytes of disk space that are free.
        free: u64,
    },
    /// Another Kinglet holds the lock on the model's files.
    #[error("another Kinglet is fetching or removing {name}; wait for it to finish")]
    Busy {
        /// The model whose files are locked.
        name: String,
    },
    /// A file or folder could not be read or written.
    #[error("cannot use {path} ({cause}); check its permissions and the disk's free space")]
    Io {
        /// The file or folder that was used.
        path: String,
        /// The operating system's message.
        cause: String,
    },
    /// The embedded engine failed, or its process ended.
    #[error("the engine stopped ({cause}); try again, with other programs closed or a smaller model")]
    Crashed {
        /// What is known about why it stopped.
        cause: String,
    },
    /// No model may be asked, for a reason that the caller has put into words.
    #[error("{0}")]
    Unavailable(String),
    /// A request to a model's server failed.
    #[error("{host} {fault}")]
    Server {
        /// The server, spelled as a user would write it.
        host: String,
        /// How the request failed.
        fault: ServerError,
    },
}

/// How a request to a server failed. Each message continues a sentence that begins with the server's name.
#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum ServerError {
    /// No connection could be made, for the reason given.
    #[error("cannot be reached ({0}); start the server, or choose another with --host or /host")]
    Unreachable(String),
    /// The request timed out after the server had sent nothing for this many seconds.
    #[error("was silent for {0} s; if it is only slow, allow more with `/param timeout SECONDS`")]
    Silent(u64),
    /// The response is not in the format of the server's API.
    #[error("sent something that is not a model's reply ({0}); check the address, and that its scheme fits the server")]
    Garbled(String),
    /// The response ended before the reply was complete.
    #[error("broke off before the end of its reply; try again")]
    CutOff,
    /// The API key is missing or wrong.
    #[error("refused the key ({0}); set KINGLET_API_KEY, or `/config set keys.HOST KEY`")]
    Unauthorised(String),
    /// The server has no such model or endpoint.
    #[error("does not have that ({0}); check the address, and choose a model with --model or /model")]
    NotFound(String),
    /// The server is overloaded, or a rate limit or quota has been reached.
    #[error("is busy or limits requests ({message}); wait, or choose another model")]
    Limited {
        /// The server's own explanation.
        message: String,
        /// When it is worth asking again.
        until: RetryAfter,
    },
    /// The server had an error of its own, so the same request may succeed later.
    #[error("failed ({0}); try again, or look in the server's log")]
    Failed(String),
    /// The server will not accept this request, so repeating it is of no use.
    #[error("rejected the request ({0}); check /param, or choose another model")]
    Rejected(String),
}

/// When a server's limit on requests lifts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum RetryAfter {
    /// The server does not say.
    Unknown,
    /// The limit lifts after this delay.
    After(Duration),
    /// The day's quota is spent.
    Tomorrow,
    /// The account has no quota for this model.
    Never,
}

fn format_size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}

impl ModelError {
    /// Returns a function for `map_err` that turns an I/O error into one that names `path`.
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Io { path: path.display().to_string(), cause: error.to_string() }
    }

    /// Makes the error for a file that cannot be read as a model.
    pub fn corrupt(path: &Path, cause: impl ToString) -> Self {
        Self::Corrupt { path: path.display().to_string(), cause: cause.to_string() }
    }

    /// Makes an error that says what cannot be done, and what to do instead.
    pub fn unsupported(what: impl Into<String>, remedy: &str) -> Self {
        Self::Unsupported { what: what.into(), remedy: remedy.to_owned() }
    }

    /// Makes the error for a failure of the embedded engine.
    pub fn crashed(cause: impl ToString) -> Self {
        Self::Crashed { cause: cause.to_string() }
    }

    /// Fails with [`ModelError::Cancelled`] once `cancel` has fired.
    pub fn check(cancel: &Cancel) -> Result<(), Self> {
        if cancel.is_cancelled() { Err(Self::Cancelled) } else { Ok(()) }
    }
}

impl From<ModelError> for kinglet_base::Error {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Unknown { .. } => Self::bad_usage(error),
            _ => Self::not_achieved(error),
        }
    }
}

impl From<kinglet_base::Cancelled> for ModelError {
    fn from(_: kinglet_base::Cancelled) -> Self {
        Self::Cancelled
    }
}
