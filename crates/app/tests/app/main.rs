//! Kinglet's logic, driven in this process as a front end drives it, with a scripted model and a scripted user.
//!
//! Nothing here needs the binary, the engine, a download or a server. Tests of those are in `tests/cli`.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a helper that cannot do its job should fail its test")]

mod agent;
mod agent_commands;
mod commands;
mod context;
mod conversations;
mod developer_mode;
mod doctor;
mod editing;
mod harness;
mod hooks;
mod instructions;
mod loops;
mod memory;
mod moving;
mod named_agents;
mod permissions;
mod plans;
mod processors;
mod scripts;
mod settings;
mod untidy;
mod variables;
