//! Cuts a section into pieces that a small model reads in a few seconds.

use unicode_segmentation::UnicodeSegmentation;

const LONGEST: usize = 800;

/// Cuts between paragraphs where it can, then between sentences, lines and words. Nothing is left out.
pub fn chunks(text: &str) -> Vec<&str> {
    let (mut chunks, mut rest) = (Vec::new(), text.trim_end());
    while !rest.is_empty() {
        // Even shares, so that no scrap is left at the end.
        let share = rest.len().div_ceil(rest.len().div_ceil(LONGEST));
        let end = if rest.len() <= LONGEST { rest.len() } else { cut(rest, share) };
        chunks.extend(Some(rest[..end].trim_end()).filter(|chunk| !chunk.is_empty()));
        rest = rest[end..].trim_start_matches('\n');
    }
    chunks
}

/// The best place near `wanted`.
fn cut(text: &str, wanted: usize) -> usize {
    let window = &text[..text.floor_char_boundary(LONGEST)];
    let after = |mark: &str| Vec::from_iter(window.match_indices(mark).map(|(at, _)| at + mark.len()));
    let sentences = Vec::from_iter(window.replace('\n', " ").split_sentence_bound_indices().map(|(at, _)| at));
    let nearest =
        |places: Vec<usize>| places.into_iter().filter(|&at| at >= wanted / 2).min_by_key(|at| at.abs_diff(wanted));
    [after("\n\n"), sentences, after("\n"), after(" ")].into_iter().find_map(nearest).unwrap_or(window.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_is_kept_whole_in_pieces_of_bounded_size() {
        for (unit, ending) in [("One thing. It is\nso. ", '.'), ("a | b\n", 'b'), ("語", '語'), ("x y z\n\n", 'z')] {
            let text = unit.repeat(700);
            let pieces = chunks(&text);
            assert!(pieces.iter().all(|it| (100..=LONGEST).contains(&it.len()) && it.ends_with(ending)), "{pieces:?}");
            assert_eq!(
                String::from_iter(pieces.concat().split_whitespace()),
                String::from_iter(text.split_whitespace())
            );
        }
    }
}
