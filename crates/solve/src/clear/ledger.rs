//! The edits so far, and the findings that there are with them.
//!
//! Invariant: the findings are those that the checkers reported for exactly this draft.

use kinglet_base::ProjectPath;
use kinglet_lang::line_start;
use kinglet_runner::Diagnostic;
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::candidate::{Assumption, Basis, Candidate, Origin, Spot};
use super::lines::LineMoves;
use crate::draft::Draft;
use crate::edit::Edit;
use crate::edit::names::contains_word;
use crate::error::RequestResult;

/// Tells one edit for one finding from all others, whatever else has been edited.
pub type EditKey = (String, String);

#[derive(Clone)]
pub struct Ledger<'d> {
    pub draft: Draft<'d>,
    pub findings: Vec<Finding>,
    pub cleared: Vec<(Diagnostic, Origin)>,
    /// The accepted edits, in order.
    pub steps: Vec<Step<'d>>,
}

#[derive(Clone)]
pub struct Finding {
    pub reported: Diagnostic,
    /// The finding as it is reported for the draft.
    pub current: Diagnostic,
    pub is_wanted: bool,
    /// The edits that have been rejected.
    pub rejected: HashSet<EditKey>,
    /// Those of them that brought up other findings, which they may not do once more has been edited.
    pub premature: Vec<Premature>,
    /// Why the first of them was, or why none can be made.
    pub obstacle: Option<String>,
    /// The edits that have brought it up, the first of which was for a finding of the user's. They cannot stay unless it
    /// is cleared too.
    pub caused_by: Vec<EditKey>,
}

/// An edit that was rejected for a finding that it brought up.
#[derive(Clone)]
pub struct Premature {
    pub key: EditKey,
    /// The message of that finding.
    pub message: String,
    /// How many edits had been accepted by then.
    pub steps: usize,
}

/// An accepted edit.
#[derive(Clone)]
pub struct Step<'d> {
    pub key: EditKey,
    pub basis: Basis,
    pub assumptions: Vec<Assumption>,
    /// The finding that it cleared, with the line that this has in the ledger's draft.
    pub finding: Diagnostic,
    /// The name of the definition that it is in.
    pub definition: String,
    /// The draft that its batch was made on, and that batch up to this edit.
    made_on: Draft<'d>,
    batch: Rc<[Attempt]>,
    count: usize,
}

/// A candidate that has passed the screen.
#[derive(Clone)]
pub struct Attempt {
    /// The index of its finding in the ledger.
    pub finding: usize,
    pub key: EditKey,
    pub candidate: Candidate,
    pub path: ProjectPath,
    /// The line of its finding.
    pub line: usize,
    /// The name of the definition that it is in, or else of its file.
    pub definition: String,
    /// The whole lines that it replaces, with its imports.
    pub hunks: Vec<Edit>,
}

/// The checkers' findings for a batch of attempts, set against those of the ledger.
pub struct Trial<'d> {
    pub draft: Draft<'d>,
    moves: BTreeMap<ProjectPath, LineMoves>,
    /// What has become of each of the ledger's findings.
    successors: Vec<Option<Diagnostic>>,
    pub new: Vec<Diagnostic>,
    /// The new findings that a further edit is expected to clear, each with the edits that have led to it.
    pub owed: Vec<(Diagnostic, Vec<EditKey>)>,
}

impl Finding {
    fn new(diagnostic: Diagnostic, is_wanted: bool) -> Self {
        let current = diagnostic.clone();
        Self {
            reported: diagnostic,
            current,
            is_wanted,
            rejected: HashSet::new(),
            premature: Vec::new(),
            obstacle: None,
            caused_by: Vec::new(),
        }
    }

    /// `text` is that of the finding's file. An edit is told by its line and not by its offset, which other edits move.
    pub fn key_of(&self, candidate: &Candidate, text: &str) -> EditKey {
        let describe = |edit: &Edit| {
            let start = edit.span.start.min(text.len());
            format!("{}«{}»", text.get(line_start(text, start)..start).unwrap_or_default().trim_start(), edit.text)
        };
        let texts = candidate.edits.iter().map(describe);
        (format!("{} {}", self.reported, self.reported.start.column), texts.chain(candidate.import.clone()).collect())
    }

