//! Forks: places where the model would have written another token, and the edits they suggest.

use kinglet_lang::{Span, WordKind, line_end, line_start, words};
use kinglet_model::{Branch, Fork};
use kinglet_workspace::edit::indentation;

use super::Candidate;
use crate::patch::{Edit, first_difference};
use crate::site::Site;

/// The shares of faults that each use of a fork is taken to mend.
const SWAP: f32 = 0.25;
pub const BRANCH: f32 = 0.35;

pub struct RankedFork {
    pub fork: Fork,
    /// The written token.
    span: Span,
    text: String,
    /// This fork's share of all the site's forks.
    pub share: f32,
}

/// Best first: likely tokens, where the written one was a surprise.
pub fn rank(site: &Site) -> Vec<RankedFork> {
    let text = site.text();
    let header_end = site
        .anatomy
        .statements
        .first()
        .map_or(site.span.start, |first| text[..first.start].trim_end().len().max(site.span.start));
    let quoted: Vec<_> = words(&site.passage.text).filter(|word| word.kind == WordKind::Quoted).collect();
    let mut forks = Vec::new();
    for (position, token) in site.scores.iter().enumerate() {
        let Some(written) = text.get(token.span.clone()) else { continue };
        let at = token.span.start + written.len() - written.trim_start_matches(' ').len();
        if site.anatomy.is_prose(at) || position == 0 {
            continue;
        }
        let starts_line = text[line_start(text, at)..at].trim().is_empty();
        let is_quoted = quoted.iter().any(|word| word.span.contains(&(at - site.span.start)));
        // Names and messages are the author's choice: always a surprise, and seldom the fault.
        let place = match () {
            () if at < header_end => 0.03,
            () if coins_a_name(site, at) && !starts_line => 0.03,
            () if is_quoted => 0.2,
            () => 1.0,
        };
        for alternative in &token.alternatives {
            let other = alternative.text.trim();
            let is_layout = other == written.trim() && !changes_depth(site, written, &alternative.text);
            if is_layout || ["#", "//", "/*", "\"\"\"", "```"].iter().any(|mark| other.starts_with(mark)) {
                continue;
            }
            forks.push(RankedFork {
                fork: Fork { position, token: alternative.token, enter_block: starts_line },
                span: token.span.clone(),
                text: alternative.text.clone(),
                // Flattened, because a small model is surer than it is right.
                share: place * (alternative.logprob * 0.75).exp() * site.suspicion(&token.span),
            });
        }
    }
    let total: f32 = forks.iter().map(|fork| fork.share).sum();
    forks.iter_mut().for_each(|fork| fork.share /= total);
    forks.sort_by(|a, b| b.share.total_cmp(&a.share));
    forks
}

/// Whether `at` is in the first use of a variable that is used again.
fn coins_a_name(site: &Site, at: usize) -> bool {
    let (text, variables) = (site.text(), &site.anatomy.variables);
    variables.iter().find(|span| span.contains(&at)).is_some_and(|span| {
        let uses: Vec<_> = variables.iter().filter(|other| text[(*other).clone()] == text[span.clone()]).collect();
        uses.len() > 1 && uses[0] == span && !text[span.end..].starts_with(['(', '.', '['])
    })
}

fn changes_depth(site: &Site, written: &str, other: &str) -> bool {
    let depth = |whitespace: &str| whitespace.rsplit_once('\n').map(|(_, indent)| indent.len());
    site.source.language.is_python() && depth(written).zip(depth(other)).is_some_and(|(a, b)| a != b && b > 0)
}

impl RankedFork {
    pub fn new(fork: Fork, span: Span, text: String, share: f32) -> Self {
        Self { fork, span, text, share }
    }

    /// The edits that need no more of the model.
    pub fn swaps(&self, site: &Site) -> Vec<Candidate> {
        let (text, Span { start, end }) = (site.text(), self.span.clone());
        let rest_of_word = text[end..].find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(0);
        let is_prefix = ["not", "!", "-", "await"].contains(&self.text.trim());
        let mut edits = vec![(1.0, Edit::new(start..end, &self.text))];
        edits.extend((rest_of_word > 0).then(|| (0.3, Edit::new(start..end + rest_of_word, &self.text))));
        edits.extend(is_prefix.then(|| (1.0, Edit::new(start..start, &self.text))));
        if self.text.starts_with('\n') && !text[start..].starts_with('\n') {
            edits = vec![(1.0, Edit::new(start..line_end(text, start), ""))];
        }
        edits.into_iter().map(|(weight, edit)| Candidate { edit, chance: SWAP * self.share * weight }).collect()
    }

    /// Uses the line that the model wrote from this fork: instead of the old one, or before it.
    pub fn edits(&self, branch: &Branch, site: &Site) -> Vec<Candidate> {
        let (text, start) = (site.text(), self.span.start);
        let code_start = text.len() - text[start..].trim_start().len();
        let new = branch.text.trim_end();
        let first_line = &new[..line_end(new, new.len() - new.trim_start().len())];
        let (old_breaks, new_breaks) =
            (text[start..code_start].contains('\n'), new.trim_start_matches(' ').starts_with('\n'));
        let end = line_end(text, if old_breaks && !new_breaks { start } else { code_start }).min(site.span.end);

        let mut edits = vec![(1.0, Edit::new(start..end, first_line))];
        if let Some(first) = first_difference(&text[start..end], first_line) {
            edits.push((0.5, Edit::new(start..start + first.span.end, first.text)));
        }
        let line = line_start(text, start);
        if self.fork.enter_block && !old_breaks {
            let closing =
                if first_line.ends_with('{') { format!("\n{}}}", indentation(&text[line..])) } else { String::new() };
            edits.push((0.6, Edit::new(line..line, format!("{}{new}{closing}\n", &text[line..start]))));
            if new != first_line {
                let second_end = line_end(text, (end + 1).min(site.span.end));
                edits.push((0.3, Edit::new(start..second_end, new)));
            }
        } else if old_breaks && new_breaks {
            edits.push((0.6, Edit::new(start..start, new)));
        }
        let fluency = (branch.logprob / 12.0).exp();
        edits
            .into_iter()
            .map(|(weight, edit)| Candidate { edit, chance: BRANCH * self.share * weight * fluency })
            .collect()
    }
}
