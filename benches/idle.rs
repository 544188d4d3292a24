//! Memory and processor time of `kinglet acp` and `kinglet telegram` while they wait. Linux only.
//! An argument names another build to measure.

use serde_json::json;
use std::error::Error;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use tiny_http::{Response, Server};

type BenchResult<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

/// How long Kinglet gets to start before it is measured.
const START_TIME: Duration = Duration::from_secs(3);
/// How long Kinglet is measured for.
const IDLE: Duration = Duration::from_secs(20);
const MILLISECONDS_PER_TICK: u64 = 10;

fn main() -> BenchResult {
    let other_build = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let program = other_build.unwrap_or(env!("CARGO_BIN_EXE_kinglet").to_owned());
    let server = Server::http("127.0.0.1:0")?;
    let home = tempfile::tempdir()?;
    let settings = format!(
        "keys.telegram = '1:token'\ntelegram = {{ enabled = true, chat = 1, api = 'http://{}' }}",
        server.server_addr()
    );
    std::fs::create_dir(home.path().join("kinglet"))?;
    std::fs::write(home.path().join("kinglet/config.toml"), settings)?;
    std::thread::spawn(move || serve_bot_api(&server));
    for front_end in ["acp", "telegram"] {
        measure(&program, front_end, home.path())?;
    }
    Ok(())
}

/// Plays a Bot API that has no messages: it holds long polls open, and answers every other request at once.
fn serve_bot_api(server: &Server) {
    let mut open_polls = Vec::new();
    for mut request in server.incoming_requests() {
        let body = std::io::read_to_string(request.as_reader()).unwrap_or_default();
        if body.contains("\"timeout\":50") {
            open_polls.push(request);
        } else {
            let _ = request.respond(Response::from_string(json!({"ok": true, "result": []}).to_string()));
        }
    }
}

fn measure(program: &str, front_end: &str, home: &Path) -> BenchResult {
    let mut command = Command::new(program);
    command.arg(front_end).current_dir(home).envs(["XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, home)));
    let mut kinglet = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut input = kinglet.stdin.take().ok_or("no pipe")?;
    open_acp_session(&mut input, home)?;

    std::thread::sleep(START_TIME);
    let ticks_before = processor_ticks(kinglet.id()).ok_or("no /proc")?;
    std::thread::sleep(IDLE);
    let ticks_after = processor_ticks(kinglet.id()).ok_or("it ended")?;
    let peak = peak_megabytes(kinglet.id()).ok_or("it ended")?;
    let milliseconds = (ticks_after - ticks_before) * MILLISECONDS_PER_TICK;
    println!("{front_end}: {milliseconds} ms of processor time in {IDLE:?}; at most {peak:.1} MB");

    kinglet.kill()?;
    kinglet.wait()?;
    Ok(())
}

fn open_acp_session(input: &mut impl Write, folder: &Path) -> BenchResult {
    let requests =
        [("initialize", json!({"protocolVersion": 1})), ("session/new", json!({"cwd": folder, "mcpServers": []}))];
    for (id, (method, params)) in requests.into_iter().enumerate() {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))?;
    }
    Ok(())
}

/// Returns the clock ticks that a process has spent in user mode and in the kernel.
fn processor_ticks(process: u32) -> Option<u64> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let (_, after_name) = stat.rsplit_once(')')?;
    let user_and_system = after_name.split_whitespace().skip(11).take(2);
    user_and_system.map(|field| field.parse::<u64>().ok()).sum()
}

fn peak_megabytes(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kibibytes: f64 = peak.trim_end_matches("kB").trim().parse().ok()?;
    Some(kibibytes * 1.024 / 1000.0)
}
