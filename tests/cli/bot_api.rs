//! Telegram's Bot API on loopback, with its documented limits.

use serde_json::{Value, json};
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use tiny_http::{Response, Server};

use crate::support::wait_until;

/// The only bot token that the server accepts.
pub const TOKEN: &str = "123456:AAH-secret_token";
/// The ID of the paired user, and of that user's chat.
pub const OWNER: i64 = 5_000_000_001;

/// The longest text of a message, in UTF-16 code units.
const MAX_MESSAGE_LENGTH: u64 = 4096;
const MAX_BUTTON_DATA_BYTES: usize = 64;
const MAX_POLL_SECONDS: u64 = 50;
const MAX_UPLOAD_BYTES: usize = 50 << 20;
const MAX_DOWNLOAD_BYTES: usize = 20 << 20;
/// A message that follows another sooner than this is refused.
const MESSAGE_INTERVAL: Duration = Duration::from_millis(20);

/// What the server has to deliver, and what it has received.
#[derive(Default)]
pub struct State {
    /// The updates that no offset has yet confirmed.
    updates: Vec<Value>,
    last_update: i64,
    last_message: i64,
    /// How many polls have begun. A later poll ends an earlier one.
    polls: u64,
    last_sent: Option<Instant>,
    /// The body of each message that the bot has sent.
    pub sent: Vec<Value>,
    /// The multipart body of each document that the bot has sent.
    pub uploads: Vec<String>,
    /// The text with which the bot answered each press of a button.
    pub acknowledged: Vec<String>,
    /// The files that the bot can download, by their IDs.
    pub files: BTreeMap<String, Vec<u8>>,
    /// Each is a method, and the status with which its next call fails.
    pub faults: VecDeque<(&'static str, u16)>,
    /// The limit that each refused message broke.
    pub violations: Vec<String>,
}

/// A running server, through which a test plays the user's phone.
pub struct BotApi {
    pub address: String,
    state: Arc<Mutex<State>>,
}

/// The result of a method, or else an HTTP status and a description.
type MethodResult = Result<Value, (u16, String)>;

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns Telegram's reason for refusing a message, if it has one.
fn message_fault(body: &Value) -> Option<&'static str> {
    let text = body["text"].as_str().unwrap_or_default();
    let length = text.encode_utf16().count() as u64;
    let is_outside = |entity: &Value| entity["offset"].as_u64().unwrap() + entity["length"].as_u64().unwrap() > length;
    let has_bad_data =
        |row: &Value| !(1..=MAX_BUTTON_DATA_BYTES).contains(&row[0]["callback_data"].as_str().unwrap().len());
    let faults = [
        (text.trim().is_empty(), "message text is empty"),
        (length > MAX_MESSAGE_LENGTH, "message is too long"),
        (items(&body["entities"]).iter().any(is_outside) || body.get("parse_mode").is_some(), "can't parse entities"),
        (items(&body["reply_markup"]["inline_keyboard"]).iter().any(has_bad_data), "BUTTON_DATA_INVALID"),
    ];
    faults.into_iter().find_map(|(holds, fault)| holds.then_some(fault))
}

impl State {
    /// Drops the updates that `offset` confirms, and returns the number of the new poll.
    fn begin_poll(&mut self, offset: i64) -> u64 {
        let first = if offset < 0 { self.last_update + 1 + offset } else { offset };
        self.updates.retain(|update| update["update_id"].as_i64() >= Some(first));
        self.polls += 1;
        self.polls
    }

    fn send_message(&mut self, body: Value) -> MethodResult {
        if let Some(fault) = message_fault(&body) {
            self.violations.push(fault.to_owned());
            return Err((400, format!("Bad Request: {fault}")));
        }
        if self.last_sent.is_some_and(|sent| sent.elapsed() < MESSAGE_INTERVAL) {
            return Err((429, "Too Many Requests".into()));
        }
        self.last_sent = Some(Instant::now());
        self.sent.push(body);
        self.last_message += 1;
        Ok(json!({"message_id": self.last_message}))
    }

    fn send_document(&mut self, raw: &[u8]) -> MethodResult {
        if raw.len() > MAX_UPLOAD_BYTES {
            return Err((413, "Request Entity Too Large".into()));
        }
        self.uploads.push(String::from_utf8_lossy(raw).into_owned());
        Ok(json!({}))
    }

    fn get_file(&self, id: &str) -> MethodResult {
        match self.files.get(id) {
            Some(bytes) if bytes.len() <= MAX_DOWNLOAD_BYTES => Ok(json!({"file_path": format!("documents/{id}")})),
            _ => Err((400, "Bad Request: file is too big".into())),
        }
    }
}

