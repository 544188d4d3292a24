//! How long a user waits for the model to start and for an answer to begin: `make bench MODEL=NAME`.
//!
//! `BASELINE` names another build, which is measured turn about with this one.

use serde_json::Value;
use std::error::Error;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/lending");
/// The first question fills the caches, and is not counted.
const QUESTIONS: [&str; 6] = [
    "how much is the fine for each day?",
    "how long does a loan last?",
    "is there a limit to a fine?",
    "can a book be lent twice?",
    "what does fines_by_member do?",
    "when does a loan count as overdue?",
];

/// What has been measured of one build.
#[derive(Default)]
struct Waits {
    first_token: Vec<Duration>,
    first_word: Vec<Duration>,
    peak_kilobytes: u64,
}

/// A running Kinglet, whose events are being read.
struct Conversation {
    child: Child,
    events: BufReader<ChildStdout>,
}

impl Conversation {
    fn start(program: &OsStr, model: &str, home: &Path, arguments: &[&str]) -> Result<Self> {
        let mut command = Command::new(program);
        command.args(["--json", "--host", "local", "--model", model, "--workspace", PROJECT]).args(arguments);
        for variable in ["XDG_CONFIG_HOME", "XDG_DATA_HOME"] {
            command.env(variable, home.join(variable));
        }
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let events = BufReader::new(child.stdout.take().ok_or("no pipe")?);
        Ok(Self { child, events })
    }

    fn send(&mut self, line: &str) -> Result<()> {
        Ok(writeln!(self.child.stdin.as_mut().ok_or("no pipe")?, "{line}")?)
    }

    fn wait_for(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Result<()> {
        for line in (&mut self.events).lines() {
            if is_wanted(&line?.parse()?) {
                return Ok(());
            }
        }
        Err("Kinglet has ended; is the model installed?".into())
    }

    /// Adds up the peak resident sizes of Kinglet and its engine. Only Linux tells them.
    fn peak_kilobytes(&self) -> u64 {
        let id = self.child.id().to_string();
        let children = fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
        let peak_of = |process: &str| -> Option<u64> {
            let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
            status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
        };
        children.split_whitespace().chain([id.as_str()]).filter_map(peak_of).sum()
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Waits {
    fn measure(&mut self, program: &OsStr, model: &str, home: &Path, question: &str) -> Result<()> {
        let started = Instant::now();
        let mut one_turn = Conversation::start(program, model, home, &["--mode", "chat", "-p", "hi"])?;
        one_turn.child.stdin.take();
        one_turn.wait_for(|event| event["text"] == "Reading the prompt")?;
        self.first_token.push(started.elapsed());
        drop(one_turn);

        let mut loaded = Conversation::start(program, model, home, &["--mode", "guided"])?;
        loaded.send("/model load")?;
        loaded.wait_for(|event| event["type"] == "done")?;
        let asked = Instant::now();
        loaded.send(question)?;
        loaded.wait_for(|event| event["type"] == "text" || event["type"] == "done")?;
        self.first_word.push(asked.elapsed());
        self.peak_kilobytes = self.peak_kilobytes.max(loaded.peak_kilobytes());
        Ok(())
    }
}

fn median_after_first(times: &[Duration]) -> Duration {
    let mut counted = times[1..].to_vec();
    counted.sort();
    counted[counted.len() / 2]
}

fn main() -> Result<()> {
    let model = std::env::args().skip(1).find(|word| !word.starts_with("--")).ok_or("give a model's name")?;
    let home = tempfile::tempdir()?;
    let own = std::env::var_os("PROGRAM").unwrap_or(OsString::from(env!("CARGO_BIN_EXE_kinglet")));
    let programs = [own].into_iter().chain(std::env::var_os("BASELINE"));
    let mut builds: Vec<_> = programs.map(|program| (program, Waits::default())).collect();
    for question in QUESTIONS {
        for (program, waits) in &mut builds {
            waits.measure(program, &model, home.path(), question)?;
        }
    }
    for (program, waits) in builds {
        println!("{}", program.display());
        println!("  from the start until the first tokens are read  {:.2?}", median_after_first(&waits.first_token));
        println!("  from a question to the answer's first word      {:.2?}", median_after_first(&waits.first_word));
        println!("  peak memory                                     {} MB", waits.peak_kilobytes * 1024 / 1_000_000);
    }
    Ok(())
}
