//! Runs lines of input, and all that users build from them: variables, aliases, scripts, named agents, processors,
//! hooks, teams, loops, plans and Developer Mode.
//!
//! [`line`](mod@line) takes one line to a slash command or a model, and [`steps`] runs a series of lines. Both work
//! on an [`Interpreter`], which reaches the commands through [`Dispatch`].
//!
//! Invariant: variables are substituted into a line only once, after the line's command is known. A variable's value
//! can therefore become neither another command nor shell syntax.

pub mod agents;
pub mod aliases;
pub mod develop;
pub mod develop_state;
pub mod expand;
pub mod hooks;
mod interpreter;
mod jobs;
pub mod line;
mod lookup;
mod loop_state;
pub mod messages;
pub mod plan;
pub mod processors;
pub mod reactions;
pub mod repeat;
pub mod script;
pub mod steps;
pub mod team;
pub mod variables;

pub use expand::Named;
pub use interpreter::{Dispatch, Interpreter, InterpreterState};
pub use lookup::CommandLookup;
