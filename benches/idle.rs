//! Memory and processor time of `kinglet acp` and `kinglet telegram` while they wait. Linux only.
//! An argument names another build to measure.

use serde_json::json;
use std::error::Error;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;
use tiny_http::{Response, Server};

const IDLE: Duration = Duration::from_secs(20);

fn ticks(process: u32) -> Option<u64> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2).map(|field| field.parse::<u64>().ok()).sum()
}

fn peak_mb(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kb: f64 =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok())?;
    Some(kb * 1.024 / 1000.0)
}

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let program =
        std::env::args().skip(1).find(|it| !it.starts_with('-')).unwrap_or(env!("CARGO_BIN_EXE_kinglet").to_owned());
    let (server, home) = (Server::http("127.0.0.1:0")?, tempfile::tempdir()?);
    let settings = format!(
        "keys.telegram = '1:token'\ntelegram = {{ enabled = true, chat = 1, api = 'http://{}' }}",
        server.server_addr()
    );
    std::fs::create_dir(home.path().join("kinglet"))?;
    std::fs::write(home.path().join("kinglet/config.toml"), settings)?;
    std::thread::spawn(move || {
        let mut polls = Vec::new();
        for mut request in server.incoming_requests() {
            match std::io::read_to_string(request.as_reader()).unwrap_or_default().contains("\"timeout\":50") {
                true => polls.push(request),
                false => drop(request.respond(Response::from_string(json!({"ok": true, "result": []}).to_string()))),
            }
        }
    });
    for front_end in ["acp", "telegram"] {
        let mut command = Command::new(&program);
        command
            .arg(front_end)
            .current_dir(home.path())
            .envs(["XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, home.path())));
        let mut kinglet = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut input = kinglet.stdin.take().ok_or("no pipe")?;
        let requests = [
            ("initialize", json!({"protocolVersion": 1})),
            ("session/new", json!({"cwd": home.path(), "mcpServers": []})),
        ];
        for (id, (method, params)) in requests.into_iter().enumerate() {
            writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))?;
        }
        std::thread::sleep(Duration::from_secs(3));
        let before = ticks(kinglet.id()).ok_or("no /proc")?;
        std::thread::sleep(IDLE);
        let (used, peak) = ticks(kinglet.id()).zip(peak_mb(kinglet.id())).ok_or("it ended")?;
        println!("{front_end}: {} ms of processor time in {IDLE:?}; at most {peak:.1} MB", (used - before) * 10);
        kinglet.kill()?;
        kinglet.wait()?;
    }
    Ok(())
}
