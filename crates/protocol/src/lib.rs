//! What passes between Kinglet and a front end. An [`Op`] goes in, and [`Event`]s and [`Ask`]s come out.
//!
//! Invariant: no type here can hold a `Secret`. Any text in these types may come from a file, a program or a model, so
//! a front end must display it without obeying escape sequences or the like in it.

mod ask;
mod backend;
mod event;
mod frontend;
mod status;

pub use ask::{Answer, Ask, Extra};
pub use backend::{Backend, Catalogue, CommandSummary, Material, McpServer, Op, PastMessage, Sender};
pub use event::{Event, Progress, ToolKind};
pub use frontend::Frontend;
pub use status::{MODES, PLANNING, StatusSnapshot, Todo, TodoState};
