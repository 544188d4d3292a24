//! The real binary, with real inference by SmolLM2-135M. The first run downloads that model.
#![cfg(all(unix, feature = "engine"))]
#![allow(clippy::unwrap_used, reason = "a helper that cannot do its job should fail its test")]
#![allow(clippy::disallowed_methods, reason = "some tests compare the engine with a server directly")]

mod acp;
mod agent;
mod agent_commands;
mod architectures;
mod automation;
mod bad_input;
mod bot_api;
mod checks;
mod commands;
mod context;
mod conversations;
mod editing;
mod engine;
mod families;
mod faults;
mod fix;
mod gemini;
mod guided;
mod hub;
mod import;
mod interruption;
mod jobs;
mod knowledge;
mod lmstudio;
mod manual;
mod map;
mod mock;
mod models;
mod permissions;
mod privacy;
mod questions;
mod real_servers;
mod repl;
mod routing;
mod screen;
mod screen_dialogs;
mod screen_faults;
mod secrets;
mod servers;
mod settings;
mod stored;
mod stress;
mod support;
mod telegram;
mod terminal;
mod tiny_models;
mod untidy;
mod verification;
