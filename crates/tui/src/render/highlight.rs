//! Syntax highlighting of code, a line at a time.

use ratatui::style::{Color, Style};
use ratatui::text::Span;
use std::sync::LazyLock;
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::{DIM, PLAIN, Spans};

/// Every use of [`SYNTAXES`] checks this, so a build without the feature does not link the syntax definitions.
const IS_ENABLED: bool = cfg!(feature = "highlighting");
/// Highlighting a longer line would cost more time than it is worth.
const MAX_LINE_BYTES: usize = 500;
/// Highlighting more lines of one block would cost more time than it is worth.
const MAX_LINES: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);
/// The first entry that is a prefix of a scope gives that scope its style.
static SCOPE_STYLES: LazyLock<Vec<(Scope, Style)>> = LazyLock::new(|| {
    let styles = [
        ("comment", DIM.italic()),
        ("string", PLAIN.fg(Color::Green)),
        ("constant", PLAIN.fg(Color::Cyan)),
        ("keyword.operator", PLAIN),
        ("keyword", PLAIN.fg(Color::Magenta)),
        ("storage", PLAIN.fg(Color::Magenta)),
        ("entity.name", PLAIN.fg(Color::Blue).bold()),
        ("support", PLAIN.fg(Color::Cyan)),
    ];
    styles.into_iter().filter_map(|(name, style)| Some((Scope::new(name).ok()?, style))).collect()
});

/// Highlights the lines of one block of code, which it must be given in order.
#[derive(Clone)]
pub struct Highlighter {
    /// This is `None` if the language is unknown.
    state: Option<(ParseState, ScopeStack)>,
    lines_seen: usize,
}

impl Highlighter {
    /// Starts a block in `language`, which is a name or a file extension.
    pub fn new(language: &str) -> Self {
        let language = match language {
            "typescript" | "ts" | "tsx" | "jsx" | "mjs" => "js",
            "shell" | "console" | "zsh" => "sh",
            other => other,
        };
        let syntax = if IS_ENABLED && !language.is_empty() { SYNTAXES.find_syntax_by_token(language) } else { None };
        Self { state: syntax.map(|syntax| (ParseState::new(syntax), ScopeStack::new())), lines_seen: 0 }
    }

    /// Styles the next line, or leaves it plain if it cannot be highlighted cheaply.
    pub fn highlight_line(&mut self, text: &str) -> Spans {
        self.lines_seen += 1;
        let is_worthwhile = IS_ENABLED && text.len() <= MAX_LINE_BYTES && self.lines_seen <= MAX_LINES;
        if is_worthwhile && let Some(spans) = self.try_highlight(text) {
            return spans;
        }
        vec![Span::raw(text.to_owned())]
    }

    fn try_highlight(&mut self, text: &str) -> Option<Spans> {
        let (parser, scopes) = self.state.as_mut()?;
        let line = format!("{text}\n");
        let operations = parser.parse_line(&line, &SYNTAXES).ok()?;
        let mut spans = Spans::new();
        for (region, operation) in ScopeRegionIterator::new(&operations, &line) {
            scopes.apply(operation).ok()?;
            spans.push(Span::styled(region.trim_end_matches('\n').to_owned(), innermost_style(scopes)));
        }
        Some(spans)
    }
}

/// Returns the style of the innermost scope that has one.
fn innermost_style(scopes: &ScopeStack) -> Style {
    let entry_for = |scope: &Scope| SCOPE_STYLES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(entry_for).map_or(PLAIN, |(_, style)| *style)
}
