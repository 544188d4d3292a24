//! Cuts a section into chunks that a small model reads in a few seconds.

use unicode_segmentation::UnicodeSegmentation;

const MAX_CHUNK_BYTES: usize = 800;

/// Cuts `text` between paragraphs where it can, then between sentences, lines and words. Nothing is left out.
pub fn chunks(text: &str) -> Vec<&str> {
    let mut chunks = Vec::new();
    let mut rest = text.trim_end();
    while !rest.is_empty() {
        let (chunk, after) = rest.split_at(first_chunk_length(rest));
        let chunk = chunk.trim_end();
        if !chunk.is_empty() {
            chunks.push(chunk);
        }
        rest = after.trim_start_matches('\n');
    }
    chunks
}

fn first_chunk_length(text: &str) -> usize {
    if text.len() <= MAX_CHUNK_BYTES {
        return text.len();
    }
    // Aiming at even shares leaves no scrap at the end.
    let chunk_count = text.len().div_ceil(MAX_CHUNK_BYTES);
    let even_share = text.len().div_ceil(chunk_count);
    let window = &text[..text.floor_char_boundary(MAX_CHUNK_BYTES)];
    let breaks_by_preference = [
        offsets_after(window, "\n\n"),
        sentence_starts(window),
        offsets_after(window, "\n"),
        offsets_after(window, " "),
    ];
    breaks_by_preference.iter().find_map(|breaks| nearest_break(breaks, even_share)).unwrap_or(window.len())
}

/// Picks the break nearest to `wanted`, among those that leave at least half as much before them.
fn nearest_break(breaks: &[usize], wanted: usize) -> Option<usize> {
    breaks.iter().copied().filter(|&offset| offset >= wanted / 2).min_by_key(|offset| offset.abs_diff(wanted))
}

fn offsets_after(text: &str, separator: &str) -> Vec<usize> {
    text.match_indices(separator).map(|(offset, _)| offset + separator.len()).collect()
}

fn sentence_starts(text: &str) -> Vec<usize> {
    // Unicode ends a sentence at every line break, but here lines are merely wrapped.
    let unwrapped = text.replace('\n', " ");
    unwrapped.split_sentence_bound_indices().map(|(offset, _)| offset).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without_whitespace(text: &str) -> String {
        text.split_whitespace().collect()
    }

    #[test]
    fn any_text_is_kept_whole_in_pieces_of_bounded_size() {
        for (unit, ending) in [("One thing. It is\nso. ", '.'), ("a | b\n", 'b'), ("語", '語'), ("x y z\n\n", 'z')] {
            let text = unit.repeat(700);
            let pieces = chunks(&text);
            for piece in &pieces {
                assert!((100..=MAX_CHUNK_BYTES).contains(&piece.len()) && piece.ends_with(ending), "{pieces:?}");
            }
            assert_eq!(without_whitespace(&pieces.concat()), without_whitespace(&text));
        }
    }
}
