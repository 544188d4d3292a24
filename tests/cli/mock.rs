//! A scripted server on loopback, which controls every byte and pause of its answers.

use serde_json::{Value, json};
use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::support::Project;

/// An HTTP request that the server received.
#[derive(Debug, Clone)]
pub struct Request {
    pub path: String,
    /// The request line and the headers, in lower case and one on each line.
    pub headers: String,
    /// The body as JSON, which is null if it does not parse.
    pub body: Value,
}

/// What the server sends back. The default sends nothing and closes the connection.
#[derive(Clone, Default)]
pub struct Response {
    /// The status code and reason, followed by any headers on lines of their own. If it is empty, nothing is sent.
    pub status: String,
    pub body: Vec<u8>,
    /// Whether the connection stays open and silent after the body.
    pub stalls: bool,
}

impl Response {
    /// Makes a complete response with no headers of its own.
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status: format!("{status} Status"), body: body.to_string().into(), stalls: false }
    }

    /// Makes a stream of server-sent events.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let body: String = events.into_iter().map(|event| format!("data: {event}\r\n\r\n")).collect();
        Self::new(200, body)
    }

    /// Makes OpenAI's stream for `text`, three characters at a time.
    pub fn saying(text: &str) -> Self {
        let characters: Vec<char> = text.chars().collect();
        let pieces = characters.chunks(3).map(|piece| {
            let content: String = piece.iter().collect();
            json!({"choices": [{"delta": {"content": content}}]})
        });
        Self::events(pieces.chain([json!({"choices": [{"delta": {}, "finish_reason": "stop"}]})]))
    }
}

/// Makes a reply with one native call of the tool `name` for each of `arguments`.
/// A JSON string is sent as it is, so it can hold malformed arguments.
pub fn calling(name: &str, arguments: &[Value]) -> Response {
    let mut calls = Vec::new();
    for (index, arguments) in arguments.iter().enumerate() {
        let arguments = arguments.as_str().map_or(arguments.to_string(), str::to_owned);
        calls.push(json!({"index": index, "function": {"name": name, "arguments": arguments}}));
    }
    Response::events([json!({"choices": [{"delta": {"tool_calls": calls}, "finish_reason": "tool_calls"}]})])
}

/// Makes a reply with one native call of the tool `name`.
pub fn call(name: &str, arguments: Value) -> Response {
    calling(name, &[arguments])
}

/// Makes a reply that replaces `old` with `new` in a file.
pub fn editing(path: &str, old: &str, new: &str) -> Response {
    call("edit", json!({"path": path, "old_text": old, "new_text": new}))
}

/// Makes a reply that runs a shell command.
pub fn running(command: &str) -> Response {
    call("bash", json!({"command": command}))
}

/// Returns whether the strictest servers would accept a chat's history: roles take turns, the arguments of each call
/// are JSON, and each call gets its result, in order, before anything else is said.
fn is_valid_history(chat: &Value) -> bool {
    let mut unanswered_calls: VecDeque<&Value> = VecDeque::new();
    let mut last_role = "";
    for message in chat["messages"].as_array().unwrap() {
        let role = message["role"].as_str().unwrap();
        let is_in_turn = if role == "tool" {
            unanswered_calls.pop_front() == Some(&message["tool_call_id"])
        } else {
            unanswered_calls.is_empty() && role != last_role && (last_role, role) != ("tool", "user")
        };
        let calls = message["tool_calls"].as_array().map_or(&[][..], Vec::as_slice);
        if !is_in_turn || !calls.iter().all(has_json_arguments) {
            return false;
        }
        unanswered_calls.extend(calls.iter().map(|call| &call["id"]));
        last_role = role;
    }
    unanswered_calls.is_empty()
}

fn has_json_arguments(call: &Value) -> bool {
    call["function"]["arguments"].as_str().unwrap().parse::<Value>().is_ok()
}

/// A server that records its requests. It goes on serving after this handle is dropped.
pub struct Mock {
    /// The address that it listens on, as `IP:PORT`.
    pub address: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    /// Starts a server on a free port, which gives each request to `answer`.
    pub fn start(answer: impl FnMut(&Request) -> Response + Send + 'static) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap(), answer)
    }

    /// Starts a server on `listener`, which gives each request to `answer`.
    pub fn on(listener: TcpListener, mut answer: impl FnMut(&Request) -> Response + Send + 'static) -> Self {
        let mock = Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = mock.requests.clone();
        std::thread::spawn(move || {
            let mut stalled = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let Some(request) = read_request(&stream) else { continue };
                requests.lock().unwrap().push(request.clone());
                let Response { status, body, stalls } = answer(&request);
                if !status.is_empty() {
                    let _ = write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n")
                        .and_then(|()| stream.write_all(&body));
                }
                if stalls {
                    stalled.push(stream);
                }
            }
        });
        mock
    }

    /// Starts an OpenAI-compatible server with models `one` and `two`. `answer` gets each chat and its number, from 1.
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

    /// Starts a server that says `Reply 1.`, `Reply 2.` and so on.
    pub fn counting() -> Self {
        Self::openai(8192, |number, _| Response::saying(&format!("Reply {number}.")))
    }

    /// Starts a server that gives `replies` in order and then says `Done.`, and that rejects an invalid history.
    /// The project that comes with it is in agent mode, with no critic.
    pub fn agent(files: &[(&str, &str)], replies: impl IntoIterator<Item = Response>) -> (Self, Project) {
        let mut replies: VecDeque<Response> = replies.into_iter().collect();
        let mock = Self::openai(8192, move |_, chat| {
            if !is_valid_history(chat) {
                return Response::new(400, json!({"error": "an unsound history"}));
            }
            replies.pop_front().unwrap_or_else(|| Response::saying("Done."))
        });
        let project = mock.project(files);
        project.settings("mode = 'agent'\nagent.critic = false");
        (mock, project)
    }

    /// Returns the last message of the last chat.
    pub fn told(&self) -> String {
        self.last_seen().pop().unwrap()
    }

    /// Returns the server's address as `--host` takes it.
    pub fn host(&self) -> String {
        format!("openai://{}", self.address)
    }

    /// Creates a project that uses this server's model `one`.
    pub fn project(&self, files: &[(&str, &str)]) -> Project {
        Project::new(files).using(&self.host(), "one")
    }

    /// Returns every request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// Returns the body of each chat request so far, whether in OpenAI's, Ollama's or Gemini's format.
    pub fn chats(&self) -> Vec<Value> {
        let bodies = self.requests().into_iter().map(|request| request.body);
        bodies.filter(|body| body["messages"].is_array() || body["contents"].is_array()).collect()
    }

    /// Returns the last chat's messages after the system prompt.
    pub fn last_seen(&self) -> Vec<String> {
        contents(self.chats().last().unwrap()).split_off(1)
    }
}

/// Returns the text of each message of a chat.
pub fn contents(chat: &Value) -> Vec<String> {
    chat["messages"].as_array().unwrap().iter().map(|message| message["content"].as_str().unwrap().to_owned()).collect()
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let headers = head.join("\n").to_lowercase();
    let length = headers.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let path = head.first()?.split(' ').nth(1)?.to_owned();
    Some(Request { path, headers, body: serde_json::from_slice(&body).unwrap_or_default() })
}
