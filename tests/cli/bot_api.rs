//! Telegram's Bot API on loopback, with its documented limits.

use serde_json::{Value, json};
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use tiny_http::{Response, Server};

use crate::support::wait_until;

pub const TOKEN: &str = "123456:AAH-secret_token";
pub const OWNER: i64 = 5_000_000_001;

#[derive(Default)]
pub struct State {
    /// Not yet confirmed by an offset.
    updates: Vec<Value>,
    last_update: i64,
    last_message: i64,
    /// A later poll ends an earlier one.
    polls: u64,
    last_sent: Option<Instant>,
    pub sent: Vec<Value>,
    pub uploads: Vec<String>,
    pub acknowledged: Vec<String>,
    pub files: BTreeMap<String, Vec<u8>>,
    /// Each is a method, and the status with which its next call fails.
    pub faults: VecDeque<(&'static str, u16)>,
    /// Requests that broke a limit.
    pub violations: Vec<String>,
}

pub struct BotApi {
    pub address: String,
    state: Arc<Mutex<State>>,
}

type Answer = Result<Value, (u16, String)>;

fn message_fault(body: &Value) -> Option<&'static str> {
    let text = body["text"].as_str().unwrap_or_default();
    let (length, list) =
        (text.encode_utf16().count() as u64, |value: &Value| value.as_array().cloned().unwrap_or_default());
    let is_outside = |entity: &Value| entity["offset"].as_u64().unwrap() + entity["length"].as_u64().unwrap() > length;
    let is_bad = |row: &Value| !(1..=64).contains(&row[0]["callback_data"].as_str().unwrap().len());
    let faults = [
        (text.trim().is_empty(), "message text is empty"),
        (length > 4096, "message is too long"),
        (list(&body["entities"]).iter().any(is_outside) || body.get("parse_mode").is_some(), "can't parse entities"),
        (list(&body["reply_markup"]["inline_keyboard"]).iter().any(is_bad), "BUTTON_DATA_INVALID"),
    ];
    faults.into_iter().find_map(|(holds, fault)| holds.then_some(fault))
}

