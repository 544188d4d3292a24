//! Fits text into a number of tokens.

use kinglet_base::estimate_tokens;
use kinglet_base::wording::size;

/// Text is cut into pieces of at most this many bytes, so that one long line can be shortened too.
const MAX_PIECE_BYTES: usize = 200;

/// Counts how many of `lines`, from the first, fit in `tokens`.
pub fn fitting_lines<'t>(lines: impl Iterator<Item = &'t str>, tokens: usize) -> usize {
    let totals = lines.scan(0, |total, line| {
        *total += estimate_tokens(line);
        Some(*total)
    });
    totals.take_while(|&total| total <= tokens).count()
}

/// Shortens `text` to about `tokens` by cutting out its middle. Also returns the omitted size, as text, if any was cut.
pub fn shortened(text: &str, tokens: usize) -> (String, Option<String>) {
    let pieces = pieces_of(text);
    if fitting_lines(pieces.iter().copied(), tokens) == pieces.len() {
        return (text.to_owned(), None);
    }
    // Programs report errors at the end of their output, so the end gets three quarters of the tokens.
    let (head, rest) = pieces.split_at(fitting_lines(pieces.iter().copied(), tokens / 4));
    let (middle, tail) = rest.split_at(rest.len() - fitting_lines(rest.iter().rev().copied(), tokens * 3 / 4));
    let omitted = size(middle.iter().map(|piece| piece.len() as u64).sum());
    (format!("{}\n[{omitted} left out]\n{}", head.concat(), tail.concat()), Some(omitted))
}

fn pieces_of(text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    for mut line in text.split_inclusive('\n') {
        while !line.is_empty() {
            let (piece, rest) = line.split_at(line.floor_char_boundary(MAX_PIECE_BYTES));
            pieces.push(piece);
            line = rest;
        }
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_fits_is_kept_whole() {
        assert_eq!(shortened("a\nb", 100), ("a\nb".to_owned(), None));
    }

    #[test]
    fn long_output_keeps_its_start_and_end() {
        for filler in ["line\n".repeat(5000), "é".repeat(20_000)] {
            let (text, omitted) = shortened(&format!("first\n{filler}\nlast"), 400);
            assert!(text.starts_with("first\n") && text.ends_with("\nlast"), "{text}");
            assert!(text.contains(&format!("[{} left out]", omitted.unwrap())), "{text}");
        }
    }
}
