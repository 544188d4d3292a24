//! A lexer that is roughly right for any language, and for fragments that would not parse.

use regex::Regex;
use std::sync::LazyLock;

use crate::Span;

/// The lexical class of a [`Word`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WordKind {
    /// An identifier or a keyword.
    Name,
    /// A number, with any fraction and suffix.
    Number,
    /// A string on one line, with its single or double quotes.
    Quoted,
    /// An operator or a punctuation mark.
    Symbol,
}

/// One token of source code.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word<'a> {
    /// Whether the token is a name, a number, a string or a symbol.
    pub kind: WordKind,
    /// The token as it is written.
    pub text: &'a str,
    /// Where the token is in the text that was split.
    pub span: Span,
}

static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#;
    let operators = r"[=!]==|\.\.=|\*\*=?|//=?|<<=?|>>=?|[-+*/%&|^<>=!:]=|&&|\|\||\+\+|--|->|=>|::|\.\.|\?\?";
    Regex::new(&format!(r"{quoted}|[0-9]+(?:\.[0-9]+)?\w*|\w+|{operators}|\S")).expect("the pattern is valid")
});

/// Splits `text` into tokens. White space is dropped, and a comment is split like any other text.
pub fn words(text: &str) -> impl Iterator<Item = Word<'_>> {
    WORD.find_iter(text).map(|found| {
        let text = found.as_str();
        let kind = match text.chars().next() {
            Some('0'..='9') => WordKind::Number,
            Some('"' | '\'') if text.len() > 1 => WordKind::Quoted,
            Some(first) if first == '_' || first.is_alphabetic() => WordKind::Name,
            _ => WordKind::Symbol,
        };
        Word { kind, text, span: found.range() }
    })
}