/// Waits until there are updates, the poll times out, or a later poll begins.
fn poll(shared: &Mutex<State>, body: &Value) -> MethodResult {
    let started = Instant::now();
    let timeout_seconds = body["timeout"].as_u64().unwrap_or(0).min(MAX_POLL_SECONDS);
    let this_poll = shared.lock().unwrap().begin_poll(body["offset"].as_i64().unwrap_or(0));
    loop {
        let state = shared.lock().unwrap();
        if state.polls != this_poll {
            return Err((409, "Conflict: terminated by other getUpdates request".into()));
        }
        if !state.updates.is_empty() || started.elapsed().as_secs() >= timeout_seconds {
            return Ok(state.updates.clone().into());
        }
        drop(state);
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn call_method(shared: &Mutex<State>, method: &str, raw: &[u8]) -> MethodResult {
    let mut state = shared.lock().unwrap();
    let body: Value = serde_json::from_slice(raw).unwrap_or_default();
    if let Some(index) = state.faults.iter().position(|(failing, _)| *failing == method) {
        let (_, status) = state.faults.remove(index).unwrap();
        return Err((status, format!("a fault at /bot{TOKEN}")));
    }
    match method {
        "getMe" => Ok(json!({"id": 1, "is_bot": true, "username": "my_bot"})),
        "getUpdates" => {
            drop(state);
            poll(shared, &body)
        }
        "sendMessage" => state.send_message(body),
        "sendDocument" => state.send_document(raw),
        "getFile" => state.get_file(body["file_id"].as_str().unwrap()),
        "answerCallbackQuery" => {
            state.acknowledged.push(body["text"].as_str().unwrap_or_default().to_owned());
            Ok(true.into())
        }
        "editMessageReplyMarkup" => Ok(true.into()),
        _ => Err((404, "Not Found".into())),
    }
}

/// Returns the HTTP status and body that carry a method's result.
fn encode(result: MethodResult) -> (u16, Vec<u8>) {
    match result {
        Ok(result) => (200, json!({"ok": true, "result": result}).to_string().into()),
        Err((502, _)) => (502, b"<html>Bad Gateway</html>".to_vec()),
        Err((status, description)) => {
            let body = json!({"ok": false, "error_code": status, "description": description, "parameters": {"retry_after": 1}});
            (status, body.to_string().into())
        }
    }
}

fn respond(state: &Mutex<State>, mut request: tiny_http::Request) {
    let url = request.url().to_owned();
    let mut raw = Vec::new();
    let _ = request.as_reader().read_to_end(&mut raw);
    let (status, body) = if let Some(name) = url.strip_prefix(&format!("/file/bot{TOKEN}/documents/")) {
        (200, state.lock().unwrap().files[name].clone())
    } else if let Some(method) = url.strip_prefix(&format!("/bot{TOKEN}/")) {
        encode(call_method(state, method, &raw))
    } else {
        encode(Err((401, "Unauthorized".to_owned())))
    };
    let _ = request.respond(Response::from_data(body).with_status_code(status));
}

impl BotApi {
    /// Starts a server on a free port. Each request gets a thread, since a poll blocks.
    pub fn start() -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let state = Arc::<Mutex<State>>::default();
        let api = Self { address: format!("http://{}", server.server_addr()), state: state.clone() };
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let state = state.clone();
                std::thread::spawn(move || respond(&state, request));
            }
        });
        api
    }

    /// Locks the server's state.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Returns the settings that pair Kinglet with [`OWNER`] through this server.
    pub fn pairing(&self) -> String {
        format!(
            "keys.telegram = '{TOKEN}'\ntelegram = {{ enabled = true, chat = {OWNER}, api = '{}' }}\n",
            self.address
        )
    }

    fn push_update(&self, kind: &str, content: Value) {
        let mut state = self.state();
        state.last_update += 1;
        let update = json!({"update_id": state.last_update, kind: content});
        state.updates.push(update);
    }

    /// Queues a message for the bot from any user in any chat.
    pub fn receive_from(&self, user: i64, chat: i64, mut message: Value) {
        message["from"] = json!({"id": user});
        message["chat"] = json!({"id": chat});
        let mut state = self.state();
        state.last_message += 1;
        message["message_id"] = state.last_message.into();
        drop(state);
        self.push_update("message", message);
    }

    /// Queues a text message for the bot from the paired user.
    pub fn receive(&self, text: &str) -> &Self {
        self.receive_from(OWNER, OWNER, json!({"text": text}));
        self
    }

    /// Has `user` press the button that carries `data`, in the paired chat.
    pub fn press(&self, user: i64, data: &str) {
        self.push_update(
            "callback_query",
            json!({"id": "q", "from": {"id": user}, "message": {"chat": {"id": OWNER}}, "data": data}),
        );
    }

    /// Returns the text of every message that the bot has sent.
    pub fn all_text(&self) -> String {
        self.state().sent.iter().map(|message| format!("{}\n", message["text"].as_str().unwrap())).collect()
    }

    /// Waits until the bot has sent `text`, and asserts that no message broke a limit.
    #[track_caller]
    pub fn gets(&self, text: &str) -> &Self {
        wait_until(&format!("the phone got {text:?}"), || self.all_text().contains(text));
        assert_eq!(self.state().violations, [""; 0]);
        self
    }

    /// Waits for the question of that number, counted from 1, and returns the label and data of each button.
    pub fn buttons(&self, number: usize) -> Vec<(String, String)> {
        let keyboard = || {
            self.state()
                .sent
                .iter()
                .filter_map(|message| message["reply_markup"]["inline_keyboard"].as_array().cloned())
                .nth(number - 1)
        };
        wait_until("a question came", || keyboard().is_some());
        let field = |row: &Value, name| row[0][name].as_str().unwrap().to_owned();
        keyboard().unwrap().iter().map(|row| (field(row, "text"), field(row, "callback_data"))).collect()
    }
}
