//! Core's events and questions, in the protocol's terms.

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::*;
use agent_client_protocol::{Client, JsonRpcRequest};
use kinglet_core::{
    Answer, Ask, Event, Frontend, Progress, Said, Standing, Status, TodoState, fenced, listed, table_as_text,
};
use kinglet_model::Cancel;
use kinglet_workspace::{ChangeSet, FileChange};
use std::cell::{Cell, OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// They need a terminal.
const UNLISTED: [&str; 2] = ["exit", "copy"];
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

struct Call {
    id: ToolCallId,
    content: Vec<ToolCallContent>,
    /// It stands for a change, with no tool of a model's behind it.
    is_change: bool,
}

pub struct Editor {
    connection: ConnectionTo<Client>,
    files: FileSystemCapabilities,
    /// With the project's folder.
    session: OnceCell<(SessionId, PathBuf)>,
    /// What was said before the editor knew of the session.
    early_words: RefCell<String>,
    standing: RefCell<Standing>,
    /// Innermost last.
    calls: RefCell<Vec<Call>>,
    /// The call that shows a wait, and when it was last updated.
    waiting: RefCell<Option<(ToolCallId, Instant)>>,
    numbers: Cell<u64>,
    /// What a question may be about.
    last_excerpt: RefCell<Option<String>>,
    is_in_reply: Cell<bool>,
}

fn kind_of(tool: &str) -> ToolKind {
    match tool {
        "read" | "read_document" | "read_image" | "ls" => ToolKind::Read,
        "grep" | "find" | "find_symbol" | "rag_search" => ToolKind::Search,
        "edit" | "write" | "repair" => ToolKind::Edit,
        "bash" | "run_tests" | "run_checks" => ToolKind::Execute,
        "research" | "fetch_url" => ToolKind::Fetch,
        "task" | "todo_update" => ToolKind::Think,
        _ => ToolKind::Other,
    }
}

fn chunk(text: impl Into<String>) -> ContentChunk {
    ContentChunk::new(ContentBlock::from(text.into()))
}

impl Editor {
    pub fn new(connection: ConnectionTo<Client>, files: FileSystemCapabilities) -> Self {
        Self {
            connection,
            files,
            session: OnceCell::new(),
            early_words: RefCell::default(),
            standing: RefCell::default(),
            calls: RefCell::default(),
            waiting: RefCell::default(),
            numbers: Cell::default(),
            last_excerpt: RefCell::default(),
            is_in_reply: Cell::default(),
        }
    }

    pub fn begin(&self, id: SessionId, root: &Path, standing: &Standing, said: Vec<Said>) {
        self.session.get_or_init(|| (id, root.to_owned()));
        self.standing.borrow_mut().mode.clone_from(&standing.mode);
        for said in said {
            match said {
                Said::ByUser(text) => self.update(SessionUpdate::UserMessageChunk(chunk(text))),
                Said::ByModel(text) => self.say(&text),
            }
        }
        self.follow(Standing { fill: None, ..standing.clone() });
    }

    pub fn take_early_words(&self) -> String {
        self.early_words.take().trim().to_owned()
    }

    pub fn list_commands(&self) {
        let commands = listed().filter(|command| !UNLISTED.contains(&command.name)).map(|command| {
            let input =
                command.arguments.map(|hint| AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(hint)));
            AvailableCommand::new(command.name, command.meaning).input(input)
        });
        self.update(SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands.collect())));
    }

    /// As a paragraph of its own.
    pub fn say(&self, text: &str) {
        if !text.trim().is_empty() {
            let text = format!("{}{}\n\n", if self.is_in_reply.take() { "\n\n" } else { "" }, text.trim_end());
            match self.session.get() {
                Some(_) => self.update(SessionUpdate::AgentMessageChunk(chunk(text))),
                None => *self.early_words.borrow_mut() += &text,
            }
        }
    }

    fn update(&self, update: SessionUpdate) {
        if let Some((id, _)) = self.session.get() {
            let _ = self.connection.send_notification(SessionNotification::new(id.clone(), update));
        }
    }

    fn amend(&self, id: &ToolCallId, fields: ToolCallUpdateFields) {
        self.update(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id.clone(), fields)));
    }

    fn request<R: JsonRpcRequest>(&self, request: impl FnOnce(SessionId) -> R, cancel: &Cancel) -> Option<R::Response> {
        let sent = self.connection.send_request(request(self.session.get()?.0.clone()));
        futures::executor::block_on(cancel.run_until_cancelled(sent.block_task()))?.ok()
    }

    fn announce(&self, title: String, kind: ToolKind) -> ToolCallId {
        let id = ToolCallId::new(format!("{}-{}", std::process::id(), self.numbers.replace(self.numbers.get() + 1)));
        self.update(SessionUpdate::ToolCall(
            ToolCall::new(id.clone(), title).kind(kind).status(ToolCallStatus::InProgress),
        ));
        id
    }

    fn end_call(&self, status: ToolCallStatus, result: Option<String>) {
        if let Some(Call { id, mut content, .. }) = self.calls.borrow_mut().pop() {
            content.extend(result.map(|text| fenced(&text, "").into()));
            self.amend(&id, ToolCallUpdateFields::new().status(status).content(content));
        }
    }

    fn end_change(&self, status: ToolCallStatus) {
        if self.calls.borrow().last().is_some_and(|call| call.is_change) {
            self.end_call(status, None);
        }
    }

    fn show_change(&self, changes: &ChangeSet) {
        let Some((_, root)) = self.session.get() else { return };
        self.end_change(ToolCallStatus::Failed);
        let mut calls = self.calls.borrow_mut();
        let mut call = calls.pop().unwrap_or_else(|| {
            let title = format!("Change {}", Vec::from_iter(changes.paths().map(ToString::to_string)).join(", "));
            Call { id: self.announce(title, ToolKind::Edit), content: Vec::new(), is_change: true }
        });
        call.content.extend(changes.0.iter().map(|change: &FileChange| {
            let [before, after] = change.views();
            Diff::new(change.path.under(root), after).old_text(change.before.as_ref().map(|_| before)).into()
        }));
        let locations = Vec::from_iter(changes.paths().map(|path| ToolCallLocation::new(path.under(root))));
        self.amend(&call.id, ToolCallUpdateFields::new().content(call.content.clone()).locations(locations));
        calls.push(call);
    }

    /// The protocol has no status line, so a wait is a call whose title changes.
    fn show_progress(&self, progress: Progress) {
        let title = match progress {
            Progress::Waiting(label) => label,
            Progress::Bytes { label, done, total } => format!("{label}, {}%", done * 100 / total.max(1)),
            Progress::Reading { done, total } => format!("Reading the prompt, {}%", done * 100 / total.max(1)),
            Progress::Searching { suspect, tried, .. } => format!("Searching {suspect}, {tried} tried"),
        };
        match &mut *self.waiting.borrow_mut() {
            Some((_, updated)) if updated.elapsed() < PROGRESS_INTERVAL => {}
            Some((id, updated)) => {
                self.amend(id, ToolCallUpdateFields::new().title(title));
                *updated = Instant::now();
            }
            none => *none = Some((self.announce(title, ToolKind::Think), Instant::now())),
        }
    }

    fn follow(&self, new: Standing) {
        let old = self.standing.replace(new.clone());
        if new.mode != old.mode {
            self.update(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(new.mode)));
        }
        if let Some((used, size)) = new.fill.filter(|_| new.fill != old.fill) {
            self.update(SessionUpdate::UsageUpdate(UsageUpdate::new(used as u64, size as u64)));
        }
        if new.todos != old.todos {
            let entries = new.todos.into_iter().map(|todo| {
                let status = match todo.state {
                    TodoState::Open => PlanEntryStatus::Pending,
                    TodoState::Started => PlanEntryStatus::InProgress,
                    TodoState::Done => PlanEntryStatus::Completed,
                };
                PlanEntry::new(todo.text, PlanEntryPriority::Medium, status)
            });
            self.update(SessionUpdate::Plan(Plan::new(entries.collect())));
        }
    }

    /// With "No" after `options`.
    fn offer(
        &self,
        question: String,
        mut options: Vec<(String, PermissionOptionKind, Answer)>,
        cancel: &Cancel,
    ) -> Answer {
        options.push(("No".to_owned(), PermissionOptionKind::RejectOnce, Answer::No));
        let running = self.calls.borrow().last().map(|call| (call.id.clone(), call.content.clone()));
        let (id, mut content) =
            running.clone().unwrap_or_else(|| (self.announce(question.clone(), ToolKind::Other), Vec::new()));
        content.extend(self.last_excerpt.take().map(Into::into));
        let call = ToolCallUpdate::new(id.clone(), ToolCallUpdateFields::new().title(question).content(content));
        let offered = options
            .iter()
            .enumerate()
            .map(|(index, (name, kind, _))| PermissionOption::new(index.to_string(), name, *kind));
        let answer = match self
            .request(|id| RequestPermissionRequest::new(id, call, offered.collect()), cancel)
            .map(|it| it.outcome)
        {
            Some(RequestPermissionOutcome::Selected(chosen)) => chosen
                .option_id
                .0
                .parse()
                .ok()
                .and_then(|index: usize| options.get(index))
                .map_or(Answer::No, |it| it.2.clone()),
            Some(_) => {
                cancel.cancel();
                Answer::No
            }
            None => Answer::Nobody,
        };
        if running.is_none() {
            self.amend(&id, ToolCallUpdateFields::new().status(ToolCallStatus::Completed));
        }
        answer
    }
}

