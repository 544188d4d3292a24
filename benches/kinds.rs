//! How often guided mode takes a message for the right kind: `cargo bench --bench kinds -- MODEL [FILE]`.
//!
//! Each line of the file is a JSON object with a `text` and its `kind`. The default is `kinds.jsonl`, which is model-written
//! and model-labelled.
#![allow(clippy::disallowed_methods, reason = "this measures one step alone")]

use kinglet_base::Cancel;
use kinglet_engine::{HubSettings, LocalStore, WorkerLauncher};
use kinglet_model::{LoadOptions, Model, ModelStore};
use kinglet_solve::guided::Request;
use kinglet_workspace::platform::{detach, free_memory};
use serde_json::Value;
use std::error::Error;
use std::time::Duration;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let mut model = load(arguments.first().ok_or("give a model's name")?)?;
    let messages = std::fs::read_to_string(arguments.get(1).map_or("benches/kinds.jsonl", String::as_str))?;

    let mut misses = Vec::new();
    for line in messages.lines() {
        let message: Value = serde_json::from_str(line)?;
        let (text, expected) = message["text"].as_str().zip(message["kind"].as_str()).ok_or("a line lacks a field")?;
        let kind = format!("{:?}", Request::new(text).kind(&mut *model, &Cancel::new())?).to_lowercase();
        if kind != expected {
            println!("{expected} taken for {kind}: {text:?}");
            misses.push((expected.to_owned(), kind));
        }
    }
    let total = messages.lines().count();
    let questions_as_edits = misses.iter().filter(|(expected, kind)| expected == "question" && kind == "edit").count();
    println!("{} of {total} right; {questions_as_edits} questions taken for edits", total - misses.len());
    Ok(())
}

fn load(name: &str) -> Result<Box<dyn Model>> {
    let launcher = WorkerLauncher { program: env!("CARGO_BIN_EXE_kinglet").into(), free_memory, detach };
    let store = LocalStore { hub: HubSettings::from_environment(), launcher };
    let options =
        LoadOptions { window: 2048, threads: None, unload_after: Duration::from_secs(600), prompt_cache: None };
    Ok(store.start_loading(name, &options)?(&Cancel::new())?)
}
