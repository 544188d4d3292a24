//! Tools that change files.
//!
//! Invariant: a call changes all that it names or nothing, and never drops code that the model only left out.

use kinglet_model::reading::{self, EditKind, TEXT_EDITS, TextEdit};
use kinglet_solve::verify::syntax_error;
use kinglet_workspace::edit::{self, EditError, Replacement};
use kinglet_workspace::{ChangeSet, FileChange, ProjectPath, Text, elision, fingerprint};

use super::looking::text_of;
use super::{Arguments, Failure, Offered, Outcome, Tool, advice, missing, place};
use crate::agent::Agent;
use crate::editing;
use crate::session::Session;
use crate::wording::list;

const LARGEST_WRITE: usize = 5_000_000;
/// What a file that the model has not read may lose to a `write`.
const MOST_LINES_LOST_UNSEEN: usize = 5;

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "edit",
        aliases: "edit_file str_replace replace_in_file search_replace multi_edit",
        parameters: "path old_text new_text",
        description: "Replace text in a file",
        offered: Offered::Always,
        run: edit,
    },
    Tool {
        name: "write",
        aliases: "write_file create_file write_to_file save_file",
        parameters: "path content",
        description: "Create a file",
        offered: Offered::Always,
        run: write,
    },
    Tool {
        name: TEXT_EDITS,
        aliases: "apply_patch apply_diff",
        parameters: "",
        description: "",
        offered: Offered::Never,
        run: patch,
    },
];

/// A file as it is, and as a call would leave it.
struct Draft {
    path: ProjectPath,
    original: Option<Text>,
    text: Option<String>,
}

impl Draft {
    fn open(session: &Session, written: &str) -> Result<Self, Failure> {
        let path = place(session, written)?;
        let original = path.under(session.workspace.root()).exists().then(|| text_of(session, &path)).transpose()?;
        Ok(Self { text: original.as_ref().map(|text| text.view().to_owned()), path, original })
    }

    fn replace(&mut self, session: &Session, mut replacements: &[Replacement]) -> Result<(), Failure> {
        if let [first, rest @ ..] = replacements
            && first.old.trim().is_empty()
            && self.text.as_ref().is_none_or(|text| text.trim().is_empty())
        {
            (self.text, replacements) = (Some(first.new.clone()), rest);
        }
        let (path, text) = (&self.path, self.text.as_ref().ok_or_else(|| missing(session, &self.path))?);
        self.text = Some(edit::apply(text, replacements).or_else(|error| match (&error, replacements) {
            (EditError::NotFound { .. }, [only]) if only.new.trim().len() > 8 && text.contains(only.new.trim()) => {
                advice(format!("{path} already has the new text, and not the old; go on to what is left, or answer"))
            }
            _ => advice(format!("nothing was changed in {path}: {error}")),
        })?);
        Ok(())
    }

    fn change(self, session: &Session) -> Result<FileChange, Failure> {
        let Self { path, original, text } = self;
        let (before, after) = (original.as_ref().map_or("", Text::view), text.as_deref().unwrap_or(""));
        if after.len() > before.len() + LARGEST_WRITE {
            return advice("that is too much to write at once");
        } else if let Some(line) = elision::placeholder(before, after).filter(|_| original.is_some()) {
            return advice(format!(
                "nothing was changed: `{line}` stands for code that would be lost; use edit on only the lines that change"
            ));
        } else if loses_key(session, before, after) {
            return advice("nothing was changed: [key] hides a real key, which would be lost; use edit on other lines");
        }
        let after = match (&original, text) {
            (Some(original), Some(text)) => Some(original.edited(&text.replace("\r\n", "\n")).ok_or_else(|| {
                Failure::Advice(format!(
                    "{path} is not UTF-8, so only ASCII can be added to it, on lines that have nothing else; tell the user to convert it"
                ))
            })?),
            (_, text) => text.map(String::into_bytes),
        };
        Ok(FileChange { path, before: original.map(|text| text.bytes().to_vec()), after })
    }
}

/// A model is shown `[key]` for a key, and copies that.
pub fn loses_key(session: &Session, before: &str, after: &str) -> bool {
    after.contains("[key]") && !before.contains("[key]") && session.user.keys.hide(before) != before
}

fn apply(agent: &mut Agent, drafts: Vec<Draft>) -> Outcome {
    let session = &mut agent.chat.session;
    if session.gate.read_only {
        return advice("you may only read now; answer with what you would change");
    }
    let mut changes = ChangeSet(drafts.into_iter().map(|draft| draft.change(session)).collect::<Result<_, _>>()?);
    changes.0.retain(|change| change.before != change.after);
    if changes.0.is_empty() {
        return advice("that changes nothing, since the new text is the same as the old");
    }
    editing::offer(session, changes.clone(), "edit").map_err(Failure::EndsTurn)?;
    agent.chat.seen.extend(
        changes.0.iter().map(|change| (change.path.clone(), fingerprint(change.after.as_deref().unwrap_or_default()))),
    );
    let broken = changes.0.iter().filter_map(syntax_error).filter(|_| agent.chat.session.settings.agent.verify);
    let broken = String::from_iter(broken.map(|it| format!("\n{} now has a {}\nCorrect that.", it.subject, it.detail)));
    let dangling = String::from_iter(
        crate::map::dangling(&agent.chat.session, &changes).iter().map(|it| format!("\n{it}. Correct that.")),
    );
    Ok(format!("Changed {}.{broken}{dangling}", list(changes.paths())))
}

