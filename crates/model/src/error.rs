use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use std::io;
use std::path::Path;
use std::time::Duration;

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum ModelError {
    #[error("cancelled")]
    Cancelled,
    #[error("the request needs {tokens} tokens and the window holds {window}; send less, or free some memory")]
    Overflow { tokens: usize, window: usize },
    #[error(
        "{name} needs about {} of memory and {} is free; close other programs, or choose a smaller model from `kinglet models`",
        size(*needed), size(*free)
    )]
    TooLarge { name: String, needed: u64, free: u64 },
    #[error(
        "{path} is damaged or is not a model ({cause}); fetch it again (`kinglet models rm`, then `pull`), or choose another with --model"
    )]
    Corrupt { path: String, cause: String },
    #[error("{what}; {remedy}")]
    Unsupported { what: String, remedy: String },
    #[error(
        "there is no model called {name}; give a name from `kinglet models`, a Hugging Face repository (owner/name), a GGUF file or a folder"
    )]
    Unknown { name: String },
    #[error("{name} is not installed; `kinglet models` shows what is, and `kinglet models pull {name}` fetches it")]
    NotInstalled { name: String },
    #[error(
        "the hub refused {name} (HTTP {status}); check the name, and set HF_TOKEN if the model is private or gated"
    )]
    Refused { name: String, status: u16 },
    #[error(
        "cannot download from {host} ({cause}); check the network or HF_ENDPOINT and try again, which resumes the download, or give a GGUF file with --model"
    )]
    Unreachable { host: String, cause: String },
    #[error("{file} did not match its checksum and was discarded; pull it again")]
    Checksum { file: String },
    #[error(
        "the disk holding {path} has {} free and the model needs {}; free some space, or point HF_HOME at another disk",
        size(*free), size(*needed)
    )]
    NoSpace { path: String, needed: u64, free: u64 },
    #[error("another Kinglet is fetching or removing {name}; wait for it to finish")]
    Busy { name: String },
    #[error("cannot use {path} ({cause}); check its permissions and the disk's free space")]
    Io { path: String, cause: String },
    #[error("the engine stopped ({cause}); try again, with other programs closed or a smaller model")]
    Crashed { cause: String },
    /// No model may be asked, for a reason that the caller has put into words.
    #[error("{0}")]
    Unavailable(String),
    #[error("{host} {fault}")]
    Server { host: String, fault: Fault },
}

/// Each reads on from the server's name.
#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum Fault {
    #[error("cannot be reached ({0}); start the server, or choose another with --host or /host")]
    Unreachable(String),
    #[error("was silent for {0} s; if it is only slow, allow more with `/param timeout SECONDS`")]
    Silent(u64),
    #[error("sent something that is not a model's reply ({0}); check the address, and that its scheme fits the server")]
    Garbled(String),
    #[error("broke off before the end of its reply; try again")]
    CutOff,
    #[error("refused the key ({0}); set KINGLET_API_KEY, or `/config set keys.HOST KEY`")]
    Unauthorised(String),
    #[error("does not have that ({0}); check the address, and choose a model with --model or /model")]
    NotFound(String),
    #[error("is busy or limits requests ({message}); wait, or choose another model")]
    Limited { message: String, until: Until },
    #[error("failed ({0}); try again, or look in the server's log")]
    Failed(String),
    #[error("rejected the request ({0}); check /param, or choose another model")]
    Rejected(String),
}

/// When a limit lifts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Until {
    Unknown,
    After(Duration),
    Tomorrow,
    /// The account has no quota for this model.
    Never,
}

fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}

impl ModelError {
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Io { path: path.display().to_string(), cause: error.to_string() }
    }

    pub fn corrupt(path: &Path, cause: impl ToString) -> Self {
        Self::Corrupt { path: path.display().to_string(), cause: cause.to_string() }
    }

    pub fn unsupported(what: impl Into<String>, remedy: &str) -> Self {
        Self::Unsupported { what: what.into(), remedy: remedy.to_owned() }
    }

    pub fn crashed(cause: impl ToString) -> Self {
        Self::Crashed { cause: cause.to_string() }
    }

    /// `Err(Cancelled)` once `cancel` has fired.
    pub fn check(cancel: &crate::Cancel) -> Result<(), Self> {
        if cancel.is_cancelled() { Err(Self::Cancelled) } else { Ok(()) }
    }
}
