//! The editor's sessions. Each is a conversation on a thread of its own, which takes jobs from a queue.

use agent_client_protocol::v1::schema::*;
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Client, Error};
use kinglet_base::{Cancel, Status};
use kinglet_protocol::{Backend, Op, PastMessage, Sender};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::JoinHandle;

use crate::editor::Editor;
use crate::mode::{PendingMode, mode_state};
use crate::prompt::UserPrompt;
use crate::setup::{BackendCallback, OpenError, OpenedBackend, ServerSetup};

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

/// A message of the user's, which a session's thread carries out and answers.
struct PromptJob {
    blocks: Vec<ContentBlock>,
    responder: Responder<PromptResponse>,
    cancel: Cancel,
}

/// A handle to a session's thread. Dropping it ends the thread once the queue is empty.
struct SessionHandle {
    jobs: mpsc::Sender<PromptJob>,
    pending_mode: PendingMode,
    /// Cancels all the jobs that were queued since the last cancellation.
    cancel: Cancel,
    /// Fires once the thread has dropped its backend, and so has let go of the conversation's log.
    ended: Cancel,
}

/// What belongs to one session's thread.
struct SessionThread {
    editor: Editor,
    /// The token that becomes [`SessionHandle::ended`].
    ended: Cancel,
}

#[derive(Default)]
struct SessionTable {
    file_capabilities: FileSystemCapabilities,
    handles: HashMap<SessionId, SessionHandle>,
    threads: Vec<JoinHandle<()>>,
}

/// A conversation that is ready for its first job.
struct PreparedSession {
    id: SessionId,
    /// The messages of a conversation that was loaded.
    history: Vec<PastMessage>,
}

/// All the sessions of one editor.
pub struct Sessions {
    setup: ServerSetup,
    /// Fires when the editor has gone. Every other token is its descendant.
    closing: Cancel,
    table: Mutex<SessionTable>,
    /// Is held from the end of a session until its successor is listed, so that two loads of it cannot overlap.
    opening: Mutex<()>,
}

