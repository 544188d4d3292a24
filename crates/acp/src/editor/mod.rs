//! Translates the backend's events and questions into the protocol's updates and requests.

mod permission;
mod tool_calls;

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::*;
use agent_client_protocol::{Client, JsonRpcRequest};
use kinglet_base::wording::{fenced, table_as_text};
use kinglet_base::{Cancel, Status};
use kinglet_protocol::{
    Answer, Ask, Catalogue, Event, Extra, Frontend, PLANNING, PastMessage, StatusSnapshot, Todo, TodoState,
};
use std::cell::{Cell, OnceCell, RefCell};
use std::path::{Path, PathBuf};

use crate::mode::PendingMode;
use permission::AnswerOption;
use tool_calls::{OpenCall, ProgressCall};

/// A session whose id the editor has been told, or is about to be.
struct ActiveSession {
    id: SessionId,
    project_root: PathBuf,
}

/// The [`Frontend`] of one session in the editor.
pub struct Editor {
    connection: ConnectionTo<Client>,
    file_capabilities: FileSystemCapabilities,
    session: OnceCell<ActiveSession>,
    /// The thread that reads the editor puts the user's pick here.
    pub pending_mode: PendingMode,
    /// Text that the backend produced before the session began. It is held back, since updates need a session id.
    early_text: RefCell<String>,
    /// The status that was last sent to the editor, kept so that only changes are sent.
    snapshot: RefCell<StatusSnapshot>,
    /// The tool calls that have not ended, innermost last.
    open_calls: RefCell<Vec<OpenCall>>,
    progress_call: RefCell<Option<ProgressCall>>,
    next_call_number: Cell<u64>,
    /// The excerpt of a file or of output that was just shown. If a question follows, the excerpt is attached to it.
    last_excerpt: RefCell<Option<String>>,
    /// Whether the last text sent was part of a model's reply, and so did not end its paragraph.
    is_in_reply: Cell<bool>,
}

impl Editor {
    /// Makes a front end that sends nothing until [`Self::begin_session`].
    pub fn new(connection: ConnectionTo<Client>, file_capabilities: FileSystemCapabilities) -> Self {
        Self {
            connection,
            file_capabilities,
            session: OnceCell::new(),
            pending_mode: PendingMode::default(),
            early_text: RefCell::default(),
            snapshot: RefCell::default(),
            open_calls: RefCell::default(),
            progress_call: RefCell::default(),
            next_call_number: Cell::default(),
            last_excerpt: RefCell::default(),
            is_in_reply: Cell::default(),
        }
    }

    /// Starts to send updates for the session `id`, the first of which replay its `history`.
    pub fn begin_session(
        &self,
        id: SessionId,
        project_root: &Path,
        snapshot: &StatusSnapshot,
        history: Vec<PastMessage>,
    ) {
        self.session.get_or_init(|| ActiveSession { id, project_root: project_root.to_owned() });
        // The response that opens the session carries the initial mode. Recording it here avoids a redundant update.
        self.snapshot.borrow_mut().mode.clone_from(&snapshot.mode);
        for message in history {
            match message {
                PastMessage::ByUser(text) => self.send_update(SessionUpdate::UserMessageChunk(chunk(text))),
                PastMessage::ByModel(text) => self.send_paragraph(&text),
            }
        }
        self.update_status(StatusSnapshot { fill: None, ..snapshot.clone() });
    }

    /// Returns what the backend has said before the session began, and forgets it.
    pub fn take_early_text(&self) -> String {
        self.early_text.take().trim().to_owned()
    }

    /// Returns the mode that the user has picked since the last prompt began, and records that the editor shows it.
    pub fn take_pending_mode(&self) -> Option<&'static str> {
        let mode = self.pending_mode.take()?;
        mode.clone_into(&mut self.snapshot.borrow_mut().mode);
        Some(mode)
    }

    /// Tells the editor which slash commands it can offer.
    pub fn list_commands(&self, catalogue: &dyn Catalogue) {
        let offered = catalogue.commands().into_iter().filter(|command| !command.needs_terminal);
        let commands = offered.map(|command| {
            let input =
                command.arguments.map(|hint| AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(hint)));
            AvailableCommand::new(command.name, command.meaning).input(input)
        });
        self.send_update(SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands.collect())));
    }

    /// Sends `text` as a paragraph of its own, or keeps it for later if the session has not begun.
    pub fn send_paragraph(&self, text: &str) {
        if text.trim().is_empty() {
            return;
        }
        let separator = if self.is_in_reply.take() { "\n\n" } else { "" };
        let paragraph = format!("{separator}{}\n\n", text.trim_end());
        if self.session.get().is_some() {
            self.send_update(SessionUpdate::AgentMessageChunk(chunk(paragraph)));
        } else {
            self.early_text.borrow_mut().push_str(&paragraph);
        }
    }

    fn send_update(&self, update: SessionUpdate) {
        if let Some(session) = self.session.get() {
            let _ = self.connection.send_notification(SessionNotification::new(session.id.clone(), update));
        }
    }

    /// Sends a request and waits for the response. Returns `None` without a session, at an error, or if cancelled.
    fn request<R: JsonRpcRequest>(
        &self,
        make_request: impl FnOnce(SessionId) -> R,
        cancel: &Cancel,
    ) -> Option<R::Response> {
        let session = self.session.get()?;
        let sent = self.connection.send_request(make_request(session.id.clone()));
        futures::executor::block_on(cancel.run_until_cancelled(sent.block_task()))?.ok()
    }

    /// Tells the editor of whatever has changed in the mode, the use of the context window, and the plan.
    fn update_status(&self, new: StatusSnapshot) {
        let old = self.snapshot.replace(new.clone());
        // A pending pick is newer than the backend's mode, and must stay on show.
        if new.mode != old.mode && self.pending_mode.get().is_none() {
            self.send_update(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(new.mode)));
        }
        if new.fill != old.fill
            && let Some((tokens, window)) = new.fill
        {
            self.send_update(SessionUpdate::UsageUpdate(UsageUpdate::new(tokens as u64, window as u64)));
        }
        if new.todos != old.todos {
            self.send_update(SessionUpdate::Plan(Plan::new(new.todos.into_iter().map(plan_entry).collect())));
        }
    }

    fn continue_reply(&self, text: String) {
        self.is_in_reply.set(true);
        self.send_update(SessionUpdate::AgentMessageChunk(chunk(text)));
    }

    fn end_reply(&self) {
        if self.is_in_reply.take() {
            self.send_update(SessionUpdate::AgentMessageChunk(chunk("\n\n")));
        }
    }

    fn show_excerpt(&self, text: &str) {
        let excerpt = fenced(text, "");
        self.send_paragraph(&excerpt);
        self.last_excerpt.replace(Some(excerpt));
    }

    fn end_turn(&self, status: Status, message: &str) {
        self.fail_open_calls();
        let is_failure = !matches!(status, Status::Done | Status::Interrupted);
        if is_failure && !message.is_empty() {
            self.send_paragraph(&format!("Kinglet: {message}"));
        } else {
            self.send_paragraph(message);
        }
    }
}

