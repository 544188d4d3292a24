//! Time and memory from the start of `kinglet -p` to its first chat request, which a server on loopback receives.

use serde_json::json;
use std::error::Error;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use tiny_http::{Method, Response, Server};

const ROUNDS: usize = 41;

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let (server, home) = (Server::http("127.0.0.1:0")?, tempfile::tempdir()?);
    let (mut times, mut peak_kb) = (Vec::new(), 0);
    for _ in 0..ROUNDS {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kinglet"));
        command.args(["--host", &format!("openai://{}", server.server_addr()), "--model", "m", "-p", "Hello"]);
        command.envs(["XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, home.path())));
        let started = Instant::now();
        let mut kinglet = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn()?;
        let chat = loop {
            let request = server.recv_timeout(Duration::from_secs(10))?.ok_or("no request came")?;
            if *request.method() == Method::Post {
                break request;
            }
            request
                .respond(Response::from_string(json!({"data": [{"id": "m", "max_model_len": 8192}]}).to_string()))?;
        };
        times.push(started.elapsed());
        let status = std::fs::read_to_string(format!("/proc/{}/status", kinglet.id())).unwrap_or_default();
        let peak =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
        peak_kb = peak_kb.max(peak.unwrap_or(0u64));
        chat.respond(Response::from_string(
            json!({"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}).to_string(),
        ))?;
        kinglet.wait()?;
    }
    times.sort();
    println!("start to first request: {:.1?} ({:.1?} to {:.1?})", times[ROUNDS / 2], times[0], times[ROUNDS - 1]);
    println!("peak memory by then (Linux only): {:.1} MB", peak_kb as f64 * 1.024 / 1000.0);
    Ok(())
}
