//! Guesses the next tokens by finding the last few in earlier text, which is known as prompt lookup decoding.
//!
//! The model checks a guess in one batch, so a reply that copies its prompt is written faster and comes out the same.

/// A match of fewer tokens than this earns no guess.
const MIN_MATCH: usize = 3;
/// A match of this many tokens earns the longest guess, so no more are compared.
const MAX_MATCH: usize = 12;
/// With the token before them, guesses of these lengths make batches of 4, 8 and 16, sizes that ggml's kernels tile.
const GUESS_LENGTHS: [usize; 3] = [3, 7, 15];

/// Returns what followed the longest earlier occurrence of the end of `written`, in `hint` or in `written` itself.
///
/// A longer match earns a longer guess. Of equally long matches the last wins, and `hint` comes after `written`.
pub fn guess<'a, T: PartialEq>(written: &'a [T], hint: &'a [T]) -> &'a [T] {
    let mut best_match = 0;
    let mut following: &[T] = &[];
    for source in [written, hint] {
        for end in 1..source.len() {
            let matched = match_length(&source[..end], written);
            if matched >= best_match {
                best_match = matched;
                following = &source[end..];
            }
        }
    }
    if best_match < MIN_MATCH {
        return &[];
    }
    let length = GUESS_LENGTHS[best_match * (GUESS_LENGTHS.len() - 1) / MAX_MATCH];
    &following[..following.len().min(length)]
}

/// Counts the tokens that are the same at the ends of `earlier` and `written`, up to [`MAX_MATCH`].
fn match_length<T: PartialEq>(earlier: &[T], written: &[T]) -> usize {
    let pairs = earlier.iter().rev().zip(written.iter().rev());
    pairs.take(MAX_MATCH).take_while(|(left, right)| left == right).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guesses_what_followed_the_longest_match() {
        for (written, hint, expected) in [
            ("abcdefg abc", "", "def"),
            ("xbcd1 abcd2 abcd", "", "2 a"),
            ("12 abcdef", "abcdefghijklmnop", "ghijklm"),
            ("ab ab", "", ""),
            ("", "", ""),
        ] {
            assert_eq!(guess(written.as_bytes(), hint.as_bytes()), expected.as_bytes(), "{written}");
        }
    }
}
