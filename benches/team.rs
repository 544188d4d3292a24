//! How much longer four workers on four servers take than one. Each server on loopback needs two seconds for a reply.

use serde_json::json;
use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use tiny_http::{Method, Response, Server};

type BenchResult<T> = Result<T, Box<dyn Error + Send + Sync>>;

const ROUNDS: usize = 3;
const REPLY_TIME: Duration = Duration::from_secs(2);

/// Starts a slow OpenAI-compatible server, and returns its address as Kinglet takes it.
fn start_server() -> BenchResult<String> {
    let server = Server::http("127.0.0.1:0")?;
    let host = format!("openai://{}", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let body = if *request.method() == Method::Post {
                std::thread::sleep(REPLY_TIME);
                let event = json!({"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]});
                format!("data: {event}\n\n")
            } else {
                json!({"data": [{"id": "m", "max_model_len": 8192}]}).to_string()
            };
            let _ = request.respond(Response::from_string(body));
        }
    });
    Ok(host)
}

/// Returns the median time that Kinglet takes to run `line` in the project under `home`.
fn median_seconds(home: &Path, line: &str) -> BenchResult<f64> {
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kinglet"));
        let started = Instant::now();
        command.envs(["XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, home)));
        let output = command.current_dir(home.join("project")).args(["--trust", "-p", line]).output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        times.push(started.elapsed());
    }
    times.sort();
    Ok(times[ROUNDS / 2].as_secs_f64())
}

fn time_team(home: &Path, hosts: &[String]) -> BenchResult<f64> {
    let workers: String =
        hosts.iter().map(|host| format!("- host: {host}\n  model: m\n  script: work.txt\n")).collect();
    std::fs::write(home.join("project/team.yaml"), workers)?;
    median_seconds(home, "/team run team.yaml")
}

fn time_parallel(home: &Path, hosts: &[String]) -> BenchResult<f64> {
    let workers: String = hosts.iter().map(|host| format!(" {host}|m|ctx")).collect();
    median_seconds(home, &format!("/parallel hello{workers}"))
}

fn main() -> BenchResult<()> {
    let home = tempfile::tempdir()?;
    let hosts = [start_server()?, start_server()?, start_server()?, start_server()?];
    let project = home.path().join("project");
    std::fs::create_dir_all(&project)?;
    std::fs::write(project.join("work.txt"), "hello\n/save replies.txt -ab\n")?;

    let team = |size: usize| time_team(home.path(), &hosts[..size]);
    let parallel = |size: usize| time_parallel(home.path(), &hosts[..size]);
    for (name, one, four) in [("/team", team(1)?, team(4)?), ("/parallel", parallel(1)?, parallel(4)?)] {
        println!("{name}: one worker {one:.2} s, four {four:.2} s, {:.2} times as long", four / one);
    }
    Ok(())
}
