//! The engine's speed in tokens a second: `make bench MODEL=NAME [OLLAMA=NAME]`.
//!
//! With a second name, that model on a local Ollama gets the same prompts, turn about. `PROGRAM` names another build to measure.
#![allow(clippy::disallowed_methods, reason = "this measures the engine alone")]

use kinglet_base::{Cancel, Usage};
use kinglet_engine::{HubSettings, LocalStore, WorkerLauncher, memory_bandwidth};
use kinglet_model::{ChatRequest, Fork, LoadOptions, Message, Model, ModelStore, Role, ScoringInput};
use kinglet_workspace::platform::{detach, free_memory};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 5;
const REPLY_TOKENS: usize = 96;
const WINDOW: usize = 4096;
const FORKS: usize = 16;
const LOANS: &str = include_str!("../examples/lending/lending/loans.py");
const FINES: &str = include_str!("../examples/lending/lending/fines.py");

fn main() -> Result<()> {
    let names: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let mut model = load(names.first().ok_or("give a model's name")?)?;

    let mut speeds: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    let mut record = |what, speed| speeds.entry(what).or_default().push(speed);
    for round in 0..ROUNDS {
        // The number comes first, so that no cache holds the rest.
        let prompt = format!("{round}. Explain this code at length, line by line.\n{LOANS}\n{FINES}");
        let usage = chat(&mut *model, &prompt, "", None)?;
        record("reading, Kinglet", (usage.prompt_tokens - usage.cached_tokens) as f64 / usage.reading_seconds);
        record("writing, Kinglet", usage.reply_tokens as f64 / usage.writing_seconds);
        if let Some(name) = names.get(1) {
            let reply = ollama(name, &prompt)?;
            let speed = |count: &str, time: &str| Some(reply[count].as_f64()? / reply[time].as_f64()? * 1e9);
            record("reading, Ollama", speed("prompt_eval_count", "prompt_eval_duration").ok_or(reply.to_string())?);
            record("writing, Ollama", speed("eval_count", "eval_duration").ok_or(reply.to_string())?);
        }
        let prompt = format!("Rename `loan` to `entry` in this code.\n```python\n{FINES}```");
        let usage = chat(&mut *model, &prompt, "```python\n", Some(FINES))?;
        record("rewriting with drafts, Kinglet", usage.reply_tokens as f64 / usage.writing_seconds);
        record("lines from 16 forks, Kinglet", lines_a_second(&mut *model)?);
    }
    for (what, mut speeds) in speeds {
        speeds.sort_by(f64::total_cmp);
        println!("{what:32} {:6.1} a second ({:.1} to {:.1})", speeds[ROUNDS / 2], speeds[0], speeds[ROUNDS - 1]);
    }
    // Each token that is written alone fetches every weight.
    let bandwidth = memory_bandwidth(std::thread::available_parallelism()?.get()).ok_or("no memory to measure")?;
    let limit = bandwidth / model.info().file_bytes.unwrap_or(1) as f64;
    println!("{:32} {limit:6.1} a second, at {:.0} GB/s", "the memory's limit on writing", bandwidth / 1e9);
    Ok(())
}

/// Loads a model into the engine, and prints how long that took.
fn load(name: &str) -> Result<Box<dyn Model>> {
    let program = std::env::var_os("PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_kinglet").into());
    let launcher = WorkerLauncher { program: program.into(), free_memory, detach };
    let store = LocalStore { hub: HubSettings::from_environment(), launcher };
    let options =
        LoadOptions { window: WINDOW, threads: None, unload_after: Duration::from_secs(600), prompt_cache: None };
    let started = Instant::now();
    let finish_loading = store.start_loading(name, &options)?;
    let model = finish_loading(&Cancel::new())?;
    println!("{} on {}, loaded in {:.1?}", model.info().name, model.info().runner, started.elapsed());
    Ok(model)
}

fn chat(model: &mut dyn Model, prompt: &str, prefill: &str, draft_from: Option<&str>) -> Result<Usage> {
    let request = ChatRequest {
        prefill: prefill.to_owned(),
        max_tokens: REPLY_TOKENS,
        draft_from: draft_from.map(str::to_owned),
        ..ChatRequest::new(vec![Message::new(Role::User, prompt)])
    };
    Ok(model.chat(&request, &Cancel::new(), &mut |_| {})?.usage)
}

/// Measures how quickly the model completes lines from several forks of one passage.
fn lines_a_second(model: &mut dyn Model) -> Result<f64> {
    let messages = vec![Message::new(Role::User, "Write fines.py.")];
    let passage = ScoringInput { messages, prefill: "```python\n".to_owned(), text: FINES.to_owned() };
    let scorer = model.scorer().ok_or("the model cannot score")?;
    let scores = scorer.score(&passage, &Cancel::new())?;
    let forks = scores.iter().enumerate().rev().filter_map(|(position, token)| {
        Some(Fork { position, token: token.alternatives.first()?.token, enter_block: false })
    });
    let forks: Vec<_> = forks.step_by(3).take(FORKS).collect();
    let started = Instant::now();
    scorer.branch(&passage, &forks, &Cancel::new())?;
    Ok(forks.len() as f64 / started.elapsed().as_secs_f64())
}

/// Sends `prompt` to the local Ollama, and returns its reply with the counts and durations.
fn ollama(model: &str, prompt: &str) -> Result<Value> {
    let request = json!({
        "model": model,
        "messages": [{"role": "user", "content": prompt}],
        "stream": false,
        "options": {"temperature": 0, "num_predict": REPLY_TOKENS, "num_ctx": WINDOW},
    });
    let reply =
        Command::new("curl").args(["-sS", "http://127.0.0.1:11434/api/chat", "-d", &request.to_string()]).output()?;
    Ok(serde_json::from_slice(&reply.stdout).map_err(|_| String::from_utf8_lossy(&reply.stderr).into_owned())?)
}
