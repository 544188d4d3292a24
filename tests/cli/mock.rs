//! A scripted server on loopback, which controls every byte and pause of its answers.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::support::Project;

#[derive(Debug, Clone)]
pub struct Request {
    pub path: String,
    /// In lower case.
    pub headers: String,
    pub body: Value,
}

#[derive(Clone, Default)]
pub struct Response {
    /// With any headers after it, each on its line.
    pub status: String,
    pub body: Vec<u8>,
    /// Stays open and silent after the body.
    pub stalls: bool,
}

impl Response {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status: format!("{status} Status"), body: body.to_string().into(), stalls: false }
    }

    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        Self::new(200, String::from_iter(events.into_iter().map(|event| format!("data: {event}\r\n\r\n"))))
    }

    /// OpenAI's stream for `text`, three characters at a time.
    pub fn saying(text: &str) -> Self {
        let characters = Vec::from_iter(text.chars());
        let pieces =
            characters.chunks(3).map(|piece| json!({"choices": [{"delta": {"content": String::from_iter(piece)}}]}));
        Self::events(pieces.chain([json!({"choices": [{"delta": {}, "finish_reason": "stop"}]})]))
    }
}

/// One native call, or with several arguments several.
pub fn calling(name: &str, arguments: &[Value]) -> Response {
    let calls = arguments.iter().enumerate().map(|(index, arguments)| {
        let arguments = arguments.as_str().map_or(arguments.to_string(), str::to_owned);
        json!({"index": index, "function": {"name": name, "arguments": arguments}})
    });
    Response::events([
        json!({"choices": [{"delta": {"tool_calls": Vec::from_iter(calls)}, "finish_reason": "tool_calls"}]}),
    ])
}

pub fn call(name: &str, arguments: Value) -> Response {
    calling(name, &[arguments])
}

pub fn editing(path: &str, old: &str, new: &str) -> Response {
    call("edit", json!({"path": path, "old_text": old, "new_text": new}))
}

pub fn running(command: &str) -> Response {
    call("bash", json!({"command": command}))
}

/// What the strictest servers reject.
fn is_sound(chat: &Value) -> bool {
    let (mut awaited, mut last) = (Vec::new(), "");
    chat["messages"].as_array().unwrap().iter().all(|message| {
        let role = message["role"].as_str().unwrap();
        let is_in_turn = match role {
            "tool" => !awaited.is_empty() && awaited.remove(0) == &message["tool_call_id"],
            _ => awaited.is_empty() && role != last && (last, role) != ("tool", "user"),
        };
        let calls = message["tool_calls"].as_array().map_or(&[][..], Vec::as_slice);
        awaited.extend(calls.iter().map(|call| &call["id"]));
        last = role;
        is_in_turn && calls.iter().all(|call| call["function"]["arguments"].as_str().unwrap().parse::<Value>().is_ok())
    }) && awaited.is_empty()
}

pub struct Mock {
    pub address: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    pub fn start(answer: impl FnMut(&Request) -> Response + Send + 'static) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap(), answer)
    }

    pub fn on(listener: TcpListener, mut answer: impl FnMut(&Request) -> Response + Send + 'static) -> Self {
        let mock = Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = mock.requests.clone();
        std::thread::spawn(move || {
            let mut stalled = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let Some(request) = read(&stream) else { continue };
                requests.lock().unwrap().push(request.clone());
                let Response { status, body, stalls } = answer(&request);
                if !status.is_empty() {
                    let _ = write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n")
                        .and_then(|()| stream.write_all(&body));
                }
                stalled.extend(stalls.then_some(stream));
            }
        });
        mock
    }

    /// An OpenAI-compatible server with models `one` and `two`. `answer` gets each chat and its number, from 1.
    pub fn openai(window: usize, mut answer: impl FnMut(usize, &Value) -> Response + Send + 'static) -> Self {
        let mut chats = 0;
        Self::start(move |request| match request.path.as_str() {
            "/v1/models" => Response::new(
                200,
                json!({"data": (["one", "two"].map(|id| json!({"id": id, "max_model_len": window})))}),
            ),
            "/v1/chat/completions" => {
                chats += 1;
                answer(chats, &request.body)
            }
            _ => Response::new(404, "{}"),
        })
    }

    /// Says `Reply 1.`, `Reply 2.` and so on.
    pub fn counting() -> Self {
        Self::openai(8192, |number, _| Response::saying(&format!("Reply {number}.")))
    }

    /// Gives `replies` in order and then `Done.`, to a project in agent mode with no critic.
    pub fn agent(files: &[(&str, &str)], replies: impl IntoIterator<Item = Response>) -> (Self, Project) {
        let mut replies = Vec::from_iter(replies).into_iter();
        let mock = Self::openai(8192, move |_, chat| match is_sound(chat) {
            true => replies.next().unwrap_or_else(|| Response::saying("Done.")),
            false => Response::new(400, json!({"error": "an unsound history"})),
        });
        let project = mock.project(files);
        project.settings("mode = 'agent'\nagent.critic = false");
        (mock, project)
    }

    /// The last message of the last chat.
    pub fn told(&self) -> String {
        self.last_seen().pop().unwrap()
    }

    pub fn host(&self) -> String {
        format!("openai://{}", self.address)
    }

    pub fn project(&self, files: &[(&str, &str)]) -> Project {
        Project::new(files).using(&self.host(), "one")
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn chats(&self) -> Vec<Value> {
        let bodies = self.requests().into_iter().map(|request| request.body);
        bodies.filter(|body| body["messages"].is_array() || body["contents"].is_array()).collect()
    }

    /// The last chat's messages after the system prompt.
    pub fn last_seen(&self) -> Vec<String> {
        contents(self.chats().last().unwrap()).split_off(1)
    }
}

pub fn contents(chat: &Value) -> Vec<String> {
    chat["messages"].as_array().unwrap().iter().map(|message| message["content"].as_str().unwrap().to_owned()).collect()
}

fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let head = Vec::from_iter(reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()));
    let headers = head.join("\n").to_lowercase();
    let length = headers.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let path = head.first()?.split(' ').nth(1)?.to_owned();
    Some(Request { path, headers, body: serde_json::from_slice(&body).unwrap_or_default() })
}
