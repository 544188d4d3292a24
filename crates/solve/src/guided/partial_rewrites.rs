//! Cuts a model's rewrite into its hunks, so that those which the request did not ask for can be left out.

use kinglet_base::indentation;

use super::comments::keep_leading_comments;
use super::draft::CodeDraft;
use super::request::Request;
use super::terms::shared_terms;
use crate::edit::{Edit, changed_words, hunks};
use crate::listing::indented;

/// At most this many hunks of a rewrite are tried by themselves.
const MAX_SINGLE_HUNKS: usize = 6;
/// The prior, in nats, of a draft that has all the hunks that seem to be meant.
const WHOLE_REWRITE_PRIOR: f32 = 1.2;
/// The prior, in nats, of a draft that has one hunk or one line of the rewrite.
const SINGLE_HUNK_PRIOR: f32 = 0.0;
/// The prior, in nats, of a draft that inserts a hunk before the lines that the model replaced with it.
const INSERTED_HUNK_PRIOR: f32 = -1.0;
/// Two lines are nearly the same if their similarity, from 0 to 1, is at least this.
const MIN_SIMILARITY: f32 = 0.75;

/// Collects distinct drafts of one text. A duplicate is dropped, so the first draft's prior is kept.
struct DraftSet<'o> {
    old: &'o str,
    drafts: Vec<CodeDraft>,
}

impl DraftSet<'_> {
    /// Adds the draft that makes all of `edits`, which must be in order.
    fn add(&mut self, edits: &[&Edit], prior: f32) {
        let Some(edited) = edits.iter().rev().try_fold(self.old.to_owned(), |code, edit| edit.apply(&code)) else {
            return;
        };
        let code = edited.trim_end_matches('\n');
        if self.drafts.iter().all(|known| known.code != code) {
            self.drafts.push(CodeDraft { code: code.to_owned(), prior });
        }
    }
}

/// Makes drafts from subsets of the hunks that turn `old` into `new`: all except unrequested deletions, only those
/// relevant to the request, and each hunk alone.
pub fn drafts_from_rewrite(request: &Request, old: &str, new: &str) -> Vec<CodeDraft> {
    let new = indented(&without_new_imports(old, new), indentation(old));
    let old = format!("{old}\n");
    let all_hunks: Vec<_> =
        hunks(&old, &format!("{new}\n")).into_iter().filter_map(|hunk| keep_leading_comments(&old, hunk)).collect();
    let first_hunks = &all_hunks[..all_hunks.len().min(MAX_SINGLE_HUNKS)];
    let is_relevant = |hunk: &Edit| bears_on_request(request, &old, hunk);
    let mut set = DraftSet { old: &old, drafts: Vec::new() };

    let harmless: Vec<_> = all_hunks.iter().filter(|hunk| !hunk.text.trim().is_empty() || is_relevant(hunk)).collect();
    set.add(&harmless, WHOLE_REWRITE_PRIOR);
    let relevant: Vec<_> = all_hunks.iter().filter(|hunk| is_relevant(hunk)).collect();
    set.add(&relevant, WHOLE_REWRITE_PRIOR);
    for hunk in first_hunks {
        set.add(&[hunk], SINGLE_HUNK_PRIOR);
    }
    // The model may have written over a check or an item that it should have kept.
    for hunk in first_hunks.iter().filter(|hunk| !hunk.span.is_empty() && is_check_or_item(&hunk.text)) {
        set.add(&[&Edit::insert(hunk.span.start, &hunk.text)], INSERTED_HUNK_PRIOR);
    }
    // The model may also have written the right line in the wrong place.
    for line in first_hunks.iter().flat_map(|hunk| hunk.text.lines()) {
        if let Some(edit) = replace_similar_line(&old, line)
            && is_relevant(&edit)
        {
            set.add(&[&edit], SINGLE_HUNK_PRIOR);
        }
    }
    set.drafts
}

/// Drops the imports that open `new`, unless `old` has imports too. What the code needs is imported later, at the top
/// of its file.
fn without_new_imports(old: &str, new: &str) -> String {
    let had_imports = old.lines().any(is_import);
    let kept = new.lines().skip_while(|line| !had_imports && (line.is_empty() || is_import(line)));
    kept.collect::<Vec<_>>().join("\n")
}

fn is_import(line: &str) -> bool {
    ["import ", "from ", "use "].iter().any(|keyword| line.starts_with(keyword))
}

/// Whether `hunk` removes or adds a word or a value of the request.
fn bears_on_request(request: &Request, old: &str, hunk: &Edit) -> bool {
    let (removed, added) = changed_words(&old[hunk.span.clone()], &hunk.text);
    let changed = [removed, added].concat().join(" ");
    !shared_terms(&request.terms, &changed).is_empty()
        || request.code_tokens().iter().any(|token| changed.contains(token))
}

fn is_check_or_item(code: &str) -> bool {
    code.trim_start().starts_with("if ") || code.trim_end().ends_with(',')
}

/// Returns the edit that puts `line` in place of the line of `old` that is nearly, but not quite, the same.
fn replace_similar_line(old: &str, line: &str) -> Option<Edit> {
    let line = line.trim();
    let old_lines: Vec<_> = old.lines().map(str::trim).collect();
    let closest = *similar::get_close_matches(line, &old_lines, 1, MIN_SIMILARITY).first()?;
    if closest == line {
        return None;
    }
    let start = old.find(closest)?;
    Some(Edit::new(start..start + closest.len(), line))
}
