//! Adds a dictated entry to the changelog, in the file's own format.

use kinglet_lang::Span;
use lazy_regex::{regex, regex_captures, regex_find, regex_is_match};

use super::document::{Change, Document};
use super::wording::{ADD, Wording};
use crate::draft::Draft;
use crate::edit::Edit;
use crate::operation::Step;
use crate::request::Cue;

static CHANGELOG: Cue = Cue::new("changelog, change log, release notes, changes, history, news, 更新日志, 変更履歴");
static BEFORE_TEXT: Cue = Cue::new("saying, saying that, that says, that reads, noting, noting that, that, :, ：");
static INCIDENTAL: Cue = Cue::new(
    "entry, line, note, bullet, item, under, section, heading, version, unreleased, next, release, mention, record, \
     write, update, top",
);
static KINDS: Cue = Cue::new("added, changed, deprecated, removed, fixed, security");

/// A heading in Markdown or reStructuredText.
struct Heading<'t> {
    title: &'t str,
    /// It includes any underline.
    span: Span,
    /// The hashes before the title, or the first character of the underline.
    mark: &'t str,
}

pub fn add_changelog_entry(step: &Step, draft: &Draft) -> Option<Change> {
    let mut wording = Wording::new(step.order);
    let text = dictated(step, &mut wording)?;
    let files = wording.take_files(draft);
    let is_named = wording.take(&CHANGELOG) || !files.is_empty();
    let versions = wording.take_versions();
    wording.take(&ADD);
    wording.take(&INCIDENTAL);
    let kind = wording.take_all(|token| KINDS.opens(token.text)).pop();
    if !is_named || !wording.rest().is_empty() || versions.len() > 1 {
        return None;
    }
    let mut changelogs = Document::all(draft, |path| {
        let is_changelog =
            regex_is_match!(r"(?i)^(?:changelog|changes|history|news)(?:\.(?:md|rst|txt))?$", path.file_name());
        is_changelog && (files.is_empty() || files.contains(path))
    });
    changelogs.sort_by_key(|document| document.path().as_str().matches('/').count());
    let document = changelogs.first()?;
    let edit = entry_edit(document.text(), text, versions.first().copied(), kind.map(|kind| kind.text))?;
    Change::new(vec![document.edited(edit)?], "Added an entry".to_owned())
}

/// Takes the entry's text out of the step.
fn dictated<'r>(step: &Step<'r>, wording: &mut Wording<'r>) -> Option<&'r str> {
    let brief = step.order.brief.as_str();
    let start = BEFORE_TEXT.find(&step.order.prose).map(|cue| cue.end);
    let quotation = wording.tokens.iter().find(|token| token.is_quoted && token.text.contains(' ')).cloned();
    let opens_text = |offset: usize| {
        start.is_none_or(|start| offset < start || !brief[start..offset].contains(char::is_alphanumeric))
    };
    if let Some(quotation) = quotation.filter(|quotation| opens_text(quotation.span.start)) {
        wording.take_all(|token| token.span == quotation.span);
        wording.take(&BEFORE_TEXT);
        return Some(quotation.text);
    }
    let start = start?;
    wording.take_all(|token| token.span.start >= start);
    wording.take(&BEFORE_TEXT);
    let text = brief[start..].trim_start_matches(':').trim();
    // In "an entry that describes this change", the text is left to the writer.
    let is_described = regex_is_match!(r"^(?:describes|explains|mentions|covers|summari[sz]es|lists|notes)\b", text);
    (text.contains(' ') && !text.contains('\n') && !is_described).then_some(text)
}

fn headings(text: &str) -> Vec<Heading<'_>> {
    let pattern = regex!(r"(?m)^(?:(#+) +(.+)|([^\s*+=~^-].*)\n([-=~^+*])[-=~^+*]{2,} *)$");
    let heading = |groups: regex::Captures<'_>| {
        Some((
            groups.get(2).or(groups.get(3))?.range(),
            groups.get(1).or(groups.get(4))?.range(),
            groups.get_match().range(),
        ))
    };
    pattern
        .captures_iter(text)
        .filter_map(heading)
        .map(|(title, mark, span)| Heading { title: &text[title], span, mark: &text[mark] })
        .collect()
}

