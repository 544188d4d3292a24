//! The editor's sessions. Each is a conversation on a thread of its own, which takes jobs from a queue.

use agent_client_protocol::v1::schema::*;
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Client, Error};
use kinglet_base::Cancel;
use kinglet_core::{Chat, MODES, Opening, Said, Sender, Status, Surroundings};
use kinglet_workspace::Workspace;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::JoinHandle;

use crate::editor::Editor;
use crate::prompt::UserPrompt;
use crate::setup::ServerSetup;

/// JSON-RPC's error code for a request that cannot be carried out as it is.
const INVALID_PARAMS: i32 = -32602;

/// The editor's request for a session, which has not been answered yet.
pub enum OpenRequest {
    /// The editor wants a new conversation.
    New(Responder<NewSessionResponse>),
    /// The editor wants to go on with a saved conversation.
    Load(SessionId, Responder<LoadSessionResponse>),
}

impl OpenRequest {
    fn accept(self, id: SessionId, modes: SessionModeState) {
        let _ = match self {
            Self::New(responder) => responder.respond(NewSessionResponse::new(id).modes(modes)),
            Self::Load(_, responder) => responder.respond(LoadSessionResponse::new().modes(modes)),
        };
    }

    fn refuse(self, message: impl ToString) {
        let error = invalid_params(message);
        let _ = match self {
            Self::New(responder) => responder.respond_with_error(error),
            Self::Load(_, responder) => responder.respond_with_error(error),
        };
    }
}

/// A request that a session's thread carries out and answers.
pub enum SessionJob {
    /// The user has sent a message.
    Prompt(Vec<ContentBlock>, Responder<PromptResponse>),
    /// The user has picked one of the modes.
    SetMode(SessionModeId, Responder<SetSessionModeResponse>),
}

impl SessionJob {
    fn refuse(self, message: String) -> Result<(), Error> {
        let error = invalid_params(message);
        match self {
            Self::Prompt(_, responder) => responder.respond_with_error(error),
            Self::SetMode(_, responder) => responder.respond_with_error(error),
        }
    }
}

/// The way to a session's thread. Dropping it ends the thread once the queue is empty.
struct SessionHandle {
    jobs: mpsc::Sender<(SessionJob, Cancel)>,
    /// Cancels all the jobs that were queued since the last cancellation.
    cancel: Cancel,
}

#[derive(Default)]
struct SessionTable {
    file_capabilities: FileSystemCapabilities,
    handles: HashMap<SessionId, SessionHandle>,
    threads: Vec<JoinHandle<()>>,
}

/// A conversation that is ready for its first job.
struct OpenedChat<'a> {
    chat: Chat<'a>,
    id: SessionId,
    /// The messages of a conversation that was loaded.
    history: Vec<Said>,
}

/// All the sessions of one editor.
pub struct Sessions {
    setup: ServerSetup,
    /// Fires when the editor has gone. Every other token is its descendant.
    closing: Cancel,
    table: Mutex<SessionTable>,
}

impl Sessions {
    pub fn new(setup: ServerSetup) -> Self {
        Self { setup, closing: Cancel::new(), table: Mutex::default() }
    }

    /// Records whether the editor can read and write its buffers for the sessions that start from now on.
    pub fn set_file_capabilities(&self, capabilities: FileSystemCapabilities) {
        self.table().file_capabilities = capabilities;
    }

    /// Starts a thread that opens a session in `folder`, answers `request`, and then runs the session's jobs.
    pub fn start(
        self: &Arc<Self>,
        request: OpenRequest,
        folder: PathBuf,
        servers: Vec<McpServer>,
        connection: ConnectionTo<Client>,
    ) {
        let sessions = self.clone();
        let thread = std::thread::spawn(move || {
            let file_capabilities = sessions.table().file_capabilities.clone();
            let editor = Editor::new(connection, file_capabilities);
            sessions.run_session(request, &folder, servers, &editor);
        });
        self.table().threads.push(thread);
    }

    /// Queues `job` for the session `id`, or refuses it if there is no such session.
    pub fn enqueue(&self, id: &SessionId, job: SessionJob) -> Result<(), Error> {
        let undelivered = match self.table().handles.get(id) {
            Some(handle) => match handle.jobs.send((job, handle.cancel.child_token())) {
                Ok(()) => return Ok(()),
                Err(mpsc::SendError((job, _))) => job,
            },
            None => job,
        };
        undelivered.refuse(format!("there is no session {id}; start or load one"))
    }

    /// Cancels the running and queued jobs of the session `id`, but none that come later.
    pub fn cancel(&self, id: &SessionId) {
        if let Some(handle) = self.table().handles.get_mut(id) {
            handle.cancel.cancel();
            handle.cancel = self.closing.child_token();
        }
    }

    /// Cancels all work, and waits for every session's thread to end.
    pub fn close(&self) {
        self.closing.cancel();
        let table = std::mem::take(&mut *self.table());
        // A thread waits for jobs for as long as its handle exists.
        drop(table.handles);
        for thread in table.threads {
            let _ = thread.join();
        }
    }

