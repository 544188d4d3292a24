//! Replaces one text by another: a message, a label or a misspelt word.

use kinglet_base::ProjectPath;
use kinglet_index::Region;
use kinglet_lang::{DefinitionKind, Span, line_span};
use lazy_regex::{regex, regex_is_match};

use super::document::{Change, Document};
use super::entries::Format;
use super::wording::{SET, Token, Wording};
use crate::draft::Draft;
use crate::edit::Edit;
use crate::edit::names::word_starts;
use crate::operation::code::{Exceptions, is_document};
use crate::operation::{Step, ValueChange};
use crate::raises::raises_in;
use crate::request::Cue;

/// A shorter "typo" than this, such as "form" for "from", may be right in its other places.
const MIN_DISTINCTIVE_TYPO_BYTES: usize = 6;

static TYPO: Cue = Cue::new("typo, typos, misspel*, spelling, spelled, spelt, errata, coquille, tippfehler, опечатк*");
static MESSAGE: Cue = Cue::new(
    "message, messages, text, string, wording, label, help, prompt, description, warning, reword, rephrase, mensaje, \
     mensagem, meldung, сообщени*",
);
static ERROR: Cue = Cue::new("error, exception, raises, raised, throws, thrown");
static PROSE: Cue = Cue::new("comment, comments, docstring, docstrings, docs, documentation");
static DOCUMENTS: Cue = Cue::new("docs, documentation");
static INCIDENTAL: Cue = Cue::new(
    "replace, fix, correct, say, says, read, reads, there's, instead, instead of, rather than, not, everywhere, by, \
     function, method, -, >, →",
);
static BEFORE_NEW: Cue = Cue::new("to, with, by, into, be, say, read, ->, =>, →, a, por, para, par, durch, на");
static BEFORE_OLD: Cue = Cue::new("instead of, rather than, not");

/// Where a step says that the text is.
struct Scope {
    files: Vec<ProjectPath>,
    function: Option<Region>,
    /// Whether it is in comments or documents, and not in what the program shows.
    is_prose: bool,
}

/// One place that has the old text.
struct Occurrence {
    document: Document,
    span: Span,
    /// The string literal around it.
    literal: Option<Span>,
    /// Whether it is part of a name or of other code.
    is_code: bool,
}

pub fn replace_text(step: &Step, draft: &Draft) -> Option<Change> {
    let mut wording = Wording::new(step.order);
    let all = wording.clone();
    let is_typo = wording.take(&TYPO) || step.whole.says(&TYPO);
    let [is_message, is_error, is_prose] = [&MESSAGE, &ERROR, &PROSE].map(|cue| wording.take(cue));
    let mut texts = wording.take_all(|token| token.is_quoted);
    wording.take(&SET);
    wording.take(&INCIDENTAL);
    let mut files = wording.take_files(draft);
    if !wording.take_all(|token| token.text.eq_ignore_ascii_case("readme")).is_empty() {
        let is_readme = |path: &&ProjectPath| path.as_str().to_lowercase().starts_with("readme");
        files.push(draft.map.files().iter().find(is_readme)?.clone());
    }
    let mut rest = wording.rest();
    if is_typo && texts.is_empty() && rest.len() == 2 {
        texts = std::mem::take(&mut rest);
    }
    let function = match &rest[..] {
        [] => None,
        [name] => Some(function_named(draft, &all, name)?),
        _ => return None,
    };
    let is_prose = is_prose || files.iter().any(|path| Format::of(path) != Format::Code);
    let scope = Scope { files, function, is_prose };
    let (old, new) = match &texts[..] {
        [old, new] if all.follows(new, &BEFORE_NEW) => (old.text, new.text),
        [new, old] if all.follows(old, &BEFORE_OLD) => (old.text, new.text),
        [new] if is_error && (is_message || new.text.contains(' ')) && all.follows(new, &BEFORE_NEW) => {
            let found = only_error_message(draft, scope.function.as_ref()?)?;
            return replaced(&[found], new.text);
        }
        _ => return None,
    };
    // "'1 days' should be '1 day'" may be about a result, so without such a word only a whole message will do.
    let is_described = is_message || is_error;
    let mut found = occurrences(step, draft, old, &scope)?;
    if is_typo || is_prose {
        found.retain(|one| is_typo || (!one.is_code && one.literal.is_none()));
        let is_distinctive = found.len() == 1 || old.len() >= MIN_DISTINCTIVE_TYPO_BYTES;
        return replaced(&found, new).filter(|_| is_distinctive && !found.iter().any(|one| one.is_code));
    }
    let in_strings: Vec<_> = found.iter().filter(|one| one.literal.is_some()).collect();
    let is_phrase = regex_is_match!(r"\pL \pL", old);
    let is_whole = in_strings.iter().all(|one| one.is_whole_literal());
    let is_clear = match in_strings.len() {
        0 => false,
        1 => is_described || (is_whole && is_phrase),
        _ => is_whole && is_phrase,
    };
    // A document that quotes the message is kept true.
    found.retain(|one| one.literal.is_some() || (is_whole && is_phrase && one.is_quoted()));
    replaced(&found, new).filter(|_| is_clear)
}

/// Finds the function in "f's message" or "the message in f". A call, as in "f('a') should be 'b'", is no place.
fn function_named(draft: &Draft, wording: &Wording, name: &Token) -> Option<Region> {
    let owner = name.text.strip_suffix("'s");
    let is_place = owner.is_some() || regex_is_match!(r"\b(?:in|of|from|by|that|make|have)$", wording.before(name));
    let mut functions = draft.symbols(owner.unwrap_or(name.text)).ok()?;
    functions.retain(|symbol| symbol.kind == DefinitionKind::Function && !symbol.is_test);
    functions.pop().filter(|_| is_place && functions.is_empty() && !wording.has_call_with_arguments())
}

