//! Adds a version to, or drops one from, the lists of supported ones: classifiers, tox environments and CI matrices.

use lazy_regex::{regex, regex_captures};

use super::document::Document;
use super::entries::{Entry, Format};
use super::list::List;
use super::runtime::Place;
use super::scan::{double_quoted, quote_of, quoted_like, unquoted};
use crate::edit::Edit;

/// An item of a list that stands for a version, such as `py38-lint`.
struct Versioned<'t> {
    index: usize,
    literal: &'t str,
    /// The version as the item spells it.
    spelling: &'t str,
    numbers: Vec<u32>,
}

/// Returns the numbers of a version, by which versions are put in order.
pub fn numbers(version: &str) -> Vec<u32> {
    version.split('.').map_while(|number| number.parse().ok()).collect()
}

/// Returns the file with `version` in, or out of, each of its lists of that place. Returns `None` if nothing changes.
pub fn with_support(
    document: &Document,
    place: Place,
    runtime: &str,
    version: &str,
    is_added: bool,
) -> Option<Document> {
    let is_list = |entry: &Entry| match place {
        Place::Classifiers => entry.name() == "classifiers",
        Place::Tox => matches!(entry.name(), "envlist" | "env_list" | "depends"),
        _ => entry.name().starts_with(&runtime.to_lowercase()),
    };
    let mut edited: Option<Document> = None;
    // Each edit moves what follows it, so the lists are read anew until there is nothing left to do.
    for _ in 0..document.text().lines().count() {
        let current = edited.as_ref().unwrap_or(document);
        let mut lists =
            current.entries.iter().filter(|entry| is_list(entry)).flat_map(|entry| lists_in(current, entry));
        let Some(edit) = lists.find_map(|list| list_edit(current, &list, place, version, is_added)) else { break };
        edited = Some(current.edited(edit)?);
    }
    edited
}

/// Returns an entry's list, and those in tox's braces, as in `py{38,39}`.
fn lists_in<'d>(document: &'d Document, entry: &Entry) -> Vec<List<'d>> {
    let groups = regex!(r"\bpy3?\{([^}]*)\}|\{(py[^}]*)\}").captures_iter(document.literal(entry));
    let insides = groups.filter_map(|groups| groups.get(1).or(groups.get(2)));
    let base = entry.value.start;
    let mut lists: Vec<_> =
        insides.map(|inside| List::of_commas(document.text(), base + inside.start()..base + inside.end())).collect();
    lists.extend(document.list(entry));
    lists
}

fn list_edit(document: &Document, list: &List, place: Place, version: &str, is_added: bool) -> Option<Edit> {
    let wanted = numbers(version);
    let before = &document.text()[..list.items.first()?.start];
    let items = list.texts().into_iter().enumerate();
    let peers: Vec<_> =
        items.filter_map(|(index, item)| versioned(index, item, place, before.ends_with("py3{"))).collect();
    let existing = peers.iter().find(|peer| peer.numbers == wanted);
    if !is_added {
        return list.remove(existing.filter(|_| list.items.len() > 1)?.index);
    }
    let below = peers.iter().filter(|peer| peer.numbers < wanted).max_by_key(|peer| &peer.numbers);
    let peer = below.or(peers.iter().min_by_key(|peer| &peer.numbers)).filter(|_| existing.is_none())?;
    let spelling = match place {
        Place::Tox if before.ends_with("py3{") => wanted.last()?.to_string(),
        Place::Tox if !peer.spelling.contains('.') => version.replace('.', ""),
        _ => version.to_owned(),
    };
    let text = unquoted(peer.literal).replacen(peer.spelling, &spelling, 1);
    // YAML reads a bare 3.10 as the number 3.1.
    let needs_quotes = document.format == Format::Yaml
        && quote_of(peer.literal).is_none()
        && text.contains('.')
        && text.ends_with('0');
    let item = if needs_quotes { double_quoted(&text) } else { quoted_like(peer.literal, &text) };
    let is_descending = peers.first()?.numbers > peers.last()?.numbers;
    list.insert(peer.index + usize::from(below.is_some() != is_descending), &item)
}

fn versioned(index: usize, literal: &str, place: Place, is_minor_only: bool) -> Option<Versioned<'_>> {
    let text = unquoted(literal);
    let (_, spelling) = match place {
        Place::Classifiers => regex_captures!(r"^Programming Language :: Python :: ([0-9]+\.[0-9]+)$", text)?,
        Place::Tox => regex_captures!(r"^(?:py)?([0-9][0-9.]*)(?:-.*)?$", text)?,
        _ => regex_captures!(r"^([0-9]+(?:\.[0-9]+)*)(?:\.x)?$", text)?,
    };
    let numbers = match place {
        Place::Tox if is_minor_only => numbers(&format!("3.{spelling}")),
        Place::Tox if !spelling.contains('.') => numbers(&format!("{}.{}", &spelling[..1], &spelling[1..])),
        _ => numbers(spelling),
    };
    // For tox, `py3` is any Python 3.
    (place != Place::Tox || numbers.len() > 1).then_some(Versioned { index, literal, spelling, numbers })
}
