//! How much longer four workers on four servers take than one. Each server on loopback needs two seconds for a reply.

use serde_json::json;
use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};
use tiny_http::{Method, Response, Server};

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

const ROUNDS: usize = 3;
const REPLY_TIME: Duration = Duration::from_secs(2);

fn host() -> Outcome<String> {
    let server = Server::http("127.0.0.1:0")?;
    let host = format!("openai://{}", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let mut body = json!({"data": [{"id": "m", "max_model_len": 8192}]}).to_string();
            if *request.method() == Method::Post {
                std::thread::sleep(REPLY_TIME);
                body = format!(
                    "data: {}\n\n",
                    json!({"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]})
                );
            }
            let _ = request.respond(Response::from_string(body));
        }
    });
    Ok(host)
}

fn main() -> Outcome<()> {
    let (home, hosts) = (tempfile::tempdir()?, [host()?, host()?, host()?, host()?]);
    let project = home.path().join("project");
    std::fs::create_dir_all(&project)?;
    std::fs::write(project.join("work.txt"), "hello\n/save replies.txt -ab\n")?;
    let median = |line: String| -> Outcome<f64> {
        let mut times = Vec::new();
        for _ in 0..ROUNDS {
            let (mut command, started) = (Command::new(env!("CARGO_BIN_EXE_kinglet")), Instant::now());
            command.envs(["XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, home.path())));
            let output = command.current_dir(&project).args(["--trust", "-p", &line]).output()?;
            if !output.status.success() {
                return Err(String::from_utf8_lossy(&output.stderr).into());
            }
            times.push(started.elapsed());
        }
        times.sort();
        Ok(times[ROUNDS / 2].as_secs_f64())
    };
    let team = |size: usize| {
        let workers = hosts[..size].iter().map(|host| format!("- host: {host}\n  model: m\n  script: work.txt\n"));
        std::fs::write(project.join("team.yaml"), String::from_iter(workers))?;
        median("/team run team.yaml".to_owned())
    };
    let parallel = |size: usize| {
        median(format!("/parallel hello{}", String::from_iter(hosts[..size].iter().map(|it| format!(" {it}|m|ctx")))))
    };
    for (name, one, four) in [("/team", team(1)?, team(4)?), ("/parallel", parallel(1)?, parallel(4)?)] {
        println!("{name}: one worker {one:.2} s, four {four:.2} s, {:.2} times as long", four / one);
    }
    Ok(())
}
