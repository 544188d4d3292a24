//! The full screen's speed and cost: the real binary on a pseudo-terminal, with a server on loopback. Linux only.

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use serde_json::json;
use std::error::Error;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::thread::sleep;
use std::time::{Duration, Instant};
use tiny_http::{Method, Request, Response, Server};

type BenchResult<T> = Result<T, Box<dyn Error + Send + Sync>>;

const ROUNDS: usize = 41;
/// How long processor time is measured for.
const WATCH: Duration = Duration::from_secs(10);
/// The pause after each token of the slow reply.
const TOKEN_TIME: Duration = Duration::from_millis(50);
const TOKEN_BYTES: usize = 4;
/// This many sections make a reply of 10,000 lines.
const SECTIONS: usize = 910;
const COLUMNS: u16 = 120;
const ROWS: u16 = 40;

/// A running Kinglet on a pseudo-terminal, which is killed when this is dropped.
struct Kinglet {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    chunks: Receiver<Vec<u8>>,
    emulator: vt100::Parser,
    _master: Box<dyn MasterPty + Send>,
}

impl Kinglet {
    fn start(host: &str, home: &Path) -> BenchResult<Self> {
        let pair = native_pty_system().openpty(PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() })?;
        let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_kinglet"));
        command.args(["--host", host, "--model", "m", "--mode", "chat"]);
        command.cwd(home);
        command.env("TERM", "xterm");
        command.env("XDG_CONFIG_HOME", home);
        command.env("XDG_DATA_HOME", home);
        let child = pair.slave.spawn_command(command)?;
        let chunks = read_in_background(pair.master.try_clone_reader()?);
        let keyboard = pair.master.take_writer()?;
        let emulator = vt100::Parser::new(ROWS, COLUMNS, 0);
        Ok(Self { child, keyboard, chunks, emulator, _master: pair.master })
    }

    /// Types `keys`, and returns how long it was until the screen showed `text`.
    fn answers(&mut self, keys: &str, text: &str) -> BenchResult<Duration> {
        let started = Instant::now();
        self.keyboard.write_all(keys.as_bytes())?;
        while !self.emulator.screen().contents().contains(text) {
            self.emulator.process(&self.chunks.recv_timeout(WATCH * 6)?);
        }
        Ok(started.elapsed())
    }

    /// Measures the share of one core that Kinglet uses, in per cent.
    fn load(&self) -> BenchResult<f64> {
        sleep(Duration::from_secs(1));
        let before = self.processor_nanoseconds()?;
        sleep(WATCH);
        let used = (self.processor_nanoseconds()? - before).max(0.0);
        Ok(used * 100.0 / WATCH.as_nanos() as f64)
    }

    /// Returns the processor time that Kinglet's living threads have used.
    fn processor_nanoseconds(&self) -> BenchResult<f64> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.child.process_id().unwrap_or(0)))?.flatten();
        let figures = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
        Ok(figures.filter_map(|line| line.split(' ').next()?.parse::<f64>().ok()).sum())
    }
}

impl Drop for Kinglet {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}

/// Reads `output` on a thread of its own, so that waiting for it can time out.
fn read_in_background(mut output: Box<dyn Read + Send>) -> Receiver<Vec<u8>> {
    let (sender, chunks) = mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = [0; 65536];
        while let Ok(count @ 1..) = output.read(&mut buffer) {
            if sender.send(buffer[..count].to_vec()).is_err() {
                break;
            }
        }
    });
    chunks
}

/// Returns ten lines of prose and code. Sections differ, so that they do not look like a model in a loop.
fn section(number: usize) -> String {
    let [a, b, c] = [7, 13, 31].map(|factor| number * factor);
    format!(
        "## Part {number}\n\nCall `f{a}` with **{b}** items, then check that {c} are left over for the next step.\n\n\
         ```python\ndef f{a}(items):  # {b}\n    kept = [it for it in items if it > {c}]\n    print('{a}', kept)\n    \
         return len(kept) + {b}\n```\n\n- see part {c}\n\n"
    )
}

/// The first reply is 10,000 lines at once. The second comes a token at a time, and does not end.
fn reply(request: Request, is_first: bool) -> BenchResult<()> {
    let mut stream = request.into_writer();
    write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n")?;
    let mut send = |choice: serde_json::Value| {
        let event = format!("data: {}\n\n", json!({"choices": [choice]}));
        write!(stream, "{:x}\r\n{event}\r\n", event.len()).and_then(|()| stream.flush())
    };
    for text in (0..SECTIONS).map(section) {
        for piece in text.as_bytes().chunks(if is_first { text.len() } else { TOKEN_BYTES }) {
            send(json!({"delta": {"content": String::from_utf8_lossy(piece)}}))?;
            sleep(if is_first { Duration::ZERO } else { TOKEN_TIME });
        }
    }
    send(json!({"delta": {"content": "The end."}, "finish_reason": "stop"}))?;
    Ok(write!(stream, "0\r\n\r\n").and_then(|()| stream.flush())?)
}

/// Prints the median and the range of `times`.
fn report(name: &str, mut times: Vec<Duration>) {
    times.sort();
    println!("{name}: {:.1?} ({:.1?} to {:.1?})", times[times.len() / 2], times[0], times[times.len() - 1]);
}

/// Plays an OpenAI-compatible server with one model.
fn serve(server: &Server) {
    let models = json!({"data": [{"id": "m", "max_model_len": 1_000_000}]}).to_string();
    let mut is_first = true;
    for request in server.incoming_requests() {
        if *request.method() == Method::Post {
            let _ = reply(request, is_first);
            is_first = false;
        } else {
            let _ = request.respond(Response::from_string(&models));
        }
    }
}

fn main() -> BenchResult<()> {
    let server = Server::http("127.0.0.1:0")?;
    let home = tempfile::tempdir()?;
    let host = format!("openai://{}", server.server_addr());
    let project = home.path();
    std::thread::spawn(move || serve(&server));

    let first_frames = (0..ROUNDS).map(|_| {
        let started = Instant::now();
        let mut kinglet = Kinglet::start(&host, project)?;
        kinglet.answers("", "Kinglet").map(|_| started.elapsed())
    });
    report("first frame", first_frames.collect::<BenchResult<_>>()?);

    let mut kinglet = Kinglet::start(&host, project)?;
    kinglet.answers("", "Ready")?;
    kinglet.answers("go\r", "The end.")?;
    kinglet.answers("", "Ready")?;
    let echoes = (1..=ROUNDS).map(|count| kinglet.answers("x", &format!("> {}", "x".repeat(count))));
    report("a key's echo after 10,000 lines", echoes.collect::<BenchResult<_>>()?);
    println!("idle: {:.3}% of a core", kinglet.load()?);
    kinglet.answers("\r", "Part 0")?;
    println!("streaming 20 tokens a second: {:.2}% of a core", kinglet.load()?);
    println!("Esc to a stopped reply: {:.1?}", kinglet.answers("\x1b", "Interrupted.")?);
    Ok(())
}