    pub fn reject(&mut self, key: EditKey, reason: String) {
        tracing::debug!(finding = key.0, edit = key.1, reason, "rejected");
        self.rejected.insert(key);
        self.obstacle.get_or_insert(reason);
    }

    pub fn reason(&self) -> &str {
        self.obstacle.as_deref().unwrap_or("no edit was found")
    }
}

impl Attempt {
    pub fn new(spot: &Spot, finding: usize, key: EditKey, candidate: Candidate, hunks: Vec<Edit>) -> Self {
        let path = spot.source.path.clone();
        Self { finding, key, candidate, path, line: spot.finding.start.line, definition: spot.definition_name(), hunks }
    }

    /// Whether the two cannot be made together. An edit that both have, such as an import, is made once.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let clash = |a: &Edit, b: &Edit| {
            a != b && (a.span.start == b.span.start || (a.span.start < b.span.end && b.span.start < a.span.end))
        };
        self.path == other.path && self.hunks.iter().any(|own| other.hunks.iter().any(|hunk| clash(own, hunk)))
    }
}

impl<'d> Step<'d> {
    /// The project with this edit and all before it.
    pub fn draft(&self) -> RequestResult<Draft<'d>> {
        with_batch(&self.made_on, &self.batch[..self.count])
    }
}

/// Returns `draft` with the edits of `batch`.
pub fn with_batch<'d>(draft: &Draft<'d>, batch: &[Attempt]) -> RequestResult<Draft<'d>> {
    let mut edited = draft.clone();
    for (path, hunks) in hunks_by_file(batch) {
        let source = draft.source(&path)?;
        let text = Edit::joined(&source.text, &hunks).and_then(|edit| edit.apply(&source.text));
        edited.write(path, text.unwrap_or_else(|| source.text.clone()));
    }
    Ok(edited)
}

impl<'d> Ledger<'d> {
    pub fn new(
        draft: Draft<'d>,
        diagnostics: impl Iterator<Item = Diagnostic>,
        is_wanted: &dyn Fn(&Diagnostic) -> bool,
    ) -> Self {
        let findings = diagnostics.map(|diagnostic| Finding::new(diagnostic.clone(), is_wanted(&diagnostic))).collect();
        Self { draft, findings, cleared: Vec::new(), steps: Vec::new() }
    }