    fn table(&self) -> MutexGuard<'_, SessionTable> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run_session(&self, request: OpenRequest, folder: &Path, servers: Vec<McpServer>, editor: &Editor) {
        let mut places = self.setup.places.clone();
        let store = (self.setup.open_store)(&mut places);
        let workspace = match Workspace::enclosing(folder, places) {
            Ok(workspace) => workspace,
            Err(error) => return request.refuse(error),
        };
        let surroundings = Surroundings {
            workspace: &workspace,
            directory: workspace.relative(folder).unwrap_or_default().under(workspace.root()),
            store: store.as_deref(),
            frontend: editor,
            flags: self.setup.flags.clone(),
        };
        let opened = self.open_chat(&request, &surroundings, servers, editor);
        let OpenedChat { mut chat, id, history } = match opened {
            Ok(opened) => opened,
            Err(message) => return request.refuse(message),
        };
        let standing = chat.standing();
        let Some(queue) = self.register(id.clone()) else { return };
        editor.begin_session(id.clone(), workspace.root(), &standing, history);
        request.accept(id, mode_state(standing.mode));
        editor.list_commands();
        for (job, cancel) in queue {
            let _ = run_job(&mut chat, editor, job, &surroundings.directory, &cancel);
        }
    }

    /// Starts or loads the conversation that `request` asks for. An error is a message for the user.
    fn open_chat<'a>(
        &self,
        request: &OpenRequest,
        surroundings: &Surroundings<'a>,
        servers: Vec<McpServer>,
        editor: &Editor,
    ) -> Result<OpenedChat<'a>, String> {
        let opening = Opening { continues: false, is_one_turn: false };
        // Core has shown why it failed, and the editor has kept that text for want of a session.
        let mut chat =
            Chat::open(surroundings, opening, &self.closing.child_token()).map_err(|_| editor.take_early_text())?;
        for (name, server) in servers.into_iter().filter_map(convert_mcp_server) {
            chat.add_mcp_server(&name, server)?;
        }
        match request {
            OpenRequest::New(_) => {
                let id = SessionId::new(chat.id());
                Ok(OpenedChat { chat, id, history: Vec::new() })
            }
            OpenRequest::Load(id, _) => {
                // An editor may load what it has open, which must let go of its file first.
                self.end_session(id);
                let history = chat.load(&id.0)?;
                Ok(OpenedChat { chat, id: id.clone(), history })
            }
        }
    }

    /// Lists a session as open, and returns its queue of jobs. Returns `None` if the editor has gone meanwhile.
    fn register(&self, id: SessionId) -> Option<mpsc::Receiver<(SessionJob, Cancel)>> {
        // The lock is taken before the check, so that `close` cannot miss the new handle.
        let mut table = self.table();
        if self.closing.is_cancelled() {
            return None;
        }
        let (jobs, queue) = mpsc::channel();
        table.handles.insert(id, SessionHandle { jobs, cancel: self.closing.child_token() });
        Some(queue)
    }

    fn end_session(&self, id: &SessionId) {
        if let Some(handle) = self.table().handles.remove(id) {
            handle.cancel.cancel();
        }
    }
}

fn run_job(chat: &mut Chat, editor: &Editor, job: SessionJob, directory: &Path, cancel: &Cancel) -> Result<(), Error> {
    match job {
        SessionJob::SetMode(mode, responder) => {
            let result = chat.set_mode(&mode.0).map(|()| SetSessionModeResponse::new());
            responder.respond_with_result(result.map_err(invalid_params))
        }
        SessionJob::Prompt(blocks, responder) => match run_prompt(chat, editor, blocks, directory, cancel) {
            Ok(reason) => responder.respond(PromptResponse::new(reason)),
            Err(message) => responder.respond_with_error(invalid_params(message)),
        },
    }
}

/// Runs one turn, and says why it stopped. An error says why the prompt cannot be read.
fn run_prompt(
    chat: &mut Chat,
    editor: &Editor,
    blocks: Vec<ContentBlock>,
    directory: &Path,
    cancel: &Cancel,
) -> Result<StopReason, String> {
    if cancel.is_cancelled() {
        return Ok(StopReason::Cancelled);
    }
    let prompt = UserPrompt::parse(blocks, directory)?;
    editor.send_paragraph(&editor.take_early_text());
    let status = chat.input_from(Sender::AtHand, &prompt.message, prompt.materials, cancel);
    let is_cancelled = status == Status::Interrupted || cancel.is_cancelled();
    Ok(if is_cancelled { StopReason::Cancelled } else { StopReason::EndTurn })
}

/// Lists the modes from which the user can pick, with `current` selected.
fn mode_state(current: String) -> SessionModeState {
    let modes = MODES.map(|(mode, meaning)| SessionMode::new(mode, mode).description(meaning));
    SessionModeState::new(current, modes.into())
}

/// Returns the name of the editor's MCP server and core's definition of it, if core knows its transport.
fn convert_mcp_server(server: McpServer) -> Option<(String, kinglet_core::McpServer)> {
    match server {
        McpServer::Stdio(stdio) => {
            let command = stdio.command.display().to_string();
            let env = stdio.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            Some((stdio.name, kinglet_core::McpServer { command, args: stdio.args, env, ..Default::default() }))
        }
        McpServer::Http(http) => {
            let headers = http.headers.into_iter().map(|header| (header.name, header.value)).collect();
            Some((http.name, kinglet_core::McpServer { url: http.url, headers, ..Default::default() }))
        }
        _ => None,
    }
}

fn invalid_params(message: impl ToString) -> Error {
    Error::new(INVALID_PARAMS, message.to_string())
}
