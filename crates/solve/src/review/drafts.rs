//! Decides whether the facts of a diff bear out the commit message that a model has drafted.
//!
//! A true draft that is refused costs little, since a plain message takes its place. So any doubt refuses it.

use kinglet_index::{name_parts, search_terms};
use lazy_regex::{regex, regex_replace};
use std::collections::HashSet;

use super::claims::{code_names, has_word, numbers, whole_words};
use super::diff::{FileDiff, Sign};
use super::facts::{Action, Area, Facts};
use super::message::clause;

/// Words are compared by this many of their first letters, so that `validation` matches `validate`.
const STEM_LETTERS: usize = 5;
/// These words describe code in general, so a draft may use them whether or not the diff does.
const GENERAL_WORDS: &str = "argument call case check class code constant default field file function handling helper \
    logic method module new old option parameter setting support value variable";
const TEST_WORDS: &str = "test unit";
const DOCUMENTATION_WORDS: &str = "doc documentation section";

/// What a verb says of the change.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    Adds,
    Removes,
    Renames,
    Fixes,
    Increases,
    Decreases,
    Changes,
}

fn claim_of(verb: &str) -> Option<Claim> {
    Some(match verb.to_lowercase().as_str() {
        "add" | "create" | "implement" | "introduce" | "define" | "test" | "document" => Claim::Adds,
        "remove" | "delete" | "drop" => Claim::Removes,
        "rename" | "move" => Claim::Renames,
        "fix" | "correct" => Claim::Fixes,
        "increase" | "extend" | "bump" => Claim::Increases,
        "decrease" | "reduce" | "lower" | "shorten" => Claim::Decreases,
        "change" | "update" | "modify" | "adjust" | "set" | "use" | "replace" | "make" | "handle" | "check"
        | "return" | "raise" | "pass" => Claim::Changes,
        _ => return None,
    })
}

