//! One turn of a conversation, in each mode: chat, agent, guided and repair. The model's tools are here too.
//!
//! A turn borrows what it needs through a [`TurnContext`]. The caller chooses the mode.

pub mod agent;
pub mod attach;
pub mod chat;
pub mod compact;
mod context;
mod declarations;
pub mod entries;
pub mod fix;
pub mod grounding;
pub mod guided;
pub mod hooks;
pub mod knowledge;
pub mod map;
pub mod mcp;
mod phone;
pub mod prompt;
pub mod review;
pub mod status;
pub mod testing;
mod toolbox;
pub mod tools;
pub mod verify;
pub mod vision;

pub use agent::TurnEnd;
pub use context::TurnContext;
pub use fix::FixRequest;
pub use phone::Phone;
pub use toolbox::Toolbox;