impl Frontend for Editor {
    fn show(&self, event: Event) {
        if !matches!(event, Event::Progress(_) | Event::Status(_)) {
            self.last_excerpt.take();
            self.end_progress();
        }
        match event {
            Event::Text(text) => self.continue_reply(text),
            Event::Thinking(text) => self.send_update(SessionUpdate::AgentThoughtChunk(chunk(text))),
            Event::Replied { .. } => self.end_reply(),
            Event::Tool { name, kind, subject } => self.start_tool(&name, kind, &subject),
            Event::ToolResult { is_error, text, .. } => {
                let status = if is_error { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
                self.end_call(status, Some(text));
            }
            Event::Patch(changes) => self.show_change(&changes),
            Event::Applied => self.end_standalone_change(ToolCallStatus::Completed),
            Event::Excerpt(text) => self.show_excerpt(&text),
            Event::Output(text) | Event::Copy(text) => self.send_paragraph(&fenced(&text, "")),
            Event::Diff(text) => self.send_paragraph(&fenced(&text, "diff")),
            Event::Table(rows) => self.send_paragraph(&fenced(&table_as_text(&rows), "")),
            Event::Document(text) | Event::Note(text) => self.send_paragraph(&text),
            Event::Warning(text) => self.send_paragraph(&format!("Warning: {text}")),
            Event::Progress(progress) => self.show_progress(progress),
            Event::Status(snapshot) => self.update_status(snapshot),
            Event::Done { status, message } => self.end_turn(status, &message),
            Event::Transcript(messages) => messages.iter().for_each(|said| self.send_paragraph(&said.to_string())),
            Event::Cleared => {}
        }
    }

    fn ask(&self, ask: Ask, cancel: &Cancel) -> Answer {
        match ask {
            Ask::Approve { question, extras } if extras.contains(&Extra::Always) => {
                self.permit(question, "Always".to_owned(), cancel)
            }
            Ask::Confirm { question, .. } | Ask::Approve { question, .. } => {
                self.ask_permission(question, vec![AnswerOption::yes("Yes")], cancel)
            }
            Ask::Choose { question, options } => self.ask_permission(question, AnswerOption::picks(options), cancel),
            Ask::Pick { question, options } => {
                let mut offered = vec![AnswerOption::yes("All")];
                offered.extend(AnswerOption::picks(options));
                self.ask_permission(question, offered, cancel)
            }
            Ask::Line { .. } | Ask::Edit { .. } => Answer::Nobody,
        }
    }

    fn permit(&self, question: String, always: String, cancel: &Cancel) -> Answer {
        self.ask_permission(question, vec![AnswerOption::yes("Yes"), AnswerOption::always(always)], cancel)
    }

    fn wants_planning(&self) -> bool {
        self.pending_mode.get() == Some(PLANNING)
    }

    fn buffer(&self, path: &Path, cancel: &Cancel) -> Option<String> {
        let session = self.session.get()?;
        if !self.file_capabilities.read_text_file || !path.starts_with(&session.project_root) {
            return None;
        }
        let response = self.request(|id| ReadTextFileRequest::new(id, path), cancel)?;
        Some(response.content)
    }

    fn save_buffer(&self, path: &Path, text: String, cancel: &Cancel) -> bool {
        self.file_capabilities.write_text_file
            && self.request(|id| WriteTextFileRequest::new(id, path, text), cancel).is_some()
    }
}

fn chunk(text: impl Into<String>) -> ContentChunk {
    ContentChunk::new(ContentBlock::from(text.into()))
}

fn plan_entry(todo: Todo) -> PlanEntry {
    let status = match todo.state {
        TodoState::Open => PlanEntryStatus::Pending,
        TodoState::Started => PlanEntryStatus::InProgress,
        TodoState::Done => PlanEntryStatus::Completed,
    };
    PlanEntry::new(todo.text, PlanEntryPriority::Medium, status)
}
