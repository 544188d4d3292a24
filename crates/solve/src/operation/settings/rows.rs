//! Adds rows to a list, a set, a tuple or a map that a step names or describes, or removes them.

use kinglet_lang::Family;
use lazy_regex::{regex, regex_captures, regex_is_match};

use super::document::{Change, Document};
use super::entries::{Entry, Format};
use super::lookup::described;
use super::scan::{Scanner, double_quoted, is_boolean, is_number, quote_of, quoted_like, unquoted};
use super::wording::{ADD, REMOVE, Token, Wording};
use crate::draft::Draft;
use crate::edit::Edit;
use crate::operation::Step;
use crate::request::{Cue, Request};

static MAP: Cue = Cue::new("map, maps, mapping, mapped, ->, =>, →");
static BEFORE_VALUE: Cue = Cue::new("to, as, ->, =>, →, :, =, value");
static BEFORE_TARGET: Cue = Cue::new("to, from, in, into, out of, a, à, aux, de, en, dans, zu, aus, в, из");
static COLLECTION: Cue = Cue::new("list, set, tuple, array, dict, dictionary, table");
static INCIDENTAL: Cue = Cue::new("entry, entries, row, key, value, both, >, -");

/// An item of a list, or a key of a map with its value.
struct Row<'r> {
    key: Token<'r>,
    value: Option<Token<'r>>,
}

pub fn change_rows(step: &Step, draft: &Draft) -> Option<Change> {
    let mut wording = Wording::new(step.order);
    take_tuples(&mut wording, &step.order.brief);
    let all = wording.clone();
    let [removes, adds, maps] = [&REMOVE, &ADD, &MAP].map(|cue| wording.take(cue));
    if removes == (adds || (maps && !removes)) {
        return None;
    }
    let files = wording.take_files(draft);
    wording.take(&COLLECTION);
    wording.take(&INCIDENTAL);
    let words = wording.rest();
    // In "map a to b in c", the first "to" does not lead to the target, so each one is tried.
    let targets =
        BEFORE_TARGET.find_all(&step.order.prose).map(|cue| words.partition_point(|word| word.span.start < cue.start));
    let is_classifier = words.last().is_some_and(|word| word.text.starts_with("classifier"));
    let targets = targets.chain(is_classifier.then(|| words.len() - 1));
    targets.filter(|&target| 0 < target && target < words.len()).find_map(|target| {
        let rows = rows(&all, &words[..target], &step.order.brief)?;
        if !removes && !rows.iter().all(|row| is_dictated(row, &words[target..], step)) {
            return None;
        }
        let fits = |document: &Document, entry: &Entry| edit(document, entry, &rows[0], removes).is_some();
        let found = described(draft, &words[target..], &files, fits);
        let [only] = &found[..] else { return None };
        let mut document = only.document.clone();
        for row in &rows {
            let entry = document
                .entries
                .iter()
                .find(|entry| entry.start == only.entry.start && entry.keys == only.entry.keys)?;
            let mut edits = vec![edit(&document, entry, row, removes)?];
            edits.extend(length_edit(&document, entry, removes));
            document = document.with_edits(&edits)?;
        }
        let keys = rows.iter().map(|row| row.key.text).collect::<Vec<_>>().join(", ");
        let name = only.entry.name();
        Change::new(
            vec![document],
            if removes { format!("Removed {keys} from {name}") } else { format!("Added {keys} to {name}") },
        )
    })
}

/// Adds to the list that the verb of a step stands for, as in "have flake8 skip dist".
pub fn add_exclusion(step: &Step, draft: &Draft) -> Option<Change> {
    let (_, items) = regex_captures!(
        r"(?i)^(?:(?:also|please) )?(?:(?:have|make|let) \S+ |\S+ should )?(?:also )?(?:skip|exclude|ignore) (?:the )?([\w./*-]+(?:(?:, | and )[\w./*-]+)*?)(?: (?:folder|directory|dir|rule|warning)s?)?(?: (?:too|as well|(?:in|from|for) (?:the )?\w+(?: too)?))?\.?$",
        &step.order.brief
    )?;
    let is_rule = regex_is_match!(r"^[A-Z]+\d+", items);
    let key = if is_rule { "ignore" } else { "exclude" };
    let tools = Document::all(draft, |path| {
        !path.as_str().contains('/') && matches!(Format::of(path), Format::Ini | Format::Toml)
    });
    let mut owners = tools.iter().flat_map(|document| &document.entries).filter(|entry| entry.name() == key);
    let tool = owners.find_map(|entry| entry.parent().iter().find(|tool| step.whole.has_word(tool)))?;
    let order = Request::new(&format!("add {items} to the {tool} {key} list"));
    change_rows(&Step { order: &order, ..*step }, draft)
}

/// Makes one token of each tuple of literals, such as `('a', 1)`.
fn take_tuples<'r>(wording: &mut Wording<'r>, brief: &'r str) {
    for tuple in regex!(r#"\B\((?:(?:r?'[^']*'|r?"[^"]*"|-?[0-9][0-9.]*)(?:, ?)?){2,}\)"#).find_iter(brief) {
        if !wording.take_all(|token| tuple.range().contains(&token.span.start)).is_empty() {
            wording.tokens.push(Token { text: tuple.as_str(), span: tuple.range(), is_quoted: false });
        }
    }
    wording.tokens.sort_by_key(|token| token.span.start);
}

