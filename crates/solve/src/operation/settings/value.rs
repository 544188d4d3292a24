//! Gives a setting a new value: "LOAN_DAYS should be 14", "turn on strict in tsconfig", or just "no, 30".

use kinglet_base::ProjectPath;
use kinglet_index::looks_like_code;
use kinglet_lang::{DefinitionKind, line_end, line_number, line_span, words};
use lazy_regex::regex_is_match;

use super::document::{Change, Document};
use super::entries::{Entry, Format};
use super::lookup::{Match, described};
use super::scan::{is_boolean, is_number, quote_of, quoted_like, unquoted};
use super::wording::{SET, Token, Wording, stems};
use crate::draft::Draft;
use crate::edit::Edit;
use crate::operation::{Step, ValueChange};
use crate::request::Cue;

/// A timeout of this size or more may be in milliseconds, although its name does not say so.
const MAX_PLAIN_SECONDS: f64 = 1000.0;
/// Each unit of time, with the next smaller one and how many of those it holds.
const PERIODS: [(&str, &str, &str); 4] =
    [("week", "day", "7"), ("day", "hour", "24"), ("hour", "minute", "60"), ("minute", "second", "60")];

static ON: Cue =
    Cue::new("turn on, switch on, enable, enabled, activa*, ativ*, active*, aktivier*, включи*, 启用, 开启, 有効");
static OFF: Cue = Cue::new(
    "turn off, switch off, disable, disabled, desactiv*, desativ*, désactiv*, deaktivier*, отключи*, 禁用, 关闭, 無効",
);
static BEFORE_OLD: Cue =
    Cue::new("from, instead of, instead of a, instead of an, rather than, not, currently, was, de, von, statt, с");
static BEFORE_NEW: Cue = Cue::new("to, be, =, a, para, à, auf, на, 成, 为, 到");
static BEFORE_WORD: Cue = Cue::new("to, =");
static BEFORE_AMOUNT: Cue = Cue::new("by, add, another");
static INCIDENTAL: Cue = Cue::new(
    "default, defaults, by default, value, setting, constant, option, parameter, argument, field, config, \
     configuration, instead, instead of, rather than, not, no, currently, was, last, lasts, up, down, number of, \
     times, characters, chars, columns, spaces, too short, too long, too low, too high, too small, too big, \
     too large, way, sorry, mode, turn",
);
/// After "to", these say what kind of thing a value should be, and are not the value.
static KINDS: Cue = Cue::new(
    "lowercase, uppercase, optional, required, configurable, none, null, nil, undefined, nothing, empty, private, \
     public, const, let, int, float, str, string, bytes, something, match, default, it, that",
);

/// What a step says about a value.
struct Wish<'r> {
    new: Token<'r>,
    old: Option<&'r str>,
    /// The words that say which setting is meant.
    description: Wording<'r>,
}

pub fn set_value(step: &Step, draft: &Draft) -> Option<Change> {
    let mut wish = Wish::read(Wording::new(step.order))?;
    if wish.description.rest().is_empty() && step.whole.brief != step.order.brief {
        // In "The timeout of 5 is too short. Make it 30", another sentence says what "it" is.
        wish = Wish::read(Wording::new(step.whole)).filter(|whole| whole.new.text == wish.new.text)?;
    }
    let files = wish.description.take_files(draft);
    let mut words = wish.description.rest();
    let settings = if words.is_empty() && files.is_empty() {
        vec![subject_setting(step, draft, &wish)?]
    } else {
        if step.order.has_word("default") {
            words.push(Token { text: "default", span: 0..0, is_quoted: false });
        }
        let found = described_settings(draft, words, &files, &wish);
        found.into_iter().map(|found| (found.document, found.entry)).collect()
    };
    let mut documents = Vec::new();
    for in_file in settings.chunk_by(|one, other| one.0.path() == other.0.path()) {
        let edit = |(document, entry): &(Document, Entry)| {
            Some(Edit::new(entry.value.clone(), wish.literal_for(document, entry)?))
        };
        documents.push(in_file[0].0.with_edits(&in_file.iter().map(edit).collect::<Option<Vec<_>>>()?)?);
    }
    let (document, entry) = settings.first()?;
    let literal = wish.literal_for(document, entry)?;
    let mut change = Change::new(documents, format!("Set {} to {literal}", entry.name()))?;
    let new = unquoted(&literal).to_owned();
    change.done.replaced = (!is_boolean(&new)).then(|| ValueChange { old: document.value(entry).to_owned(), new });
    Some(change)
}

fn described_settings(draft: &Draft, mut words: Vec<Token>, files: &[ProjectPath], wish: &Wish) -> Vec<Match> {
    let fits = |document: &Document, entry: &Entry| wish.literal_for(document, entry).is_some();
    let mut found = described(draft, &words, files, fits);
    if found.is_empty() && words.iter().any(is_seconds) {
        words.retain(|word| !is_seconds(word));
        found = described(draft, &words, files, fits);
        found.retain(|found| is_in_seconds(&found.document, &found.entry));
    }
    found
}

/// Returns the only setting in the conversation's subject that can take the new value.
fn subject_setting(step: &Step, draft: &Draft, wish: &Wish) -> Option<(Document, Entry)> {
    let subject = step.subject?;
    let document = Document::open(draft, &subject.path)?;
    let is_inside = |entry: &&Entry| subject.lines.contains(&line_number(document.text(), entry.start));
    let mut fitting =
        document.entries.iter().filter(is_inside).filter(|entry| wish.literal_for(&document, entry).is_some());
    let entry = fitting.next().filter(|_| fitting.next().is_none())?.clone();
    // In a function, the last change may as well have been to a number in the body.
    let source = &document.text()[line_span(document.text(), &subject.lines)];
    let has_rival = words(source).filter(|word| is_number(word.text)).count() > 1;
    (!has_rival || subject.kind != DefinitionKind::Function).then_some((document, entry))
}

