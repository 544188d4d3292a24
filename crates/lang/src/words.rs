//! A lexer that is roughly right for any language, and for fragments that would not parse.

use regex::Regex;
use std::sync::LazyLock;

use crate::Span;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WordKind {
    Name,
    Number,
    Quoted,
    Symbol,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word<'a> {
    pub kind: WordKind,
    pub text: &'a str,
    pub span: Span,
}

static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#;
    let operators = r"[=!]==|\.\.=|\*\*=?|//=?|<<=?|>>=?|[-+*/%&|^<>=!:]=|&&|\|\||\+\+|--|->|=>|::|\.\.|\?\?";
    Regex::new(&format!(r"{quoted}|[0-9]+(?:\.[0-9]+)?\w*|\w+|{operators}|\S")).expect("the pattern is valid")
});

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
