//! Candidates for a change to one place: the model's own rewrite cut down to its parts, departures
//! from the old code where the model is least sure of it, and the request's values put in by the program.

use kinglet_lang::{Kind, line_start};
use kinglet_model::{ChatRequest, Finish, Fork, Passage};
use kinglet_workspace::edit::indentation;

use super::asking::{after_examples, side_request};
use super::places::{Place, shared_terms};
use super::remarks::keeping_remarks;
use super::{Guide, Guided};
use crate::edit::{Edit, changed_words, hunks};
use crate::listing::{FENCE, code_in, indented};
use crate::reading::{RankedFork, Reading};

const FORKS_AT_ONCE: usize = 12;
const MOST_PARTS: usize = 6;
/// How much likelier a token is taken to be if the request has it.
const ASKED_FOR: f32 = 4.0;

/// In nats.
const REWRITTEN: f32 = 1.2;
const PART_OF_REWRITE: f32 = 0.0;
const INSERTED: f32 = -1.0;
const FORKED: f32 = -1.05;
/// What a small model does not write at once, it seldom gets right by chance.
const SAMPLED: f32 = -2.5;

/// A new text for a place, and how far the model believes in it.
#[derive(Debug, Clone)]
pub struct Draft {
    pub code: String,
    pub prior: f32,
}

/// The work on one place, which each round takes further.
pub struct Rewriting {
    pub place: Place,
    reading: Reading,
    /// Those not yet branched, best last.
    forks: Vec<RankedFork>,
    pub rounds: u32,
    /// Of all rounds so far.
    pub drafts: Vec<Draft>,
}

impl Guide<'_, '_> {
    pub(super) fn rewriting(&self, place: &Place) -> Rewriting {
        let (language, earlier) = (place.language(), self.request.earlier.as_ref());
        let earlier = earlier.map_or(String::new(), |earlier| format!("Done already: {}\n", earlier.text));
        let asked = format!("{FENCE}{language}\n{}\n{FENCE}\n{earlier}Change: {}", place.code(), self.request.brief);
        let messages = after_examples(include_str!("../../prompts/edit.txt"), asked);
        let passage = Passage { messages, prefill: format!("{FENCE}{language}\n"), text: place.code().to_owned() };
        let reading = Reading::new(place.source.clone(), place.span.clone(), passage);
        Rewriting { place: place.clone(), reading, forks: Vec::new(), rounds: 0, drafts: Vec::new() }
    }

    /// The first round is quick, and enough for most changes.
    pub(super) fn draft_more(&mut self, work: &mut Rewriting) -> Guided<()> {
        let (round, cancel, can_branch) = (work.rounds, self.means.cancel, self.means.model.info().can_branch);
        work.rounds += 1;
        self.doing(format!("Rewriting {}", work.place.region));
        // A flag or a route is one more statement, for which a long function need not be read twice.
        let inserts_first =
            can_branch && work.place.region.kind == Kind::Function && !self.request.new_flags_and_routes().is_empty();
        let Some(round) = round.checked_sub(inserts_first.into()) else {
            work.drafts = self.insertions(&work.place, 0)?;
            return Ok(());
        };
        if round == 0 {
            work.drafts.extend(self.request.substitutions(work.place.code()));
            if let Some(scorer) = self.means.model.scorer().filter(|_| can_branch) {
                work.reading.score(scorer, cancel)?;
                work.forks = self.departures(&work.reading);
            }
        } else if can_branch && round % 2 == 1 {
            let batch = work.forks.split_off(work.forks.len().saturating_sub(FORKS_AT_ONCE));
            if let Some(scorer) = self.means.model.scorer().filter(|_| !batch.is_empty()) {
                let forks = Vec::from_iter(batch.iter().map(|it| it.fork));
                for (fork, branch) in batch.iter().zip(scorer.branch(&work.reading.passage, &forks, cancel)?) {
                    for (chance, edit) in branch.iter().flat_map(|branch| work.reading.branch_edits(fork, branch)) {
                        work.drafts.push(Draft { code: work.reading.edited(&edit), prior: chance.ln() + FORKED });
                    }
                }
            }
            work.drafts.extend(self.insertions(&work.place, work.rounds - 2)?);
            return Ok(());
        }
        if let Some(code) = self.rewritten(&work.reading, round)? {
            let (parts, doubt) = (
                self.parts(work.place.code(), &code),
                if round > 0 && self.means.model.info().is_small() { SAMPLED } else { 0.0 },
            );
            work.drafts.extend(parts.into_iter().map(|part| Draft { prior: part.prior + doubt, ..part }));
        }
        Ok(())
    }

    /// Best last.
    fn departures(&self, reading: &Reading) -> Vec<RankedFork> {
        let text = &reading.source.text;
        let mut forks = Vec::new();
        for (position, token) in reading.scores.iter().enumerate().skip(1) {
            let Some(written) = text.get(token.span.clone()) else { continue };
            let at = token.span.start + written.len() - written.trim_start_matches(' ').len();
            let enter_block = text[line_start(text, at)..at].trim().is_empty();
            for other in
                token.alternatives.iter().filter(|it| it.text.trim() != written.trim() && !it.text.contains('`'))
            {
                let word = other.text.trim();
                let is_asked_for =
                    word.contains(char::is_alphanumeric) && self.request.marks().iter().any(|it| it.starts_with(word));
                let share = other.logprob.exp() * if is_asked_for { ASKED_FOR } else { 1.0 };
                let fork = Fork { position, token: other.token, enter_block };
                forks.push(RankedFork { fork, span: token.span.clone(), text: other.text.clone(), share });
            }
        }
        forks.sort_by(|a, b| a.share.total_cmp(&b.share));
        forks
    }