impl Facts<'_> {
    /// Whether the diff shows every verb, name, number and subject of `draft` to be right.
    pub fn bear_out(&self, draft: &str) -> bool {
        let draft = regex_replace!(r"^[a-z]+(?:\([^)]*\))?!?: ", draft, |prefix: &str| {
            // Of the types of a conventional commit, only `fix` is a claim that the rest does not repeat.
            if prefix.starts_with("fix") { "fix and " } else { "" }
        });
        let mut claim = None;
        let mut objects = Vec::new();
        for part in regex!(r"(?:[,;]| and| &) ").split(&draft) {
            let (verb, rest) = part.split_once(' ').unwrap_or((part, ""));
            // In "add a and b", the second part has the verb of the first.
            let object = if claim_of(verb).is_some() { rest } else { part };
            claim = claim_of(verb).or(claim);
            if !claim.is_some_and(|claim| self.show(claim, object)) {
                return false;
            }
            objects.push(object);
        }
        let objects = objects.join(" ");
        self.have_every_word(&objects) && self.have_directions(&objects) && self.are_subject_of(&objects)
    }

    fn show(&self, claim: Claim, object: &str) -> bool {
        let has = |test: fn(&Action) -> bool| self.all.iter().any(|fact| test(&fact.action));
        match claim {
            Claim::Adds => {
                self.is_mostly(Sign::Added, object, has(|action| matches!(action, Action::Add(_) | Action::AddFile)))
            }
            Claim::Removes => {
                let is_known = has(|action| matches!(action, Action::Remove(_) | Action::RemoveFile));
                self.is_mostly(Sign::Removed, object, is_known)
            }
            Claim::Renames => self.all.iter().any(|fact| match &fact.action {
                Action::Rename { from, to } => object.contains(&format!("{from} to {to}")),
                Action::MoveFile { from } => object.contains(&format!("{from} to {}", fact.path)),
                _ => false,
            }),
            Claim::Fixes => self.main().iter().any(|fact| matches!(fact.action, Action::Change(_))),
            Claim::Increases => self.moves_values(object, |from, to| to > from),
            Claim::Decreases => self.moves_values(object, |from, to| to < from),
            Claim::Changes => has(|action| !matches!(action, Action::AddFile | Action::RemoveFile)),
        }
    }

    /// Whether what `object` names is more on the lines with `sign` than on the others. `is_known` says whether a whole
    /// file or definition has that sign.
    fn is_mostly(&self, sign: Sign, object: &str, is_known: bool) -> bool {
        let own = self.side(sign);
        let other = self.side(if sign == Sign::Added { Sign::Removed } else { Sign::Added });
        // What follows a preposition is the place, as in "add a limit to fetch".
        let thing = regex!(r"(?:^| )(?:to|in|from|for|of|on|when|if) ").split(object).next().unwrap_or_default();
        let occurrences = |text: &str, term: &str| name_parts(text).iter().filter(|part| stem(part) == term).count();
        let general = stems(&format!("{GENERAL_WORDS} {TEST_WORDS} {DOCUMENTATION_WORDS}"));
        let terms: Vec<_> = search_terms(thing).iter().map(|term| stem(term)).collect();
        let mut specific = terms.iter().filter(|term| !general.contains(*term));
        (is_known || whole_words(&own).count() > whole_words(&other).count())
            && specific.all(|term| occurrences(&own, term) > occurrences(&other, term))
    }

    /// Whether `object` names numbers that are set anew, and each of them moves as `is_right` demands.
    fn moves_values(&self, object: &str, is_right: fn(f64, f64) -> bool) -> bool {
        let named = stems(object);
        let moves = self.all.iter().filter_map(|fact| match &fact.action {
            Action::SetValue { name, from, to } if stems(name).is_subset(&named) => {
                Some(from.parse().ok().zip(to.parse().ok()).is_some_and(|(from, to)| is_right(from, to)))
            }
            _ => None,
        });
        moves.reduce(|all, this| all && this).unwrap_or(false)
    }

    /// Whether each name and number of `text` is in the change, and each other word is at least near it.
    fn have_every_word(&self, text: &str) -> bool {
        let changed = format!("{}\n{}\n{}", self.side(Sign::Added), self.side(Sign::Removed), self.listed_in_full());
        let mut vocabulary: Vec<_> = self.diff.files.iter().map(FileDiff::visible_text).collect();
        vocabulary.extend([changed.clone(), GENERAL_WORDS.to_owned()]);
        vocabulary.extend(self.touches(Area::Tests).then(|| TEST_WORDS.to_owned()));
        vocabulary.extend(self.touches(Area::Documentation).then(|| DOCUMENTATION_WORDS.to_owned()));
        let known_stems = stems(&vocabulary.join("\n"));
        let known_numbers = numbers(&changed);
        code_names(text).iter().all(|name| has_word(&changed, name))
            && numbers(text).iter().all(|number| known_numbers.contains(number))
            && search_terms(text).iter().all(|term| known_stems.contains(&stem(term)))
    }

    /// Whether each number after "from" is removed, and each after "to" is added.
    fn have_directions(&self, text: &str) -> bool {
        regex!(r"\b(from|to) \W?([0-9]+(?:\.[0-9]+)*)").captures_iter(text).all(|found| {
            let sign = if &found[1] == "from" { Sign::Removed } else { Sign::Added };
            numbers(&self.side(sign)).contains(&&found[2])
        })
    }

    /// Whether `text` names something that the main facts are about, and so says at least as much as "update the code".
    fn are_subject_of(&self, text: &str) -> bool {
        let named = stems(text);
        self.main().iter().any(|fact| {
            let is_whole_file = matches!(fact.action, Action::AddFile | Action::EditFile);
            let file = self.diff.files.iter().find(|file| is_whole_file && file.path == fact.path);
            let subject = file.map_or_else(|| clause(fact).1, FileDiff::visible_text);
            !stems(&subject).is_disjoint(&named)
        })
    }

    fn listed_in_full(&self) -> String {
        self.all.iter().map(|fact| format!("{} {}\n", clause(fact).1, fact.path)).collect()
    }

    /// Returns the lines that have `sign`, with the names of the files that are added or removed whole.
    fn side(&self, sign: Sign) -> String {
        let whole = if sign == Sign::Added { Action::AddFile } else { Action::RemoveFile };
        let paths = self.all.iter().filter(|fact| fact.action == whole).map(|fact| fact.path.as_str());
        let lines = self.diff.files.iter().flat_map(FileDiff::changed_lines).filter(|line| line.sign == sign);
        paths.chain(lines.map(|line| line.text.trim())).collect::<Vec<_>>().join("\n")
    }
}