fn is_seconds(word: &Token) -> bool {
    stems(word.text) == ["second"]
}

/// Whether a setting with no unit in its name is in seconds, as times in Python are by custom.
fn is_in_seconds(document: &Document, entry: &Entry) -> bool {
    let is_time = regex_is_match!(r"(?i)(?:timeout|delay|interval|ttl)$", entry.name());
    let is_small = document.value(entry).parse().is_ok_and(|value: f64| value < MAX_PLAIN_SECONDS);
    let line = &document.text()[entry.start..line_end(document.text(), entry.start)];
    is_time && is_small && document.source.language.is_python() && !line.contains('#')
}

fn is_literal(token: &Token) -> bool {
    is_number(token.text) || is_boolean(token.text)
}

impl<'r> Wish<'r> {
    fn read(mut wording: Wording<'r>) -> Option<Self> {
        let all = wording.clone();
        let switch = [(&ON, "true"), (&OFF, "false")].into_iter().find(|(cue, _)| wording.take(cue));
        let is_order = wording.take(&SET);
        wording.take(&INCIDENTAL);
        let rest = wording.rest();
        let mut old =
            rest.iter().rfind(|token| all.follows(token, &BEFORE_OLD) && token.span.start > rest[0].span.start);
        let others: Vec<_> = rest.iter().filter(|token| old.is_none_or(|old| old.span != token.span)).collect();
        let literals: Vec<_> = others.iter().copied().filter(|token| is_literal(token)).collect();
        let new = match (switch, &literals[..]) {
            (Some((_, text)), []) => Token { text, span: 0..0, is_quoted: false },
            (Some(_), _) => return None,
            (None, [only]) => (*only).clone(),
            (None, [first, second]) if old.is_none() && all.before(first).ends_with(" of") => {
                old = Some(first);
                (*second).clone()
            }
            (None, []) => (*others.iter().rfind(|token| is_string(&all, token, old.is_some()))?).clone(),
            _ => return None,
        };
        let is_bare = rest.len() == 1 + usize::from(old.is_some());
        let is_meant = is_order || is_bare || switch.is_some() || all.follows(&new, &BEFORE_NEW);
        if !is_meant || all.follows(&new, &BEFORE_AMOUNT) {
            return None;
        }
        wording.take_all(|token| token.span == new.span || old.is_some_and(|old| old.span == token.span));
        let has_unit = |unit: &str| rest.iter().any(|token| token.text.starts_with(unit));
        let period = |old: &str| PERIODS.into_iter().find(|(period, unit, _)| *period == old && has_unit(unit));
        let old = old.map(|old| period(old.text).map_or(old.text, |(_, _, count)| count));
        Some(Self { new, old, description: wording })
    }

    /// Writes the new value for `entry`. Returns `None` if its kind does not fit, or the old value is another.
    fn literal_for(&self, document: &Document, entry: &Entry) -> Option<String> {
        let literal = document.literal(entry);
        let value = document.value(entry);
        let new = self.new.text;
        let is_same_number = |old: &str| old.parse::<f64>().is_ok_and(|old| value.replace('_', "").parse() == Ok(old));
        if self.old.is_some_and(|old| !old.eq_ignore_ascii_case(value) && !is_same_number(old)) {
            return None;
        }
        // In "switch the URL to https", the word is only a part of the new value.
        if !self.new.is_quoted && regex_is_match!(r"^[a-zA-Z]+$", new) && value.contains(['/', ' ']) {
            return None;
        }
        let is_untyped = matches!(document.format, Format::Ini | Format::Yaml | Format::Docker);
        if is_boolean(value) && is_boolean(new) {
            let is_capital = value.starts_with(char::is_uppercase);
            let spellings = if is_capital { ["False", "True"] } else { ["false", "true"] };
            Some(quoted_like(literal, spellings[usize::from(new.eq_ignore_ascii_case("true"))]))
        } else if is_number(value) && is_number(new) {
            let needs_point = literal.contains('.') && !new.contains('.') && !is_untyped && literal == value;
            Some(if needs_point { format!("{new}.0") } else { quoted_like(literal, new) })
        } else if is_number(value) || is_boolean(value) || (is_literal(&self.new) && !self.new.is_quoted) {
            None
        } else if quote_of(literal).is_some() {
            Some(quoted_like(literal, new))
        } else {
            let is_plain = |text: &str| regex_is_match!(r"^[\w./][\w./:@-]*$", text);
            (is_untyped && is_plain(literal) && is_plain(new)).then(|| new.to_owned())
        }
    }
}

/// Whether `token` is a string that the step dictates, and not a word such as "configurable" or another name in code.
fn is_string(wording: &Wording, token: &Token, has_old: bool) -> bool {
    let is_last = wording.tokens.last().is_some_and(|last| last.span == token.span);
    if token.is_quoted {
        return wording.follows(token, &BEFORE_NEW) || is_last || has_old;
    }
    let has_form = regex_is_match!(r"^[A-Z]{2,}$|[0-9]|://", token.text);
    let is_placed = wording.follows(token, &BEFORE_WORD)
        || has_old
        || (has_form && (is_last || wording.follows(token, &BEFORE_NEW)));
    is_placed && !looks_like_code(token.text) && !KINDS.is_in(token.text)
}
