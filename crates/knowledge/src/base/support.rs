//! Works out which passages an answer was drawn from, so that only those are cited.

use kinglet_index::{name_parts, search_terms};
use std::collections::HashSet;

use super::Passage;
use super::words::{indexed_text, is_unspaced};

/// An answer is credited to passages only if they have at least one in this many of its terms.
const KNOWN_TERMS_DIVISOR: usize = 3;
/// A passage is credited if it gives at least this share of the support that the best one gives.
const MIN_SHARE_OF_BEST: f32 = 0.7;

/// The words of one passage, and its pairs of neighbouring words.
type Vocabulary = HashSet<String>;

/// Returns the passages that `answer` draws on, best first, going by the words and pairs of words that few of them
/// share. There are none if most of its words are from elsewhere.
pub fn best_support<'p>(answer: &str, passages: &'p [Passage]) -> Vec<&'p Passage> {
    let vocabularies: Vec<Vocabulary> = passages.iter().map(vocabulary).collect();
    let answer_words = words(answer);
    let mut terms = search_terms(answer);
    terms.extend(answer_words.iter().filter(|word| is_number_or_unspaced(word)).cloned());
    let known_terms = terms.iter().filter(|term| count_having(&vocabularies, term) > 0).count();
    if known_terms * KNOWN_TERMS_DIVISOR < terms.len() {
        return Vec::new();
    }

    let phrases = [word_pairs(&answer_words), terms].concat();
    let mut ranked: Vec<(f32, &Passage)> =
        vocabularies.iter().map(|own| support(&phrases, own, &vocabularies)).zip(passages).collect();
    ranked.sort_by(|(left, _), (right, _)| right.total_cmp(left));
    let best = ranked.first().map_or(0.0, |(support, _)| *support);
    ranked.retain(|(support, _)| *support > 0.0 && *support >= best * MIN_SHARE_OF_BEST);
    ranked.into_iter().map(|(_, passage)| passage).collect()
}

/// Scores one passage by the `phrases` in its `own` vocabulary. Each phrase is worth 1, shared among `all` the
/// passages that have it.
fn support(phrases: &[String], own: &Vocabulary, all: &[Vocabulary]) -> f32 {
    let own_phrases = phrases.iter().filter(|phrase| own.contains(*phrase));
    own_phrases.map(|phrase| 1.0 / count_having(all, phrase) as f32).sum()
}

fn count_having(vocabularies: &[Vocabulary], phrase: &str) -> usize {
    vocabularies.iter().filter(|vocabulary| vocabulary.contains(phrase)).count()
}

fn vocabulary(passage: &Passage) -> Vocabulary {
    let words = words(&format!("{} {}", passage.heading, passage.text));
    word_pairs(&words).into_iter().chain(words).collect()
}

fn words(text: &str) -> Vec<String> {
    name_parts(&indexed_text(text))
}

fn word_pairs(words: &[String]) -> Vec<String> {
    words.windows(2).map(|pair| pair.join(" ")).collect()
}

/// Tells whether `word` is a number or an unspaced letter, which count however short they are.
fn is_number_or_unspaced(word: &str) -> bool {
    word.chars().all(|c| c.is_numeric() || is_unspaced(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passage(text: &str) -> Passage {
        Passage { source: String::new(), heading: String::new(), page: None, text: text.into(), relevance: 1.0 }
    }

    #[test]
    fn an_answer_is_credited_only_to_a_passage_that_it_came_from() {
        let passages = ["A pass costs 18 crowns a week.", "A pass is refunded within 14 days."].map(passage);
        assert_eq!(best_support("The pass: 14 days", &passages), [&passages[1]]);
        assert!(best_support("Lists can pass between functions, and tuples never change.", &passages).is_empty());
    }
}
