//! The words by which a passage is found.

use kinglet_index::{looks_like_code, name_parts, search_terms};
use std::collections::HashSet;

use super::Passage;

const MOST_TERMS: usize = 24;

/// Of the scripts that put no space between words.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{0E00}'..='\u{0EFF}' | '\u{3041}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}')
}

/// With the parts of names such as `fetchUser` added, and each unspaced letter a word.
pub fn indexed(text: &str) -> String {
    let mut indexed = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_unspaced(letter) { indexed.extend([' ', letter, ' ']) } else { indexed.push(letter) }
    }
    let names = text.split(|it: char| !it.is_alphanumeric()).filter(|word| looks_like_code(word));
    names.flat_map(name_parts).for_each(|part| indexed.extend([" ", &part]));
    indexed
}

/// Words, and pairs of unspaced letters. None holds anything but letters, digits and a space.
pub fn terms(query: &str) -> Vec<String> {
    let mut terms = search_terms(&query.replace(is_unspaced, " ").to_lowercase());
    let letters = Vec::from_iter(query.chars().take(MOST_TERMS * 20));
    let pairs = letters.windows(2).filter(|pair| pair.iter().copied().all(is_unspaced));
    terms.extend(pairs.map(|pair| format!("{} {}", pair[0], pair[1])));
    terms.truncate(MOST_TERMS);
    terms
}

pub fn folded(query: &str) -> String {
    Vec::from_iter(query.to_lowercase().split_whitespace()).join(" ")
}

/// The passages that `answer` draws on, going by the words and pairs of words that few of them share. None if most of
/// its words are from elsewhere.
pub fn best_support<'p>(answer: &str, passages: &'p [Passage]) -> Vec<&'p Passage> {
    let words = |text: &str| name_parts(&indexed(text));
    let pairs = |words: &[String]| Vec::from_iter(words.windows(2).map(|pair| pair.join(" ")));
    let with_pairs = |words: Vec<String>| HashSet::from_iter([pairs(&words), words].concat());
    let texts: Vec<HashSet<String>> =
        passages.iter().map(|it| with_pairs(words(&format!("{} {}", it.heading, it.text)))).collect();
    let numbers = words(answer).into_iter().filter(|word| word.chars().all(|it| it.is_numeric() || is_unspaced(it)));
    let terms = Vec::from_iter(search_terms(answer).into_iter().chain(numbers));
    let sharing = |term: &String| texts.iter().filter(|text| text.contains(term)).count();
    if terms.iter().filter(|term| sharing(term) > 0).count() * 3 < terms.len() {
        return Vec::new();
    }
    let said = [pairs(&words(answer)), terms].concat();
    let support = |text: &HashSet<String>| {
        said.iter().filter(|it| text.contains(*it)).map(|it| 1.0 / sharing(it) as f32).sum::<f32>()
    };
    let mut ranked = Vec::from_iter(texts.iter().map(support).zip(passages));
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let best = ranked.first().map_or(0.0, |(support, _)| *support);
    ranked.into_iter().filter(|(support, _)| *support > 0.0 && *support >= best * 0.7).map(|(_, it)| it).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_credited_only_to_a_passage_that_it_came_from() {
        let passage = |text: &str| Passage {
            source: String::new(),
            heading: String::new(),
            page: None,
            text: text.into(),
            relevance: 1.0,
        };
        let passages = ["A pass costs 18 crowns a week.", "A pass is refunded within 14 days."].map(passage);
        assert_eq!(best_support("The pass: 14 days", &passages), [&passages[1]]);
        assert!(best_support("Lists can pass between functions, and tuples never change.", &passages).is_empty());
    }
}