impl Heading<'_> {
    fn version(&self) -> Option<&str> {
        regex_find!(r"[0-9]+(?:\.[0-9]+)+", self.title)
    }

    fn is_unreleased(&self) -> bool {
        let is_branch = regex_is_match!(r"(?i)^\W*(?:main|master|trunk|head|next|dev|pending)\W*$", self.title);
        is_branch || regex_is_match!(r"(?i)unrel[ea]|upcoming|in development|next release|not yet released", self.title)
    }

    /// Writes a heading of the same level.
    fn sibling(&self, title: &str) -> String {
        match self.mark.starts_with('#') {
            true => format!("{} {title}", self.mark),
            false => format!("{title}\n{}", self.mark.repeat(title.chars().count())),
        }
    }
}

fn entry_edit(log: &str, text: &str, version: Option<&str>, kind: Option<&str>) -> Option<Edit> {
    let headings = headings(log);
    let releases: Vec<_> =
        headings.iter().filter(|heading| heading.version().is_some() || heading.is_unreleased()).collect();
    let latest = releases.first()?;
    let line = bullet(&log[latest.span.end..], text);
    let is_meant =
        |release: &&&Heading| if version.is_some() { release.version() == version } else { release.is_unreleased() };
    let gap = if log[latest.span.end..].starts_with("\n\n") { "\n\n" } else { "\n" };
    let peer = headings.iter().find(|heading| KINDS.opens(heading.title));
    let kind = kind.or_else(|| kind_of(text));
    let subheading = kind.zip(peer).map_or(String::new(), |(kind, peer)| peer.sibling(&capitalised(kind)) + gap);
    let Some(release) = releases.iter().find(is_meant) else {
        let title = version.unwrap_or("Unreleased");
        let title = match regex_find!(r"^(?:\[|[Vv]ersion |v)", latest.title) {
            Some("[") => format!("[{title}]"),
            Some(prefix) if version.is_some() => format!("{prefix}{title}"),
            _ => title.to_owned(),
        };
        let next = releases.iter().find(|release| !release.is_unreleased()).unwrap_or(latest);
        return Some(Edit::insert(next.span.start, format!("{}{gap}{subheading}{line}\n\n", latest.sibling(&title))));
    };
    let next_release = releases.iter().find(|next| next.span.start > release.span.start);
    let release_end = next_release.map_or(log.len(), |next| next.span.start);
    let parts: Vec<_> =
        headings.iter().filter(|part| (release.span.end..release_end).contains(&part.span.start)).collect();
    let part = parts.iter().find(|part| kind.is_some_and(|kind| part.title.eq_ignore_ascii_case(kind)));
    let start = part.unwrap_or(release).span.end;
    let is_new_part = part.is_none() && !subheading.is_empty();
    let next_part = parts.iter().find(|next| next.span.start > start && !is_new_part);
    let body = &log[start..next_part.map_or(release_end, |next| next.span.start)];
    Some(match regex!(r"(?m)^ *[-*+] .*(?:\n[ \t]+\S.*)*").find_iter(body).last() {
        Some(last) if is_new_part => Edit::insert(start + last.end(), format!("\n\n{subheading}{line}")),
        Some(last) => Edit::insert(start + last.end(), format!("\n{line}")),
        None => Edit::insert(start, format!("{gap}{}{line}", if is_new_part { &subheading } else { "" })),
    })
}

/// Returns the part of a release in which an entry belongs, if its first word tells.
fn kind_of(text: &str) -> Option<&'static str> {
    let kinds = [
        ("add", "Added"),
        ("fix", "Fixed"),
        ("remov", "Removed"),
        ("drop", "Removed"),
        ("deprecat", "Deprecated"),
        ("chang", "Changed"),
    ];
    kinds.into_iter().find(|(stem, _)| text.to_lowercase().starts_with(stem)).map(|(_, kind)| kind)
}

/// Writes `text` with the bullet that the entries in `log` have.
fn bullet(log: &str, text: &str) -> String {
    let marker = regex_captures!(r"(?m)^( *[-*+] +)\S", log).map_or("- ", |(_, marker)| marker);
    format!("{marker}{text}")
}

fn capitalised(word: &str) -> String {
    word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_joins_the_section_of_what_is_not_released_and_no_other() {
        for (title, is_joined) in [("Main", true), ("[Unrelased]", true), ("Contents", false), ("2025-03-01", false)] {
            let log = format!("## {title}\n\n- Old\n\n## 1.0\n\n- First\n");
            let edited = entry_edit(&log, "New", None, None).unwrap().apply(&log).unwrap();
            assert_eq!(edited.contains("- Old\n- New"), is_joined, "{edited}");
        }
    }
}