fn edit(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let Some(mut edits) = arguments.objects("edits") else {
        return advice("edits cannot be read; give path, old_text and new_text");
    };
    if edits.is_empty() || arguments.text("old_text").is_some() {
        edits.push(arguments.clone());
    }
    let (session, mut drafts) = (&agent.chat.session, Vec::new());
    let path = |edit: &Arguments| edit.word("path").map_or_else(|| arguments.required("path"), Ok);
    for group in edits.chunk_by(|a, b| a.word("path") == b.word("path")) {
        let replacements = group.iter().map(|edit| {
            let everywhere = edit.flag("replace_all") || arguments.flag("replace_all");
            Ok(Replacement { old: edit.required("old_text")?, new: edit.required("new_text")?, everywhere, line: None })
        });
        let replacements = replacements.collect::<Result<Vec<_>, Failure>>()?;
        draft_of(session, &mut drafts, &path(&group[0])?)?.replace(session, &replacements)?;
    }
    apply(agent, drafts)
}

fn draft_of<'d>(session: &Session, drafts: &'d mut Vec<Draft>, written: &str) -> Result<&'d mut Draft, Failure> {
    let draft = Draft::open(session, written)?;
    let at = drafts.iter().position(|known| known.path == draft.path).unwrap_or_else(|| {
        drafts.push(draft);
        drafts.len() - 1
    });
    Ok(&mut drafts[at])
}

fn write(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let (mut draft, content) =
        (Draft::open(&agent.chat.session, &arguments.required("path")?)?, arguments.required("content")?);
    if let Some(original) = &draft.original {
        let (path, old, seen) = (&draft.path, original.view(), agent.chat.seen.get(&draft.path));
        let lost = elision::lines_lost(old, &content);
        if seen.is_some_and(|seen| *seen != fingerprint(original.bytes())) {
            return advice(format!("{path} has changed since you read it; read it again first"));
        } else if lost > MOST_LINES_LOST_UNSEEN && (seen.is_none() || lost * 2 > old.lines().count())
            || (lost > 0 && content.trim().is_empty())
        {
            return advice(format!(
                "nothing was changed: that would drop {lost} lines of {path}; use edit on only the lines that change"
            ));
        }
    }
    draft.text = Some(content);
    apply(agent, vec![draft])
}

fn text_edits(arguments: &Arguments) -> Result<Vec<TextEdit>, Failure> {
    let written = ["patch", "diff", "input", "content"].iter().find_map(|key| arguments.text(key));
    let edits = match written {
        Some(text) => reading::text_edits(&format!("{text}\n")).ok(),
        None => arguments.0.get("edits").and_then(|edits| serde_json::from_value(edits.clone()).ok()),
    };
    let mut edits: Vec<TextEdit> = edits.unwrap_or_default();
    edits.retain(|edit| edit.kind == EditKind::Delete || !(edit.old.is_empty() && edit.new.is_empty()));
    edits
        .iter_mut()
        .filter(|edit| edit.path.is_empty())
        .for_each(|edit| edit.path = arguments.word("path").unwrap_or_default());
    if edits.is_empty() { advice("that is no patch; use edit") } else { Ok(edits) }
}

/// Whether code under a file's name is all of that file, changed, and not a quotation or a part.
fn is_whole(draft: &Draft, listing: &str) -> bool {
    let Some(old) = &draft.text else { return true };
    let filled = Vec::from_iter(old.lines().map(str::trim).filter(|line| !line.is_empty()));
    let kept = filled.iter().filter(|line| listing.lines().any(|new| new.trim() == **line)).count();
    !old.contains(listing.trim())
        && elision::lines_lost(old, listing) <= filled.len() / 10
        && (kept * 2 >= filled.len() || filled.len() <= 2)
}

/// `None` for a call that is no patch.
pub fn patched_files(name: &str, arguments: &Arguments) -> Option<std::collections::BTreeSet<String>> {
    (name == TEXT_EDITS).then(|| text_edits(arguments).unwrap_or_default().into_iter().map(|edit| edit.path).collect())
}

/// False for a reply's text edits that are only excerpts.
pub fn is_applicable(session: &Session, name: &str, arguments: &Arguments) -> bool {
    let is_excerpt = |edit: &TextEdit| {
        edit.kind == EditKind::Listing
            && !Draft::open(session, &edit.path).is_ok_and(|draft| is_whole(&draft, &edit.new))
    };
    name != TEXT_EDITS || text_edits(arguments).is_ok_and(|edits| !edits.iter().all(is_excerpt))
}

fn patch(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let (session, mut edits, mut drafts) = (&agent.chat.session, text_edits(arguments)?, Vec::new());
    for edit in edits.iter_mut().filter(|edit| edit.path.is_empty()) {
        let holds_it =
            |path: &&ProjectPath| text_of(session, path).is_ok_and(|text| text.view().contains(edit.old.trim()));
        match Vec::from_iter(agent.chat.seen.keys().filter(holds_it))[..] {
            [only] if !edit.old.trim().is_empty() => edit.path = only.to_string(),
            _ => return advice("nothing was changed, since no file is named; use edit"),
        }
    }
    for group in edits.chunk_by(|a, b| a.path == b.path && (a.kind, b.kind) == (EditKind::Replace, EditKind::Replace)) {
        let draft = draft_of(session, &mut drafts, &group[0].path)?;
        let replacement = |edit: &TextEdit| Replacement {
            old: edit.old.clone(),
            new: edit.new.clone(),
            everywhere: false,
            line: edit.line,
        };
        match group[0].kind {
            EditKind::Replace => draft.replace(session, &Vec::from_iter(group.iter().map(replacement)))?,
            EditKind::Delete => draft.text = None,
            EditKind::Listing if is_whole(draft, &group[0].new) => draft.text = Some(group[0].new.clone()),
            EditKind::Listing => {
                return advice(format!("nothing was changed, since that is only a part of {}; use edit", draft.path));
            }
        }
    }
    apply(agent, drafts)
}
