//! Counts tokens without a tokenizer.
//!
//! The costs assume the worst case, a tokenizer with a small English vocabulary. It spends a token on each digit, most
//! of a token on a Cyrillic letter and about two on a Chinese character.

/// The cost of a whole token. A character costs a fraction of one, so costs are counted in twelfths.
const TOKEN_COST: usize = 12;
/// This many letters after the first of a word are free, since a short word is one token.
const FREE_LETTERS: usize = 4;
/// Up to this many letters after the first of a word are cheap. Longer words are rare, and break into more tokens.
const CHEAP_LETTERS: usize = 10;
const CHEAP_LETTER_COST: usize = 1;
const LATE_LETTER_COST: usize = 4;
const FURTHER_CAPITAL_COST: usize = 4;
const INDENTATION_COST: usize = 1;
/// A space does not merge with a digit as it does with a word, so each of the two is a token.
const DIGIT_AFTER_SPACE_COST: usize = 2 * TOKEN_COST;
const FURTHER_PUNCTUATION_COST: usize = 7;
/// The cost of any other character, for each length that it may have in UTF-8.
const COST_BY_UTF8_LENGTH: [usize; 4] = [12, 12, 27, 36];

/// Estimates how many tokens `text` takes, erring on the high side.
pub fn estimate_tokens(text: &str) -> usize {
    let mut cost: usize = 0;
    let mut position_in_word = 0;
    let mut previous = '\n';
    for character in text.chars() {
        if previous.is_ascii_alphabetic() && character.is_ascii_lowercase() {
            position_in_word += 1;
            cost += letter_cost(position_in_word);
        } else {
            position_in_word = 0;
            cost += character_cost(previous, character);
        }
        previous = character;
    }
    cost.div_ceil(TOKEN_COST)
}

/// Returns the cost of a lower-case letter that continues a word.
fn letter_cost(position_in_word: usize) -> usize {
    if position_in_word <= FREE_LETTERS {
        0
    } else if position_in_word <= CHEAP_LETTERS {
        CHEAP_LETTER_COST
    } else {
        LATE_LETTER_COST
    }
}

/// Returns the cost of any character but a lower-case letter that continues a word.
fn character_cost(previous: char, character: char) -> usize {
    match character {
        'A'..='Z' if previous.is_ascii_uppercase() => FURTHER_CAPITAL_COST,
        ' ' if previous == ' ' || previous == '\n' => INDENTATION_COST,
        ' ' => 0,
        '0'..='9' if previous == ' ' => DIGIT_AFTER_SPACE_COST,
        _ if character.is_ascii_punctuation() && previous.is_ascii_punctuation() => FURTHER_PUNCTUATION_COST,
        _ => COST_BY_UTF8_LENGTH[character.len_utf8() - 1],
    }
}