impl Sessions {
    pub fn new(setup: ServerSetup) -> Self {
        Self { setup, closing: Cancel::new(), table: Mutex::default(), opening: Mutex::default() }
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
            let thread = SessionThread { editor: Editor::new(connection, file_capabilities), ended: Cancel::new() };
            let _fires_at_end = thread.ended.clone().drop_guard();
            sessions.run_session(request, &folder, servers, &thread);
        });
        self.table().threads.push(thread);
    }

    /// Queues a prompt for the session `id`, or refuses it if there is no such session.
    pub fn enqueue(
        &self,
        id: &SessionId,
        blocks: Vec<ContentBlock>,
        responder: Responder<PromptResponse>,
    ) -> Result<(), Error> {
        let table = self.table();
        let Some(handle) = table.handles.get(id) else { return responder.respond_with_error(no_session(id)) };
        match handle.jobs.send(PromptJob { blocks, responder, cancel: handle.cancel.child_token() }) {
            Ok(()) => Ok(()),
            Err(mpsc::SendError(job)) => job.responder.respond_with_error(no_session(id)),
        }
    }

    /// Accepts a mode for the session `id`, without waiting for a turn to end.
    pub fn set_mode(&self, id: &SessionId, mode: &SessionModeId) -> Result<SetSessionModeResponse, Error> {
        let table = self.table();
        let handle = table.handles.get(id).ok_or_else(|| no_session(id))?;
        handle.pending_mode.pick(&mode.0).map_err(invalid_params)?;
        Ok(SetSessionModeResponse::new())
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

    /// Opens a backend in `folder`, and runs the session on it until the session ends.
    fn run_session(&self, request: OpenRequest, folder: &Path, servers: Vec<McpServer>, thread: &SessionThread) {
        let editor = &thread.editor;
        let callback: BackendCallback = Box::new(|opened| match opened {
            Ok(opened) => self.run_jobs(request, opened, servers, thread),
            Err(OpenError::BadFolder(message)) => request.refuse(message),
            // The backend showed its error before any session existed, so `editor` has buffered the text.
            Err(OpenError::Shown) => request.refuse(editor.take_early_text()),
        });
        (self.setup.open_backend)(folder, editor, &self.closing.child_token(), callback);
    }

    /// Answers `request`, and then runs the session's jobs until it ends.
    fn run_jobs(&self, request: OpenRequest, opened: OpenedBackend, servers: Vec<McpServer>, thread: &SessionThread) {
        let editor = &thread.editor;
        let OpenedBackend { backend, project_root, directory } = opened;
        let opening = self.opening.lock().unwrap_or_else(PoisonError::into_inner);
        let PreparedSession { id, history } = match self.prepare(&request, backend, servers) {
            Ok(prepared) => prepared,
            Err(error) => return request.refuse(error.message),
        };
        let snapshot = backend.status();
        let Some(queue) = self.register(id.clone(), thread) else { return };
        drop(opening);
        editor.begin_session(id.clone(), project_root, &snapshot, history);
        request.accept(id, mode_state(snapshot.mode));
        editor.list_commands(self.setup.catalogue);
        for PromptJob { blocks, responder, cancel } in queue {
            let reason = run_prompt(backend, editor, blocks, directory, &cancel);
            let _ = responder.respond_with_result(reason.map(PromptResponse::new).map_err(invalid_params));
        }
    }

    /// Adds the editor's `servers`, and loads a conversation if `request` asks for one.
    fn prepare(
        &self,
        request: &OpenRequest,
        backend: &mut dyn Backend,
        servers: Vec<McpServer>,
    ) -> kinglet_base::Result<PreparedSession> {
        for server in servers.into_iter().filter_map(convert_mcp_server) {
            backend.add_mcp_server(server)?;
        }
        match request {
            OpenRequest::New(_) => {
                Ok(PreparedSession { id: SessionId::new(backend.conversation_id()), history: Vec::new() })
            }
            OpenRequest::Load(id, _) => {
                // The editor may load a session that is already open. End that one first, so it releases its log file.
                self.end_session(id);
                Ok(PreparedSession { id: id.clone(), history: backend.load(&id.0)? })
            }
        }
    }

    /// Lists a session as open, and returns its queue of jobs. Returns `None` if the editor has gone meanwhile.
    fn register(&self, id: SessionId, thread: &SessionThread) -> Option<mpsc::Receiver<PromptJob>> {
        // The lock is taken before the check, so that `close` cannot miss the new handle.
        let mut table = self.table();
        if self.closing.is_cancelled() {
            return None;
        }
        let (jobs, queue) = mpsc::channel();
        let pending_mode = thread.editor.pending_mode.clone();
        let ended = thread.ended.clone();
        table.handles.insert(id, SessionHandle { jobs, pending_mode, cancel: self.closing.child_token(), ended });
        Some(queue)
    }

    /// Cancels the work of the session `id`, if it is open, and waits until it has ended.
    fn end_session(&self, id: &SessionId) {
        let Some(SessionHandle { jobs, cancel, ended, .. }) = self.table().handles.remove(id) else { return };
        cancel.cancel();
        drop(jobs);
        futures::executor::block_on(ended.cancelled());
    }
}

/// Runs one turn, and says why it stopped. An error says why the turn cannot begin.
fn run_prompt(
    backend: &mut dyn Backend,
    editor: &Editor,
    blocks: Vec<ContentBlock>,
    directory: &Path,
    cancel: &Cancel,
) -> Result<StopReason, String> {
    if cancel.is_cancelled() {
        return Ok(StopReason::Cancelled);
    }
    let UserPrompt { message, materials } = UserPrompt::parse(blocks, directory)?;
    if let Some(mode) = editor.take_pending_mode() {
        backend.set_mode(mode).map_err(|error| error.message)?;
    }
    editor.send_paragraph(&editor.take_early_text());
    let status = backend.submit(Op::Input { sender: Sender::AtHand, text: message, materials }, cancel);
    let is_cancelled = status == Status::Interrupted || cancel.is_cancelled();
    Ok(if is_cancelled { StopReason::Cancelled } else { StopReason::EndTurn })
}

/// Converts the editor's description of an MCP server. Returns `None` if Kinglet does not support its transport.
fn convert_mcp_server(server: McpServer) -> Option<kinglet_protocol::McpServer> {
    match server {
        McpServer::Stdio(stdio) => {
            let command = stdio.command.display().to_string();
            let env = stdio.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            Some(kinglet_protocol::McpServer { name: stdio.name, command, args: stdio.args, env, ..Default::default() })
        }
        McpServer::Http(http) => {
            let headers = http.headers.into_iter().map(|header| (header.name, header.value)).collect();
            Some(kinglet_protocol::McpServer { name: http.name, url: http.url, headers, ..Default::default() })
        }
        _ => None,
    }
}

fn no_session(id: &SessionId) -> Error {
    invalid_params(format!("there is no session {id}; start or load one"))
}

fn invalid_params(message: impl ToString) -> Error {
    Error::new(INVALID_PARAMS, message.to_string())
}
