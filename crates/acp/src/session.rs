//! Conversations, each on its own thread.

use agent_client_protocol::v1::schema::*;
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Client, Error};
use kinglet_core::{Chat, MODES, Opening, Sender, Status, Surroundings};
use kinglet_model::Cancel;
use kinglet_workspace::Workspace;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::JoinHandle;

use crate::editor::Editor;
use crate::{Setup, prompt};

const INVALID_PARAMS: i32 = -32602;

pub enum Start {
    New(Responder<NewSessionResponse>),
    Load(SessionId, Responder<LoadSessionResponse>),
}

pub enum Job {
    Prompt(Vec<ContentBlock>, Responder<PromptResponse>),
    Mode(SessionModeId, Responder<SetSessionModeResponse>),
}

struct Open {
    jobs: mpsc::Sender<(Job, Cancel)>,
    /// Of all the jobs given since the last cancellation.
    cancel: Cancel,
}

#[derive(Default)]
struct State {
    files: FileSystemCapabilities,
    open: HashMap<SessionId, Open>,
    threads: Vec<JoinHandle<()>>,
}

pub struct Sessions {
    setup: Setup,
    closing: Cancel,
    state: Mutex<State>,
}

fn refusal(message: impl ToString) -> Error {
    Error::new(INVALID_PARAMS, message.to_string())
}

impl Sessions {
    pub fn new(setup: Setup) -> Self {
        Self { setup, closing: Cancel::new(), state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn offer(&self, files: FileSystemCapabilities) {
        self.state().files = files;
    }

    pub fn start(
        self: &Arc<Self>,
        start: Start,
        folder: PathBuf,
        servers: Vec<McpServer>,
        connection: ConnectionTo<Client>,
    ) {
        let sessions = self.clone();
        let thread = std::thread::spawn(move || {
            let (editor, mut start) = (Editor::new(connection, sessions.state().files.clone()), Some(start));
            let _ = match (sessions.converse(&mut start, &folder, servers, &editor), start) {
                (Err(why), Some(Start::New(responder))) => responder.respond_with_error(refusal(why)),
                (Err(why), Some(Start::Load(_, responder))) => responder.respond_with_error(refusal(why)),
                _ => Ok(()),
            };
        });
        self.state().threads.push(thread);
    }

    pub fn give(&self, id: &SessionId, job: Job) -> Result<(), Error> {
        let refused = match self.state().open.get(id) {
            Some(open) => open.jobs.send((job, open.cancel.child_token())).err().map(|unsent| unsent.0.0),
            None => Some(job),
        };
        let unknown = refusal(format!("there is no session {id}; start or load one"));
        match refused {
            Some(Job::Prompt(_, responder)) => responder.respond_with_error(unknown),
            Some(Job::Mode(_, responder)) => responder.respond_with_error(unknown),
            None => Ok(()),
        }
    }

    pub fn cancel(&self, id: &SessionId) {
        if let Some(open) = self.state().open.get_mut(id) {
            std::mem::replace(&mut open.cancel, self.closing.child_token()).cancel();
        }
    }

    pub fn close(&self) {
        self.closing.cancel();
        let State { threads, .. } = std::mem::take(&mut *self.state());
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }

    /// Takes `start` once it has answered it.
    fn converse(
        &self,
        start: &mut Option<Start>,
        folder: &Path,
        servers: Vec<McpServer>,
        editor: &Editor,
    ) -> Result<(), String> {
        let mut places = self.setup.places.clone();
        let store = (self.setup.open_store)(&mut places);
        let workspace = &Workspace::enclosing(folder, places).map_err(|error| error.to_string())?;
        let directory = workspace.relative(folder).unwrap_or_default().under(workspace.root());
        let flags = self.setup.flags.clone();
        let surroundings = Surroundings { workspace, directory, store: store.as_deref(), frontend: editor, flags };
        let opened =
            Chat::open(&surroundings, Opening { continues: false, is_one_turn: false }, &self.closing.child_token());
        let mut chat = opened.map_err(|_| editor.take_early_words())?;
        for (name, server) in servers.into_iter().filter_map(definition) {
            chat.add_mcp_server(&name, server)?;
        }
        let (id, said) = match &start {
            Some(Start::Load(id, _)) => {
                // An editor may load what it has open, which must let go of its file first.
                drop(self.state().open.remove(id).inspect(|open| open.cancel.cancel()));
                (id.clone(), chat.load(&id.0)?)
            }
            _ => (SessionId::new(chat.id()), Vec::new()),
        };
        let ((jobs, queue), standing) = (mpsc::channel(), chat.standing());
        match self.state() {
            _ if self.closing.is_cancelled() => return Ok(()),
            mut state => state.open.insert(id.clone(), Open { jobs, cancel: self.closing.child_token() }),
        };
        editor.begin(id.clone(), workspace.root(), &standing, said);
        let modes = MODES.map(|(mode, meaning)| SessionMode::new(mode, mode).description(meaning));
        let modes = SessionModeState::new(standing.mode, modes.into());
        let _ = match start.take() {
            Some(Start::New(responder)) => responder.respond(NewSessionResponse::new(id).modes(modes)),
            Some(Start::Load(_, responder)) => responder.respond(LoadSessionResponse::new().modes(modes)),
            None => Ok(()),
        };
        editor.list_commands();
        for (job, cancel) in queue {
            let _ = perform(&mut chat, editor, job, &surroundings.directory, &cancel);
        }
        Ok(())
    }
}

fn perform(chat: &mut Chat, editor: &Editor, job: Job, directory: &Path, cancel: &Cancel) -> Result<(), Error> {
    match job {
        Job::Mode(mode, responder) => responder
            .respond_with_result(chat.set_mode(&mode.0).map(|()| SetSessionModeResponse::new()).map_err(refusal)),
        Job::Prompt(_, responder) if cancel.is_cancelled() => {
            responder.respond(PromptResponse::new(StopReason::Cancelled))
        }
        Job::Prompt(blocks, responder) => {
            let (text, materials) = match prompt::read(blocks, directory) {
                Ok(prompt) => prompt,
                Err(why) => return responder.respond_with_error(refusal(why)),
            };
            editor.say(&editor.take_early_words());
            let status = chat.input_from(Sender::AtHand, &text, materials, cancel);
            let is_cancelled = status == Status::Interrupted || cancel.is_cancelled();
            responder.respond(PromptResponse::new(if is_cancelled {
                StopReason::Cancelled
            } else {
                StopReason::EndTurn
            }))
        }
    }
}

fn definition(server: McpServer) -> Option<(String, kinglet_core::McpServer)> {
    Some(match server {
        McpServer::Stdio(it) => {
            let (command, env) =
                (it.command.display().to_string(), it.env.into_iter().map(|it| (it.name, it.value)).collect());
            (it.name, kinglet_core::McpServer { command, args: it.args, env, ..Default::default() })
        }
        McpServer::Http(it) => {
            let headers = it.headers.into_iter().map(|it| (it.name, it.value)).collect();
            (it.name, kinglet_core::McpServer { url: it.url, headers, ..Default::default() })
        }
        _ => return None,
    })
}
