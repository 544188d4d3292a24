//! Reads a step word by word.
//!
//! An operation takes out the words that it understands, and acts only if none is left. So a step about something that
//! the project lacks, or one that also asks for something else, is passed on.

use kinglet_base::ProjectPath;
use kinglet_index::name_parts;
use kinglet_lang::Span;
use lazy_regex::{regex, regex_is_match};

use crate::draft::Draft;
use crate::operation::reason::reason_start;
use crate::request::{Cue, Request, quotations_in};

/// Two words count as forms of one word if their stems share this many letters.
const STEM_LETTERS: usize = 6;

pub static ADD: Cue = Cue::new(
    "add, adding, append, include, put, insert, create, declare, añad*, agreg*, adicion*, ajout*, füg*, hinzu*, \
     добав*, 添加, 加入, 追加",
);
pub static REMOVE: Cue = Cue::new(
    "remove, drop, delete, take, out, get rid of, uninstall, elimin*, quita*, remov*, supprim*, retir*, entfern*, \
     lösch*, удал*, убер*, 删除, 移除, 削除",
);
pub static SET: Cue = Cue::new(
    "set, change, make, bump, raise, lower, increase, decrease, reduce, update, upgrade, downgrade, switch, use, \
     should, must, needs to, cambi*, pon, sube, debe*, mud*, alter*, defin*, aument*, deve*, change*, met*, passe*, \
     doit, änder*, setz*, erhöh*, soll*, измени*, установи*, постав*, увелич*, долж*, 改, 设置, 设为, 変更, 設定, にして",
);
static FILLER: Cue = Cue::new(
    "a, an, the, to, of, in, into, on, for, have, from, as, at, and, is, are, be, it, its, it's, this, that, we, i, \
     our, my, you, please, pls, can, could, would, want, need, let's, also, too, now, just, ok, okay, actually, hm, \
     then, so, new, file, project, project's, with, well, there, el, la, los, las, de, del, en, y, por favor, o, os, do, \
     da, em, para, e, le, les, du, à, dans, et, der, die, das, den, auf, von, zu, und, bitte, на, в, из, и, к, ser, \
     être, sein, быть, 把, 将, 请, 成, 为, 到, 的, 在, 中, を, に, の, して, ください",
);
static PROHIBITION: Cue = Cue::new("don't, do not, never, shouldn't, should not, must not");

/// A word, a value or a quotation in a step.
#[derive(Debug, Clone)]
pub struct Token<'r> {
    /// It is without quotation marks.
    pub text: &'r str,
    pub span: Span,
    pub is_quoted: bool,
}

/// The tokens of a step that no operation has accounted for yet.
#[derive(Clone)]
pub struct Wording<'r> {
    request: &'r Request,
    pub tokens: Vec<Token<'r>>,
}

impl<'r> Wording<'r> {
    /// Reads a step up to any reason that it gives. A prohibition has no tokens.
    pub fn new(request: &'r Request) -> Self {
        let brief = request.brief.as_str();
        let quotations: Vec<_> = quotations_in(brief).collect();
        let words = regex!(r#"[<>=!~]=|[^\s,;=<>()"`“”„«»\u{2e80}-\u{ffff}]+|[<>\u{3040}-\u{9fff}]"#).find_iter(brief);
        let words =
            words.filter(|word| !quotations.iter().any(|span| word.start() <= span.end && span.start <= word.end()));
        let words = words.map(|word| {
            let text = word.as_str().trim_end_matches(['.', ':', '!', '?']);
            Token { text, span: word.start()..word.start() + text.len(), is_quoted: false }
        });
        let quoted =
            quotations.iter().map(|span| Token { text: &brief[span.clone()], span: span.clone(), is_quoted: true });
        let mut tokens: Vec<_> = words.filter(|word| !word.text.is_empty()).chain(quoted).collect();
        tokens.sort_by_key(|token| token.span.start);
        let reason = reason_start(request);
        let end = if PROHIBITION.is_in(&request.prose[..reason]) { 0 } else { reason };
        tokens.retain(|token| token.span.start < end);
        Self { request, tokens }
    }

    /// Takes out the words of `cue`, and tells whether there were any.
    pub fn take(&mut self, cue: &Cue) -> bool {
        let spans: Vec<_> = cue.find_all(&self.request.prose).collect();
        let is_cued =
            |token: &Token| spans.iter().any(|span| span.start <= token.span.start && token.span.end <= span.end);
        !self.take_all(|token| !token.is_quoted && is_cued(token)).is_empty()
    }

    /// Takes out the tokens that `is_wanted`, and returns them.
    pub fn take_all(&mut self, mut is_wanted: impl FnMut(&Token) -> bool) -> Vec<Token<'r>> {
        self.tokens.extract_if(.., |token| is_wanted(token)).collect()
    }

    /// Takes out the versions, such as `3.9+` and `v2.0.0`, and returns their numbers.
    pub fn take_versions(&mut self) -> Vec<&'r str> {
        let is_version =
            |token: &Token| regex_is_match!(r"^v?[0-9]+(?:\.[0-9]+)*(?:-?[a-z]+\.?[0-9]+)?\+?$", token.text);
        self.take_all(is_version).iter().map(|token| token.text.trim_matches(['v', '+'])).collect()
    }

    /// Takes out the names of the project's files, and returns those files. A tool's name stands for its file.
    pub fn take_files(&mut self, draft: &Draft) -> Vec<ProjectPath> {
        let mut files = Vec::new();
        self.take_all(|token| {
            let name = match token.text.to_lowercase().as_str() {
                "tsconfig" => "tsconfig.json",
                "pyproject" => "pyproject.toml",
                name if name.contains('.') || name == "dockerfile" => token.text,
                _ => return false,
            };
            let named = draft.map.files_named(name);
            files.extend(named.iter().copied().cloned());
            !named.is_empty()
        });
        files.dedup();
        files
    }

    /// Returns the tokens that are left, without the words that carry no meaning of their own.
    pub fn rest(&self) -> Vec<Token<'r>> {
        let mut wording = self.clone();
        wording.take(&FILLER);
        wording.tokens
    }

    /// Returns the step's text before `token`, without any quotation mark or space at its end.
    pub fn before(&self, token: &Token) -> &'r str {
        self.request.brief[..token.span.start].trim_end_matches([' ', '"', '\'', '`', '“', '«'])
    }

    pub fn has_call_with_arguments(&self) -> bool {
        self.request.prose.contains("(_")
    }

    /// Whether the words just before `token` are `cue`.
    pub fn follows(&self, token: &Token, cue: &Cue) -> bool {
        let before = self.before(token);
        cue.find_all(before).any(|span| span.end == before.len())
    }
}

/// Returns the stems of the words in a name or a text, with one spelling for the common abbreviations.
pub fn stems(text: &str) -> Vec<String> {
    name_parts(&text.replace("'s", "").replace("’s", "")).iter().map(|word| stem(word)).collect()
}

fn stem(word: &str) -> String {
    let word = match word {
        "maximum" | "limit" => "max",
        "minimum" => "min",
        "sec" | "secs" => "second",
        "mins" => "minute",
        "millis" | "milliseconds" => "ms",
        "len" => "length",
        "ext" | "exts" => "extension",
        "dir" | "dirs" | "folder" | "folders" => "directory",
        "db" => "database",
        _ => word,
    };
    let mut bare = ["ies", "ing", "es", "ed", "s", "e", "y"].into_iter().filter_map(|ending| word.strip_suffix(ending));
    bare.find(|bare| bare.len() > 2).unwrap_or(word).chars().take(STEM_LETTERS).collect()
}