/// Whether a row is meant literally. "Add logging to the handlers" asks for behaviour, even if `HANDLERS` is a list.
fn is_dictated(row: &Row, target: &[Token], step: &Step) -> bool {
    let is_plain_word = !row.key.is_quoted && regex_is_match!(r"^(?:[a-z]{5,}|help|test|logs|auth)$", row.key.text);
    let is_named = target.iter().any(|word| word.is_quoted || regex_is_match!(r"_|.[A-Z]", word.text));
    !is_plain_word || is_named || row.value.is_some() || step.order.says(&COLLECTION)
}

/// Reads the rows that `tokens` dictate. Returns `None` if they are a phrase, such as "more formats".
fn rows<'r>(wording: &Wording, tokens: &[Token<'r>], brief: &str) -> Option<Vec<Row<'r>>> {
    let mut rows: Vec<Row> = Vec::new();
    for token in tokens {
        let is_described = !token.is_quoted && regex_is_match!(r"(?i)\b(?:a|an|the|new)$", wording.before(token));
        match rows.last_mut() {
            _ if is_described
                || regex_is_match!(
                    r"^(?:duplicates?|everything|all|comments?|docs|types|support|more)$",
                    token.text
                ) && !token.is_quoted =>
            {
                return None;
            }
            Some(row) if row.value.is_none() && wording.follows(token, &BEFORE_VALUE) => {
                row.value = Some(token.clone())
            }
            Some(row)
                if !regex_is_match!(r"[,&]|\b(?:and|y|e|et|und|и)\b", &brief[row.key.span.end..token.span.start]) =>
            {
                return None;
            }
            _ => rows.push(Row { key: token.clone(), value: None }),
        }
    }
    Some(rows)
}

fn edit(document: &Document, entry: &Entry, row: &Row, removes: bool) -> Option<Edit> {
    let list = document.list(entry)?;
    let scanner = document.scanner();
    let is_map = document.literal(entry).contains('{');
    let pair = |item| scanner.pair(item).filter(|_| is_map);
    let keys: Vec<_> = list
        .items
        .iter()
        .map(|item| pair(item).map_or(unquoted(&document.text()[item.clone()]), |(key, _)| key))
        .collect();
    let key = with_shared_dot(&keys, row.key.text);
    let existing = keys.iter().position(|other| *other == key);
    if removes {
        return list.remove(existing?);
    }
    let peer = list.items.last().filter(|_| existing.is_none())?;
    let peer_text = &document.text()[peer.clone()];
    let is_grouping = document.literal(entry).starts_with('(') && !document.literal(entry).contains(',');
    let item = match (pair(peer), &row.value) {
        (None, None) if !is_grouping => literal_like(document, peer_text, &key, &row.key)?,
        (Some((_, peer_value)), Some(value)) => {
            let head = &document.text()[peer.start..peer_value.start];
            let peer_key = head.trim_end().trim_end_matches([':', '=']).trim_end();
            let is_bare = quote_of(peer_key).is_none() && !is_number(peer_key);
            let key = match is_bare {
                true if document.source.language.is_python() || peer_key.contains('.') => return None,
                true if regex_is_match!(r"^[A-Za-z_]\w*$", &key) => key,
                true => double_quoted(&key),
                false => literal_like(document, peer_key, &key, &row.key)?,
            };
            let value = literal_like(document, &document.text()[peer_value], value.text, value)?;
            format!("{key}{}{value}", &head[peer_key.len()..])
        }
        _ => return None,
    };
    list.add(&item)
}

/// Gives `key` a leading dot if all of its peers have one, as extensions often do, and takes it away if none has.
fn with_shared_dot(peers: &[&str], key: &str) -> String {
    let dotted = peers.iter().filter(|peer| peer.starts_with('.')).count();
    let is_extension = |peer: &&str| regex_is_match!(r"^\.?[a-z0-9]{1,4}$", peer);
    match key.strip_prefix('.') {
        _ if peers.len() < 2 || !peers.iter().all(is_extension) => key.to_owned(),
        None if dotted == peers.len() => format!(".{key}"),
        Some(bare) if dotted == 0 && is_extension(&key) => bare.to_owned(),
        _ => key.to_owned(),
    }
}

/// Writes `text` as a value of the same kind as `peer`. Returns `None` if it is of another kind.
fn literal_like(document: &Document, peer: &str, text: &str, token: &Token) -> Option<String> {
    let is_untyped = matches!(document.format, Format::Ini | Format::Yaml) && !text.contains([',', '#', ':', '*']);
    let is_char = peer.starts_with('\'')
        && !matches!(document.source.language.family(), Family::Python | Family::JavaScript)
        && document.format == Format::Code;
    let length = |tuple: &str| Scanner { text: tuple, comment: "#" }.items(0).map(|(items, _)| items.len());
    let fits = match quote_of(peer) {
        _ if text.starts_with('(') && !token.is_quoted => peer.starts_with('(') && length(peer) == length(text),
        Some(_) if is_char => text.chars().count() == 1,
        Some(_) => token.is_quoted || !is_number(text) || is_number(unquoted(peer)),
        None => is_untyped || (is_number(peer) && is_number(text)) || (is_boolean(peer) && is_boolean(text)),
    };
    fits.then(|| quoted_like(peer, text))
}

/// Keeps the length in the type of a Rust array right.
fn length_edit(document: &Document, entry: &Entry, removes: bool) -> Option<Edit> {
    let length = regex!(r"; *([0-9]+)\] *= *$").captures(&document.text()[entry.start..entry.value.start])?.get(1)?;
    let new = length.as_str().parse::<usize>().ok()?.checked_add_signed(if removes { -1 } else { 1 })?;
    Some(Edit::new(length.range(), new.to_string()).shifted(entry.start))
}
