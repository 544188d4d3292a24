//! Shows tool use, file changes and progress. All three are sent to the editor as tool calls.

use agent_client_protocol::v1::schema::*;
use kinglet_base::wording::fenced;
use kinglet_base::{ChangeSet, FileChange};
use kinglet_protocol::Progress;
use std::path::Path;
use std::time::{Duration, Instant};

use super::Editor;

/// Progress is sent no more often than this.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

/// A tool call that the editor shows as in progress.
pub struct OpenCall {
    pub id: ToolCallId,
    /// All that the call shows so far, since an update replaces the content rather than adds to it.
    pub content: Vec<ToolCallContent>,
    /// Whether the call was created only to show a file change that was made outside any of the model's tool calls.
    is_standalone_change: bool,
}

/// The protocol has no status line, so progress is shown as a call whose title changes.
pub struct ProgressCall {
    id: ToolCallId,
    updated_at: Instant,
}

impl Editor {
    /// Shows a new call as in progress, and returns its id.
    pub(super) fn announce_call(&self, title: String, kind: ToolKind) -> ToolCallId {
        let number = self.next_call_number.get();
        self.next_call_number.set(number + 1);
        let id = ToolCallId::new(format!("{}-{number}", std::process::id()));
        let call = ToolCall::new(id.clone(), title).kind(kind).status(ToolCallStatus::InProgress);
        self.send_update(SessionUpdate::ToolCall(call));
        id
    }

    /// Marks a call that is not among the open ones as completed.
    pub(super) fn complete_call(&self, id: &ToolCallId) {
        self.update_call(id, ToolCallUpdateFields::new().status(ToolCallStatus::Completed));
    }

    fn update_call(&self, id: &ToolCallId, fields: ToolCallUpdateFields) {
        self.send_update(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id.clone(), fields)));
    }

    /// Opens a call for a tool that the model uses.
    pub(super) fn start_tool(&self, name: &str, kind: kinglet_protocol::ToolKind, subject: &str) {
        self.end_standalone_change(ToolCallStatus::Failed);
        let title = format!("{name} {subject}").trim().to_owned();
        let id = self.announce_call(title, editor_kind(kind));
        self.open_calls.borrow_mut().push(OpenCall { id, content: Vec::new(), is_standalone_change: false });
    }

    /// Ends the innermost open call, with `result` after whatever it shows already.
    pub(super) fn end_call(&self, status: ToolCallStatus, result: Option<String>) {
        let Some(OpenCall { id, mut content, .. }) = self.open_calls.borrow_mut().pop() else { return };
        if let Some(text) = result {
            content.push(fenced(&text, "").into());
        }
        self.update_call(&id, ToolCallUpdateFields::new().status(status).content(content));
    }

    /// Ends the innermost open call, but only if it was created just to show a file change.
    pub(super) fn end_standalone_change(&self, status: ToolCallStatus) {
        let is_standalone_change = self.open_calls.borrow().last().is_some_and(|call| call.is_standalone_change);
        if is_standalone_change {
            self.end_call(status, None);
        }
    }

    /// Ends every open call as failed, since the turn has ended without their results.
    pub(super) fn fail_open_calls(&self) {
        while !self.open_calls.borrow().is_empty() {
            self.end_call(ToolCallStatus::Failed, None);
        }
    }

    /// Adds the diffs of `changes` to the running tool's call, or else to a call of their own.
    pub(super) fn show_change(&self, changes: &ChangeSet) {
        let Some(session) = self.session.get() else { return };
        let root = &session.project_root;
        self.end_standalone_change(ToolCallStatus::Failed);
        let mut open_calls = self.open_calls.borrow_mut();
        let mut call = open_calls.pop().unwrap_or_else(|| self.announce_standalone_change(changes));
        call.content.extend(changes.0.iter().map(|change| diff_content(change, root)));
        let locations: Vec<ToolCallLocation> =
            changes.paths().map(|path| ToolCallLocation::new(path.under(root))).collect();
        self.update_call(&call.id, ToolCallUpdateFields::new().content(call.content.clone()).locations(locations));
        open_calls.push(call);
    }

    fn announce_standalone_change(&self, changes: &ChangeSet) -> OpenCall {
        let paths: Vec<String> = changes.paths().map(ToString::to_string).collect();
        let id = self.announce_call(format!("Change {}", paths.join(", ")), ToolKind::Edit);
        OpenCall { id, content: Vec::new(), is_standalone_change: true }
    }

    /// Opens the call that shows progress, or changes its title.
    pub(super) fn show_progress(&self, progress: Progress) {
        let title = progress_title(progress);
        let mut progress_call = self.progress_call.borrow_mut();
        match progress_call.as_mut() {
            Some(call) if call.updated_at.elapsed() < PROGRESS_INTERVAL => {}
            Some(call) => {
                self.update_call(&call.id, ToolCallUpdateFields::new().title(title));
                call.updated_at = Instant::now();
            }
            None => {
                let id = self.announce_call(title, ToolKind::Think);
                *progress_call = Some(ProgressCall { id, updated_at: Instant::now() });
            }
        }
    }

    /// Completes the call that shows progress, if there is one.
    pub(super) fn end_progress(&self) {
        if let Some(call) = self.progress_call.take() {
            self.complete_call(&call.id);
        }
    }
}

/// Chooses the nearest of the kinds that editors know, from which they pick an icon.
fn editor_kind(kind: kinglet_protocol::ToolKind) -> ToolKind {
    use kinglet_protocol::ToolKind as Own;
    match kind {
        Own::Read => ToolKind::Read,
        Own::Search => ToolKind::Search,
        Own::Edit => ToolKind::Edit,
        Own::Execute => ToolKind::Execute,
        Own::Fetch => ToolKind::Fetch,
        Own::Think | Own::Tasks => ToolKind::Think,
        Own::Commit | Own::Other => ToolKind::Other,
    }
}

fn diff_content(change: &FileChange, root: &Path) -> ToolCallContent {
    let [before, after] = change.views();
    // A new file has no old text, rather than an empty one.
    let old_text = if change.before.is_some() { Some(before) } else { None };
    Diff::new(change.path.under(root), after).old_text(old_text).into()
}

fn progress_title(progress: Progress) -> String {
    match progress {
        Progress::Waiting(label) => label,
        Progress::Bytes { label, done, total } => format!("{label}, {}%", done * 100 / total.max(1)),
        Progress::Reading { done, total } => format!("Reading the prompt, {}%", done * 100 / total.max(1)),
        Progress::Searching { suspect, tried, .. } => format!("Searching {suspect}, {tried} tried"),
    }
}