    /// All of the place again; `None` if the model ran on.
    fn rewritten(&mut self, reading: &Reading, round: u32) -> Guided<Option<String>> {
        let old = &reading.passage.text;
        let can_prefill = self.means.model.info().can_prefill;
        let departs = |token: &&kinglet_model::ScoredToken| {
            token.alternatives.first().is_some_and(|it| it.logprob > token.logprob)
        };
        // Up to here the likeliest reply is known to be a copy.
        let copied = match reading.scores.iter().find(departs) {
            _ if round > 0 || reading.scores.is_empty() => 0,
            Some(token) => line_start(old, token.span.start - reading.span.start).saturating_sub(1),
            None => old.len(),
        };
        let mut request = ChatRequest {
            temperature: if round == 0 { 0.0 } else { 0.8 },
            seed: round,
            draft_from: Some(old.clone()),
            ..side_request(
                reading.passage.messages.clone(),
                (old.len() - copied) / 2 + if can_prefill { 120 } else { 400 },
            )
        };
        if can_prefill {
            (request.prefill, request.stop) =
                (format!("{}{}", reading.passage.prefill, &old[..copied]), vec![format!("\n{FENCE}")]);
        }
        let reply = self.means.model.chat(&request, self.means.cancel, &mut |_| {})?;
        let code =
            if can_prefill { format!("{}{}", &old[..copied], reply.text) } else { code_in(&reply.text).to_owned() };
        if reply.finish == Finish::Length || kinglet_workspace::elision::placeholder(old, &code).is_some() {
            return Ok(self.means.trials.reject("ran on or left code out"));
        }
        Ok(Some(code.trim_end().to_owned()))
    }

    /// The hunks of a rewrite that bear on the request, together and alone, and all that lose nothing.
    fn parts(&self, old: &str, new: &str) -> Vec<Draft> {
        // What the code needs is imported later, at the top of its file.
        let is_import =
            |line: &&str| line.is_empty() || ["import ", "from ", "use "].iter().any(|it| line.starts_with(it));
        let imports = new.lines().take_while(is_import).count()
            * usize::from(!old.lines().any(|line| !line.is_empty() && is_import(&line)));
        let new = indented(&Vec::from_iter(new.lines().skip(imports)).join("\n"), indentation(old));
        let old = format!("{old}\n");
        let all =
            Vec::from_iter(hunks(&old, &format!("{new}\n")).into_iter().filter_map(|hunk| keeping_remarks(&old, hunk)));
        let bears = |hunk: &&Edit| {
            let (removed, added) = changed_words(&old[hunk.span.clone()], &hunk.text);
            let words = [removed, added].concat().join(" ");
            !shared_terms(&self.request.terms, &words).is_empty()
                || self.request.marks().iter().any(|it| words.contains(it))
        };
        let draft = |hunks: Vec<&Edit>, prior: f32| {
            let code = hunks.iter().rev().try_fold(old.clone(), |code, hunk| hunk.apply(&code))?;
            Some(Draft { code: code.trim_end_matches('\n').to_owned(), prior })
        };
        let wholes = [
            draft(all.iter().filter(|hunk| !hunk.text.trim().is_empty() || bears(hunk)).collect(), REWRITTEN),
            draft(all.iter().filter(bears).collect(), REWRITTEN),
        ];
        let alone = all.iter().take(MOST_PARTS).map(|hunk| draft(vec![hunk], PART_OF_REWRITE));
        // The model may have written over a check or an item that it should have kept.
        let is_one_more =
            |hunk: &&Edit| hunk.text.trim_start().starts_with("if ") || hunk.text.trim_end().ends_with(',');
        let inserted = all
            .iter()
            .take(MOST_PARTS)
            .filter(|hunk| !hunk.span.is_empty())
            .filter(is_one_more)
            .map(|hunk| draft(vec![&Edit::new(hunk.span.start..hunk.span.start, &hunk.text)], INSERTED));
        // Or it has written the right line in the wrong place.
        let moved =
            all.iter().take(MOST_PARTS).flat_map(|hunk| hunk.text.lines()).filter_map(|line| over_its_like(&old, line));
        let moved = moved.filter(|edit| bears(&edit)).map(|edit| draft(vec![&edit], PART_OF_REWRITE));
        let mut drafts = Vec::from_iter(wholes.into_iter().chain(alone).chain(inserted).chain(moved).flatten());
        let mut seen = std::collections::HashSet::new();
        drafts.retain(|draft| seen.insert(draft.code.clone()));
        drafts
    }
}

/// `line` in place of the line of `old` that is nearly the same.
fn over_its_like(old: &str, line: &str) -> Option<Edit> {
    let (lines, line) = (Vec::from_iter(old.lines().map(str::trim)), line.trim());
    let like = *similar::get_close_matches(line, &lines, 1, 0.75).first().filter(|like| **like != line)?;
    old.find(like).map(|start| Edit::new(start..start + like.len(), line))
}
