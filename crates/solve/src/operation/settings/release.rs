//! Sets the project's own version, in its manifest and wherever that is mirrored.

use kinglet_base::ProjectPath;
use lazy_regex::{regex_captures, regex_is_match};

use super::document::{Change, Document};
use super::entries::{Entry, Format};
use super::lookup::is_own;
use super::wording::{SET, Wording};
use crate::draft::Draft;
use crate::operation::{Step, ValueChange};
use crate::request::{Cue, Request};

/// Each manifest, with the keys under which it may give the project's version.
const VERSION_KEYS: [(&str, &str); 7] = [
    ("pyproject.toml", "project.version"),
    ("pyproject.toml", "tool.poetry.version"),
    ("setup.cfg", "metadata.version"),
    ("setup.py", "setup.version"),
    ("package.json", "version"),
    ("Cargo.toml", "package.version"),
    ("Cargo.toml", "workspace.package.version"),
];

static VERSION: Cue = Cue::new("version, __version__, versión, versão, верси*, 版本, 版本号, バージョン");
static BUMP: Cue = Cue::new("bump");
static INCIDENTAL: Cue = Cue::new("number, package, package's, crate, library, app, release, everywhere, up");
static PARTS: [Cue; 3] = [Cue::new("major"), Cue::new("minor"), Cue::new("patch")];

pub fn set_version(step: &Step, draft: &Draft) -> Option<Change> {
    let mut wording = Wording::new(step.order);
    let is_about_version = wording.take(&VERSION);
    let mut versions = wording.take_versions();
    if versions.is_empty() && is_about_version {
        versions.extend(released_version(step.whole));
    }
    let is_bare_bump =
        step.order.says(&BUMP) && step.subject.is_none() && versions.iter().all(|new| new.split('.').count() == 3);
    let part = PARTS.iter().position(|part| wording.take(part));
    let files = wording.take_files(draft);
    wording.take(&INCIDENTAL);
    if !(wording.take(&SET) && (is_about_version || is_bare_bump) && wording.rest().is_empty()) {
        return None;
    }
    let mentions_version =
        draft.containing("version").into_iter().chain(draft.containing("VERSION")).chain(draft.containing("Version"));
    let candidates: Vec<ProjectPath> = mentions_version.filter(is_own).collect();
    let documents = Document::all(draft, |path| {
        candidates.contains(path)
            && (Format::of(path) == Format::Code || VERSION_KEYS.iter().any(|(file, _)| *file == path.as_str()))
    });
    let old = current_version(&documents)?;
    let new = match (&versions[..], part) {
        ([new], _) => (*new).to_owned(),
        ([from, new], _) if *from == old => (*new).to_owned(),
        ([], Some(part)) => next_version(old, part)?,
        _ => return None,
    };
    let mut edited = Vec::new();
    let mut caveats = Vec::new();
    for document in &documents {
        let holds_version = |entry: &&Entry| {
            (is_declared(document, entry) || is_mirror(document, entry)) && document.value(entry) == old
        };
        let edits: Vec<_> =
            document.entries.iter().filter(holds_version).map(|entry| document.replacement(entry, &new)).collect();
        if files.is_empty() || files.contains(document.path()) {
            edited.extend(document.with_edits(&edits));
        } else if !edits.is_empty() {
            caveats.push(format!("{} still has the version {old}", document.path()));
        }
    }
    let mut change = Change::new(edited, format!("Set the version to {new}"))?;
    change.done.caveats = caveats;
    change.done.replaced = Some(ValueChange { old: old.to_owned(), new });
    Some(change)
}

/// Finds the version in "Release 1.2.0. Bump the version", which the order itself lacks.
fn released_version(request: &Request) -> Option<&str> {
    let (_, version) = regex_captures!(r"(?i)\b(?:releas\w*|cut\w*|ship\w*|tag\w*) v?(\d+\.\d+\.\d+)", &request.brief)?;
    Some(version)
}

/// Returns the version that the manifest gives, or else the one in `__version__`, unless there are several.
fn current_version(documents: &[Document]) -> Option<&str> {
    let entries = documents.iter().flat_map(|document| document.entries.iter().map(move |entry| (document, entry)));
    let numbered =
        entries.filter(|(document, entry)| regex_is_match!(r"^[0-9]+\.[0-9][\w.+-]*$", document.value(entry)));
    let (declared, others): (Vec<_>, Vec<_>) = numbered.partition(|(document, entry)| is_declared(document, entry));
    let in_code = others.into_iter().filter(|(_, entry)| entry.keys == ["__version__"]).collect();
    let sources: Vec<_> = if declared.is_empty() { in_code } else { declared };
    let mut versions = sources.into_iter().map(|(document, entry)| document.value(entry));
    versions.next().filter(|first| versions.all(|other| other == *first))
}

fn is_declared(document: &Document, entry: &Entry) -> bool {
    VERSION_KEYS.contains(&(document.path().as_str(), &entry.keys.join(".")))
}

fn is_mirror(document: &Document, entry: &Entry) -> bool {
    document.format == Format::Code && entry.name().trim_matches('_').eq_ignore_ascii_case("version")
}

/// Adds one to a part of a version of three numbers, and resets the parts after it.
fn next_version(old: &str, part: usize) -> Option<String> {
    let numbers: Vec<u32> = old.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let mut numbers: [u32; 3] = numbers.try_into().ok()?;
    numbers[part] = numbers[part].checked_add(1)?;
    numbers[part + 1..].fill(0);
    Some(numbers.map(|number| number.to_string()).join("."))
}
