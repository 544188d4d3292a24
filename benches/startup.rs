//! Time and memory from the start of `kinglet -p` to its first chat request, which a server on loopback receives.
//! The project is empty, since `map.rs` measures the time that files add.

use serde_json::json;
use std::error::Error;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use tiny_http::{Method, Request, Response, Server};

type BenchResult<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

const ROUNDS: usize = 41;

fn main() -> BenchResult {
    let server = Server::http("127.0.0.1:0")?;
    let home = tempfile::tempdir()?;
    let project = tempfile::tempdir()?;
    let mut times = Vec::new();
    let mut peak_kb = 0_u64;
    for _ in 0..ROUNDS {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kinglet"));
        command.args(["--host", &format!("openai://{}", server.server_addr()), "--model", "m", "-p", "Hello"]);
        command.envs(["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, home.path())));
        command.current_dir(project.path());
        let started = Instant::now();
        let mut kinglet = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn()?;
        let chat = wait_for_chat(&server)?;
        times.push(started.elapsed());
        peak_kb = peak_kb.max(peak_kibibytes(kinglet.id()).unwrap_or(0));
        let reply = json!({"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]});
        chat.respond(Response::from_string(reply.to_string()))?;
        kinglet.wait()?;
    }
    times.sort();
    println!("start to first request: {:.1?} ({:.1?} to {:.1?})", times[ROUNDS / 2], times[0], times[ROUNDS - 1]);
    println!("peak memory by then (Linux only): {:.1} MB", peak_kb as f64 * 1.024 / 1000.0);
    Ok(())
}

/// Answers every other request with the list of models, and returns the first chat request unanswered.
fn wait_for_chat(server: &Server) -> BenchResult<Request> {
    loop {
        let request = server.recv_timeout(Duration::from_secs(10))?.ok_or("no request came")?;
        if *request.method() == Method::Post {
            return Ok(request);
        }
        let models = json!({"data": [{"id": "m", "max_model_len": 8192}]});
        request.respond(Response::from_string(models.to_string()))?;
    }
}

fn peak_kibibytes(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    peak.trim_end_matches("kB").trim().parse().ok()
}