/// Finds `old` as whole words, outside tests, generated files and records of the past.
fn occurrences(step: &Step, draft: &Draft, old: &str, scope: &Scope) -> Option<Vec<Occurrence>> {
    let exceptions = Exceptions::of(step.whole, draft);
    let is_in_scope = |path: &ProjectPath| {
        let is_of_kind = is_document(path) || !step.order.says(&DOCUMENTS);
        let is_in_files =
            if scope.files.is_empty() { !path.is_test() && is_of_kind } else { scope.files.contains(path) };
        is_in_files && scope.function.as_ref().is_none_or(|function| function.path == *path)
    };
    let mut found = Vec::new();
    for path in draft.containing(old).into_iter().filter(|path| !old.is_empty() && is_in_scope(path)) {
        let document = Document::open(draft, &path)?;
        if exceptions.reason_to_spare(&document.source).is_some() {
            continue;
        }
        let text = document.text();
        let region = scope.function.as_ref().map_or(0..text.len(), |function| line_span(text, &function.lines));
        let anatomy = document.source.syntax().anatomy(&(0..text.len()));
        for start in word_starts(text, old).filter(|start| region.contains(start)) {
            // Where comments are meant, the values in a file of configuration are not.
            let is_value = document.format != Format::Plain && scope.is_prose && scope.files.is_empty();
            let is_prose = (document.format != Format::Code && !is_value) || anatomy.is_prose(start);
            let span = start..start + old.len();
            let is_around = |string: &&Span| !is_prose && string.start < span.start && span.end < string.end;
            let literal = anatomy.strings.iter().find(is_around).cloned();
            let is_code = !is_prose && literal.is_none();
            if !document.source.is_in_test(start) || !scope.files.is_empty() {
                found.push(Occurrence { document: document.clone(), span, literal, is_code });
            }
        }
    }
    found.retain(|one| !scope.is_prose || one.literal.is_none());
    Some(found)
}

/// Finds the message of the one error that `function` makes, if that is a single literal.
fn only_error_message(draft: &Draft, function: &Region) -> Option<Occurrence> {
    let document = Document::open(draft, &function.path)?;
    let text = document.text();
    let [raise] = &raises_in(&document.source, &line_span(text, &function.lines))[..] else { return None };
    let literal = raise.message.clone()?;
    let is_alone = regex_is_match!(r"^\s*(?:[,)]|% |\.)", &text[literal.end..]);
    let opening = regex!(r#"^\w?["'`][^"']"#).find(&text[literal.clone()])?.as_str().find(['"', '\'', '`'])?;
    let span = literal.start + opening + 1..literal.end - 1;
    is_alone.then_some(Occurrence { document, span, literal: Some(literal), is_code: false })
}

fn replaced(found: &[Occurrence], new: &str) -> Option<Change> {
    let first = found.first()?;
    let old = &first.document.text()[first.span.clone()];
    let placeholders = |text| -> Vec<&str> {
        regex!(r"%(?:\(\w+\))?[-.0-9]*[a-z]|\$?\{[^}]*\}?|\}").find_iter(text).map(|one| one.as_str()).collect()
    };
    if old == new || placeholders(old) != placeholders(new) {
        return None;
    }
    let mut documents = Vec::new();
    for in_file in found.chunk_by(|one, other| one.document.path() == other.document.path()) {
        let edits: Vec<_> = in_file.iter().map(|one| one.edit(new)).collect::<Option<_>>()?;
        documents.push(in_file[0].document.with_edits(&edits)?);
    }
    let mut change = Change::new(documents, format!("Replaced \"{old}\" with \"{new}\""))?;
    let is_shown = found.iter().any(|one| one.literal.is_some());
    change.done.replaced = is_shown.then(|| ValueChange { old: old.to_owned(), new: new.to_owned() });
    Some(change)
}

impl Occurrence {
    fn is_whole_literal(&self) -> bool {
        self.literal.as_ref().is_some_and(|literal| {
            let opening = &self.document.text()[literal.start..self.span.start];
            regex_is_match!(r#"^\w?["'`]$"#, opening) && self.span.end + 1 == literal.end
        })
    }

    /// Whether the text stands in quotation marks, or after an error's name as in a traceback.
    fn is_quoted(&self) -> bool {
        let text = self.document.text();
        let is_opened = ["\"", "'", "`", "Error: "].iter().any(|mark| text[..self.span.start].ends_with(mark));
        !self.is_code && is_opened && text[self.span.end..].starts_with(['"', '\'', '`', '\n'])
    }

    /// Returns `None` if `new` cannot be written in this kind of literal.
    fn edit(&self, new: &str) -> Option<Edit> {
        let Some(literal) = &self.literal else { return Some(Edit::new(self.span.clone(), new)) };
        let code = &self.document.text()[literal.clone()];
        let quote = code.chars().next_back().filter(|last| matches!(last, '"' | '\'' | '`'))?;
        let can_escape = !new.contains('\\') && !code.starts_with(['r', 'R', '`']);
        let escaped = new.replace(quote, &format!("\\{quote}"));
        (can_escape || !new.contains(quote)).then(|| Edit::new(self.span.clone(), escaped))
    }
}
