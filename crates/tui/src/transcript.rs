//! What has been said, as items that are laid out only when they come into view.

use kinglet_core::{Event, Status};
use ratatui::style::{Color, Style};
use ratatui::text::Span;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::render::{self, ACCENT, BOLD, DIM, Markdown, PLAIN, Paragraph, Piece, Row, Table, lines, one_line, seconds};

/// The end of a thought that is shown while it goes on.
const LIVE_THOUGHT_BYTES: usize = 240;

struct Fold {
    title: String,
    text: String,
    /// Shown while it is closed.
    gist: String,
    is_open: bool,
}

enum Content {
    Piece(Piece),
    Fold(Fold),
}

pub struct Item {
    content: Content,
    layout: Option<(usize, Rc<[Row]>)>,
}

impl Item {
    pub fn rows(&mut self, width: usize) -> Rc<[Row]> {
        self.layout.take_if(|(old, _)| *old != width);
        self.layout.get_or_insert_with(|| (width, self.content.rows(width).into())).1.clone()
    }

    /// Opens or closes it, if it is a fold.
    pub fn unfold(&mut self, wanted: impl Fn(bool) -> bool) {
        if let Content::Fold(fold) = &mut self.content {
            (fold.is_open, self.layout) = (wanted(fold.is_open), None);
        }
    }
}

impl Content {
    fn rows(&self, width: usize) -> Vec<Row> {
        let mut rows = match self {
            Self::Piece(piece) => piece.rows(width),
            Self::Fold(Fold { title, text, gist, is_open }) => {
                let title = lines(if *is_open { "  ▾ " } else { "  ▸ " }, title, DIM);
                let body = lines("    ", if *is_open { text } else { gist }, DIM);
                title.iter().chain(&body).flat_map(|piece| piece.rows(width)).collect()
            }
        };
        rows.resize_with(rows.len().max(1), Row::default);
        rows
    }
}

#[derive(Default)]
enum Stream {
    #[default]
    Nothing,
    Reply(Box<Markdown>),
    Thought(String, Instant),
}

#[derive(Default)]
pub struct Transcript {
    items: Vec<Item>,
    /// The items after this many show the stream as it stands, and are replaced as it goes on.
    settled: usize,
    stream: Stream,
    is_stale: bool,
    tool_began: Option<Instant>,
    is_unfolded: bool,
}

impl Transcript {
    pub fn items(&mut self) -> &mut [Item] {
        if std::mem::take(&mut self.is_stale) {
            self.items.truncate(self.settled);
            let open = self.open_content(false).into_iter();
            self.items.extend(open.map(|content| Item { content, layout: None }));
        }
        &mut self.items
    }

    pub fn clear(&mut self) {
        (self.items, self.settled, self.is_stale) = (Vec::new(), 0, true);
    }

    pub fn toggle_folds(&mut self) {
        self.is_unfolded = !self.is_unfolded;
        self.items.iter_mut().for_each(|item| item.unfold(|_| self.is_unfolded));
    }

    /// Time that the user took is not the tool's.
    pub fn discount(&mut self, time: Duration) {
        self.tool_began = self.tool_began.map(|began| began + time);
    }

    pub fn add_input(&mut self, text: &str) {
        self.end_stream();
        let gap = (self.settled > 0).then(Piece::blank);
        self.add(gap.into_iter().chain(labelled(Span::styled("> ", ACCENT.bold()), text, BOLD)));
    }