    pub fn wanted(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_wanted)
    }

    /// The findings that an edit has brought up, and that no other has cleared.
    pub fn owed(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !finding.caused_by.is_empty())
    }

    /// Lets edits be tried again whose new findings were about something that has been edited since.
    pub fn readmit_premature(&mut self) {
        for finding in &mut self.findings {
            let is_overtaken = |premature: &mut Premature| {
                self.steps[premature.steps..].iter().any(|step| contains_word(&premature.message, &step.definition))
            };
            for premature in finding.premature.extract_if(.., is_overtaken) {
                finding.rejected.remove(&premature.key);
                finding.obstacle = None;
            }
        }
    }

    pub fn builds(&self) -> bool {
        !self.findings.iter().any(|finding| finding.current.stops_build)
    }

    /// Pairs each finding with one of `diagnostics`, which the checkers report for the `draft` with `batch`.
    pub fn compare(
        &self,
        batch: &[Attempt],
        draft: Draft<'d>,
        mut diagnostics: Vec<Diagnostic>,
    ) -> RequestResult<Trial<'d>> {
        let mut moves = BTreeMap::new();
        for (path, hunks) in hunks_by_file(batch) {
            moves.insert(path.clone(), LineMoves::new(&self.draft.source(&path)?.text, &hunks));
        }
        let mut trial =
            Trial { draft, moves, successors: vec![None; self.findings.len()], new: Vec::new(), owed: Vec::new() };
        // Where several findings say the same, one that was not edited has the first claim to what is still reported.
        let mut order: Vec<_> = (0..self.findings.len()).collect();
        order.sort_by_key(|&index| batch.iter().any(|attempt| attempt.finding == index));
        for needs_same_line in [true, false] {
            for &index in &order {
                let old = &self.findings[index].current;
                let line = trial.line_after(&old.path, old.start.line);
                let is_same = |new: &Diagnostic| new.says_same_as(old) && (!needs_same_line || new.start.line == line);
                if trial.successors[index].is_none() {
                    trial.successors[index] = diagnostics.iter().position(is_same).map(|at| diagnostics.remove(at));
                }
            }
        }
        Ok(Trial { new: diagnostics, ..trial })
    }

    /// Makes the edits of `batch` the ledger's own, and takes up the findings that they have uncovered.
    pub fn accept(&mut self, batch: &[Attempt], trial: Trial<'d>, is_wanted: &dyn Fn(&Diagnostic) -> bool) {
        let shared: Rc<[Attempt]> = batch.into();
        for (count, attempt) in (1..).zip(batch) {
            tracing::debug!(finding = attempt.key.0, edit = attempt.key.1, basis = ?attempt.candidate.basis, "accepted");
            self.steps.push(Step {
                key: attempt.key.clone(),
                basis: attempt.candidate.basis,
                assumptions: attempt.candidate.assumptions.clone(),
                finding: self.findings[attempt.finding].current.clone(),
                definition: attempt.definition.clone(),
                made_on: self.draft.clone(),
                batch: shared.clone(),
                count,
            });
        }
        for step in &mut self.steps {
            step.finding.start.line = trial.line_after(&step.finding.path, step.finding.start.line);
        }
        let old_findings = std::mem::take(&mut self.findings);
        for (index, (finding, successor)) in old_findings.into_iter().zip(trial.successors).enumerate() {
            match successor {
                Some(current) => self.findings.push(Finding { current, ..finding }),
                None if finding.is_wanted && finding.caused_by.is_empty() => {
                    let own = batch.iter().find(|attempt| attempt.finding == index).or(batch.first());
                    self.cleared.extend(own.map(|attempt| (finding.reported, attempt.candidate.origin)));
                }
                None => {}
            }
        }
        let uncovered = trial.new.into_iter().map(|new| Finding::new(new.clone(), new.stops_build || is_wanted(&new)));
        self.findings.extend(uncovered);
        self.findings
            .extend(trial.owed.into_iter().map(|(new, caused_by)| Finding { caused_by, ..Finding::new(new, true) }));
        self.draft = trial.draft;
    }
}

impl Trial<'_> {
    pub fn clears(&self, attempt: &Attempt) -> bool {
        self.successors[attempt.finding].is_none()
    }

    /// Whether `diagnostic` is on a line that `attempt` has written.
    pub fn is_on_lines_of(&self, diagnostic: &Diagnostic, attempt: &Attempt) -> bool {
        let moves = self.moves.get(&diagnostic.path).filter(|_| diagnostic.path == attempt.path);
        moves.is_some_and(|moves| moves.is_written_by(diagnostic.start.line, &attempt.hunks))
    }

    /// The line that `line` of the file at `path` has become.
    pub fn line_after(&self, path: &ProjectPath, line: usize) -> usize {
        self.moves.get(path).map_or(line, |moves| moves.follow(line))
    }
}

/// The distinct hunks of `batch` for each file, in order.
fn hunks_by_file(batch: &[Attempt]) -> BTreeMap<ProjectPath, Vec<Edit>> {
    let mut files: BTreeMap<_, Vec<Edit>> = BTreeMap::new();
    for attempt in batch {
        files.entry(attempt.path.clone()).or_default().extend(attempt.hunks.iter().cloned());
    }
    for hunks in files.values_mut() {
        hunks.sort_by_key(|hunk| hunk.span.start);
        hunks.dedup();
    }
    files
}
