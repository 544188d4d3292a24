//! What has been said, as items that are laid out only when they come into view.

use kinglet_base::Status;
use kinglet_protocol::{Event, PastMessage, ToolKind};
use ratatui::style::{Color, Style};
use ratatui::text::Span;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::render::{
    self, ACCENT, BOLD, DIM, DisplayRow, Element, Markdown, PLAIN, Paragraph, Table, format_duration,
    lines_with_gutter, one_line,
};

/// While the model thinks, this much of the end of its thought is shown.
const THOUGHT_PREVIEW_BYTES: usize = 240;

/// A text that the user can open and close, such as a tool's result or a model's thought.
struct Fold {
    title: String,
    /// What is shown under the title while the fold is open.
    text: String,
    /// What is shown under the title while the fold is closed.
    preview: String,
    is_open: bool,
}

impl Fold {
    fn rows(&self, width: usize) -> Vec<DisplayRow> {
        let arrow = if self.is_open { "  ▾ " } else { "  ▸ " };
        let body = if self.is_open { &self.text } else { &self.preview };
        let mut elements = lines_with_gutter(arrow, &self.title, DIM);
        elements.extend(lines_with_gutter("    ", body, DIM));
        elements.iter().flat_map(|element| element.rows(width)).collect()
    }
}

enum ItemContent {
    Element(Element),
    Fold(Fold),
}

/// The rows of an item at the width at which it was last laid out.
struct CachedLayout {
    width: usize,
    rows: Rc<[DisplayRow]>,
}

/// One paragraph, table or fold of the transcript.
pub struct TranscriptItem {
    content: ItemContent,
    layout: Option<CachedLayout>,
}

impl TranscriptItem {
    fn new(content: ItemContent) -> Self {
        Self { content, layout: None }
    }

    /// Lays the item out at `width`, unless that is cached. There is always at least one row.
    pub fn rows(&mut self, width: usize) -> Rc<[DisplayRow]> {
        if let Some(layout) = &self.layout
            && layout.width == width
        {
            return Rc::clone(&layout.rows);
        }
        let mut rows = match &self.content {
            ItemContent::Element(element) => element.rows(width),
            ItemContent::Fold(fold) => fold.rows(width),
        };
        if rows.is_empty() {
            rows.push(DisplayRow::default());
        }
        let rows: Rc<[DisplayRow]> = rows.into();
        self.layout = Some(CachedLayout { width, rows: Rc::clone(&rows) });
        rows
    }

    /// Opens a closed fold, or closes an open one. Any other item stays as it is.
    pub fn toggle_fold(&mut self) {
        let is_open = matches!(&self.content, ItemContent::Fold(fold) if fold.is_open);
        self.set_fold_open(!is_open);
    }

    fn set_fold_open(&mut self, is_open: bool) {
        if let ItemContent::Fold(fold) = &mut self.content {
            fold.is_open = is_open;
            self.layout = None;
        }
    }
}

/// The text that the model is in the middle of sending.
#[derive(Default)]
enum OpenStream {
    #[default]
    Nothing,
    Reply(Box<Markdown>),
    Thought {
        text: String,
        started_at: Instant,
    },
}

/// The conversation as the screen shows it.
#[derive(Default)]
pub struct Transcript {
    items: Vec<TranscriptItem>,
    /// The number of items that are final. Later items show the unfinished stream, and are replaced as it grows.
    finished_count: usize,
    stream: OpenStream,
    /// Whether the stream has changed since its unfinished items were last rendered.
    is_stream_stale: bool,
    tool_started_at: Option<Instant>,
    /// Whether a new fold starts open.
    are_folds_open: bool,
}

impl Transcript {
    /// Returns all the items, after bringing those of the open stream up to date.
    pub fn items(&mut self) -> &mut [TranscriptItem] {
        if std::mem::take(&mut self.is_stream_stale) {
            let contents = self.stream_contents(false);
            self.replace_unfinished(contents);
        }
        &mut self.items
    }

    /// Removes every finished item. A stream that is open goes on.
    pub fn clear(&mut self) {
        self.items = Vec::new();
        self.finished_count = 0;
        self.is_stream_stale = true;
    }

    /// Opens or closes all the folds, and those to come.
    pub fn toggle_folds(&mut self) {
        self.are_folds_open = !self.are_folds_open;
        for item in &mut self.items {
            item.set_fold_open(self.are_folds_open);
        }
    }

    /// Subtracts `time`, which was spent waiting for the user, from the running tool's duration.
    pub fn exclude_from_tool_time(&mut self, time: Duration) {
        self.tool_started_at = self.tool_started_at.map(|started_at| started_at + time);
    }

    /// Adds what the user has entered.
    pub fn add_input(&mut self, text: &str) {
        self.end_stream();
        if self.finished_count > 0 {
            self.add([Element::blank()]);
        }
        self.add(labelled(Span::styled("> ", ACCENT.bold()), text, BOLD));
    }

