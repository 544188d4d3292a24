//! Guesses the next tokens by finding the last few in earlier text. The model checks a guess in
//! one batch, so a reply that copies its prompt is written faster and comes out the same.

const LONGEST_MATCH: usize = 12;
const SHORTEST_MATCH: usize = 3;
/// With the token before them these make batches of 4, 8 and 16, sizes that ggml's kernels tile.
const LENGTHS: [usize; 3] = [3, 7, 15];

/// What followed the longest earlier occurrence of the end of `written`, in `hint` or `written`
/// itself. A longer match earns a longer guess.
pub fn guess<'a, T: PartialEq>(written: &'a [T], hint: &'a [T]) -> &'a [T] {
    let occurrences = [written, hint].into_iter().flat_map(|source| {
        (1..source.len()).map(move |end| {
            let pairs = source[..end].iter().rev().zip(written.iter().rev()).take(LONGEST_MATCH);
            (pairs.take_while(|(a, b)| a == b).count(), &source[end..])
        })
    });
    match occurrences.max_by_key(|(matched, _)| *matched) {
        Some((matched, following)) if matched >= SHORTEST_MATCH => {
            let length = LENGTHS[matched * (LENGTHS.len() - 1) / LONGEST_MATCH];
            &following[..following.len().min(length)]
        }
        _ => &[],
    }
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