    pub fn show(&mut self, event: Event) {
        match (&event, &mut self.stream) {
            (Event::Progress(_) | Event::Standing(_) | Event::Applied, _) => {}
            (Event::Text(_), Stream::Reply(_)) | (Event::Thinking(_), Stream::Thought(..)) => {}
            (Event::Text(_), _) => self.begin(Stream::Reply(Box::default())),
            (Event::Thinking(_), _) => self.begin(Stream::Thought(String::new(), Instant::now())),
            _ => self.end_stream(),
        }
        match event {
            Event::Text(text) | Event::Thinking(text) => self.go_on(&text),
            Event::Tool { name, subject } => {
                self.tool_began = Some(Instant::now());
                self.add(labelled(Span::styled(format!("→ {} ", one_line(&name)), ACCENT), &subject, PLAIN));
            }
            Event::ToolResult { name, is_error, text } => {
                let time = self.tool_began.take().map_or(String::new(), |it| format!(", {}", seconds(it.elapsed())));
                let count = text.trim_end().lines().count();
                let what = if is_error { "failed".to_owned() } else { format!("{count} line{}", plural(count)) };
                let (title, gist) = (format!("{what}{time}"), render::gist(&name, is_error, &text).join("\n"));
                self.settle([Content::Fold(Fold { title, gist, text, is_open: self.is_unfolded })]);
            }
            Event::Output(text) => self.add(lines("", &text, PLAIN)),
            Event::Document(text) => self.add(Markdown::whole(&text)),
            Event::Note(text) => self.add(lines("", &text, DIM)),
            Event::Warning(text) => self.add(labelled(Span::styled("warning: ", BOLD.fg(Color::Yellow)), &text, PLAIN)),
            Event::Excerpt(text) => self.add(lines("  │ ", &text, PLAIN)),
            Event::Patch(changes) => self.show(Event::Diff(String::from_utf8_lossy(&changes.patch()).into_owned())),
            Event::Diff(text) => self.add(render::diff(&text).into_iter().map(|line| Paragraph::new(line).into())),
            Event::Table(rows) => self.add([Piece::Table(Table::of_text(&rows))]),
            Event::Done { status: Status::Done | Status::Interrupted, message } => self.add(lines("", &message, PLAIN)),
            Event::Done { message, .. } => self.add(labelled(Span::styled("✗ ", BOLD.fg(Color::Red)), &message, PLAIN)),
            Event::Cleared => self.clear(),
            Event::Progress(_) | Event::Standing(_) | Event::Applied | Event::Replied { .. } | Event::Copy(_) => {}
        }
    }

    fn begin(&mut self, stream: Stream) {
        self.end_stream();
        self.stream = stream;
    }

    fn go_on(&mut self, text: &str) {
        self.is_stale = true;
        match &mut self.stream {
            Stream::Reply(markdown) => {
                let finished = markdown.push(text);
                self.add(finished);
            }
            Stream::Thought(thought, _) => *thought += text,
            Stream::Nothing => {}
        }
    }

    fn end_stream(&mut self) {
        self.settle(self.open_content(true));
        self.stream = Stream::Nothing;
    }

    fn open_content(&self, has_ended: bool) -> Vec<Content> {
        match &self.stream {
            Stream::Reply(markdown) => markdown.open().into_iter().map(Content::Piece).collect(),
            Stream::Thought(text, began) if !text.trim().is_empty() => {
                let end = &text[text.ceil_char_boundary(text.len().saturating_sub(LIVE_THOUGHT_BYTES))..];
                let (title, gist) = match has_ended {
                    true => (format!("Thought for {}", seconds(began.elapsed())), String::new()),
                    false => ("Thinking".to_owned(), one_line(end.trim())),
                };
                vec![Content::Fold(Fold { title, gist, text: text.trim().to_owned(), is_open: self.is_unfolded })]
            }
            _ => Vec::new(),
        }
    }

    fn add(&mut self, pieces: impl IntoIterator<Item = Piece>) {
        self.settle(pieces.into_iter().map(Content::Piece));
    }

    fn settle(&mut self, contents: impl IntoIterator<Item = Content>) {
        self.items.truncate(self.settled);
        self.items.extend(contents.into_iter().map(|content| Item { content, layout: None }));
        self.settled = self.items.len();
    }
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

/// `text` hangs beside `label`.
fn labelled(label: Span<'static>, text: &str, style: Style) -> Vec<Piece> {
    let (text, padding) = (render::printable(text.trim_end()), Span::raw(" ".repeat(label.width())));
    let markers = [label].into_iter().chain(std::iter::repeat(padding));
    let paragraphs = markers.zip(text.split('\n')).map(|(marker, line)| Paragraph {
        marker: vec![marker],
        ..Paragraph::new(vec![Span::styled(line.to_owned(), style)])
    });
    paragraphs.map(Piece::from).collect()
}
