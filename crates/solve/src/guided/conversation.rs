//! Lets a request such as "now let it take a list" follow on from the last exchange.

use kinglet_base::{ChangeSet, ProjectPath};
use kinglet_lang::{DefinitionKind, line_start};

use super::place::Place;
use crate::draft::Draft;
use crate::edit::difference;
use crate::error::RequestResult;
use crate::request::{Cue, Request};

/// A hunk has this many bytes of the lines above it, so that its place can be found again.
const CONTEXT_BYTES: usize = 200;

/// Opens a message that goes on from the last one.
static CONTINUATION: Cue = Cue::new(
    "no, nope, ok, okay, hm, hmm, oh, and, but, also, now, actually, wait, sorry, oops, you, almost, good, great, nice, \
     thanks, it, that, make it, let it, give it, have it, make that, does it, is it, what if, what about, why, same, \
     нет, теперь, ahora, nein, jetzt, non, maintenant",
);
/// Opens a message that wants the last diff, with something more.
static CORRECTION: Cue = Cue::new("and, also, but, you forgot, you missed, almost, good but, yes but");
/// Refers to what the last message was about.
static PRONOUN: Cue = Cue::new("it, its, that, this, there, them");

/// The last exchange of a conversation.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Earlier {
    /// What the user asked then.
    pub request: String,
    /// The lines that the reply was about, each as a file and a line number from 1.
    pub lines: Vec<(ProjectPath, usize)>,
    /// The change that was shown and not applied. The lines are counted with it.
    pub unapplied: Vec<Hunk>,
    /// Whether that change was only a guess.
    pub was_guess: bool,
}

/// A change to one file, in a form that can be made again if the file has not changed there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    /// The file that it changes.
    pub path: ProjectPath,
    /// The old lines, after some unchanged ones.
    pub old: String,
    /// The new lines, after the same unchanged ones.
    pub new: String,
}

impl Hunk {
    /// Returns one hunk for each file of `changes`.
    pub fn all_of(changes: &ChangeSet) -> Vec<Self> {
        let hunks = changes.0.iter().filter_map(|change| {
            let [before, after] = change.views();
            let edit = difference(&before, &after)?;
            let context = &before[line_start(&before, edit.span.start.saturating_sub(CONTEXT_BYTES))..edit.span.start];
            let old = format!("{context}{}", &before[edit.span]);
            Some(Self { path: change.path.clone(), old, new: format!("{context}{}", edit.text) })
        });
        hunks.collect()
    }
}

impl Earlier {
    /// Returns `project` with the change that was not applied, or `None` if that no longer fits it.
    pub(super) fn resumed<'d>(&self, project: &Draft<'d>) -> RequestResult<Option<Draft<'d>>> {
        let mut draft = project.clone();
        for hunk in &self.unapplied {
            let source = draft.source(&hunk.path)?;
            if source.text.matches(&hunk.old).count() != 1 {
                return Ok(None);
            }
            draft.write(hunk.path.clone(), source.text.replace(&hunk.old, &hunk.new));
        }
        Ok(Some(draft))
    }
}

/// Returns `request` together with the one that `failed`, if it only adds to that. Otherwise it is returned as it is.
pub fn retried(request: &Request, failed: &Earlier) -> Request {
    if CONTINUATION.opens(&request.prose) && !request.asks() {
        Request::new(&format!("{}\n{}", failed.request, request.text))
    } else {
        request.clone()
    }
}

/// Returns the places of the `earlier` exchange if `request` follows on from it, definitions first. Otherwise it
/// returns none.
pub fn subject(request: &Request, earlier: Option<&Earlier>, draft: &Draft) -> RequestResult<Vec<Place>> {
    let Some(earlier) = earlier else { return Ok(Vec::new()) };
    let mut places: Vec<Place> = Vec::new();
    for (path, line) in &earlier.lines {
        let region = draft.regions_in(path)?.into_iter().find(|region| region.lines.contains(line));
        if let Some(region) = region.filter(|region| places.iter().all(|known| known.region != *region)) {
            places.push(Place::at(region, draft)?);
        }
    }
    places.sort_by_key(|place| {
        (place.region.is_test, place.region.kind != DefinitionKind::Function, place.region.name.is_empty())
    });
    let corrects_diff = !earlier.unapplied.is_empty() && CORRECTION.opens(&request.prose);
    Ok(if corrects_diff || follows_on(request, &places, draft)? { places } else { Vec::new() })
}

/// Whether `request` goes on about `subject`: it has the words for that, and names nothing else before its pronoun.
fn follows_on(request: &Request, subject: &[Place], draft: &Draft) -> RequestResult<bool> {
    let pronoun = PRONOUN.find(&request.prose);
    let opening = Request::new(&request.brief[..pronoun.as_ref().map_or(request.brief.len(), |pronoun| pronoun.start)]);
    let is_subject = |name: &str| subject.iter().any(|place| place.region.name == name || place.code().contains(name));
    for name in opening.names().into_iter().filter(|name| !is_subject(name)) {
        if !draft.symbols(name)?.is_empty() {
            return Ok(false);
        }
    }
    let is_in_subject = |file: &&ProjectPath| subject.iter().any(|place| place.region.path == **file);
    let names_other_file = !draft.map.files_in_text(&request.brief).iter().all(is_in_subject);
    let opens_with_pronoun = pronoun.is_some() && opening.terms.len() <= 1;
    Ok(!names_other_file && (CONTINUATION.opens(&request.prose) || opens_with_pronoun))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operation::testing::with_draft;

    #[test]
    fn a_message_follows_on_unless_it_has_a_subject_of_its_own() {
        with_draft(&[("a.py", "def load_rows():\n    return 1\n\n\ndef save_rows():\n    return 2\n")], |draft| {
            let earlier = Earlier { lines: vec![(ProjectPath::new("a.py").unwrap(), 2)], ..Earlier::default() };
            for (text, follows) in [
                ("no, 30", true),
                ("you forgot to pass it on to save_rows", true),
                ("document it", true),
                ("now make save_rows return 3", false),
                ("the export is slow, speed it up", false),
            ] {
                assert_eq!(!subject(&Request::new(text), Some(&earlier), draft).unwrap().is_empty(), follows, "{text}");
            }
        });
    }
}