impl Frontend for Editor {
    fn show(&self, event: Event) {
        if !matches!(event, Event::Progress(_) | Event::Standing(_)) {
            self.last_excerpt.take();
            if let Some((id, _)) = self.waiting.take() {
                self.amend(&id, ToolCallUpdateFields::new().status(ToolCallStatus::Completed));
            }
        }
        match event {
            Event::Text(text) => {
                self.is_in_reply.set(true);
                self.update(SessionUpdate::AgentMessageChunk(chunk(text)));
            }
            Event::Thinking(text) => self.update(SessionUpdate::AgentThoughtChunk(chunk(text))),
            Event::Replied { .. } if self.is_in_reply.take() => {
                self.update(SessionUpdate::AgentMessageChunk(chunk("\n\n")))
            }
            Event::Replied { .. } | Event::Cleared => {}
            Event::Tool { name, subject } => {
                self.end_change(ToolCallStatus::Failed);
                let id = self.announce(format!("{name} {subject}").trim().to_owned(), kind_of(&name));
                self.calls.borrow_mut().push(Call { id, content: Vec::new(), is_change: false });
            }
            Event::ToolResult { is_error, text, .. } => {
                self.end_call(if is_error { ToolCallStatus::Failed } else { ToolCallStatus::Completed }, Some(text));
            }
            Event::Patch(changes) => self.show_change(&changes),
            Event::Applied => self.end_change(ToolCallStatus::Completed),
            Event::Excerpt(text) => self.say(self.last_excerpt.borrow_mut().insert(fenced(&text, ""))),
            Event::Output(text) | Event::Copy(text) => self.say(&fenced(&text, "")),
            Event::Diff(text) => self.say(&fenced(&text, "diff")),
            Event::Table(rows) => self.say(&fenced(&table_as_text(&rows), "")),
            Event::Document(text) | Event::Note(text) => self.say(&text),
            Event::Warning(text) => self.say(&format!("Warning: {text}")),
            Event::Progress(progress) => self.show_progress(progress),
            Event::Standing(standing) => self.follow(standing),
            Event::Done { status, message } => {
                while !self.calls.borrow().is_empty() {
                    self.end_call(ToolCallStatus::Failed, None);
                }
                let is_failure = !matches!(status, Status::Done | Status::Interrupted) && !message.is_empty();
                self.say(&if is_failure { format!("Kinglet: {message}") } else { message });
            }
        }
    }