fn poll(state: &Mutex<State>, body: &Value) -> Answer {
    let (started, offset) = (Instant::now(), body["offset"].as_i64().unwrap_or(0));
    let own = {
        let mut state = state.lock().unwrap();
        let first = if offset < 0 { state.last_update + 1 + offset } else { offset };
        state.updates.retain(|update| update["update_id"].as_i64() >= Some(first));
        state.polls += 1;
        state.polls
    };
    loop {
        let state = state.lock().unwrap();
        if state.polls != own {
            return Err((409, "Conflict: terminated by other getUpdates request".into()));
        } else if !state.updates.is_empty()
            || started.elapsed().as_secs() >= body["timeout"].as_u64().unwrap_or(0).min(50)
        {
            return Ok(state.updates.clone().into());
        }
        drop(state);
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn answer(shared: &Mutex<State>, method: &str, raw: &[u8]) -> Answer {
    let (mut state, body) = (shared.lock().unwrap(), serde_json::from_slice::<Value>(raw).unwrap_or_default());
    if let Some(at) = state.faults.iter().position(|(failing, _)| *failing == method) {
        return Err((state.faults.remove(at).unwrap().1, format!("a fault at /bot{TOKEN}")));
    }
    match method {
        "getMe" => Ok(json!({"id": 1, "is_bot": true, "username": "my_bot"})),
        "getUpdates" => {
            drop(state);
            poll(shared, &body)
        }
        "sendMessage" if let Some(fault) = message_fault(&body) => {
            state.violations.push(fault.to_owned());
            Err((400, format!("Bad Request: {fault}")))
        }
        "sendMessage" if state.last_sent.is_some_and(|at| at.elapsed() < Duration::from_millis(20)) => {
            Err((429, "Too Many Requests".into()))
        }
        "sendMessage" => {
            state.last_sent = Some(Instant::now());
            state.sent.push(body);
            state.last_message += 1;
            Ok(json!({"message_id": state.last_message}))
        }
        "sendDocument" if raw.len() > 50 << 20 => Err((413, "Request Entity Too Large".into())),
        "sendDocument" => {
            state.uploads.push(String::from_utf8_lossy(raw).into_owned());
            Ok(json!({}))
        }
        "getFile" => match state.files.get(body["file_id"].as_str().unwrap()) {
            Some(bytes) if bytes.len() <= 20 << 20 => {
                Ok(json!({"file_path": format!("documents/{}", body["file_id"].as_str().unwrap())}))
            }
            _ => Err((400, "Bad Request: file is too big".into())),
        },
        "answerCallbackQuery" => {
            state.acknowledged.push(body["text"].as_str().unwrap_or_default().to_owned());
            Ok(true.into())
        }
        "editMessageReplyMarkup" => Ok(true.into()),
        _ => Err((404, "Not Found".into())),
    }
}

fn respond(state: &Mutex<State>, mut request: tiny_http::Request) {
    let (url, mut raw) = (request.url().to_owned(), Vec::new());
    let _ = request.as_reader().read_to_end(&mut raw);
    let (status, body) = if let Some(name) = url.strip_prefix(&format!("/file/bot{TOKEN}/documents/")) {
        (200, state.lock().unwrap().files[name].clone())
    } else {
        let method = url.strip_prefix(&format!("/bot{TOKEN}/")).ok_or((401, "Unauthorized".to_owned()));
        match method.and_then(|method| answer(state, method, &raw)) {
            Ok(result) => (200, json!({"ok": true, "result": result}).to_string().into()),
            Err((502, _)) => (502, b"<html>Bad Gateway</html>".to_vec()),
            Err((status, said)) => (
                status,
                json!({"ok": false, "error_code": status, "description": said, "parameters": {"retry_after": 1}})
                    .to_string()
                    .into(),
            ),
        }
    };
    let _ = request.respond(Response::from_data(body).with_status_code(status));
}

impl BotApi {
    pub fn start() -> Self {
        let (server, state) = (Server::http("127.0.0.1:0").unwrap(), Arc::<Mutex<State>>::default());
        let api = Self { address: format!("http://{}", server.server_addr()), state: state.clone() };
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let state = state.clone();
                std::thread::spawn(move || respond(&state, request));
            }
        });
        api
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn pairing(&self) -> String {
        format!(
            "keys.telegram = '{TOKEN}'\ntelegram = {{ enabled = true, chat = {OWNER}, api = '{}' }}\n",
            self.address
        )
    }

    fn push(&self, kind: &str, content: Value) {
        let mut state = self.state();
        state.last_update += 1;
        let update = json!({"update_id": state.last_update, kind: content});
        state.updates.push(update);
    }

    pub fn receive_from(&self, user: i64, chat: i64, mut message: Value) {
        (message["from"], message["chat"]) = (json!({"id": user}), json!({"id": chat}));
        let mut state = self.state();
        state.last_message += 1;
        message["message_id"] = state.last_message.into();
        drop(state);
        self.push("message", message);
    }

    pub fn receive(&self, text: &str) -> &Self {
        self.receive_from(OWNER, OWNER, json!({"text": text}));
        self
    }

    pub fn press(&self, user: i64, data: &str) {
        self.push(
            "callback_query",
            json!({"id": "q", "from": {"id": user}, "message": {"chat": {"id": OWNER}}, "data": data}),
        );
    }

    pub fn all_text(&self) -> String {
        self.state().sent.iter().map(|message| format!("{}\n", message["text"].as_str().unwrap())).collect()
    }

    #[track_caller]
    pub fn gets(&self, text: &str) -> &Self {
        wait_until(&format!("the phone got {text:?}"), || self.all_text().contains(text));
        assert_eq!(self.state().violations, [""; 0]);
        self
    }

    /// The labels and data of the buttons under the question of that number, from 1.
    pub fn buttons(&self, number: usize) -> Vec<(String, String)> {
        let keyboard = || {
            self.state()
                .sent
                .iter()
                .filter_map(|it| it["reply_markup"]["inline_keyboard"].as_array().cloned())
                .nth(number - 1)
        };
        wait_until("a question came", || keyboard().is_some());
        let field = |row: &Value, name| row[0][name].as_str().unwrap().to_owned();
        keyboard().unwrap().iter().map(|row| (field(row, "text"), field(row, "callback_data"))).collect()
    }
}