    /// Adds what `event` has to show, if anything.
    pub fn show(&mut self, event: Event) {
        self.switch_stream(&event);
        match event {
            Event::Text(text) | Event::Thinking(text) => self.extend_stream(&text),
            Event::Tool { name, subject, .. } => {
                self.tool_started_at = Some(Instant::now());
                self.add(labelled(Span::styled(format!("→ {} ", one_line(&name)), ACCENT), &subject, PLAIN));
            }
            Event::ToolResult { kind, is_error, text, .. } => self.add_tool_result(kind, is_error, text),
            Event::Output(text) => self.add(lines_with_gutter("", &text, PLAIN)),
            Event::Document(text) => self.add(Markdown::whole(&text)),
            Event::Note(text) => self.add(lines_with_gutter("", &text, DIM)),
            Event::Warning(text) => self.add(labelled(Span::styled("warning: ", BOLD.fg(Color::Yellow)), &text, PLAIN)),
            Event::Excerpt(text) => self.add(lines_with_gutter("  │ ", &text, PLAIN)),
            Event::Patch(changes) => self.add_diff(&String::from_utf8_lossy(&changes.patch())),
            Event::Diff(text) => self.add_diff(&text),
            Event::Table(rows) => self.add([Element::Table(Table::from_text(&rows))]),
            Event::Done { status: Status::Done | Status::Interrupted, message } => {
                self.add(lines_with_gutter("", &message, PLAIN))
            }
            Event::Done { message, .. } => self.add(labelled(Span::styled("✗ ", BOLD.fg(Color::Red)), &message, PLAIN)),
            Event::Transcript(messages) => messages.into_iter().for_each(|message| self.add_past(message)),
            Event::Cleared => self.clear(),
            Event::Progress(_) | Event::Status(_) | Event::Applied | Event::Replied { .. } | Event::Copy(_) => {}
        }
    }

    fn add_past(&mut self, message: PastMessage) {
        match message {
            PastMessage::ByUser(text) => self.add_input(&text),
            PastMessage::ByModel(text) => self.add(Markdown::whole(&text)),
        }
    }

    fn add_tool_result(&mut self, kind: ToolKind, is_error: bool, text: String) {
        let mut title = match text.trim_end().lines().count() {
            _ if is_error => "failed".to_owned(),
            1 => "1 line".to_owned(),
            count => format!("{count} lines"),
        };
        if let Some(started_at) = self.tool_started_at.take() {
            title += &format!(", {}", format_duration(started_at.elapsed()));
        }
        let preview = render::tool_result_preview(kind, is_error, &text).join("\n");
        let fold = Fold { title, text, preview, is_open: self.are_folds_open };
        self.add_finished([ItemContent::Fold(fold)]);
    }

    fn add_diff(&mut self, patch: &str) {
        self.add(render::diff(patch).into_iter().map(|line| Element::Paragraph(Paragraph::new(line))));
    }

    /// Ends the open stream unless `event` lets it go on, and starts the one that `event` belongs to.
    fn switch_stream(&mut self, event: &Event) {
        match (event, &self.stream) {
            (Event::Progress(_) | Event::Status(_) | Event::Applied, _) => {}
            (Event::Text(_), OpenStream::Reply(_)) | (Event::Thinking(_), OpenStream::Thought { .. }) => {}
            (Event::Text(_), _) => self.start_stream(OpenStream::Reply(Box::default())),
            (Event::Thinking(_), _) => {
                self.start_stream(OpenStream::Thought { text: String::new(), started_at: Instant::now() })
            }
            _ => self.end_stream(),
        }
    }

    fn start_stream(&mut self, stream: OpenStream) {
        self.end_stream();
        self.stream = stream;
    }

    fn extend_stream(&mut self, more: &str) {
        self.is_stream_stale = true;
        match &mut self.stream {
            OpenStream::Reply(markdown) => {
                let finished = markdown.push(more);
                self.add(finished);
            }
            OpenStream::Thought { text, .. } => text.push_str(more),
            OpenStream::Nothing => {}
        }
    }

    fn end_stream(&mut self) {
        let contents = self.stream_contents(true);
        self.add_finished(contents);
        self.stream = OpenStream::Nothing;
    }

    /// Renders the part of the open stream that is not among the finished items.
    fn stream_contents(&self, has_ended: bool) -> Vec<ItemContent> {
        match &self.stream {
            OpenStream::Reply(markdown) => markdown.open().into_iter().map(ItemContent::Element).collect(),
            OpenStream::Thought { text, started_at } if !text.trim().is_empty() => {
                let (title, preview) = if has_ended {
                    (format!("Thought for {}", format_duration(started_at.elapsed())), String::new())
                } else {
                    ("Thinking".to_owned(), thought_preview(text))
                };
                let fold = Fold { title, text: text.trim().to_owned(), preview, is_open: self.are_folds_open };
                vec![ItemContent::Fold(fold)]
            }
            _ => Vec::new(),
        }
    }

    fn add(&mut self, elements: impl IntoIterator<Item = Element>) {
        self.add_finished(elements.into_iter().map(ItemContent::Element));
    }

    fn add_finished(&mut self, contents: impl IntoIterator<Item = ItemContent>) {
        self.replace_unfinished(contents);
        self.finished_count = self.items.len();
    }

    fn replace_unfinished(&mut self, contents: impl IntoIterator<Item = ItemContent>) {
        self.items.truncate(self.finished_count);
        self.items.extend(contents.into_iter().map(TranscriptItem::new));
    }
}

/// Returns the end of `thought`, on one line.
fn thought_preview(thought: &str) -> String {
    let start = thought.ceil_char_boundary(thought.len().saturating_sub(THOUGHT_PREVIEW_BYTES));
    one_line(thought[start..].trim())
}

/// Puts `label` before the first line of `text`, and indents the other lines to match.
fn labelled(label: Span<'static>, text: &str, style: Style) -> Vec<Element> {
    let padding = Span::raw(" ".repeat(label.width()));
    let mut marker = label;
    let mut elements = Vec::new();
    for line in render::printable(text.trim_end()).split('\n') {
        let spans = vec![Span::styled(line.to_owned(), style)];
        elements.push(Element::Paragraph(Paragraph { marker: vec![marker], ..Paragraph::new(spans) }));
        marker = padding.clone();
    }
    elements
}