    fn ask(&self, ask: Ask, cancel: &Cancel) -> Answer {
        let once = |name: &str, answer| (name.to_owned(), PermissionOptionKind::AllowOnce, answer);
        let each = |options: Vec<String>| {
            Vec::from_iter(options.iter().enumerate().map(|(index, name)| once(name, Answer::Picked(vec![index]))))
        };
        match ask {
            Ask::Confirm { question, .. } => self.offer(question, vec![once("Yes", Answer::Yes)], cancel),
            Ask::Approve { question } => self.permit(question, "Always".to_owned(), cancel),
            Ask::Choose { question, options } => self.offer(question, each(options), cancel),
            Ask::Pick { question, options } => {
                self.offer(question, [vec![once("All", Answer::Yes)], each(options)].concat(), cancel)
            }
            Ask::Line { .. } | Ask::Edit { .. } => Answer::Nobody,
        }
    }

    fn permit(&self, question: String, always: String, cancel: &Cancel) -> Answer {
        let yes = ("Yes".to_owned(), PermissionOptionKind::AllowOnce, Answer::Yes);
        self.offer(question, vec![yes, (always, PermissionOptionKind::AllowAlways, Answer::All)], cancel)
    }

    fn buffer(&self, path: &Path, cancel: &Cancel) -> Option<String> {
        let is_offered = self.files.read_text_file && path.starts_with(&self.session.get()?.1);
        Some(is_offered.then(|| self.request(|id| ReadTextFileRequest::new(id, path), cancel))??.content)
    }

    fn save_buffer(&self, path: &Path, text: String, cancel: &Cancel) -> bool {
        self.files.write_text_file && self.request(|id| WriteTextFileRequest::new(id, path, text), cancel).is_some()
    }
}
