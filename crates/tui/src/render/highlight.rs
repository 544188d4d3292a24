//! Colours code, a line at a time.

use ratatui::style::{Color, Style};
use ratatui::text::Span;
use std::sync::LazyLock;
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::{DIM, PLAIN, Spans};

/// Without it, the linker leaves the syntaxes out.
const IS_BUILT: bool = cfg!(feature = "highlighting");
/// Past these, colour would cost more time than it is worth.
const LONGEST_LINE: usize = 500;
const MOST_LINES: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);
static STYLES: LazyLock<Vec<(Scope, Style)>> = LazyLock::new(|| {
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

#[derive(Clone)]
pub struct Highlighter {
    state: Option<(ParseState, ScopeStack)>,
    lines: usize,
}

impl Highlighter {
    /// `language` is a name or an extension.
    pub fn new(language: &str) -> Self {
        let language = match language {
            "typescript" | "ts" | "tsx" | "jsx" | "mjs" => "js",
            "shell" | "console" | "zsh" => "sh",
            other => other,
        };
        let syntax = (IS_BUILT && !language.is_empty()).then(|| SYNTAXES.find_syntax_by_token(language)).flatten();
        Self { state: syntax.map(|syntax| (ParseState::new(syntax), ScopeStack::new())), lines: 0 }
    }

    pub fn line(&mut self, text: &str) -> Spans {
        self.lines += 1;
        let is_worth_it = IS_BUILT && text.len() <= LONGEST_LINE && self.lines <= MOST_LINES;
        is_worth_it.then(|| self.coloured(text)).flatten().unwrap_or_else(|| vec![Span::raw(text.to_owned())])
    }

    fn coloured(&mut self, text: &str) -> Option<Spans> {
        let ((parser, stack), line) = (self.state.as_mut()?, format!("{text}\n"));
        let (operations, mut spans) = (parser.parse_line(&line, &SYNTAXES).ok()?, Spans::new());
        for (part, operation) in ScopeRegionIterator::new(&operations, &line) {
            stack.apply(operation).ok()?;
            let style_of = |scope: &Scope| STYLES.iter().find(|(kind, _)| kind.is_prefix_of(*scope));
            let style = stack.as_slice().iter().rev().find_map(style_of).map_or(PLAIN, |(_, style)| *style);
            spans.push(Span::styled(part.trim_end_matches('\n').to_owned(), style));
        }
        Some(spans)
    }
}