fn stem(word: &str) -> String {
    word.strip_suffix('s').unwrap_or(word).chars().take(STEM_LETTERS).collect()
}

fn stems(text: &str) -> HashSet<String> {
    name_parts(text).iter().map(|part| stem(part)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::diff_of;

    const FEE: &str = "LOAN_DAYS = 21\n\ndef late_fee(days):\n    return days * 2\n";

    #[test]
    fn a_draft_is_kept_only_if_the_facts_bear_it_out() {
        let shorter = FEE.replace("21", "14");
        let guarded = FEE.replace("    return", "    if days < 0:\n        raise ValueError('negative')\n    return");
        let longer = format!("{FEE}\ndef due_date(start):\n    return start + LOAN_DAYS\n");
        let renamed = FEE.replace("late_fee", "fine");
        for (before, after, draft, is_kept) in [
            (FEE, shorter.as_str(), "Reduce LOAN_DAYS from 21 to 14", true),
            (FEE, &shorter, "Set loan days to 14", true),
            (FEE, &shorter, "Increase LOAN_DAYS to 14", false),
            (FEE, &shorter, "Change LOAN_DAYS from 14 to 21", false),
            (FEE, &shorter, "Change LOAN_DAYS to 7", false),
            (FEE, &shorter, "Add LOAN_DAYS constant", false),
            (FEE, &shorter, "Fix LOAN_DAYS", false),
            (FEE, &shorter, "fix: change LOAN_DAYS", false),
            (FEE, &shorter, "Update late_fee", false),
            (FEE, &guarded, "Raise ValueError for negative days in late_fee", true),
            (FEE, &guarded, "Add a check for negative days to late_fee", true),
            (FEE, &guarded, "fix: handle negative days in late_fee", true),
            (FEE, &guarded, "Add late_fee function", false),
            (FEE, &guarded, "Remove the check from late_fee", false),
            (FEE, &guarded, "Raise TypeError in late_fee", false),
            (FEE, &guarded, "Update late_fee for better performance", false),
            (FEE, &guarded, "Update late_fee and add tests", false),
            (FEE, &guarded, "Refactor late_fee", false),
            (FEE, &guarded, "Update code", false),
            (FEE, &longer, "Add due_date function to loans.py", true),
            (FEE, &longer, "Add due_date and remove late_fee", false),
            (FEE, &longer, "Add due_date and late_fee", false),
            (&longer, FEE, "Remove due_date", true),
            (&longer, FEE, "Add due_date", false),
            (FEE, &renamed, "Rename late_fee to fine", true),
            (FEE, &renamed, "Rename fine to late_fee", false),
            ("", FEE, "Add late_fee and LOAN_DAYS", true),
            (FEE, &longer, "", false),
            (FEE, &longer, "添加 due_date", false),
        ] {
            let diff = diff_of(&[("loans.py", before, after)]);
            assert_eq!(Facts::of(&diff).bear_out(draft), is_kept, "{draft}");
        }
    }

    #[test]
    fn a_draft_may_quote_a_file_that_is_not_code() {
        let diff = diff_of(&[("a", "1\n", "2\n"), ("[b]", "", "$(touch x)")]);
        assert!(Facts::of(&diff).bear_out("Add $(touch x) [b]"));
    }
}
