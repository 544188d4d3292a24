//! Finds field names that look misspelt, which a dynamic language may accept without an error.

use kinglet_lang::{Span, WordKind, words};
use std::collections::BTreeMap;

/// Two names have at least this share of their letters in common if one is a typo for the other.
const MIN_SIMILARITY: f32 = 0.8;
/// Names shorter than this look alike by chance.
const MIN_NAME_BYTES: usize = 4;

/// Returns each field that `text` reads once and never sets, with a name in `text` that is nearly the same.
pub fn misspelt_fields(text: &str) -> Vec<(Span, &str)> {
    let mut uses: BTreeMap<&str, Vec<Span>> = BTreeMap::new();
    for word in words(text).filter(|word| word.kind == WordKind::Name && word.text.len() >= MIN_NAME_BYTES) {
        uses.entry(word.text).or_default().push(word.span);
    }
    let is_field = |span: &Span| text[..span.start].ends_with('.') && !text[span.end..].starts_with('(');
    let established = uses.iter().filter(|(_, spans)| spans.len() > 1 && spans.iter().any(is_field));
    let established: Vec<_> = established.map(|(name, _)| *name).collect();

    let mut misspelt = Vec::new();
    for (&name, spans) in &uses {
        if let [only] = &spans[..]
            && is_field(only)
            && !text[only.end..].starts_with(" = ")
            && let Some(meant) = similar::get_close_matches(name, &established, 1, MIN_SIMILARITY).pop()
        {
            misspelt.push((only.clone(), meant));
        }
    }
    misspelt
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lone_field_beside_a_like_one_is_suspect() {
        let text = "a.createdAt = 1; f(a.createdAt, a.created, a.length, a.create())";
        let found: Vec<_> = misspelt_fields(text).into_iter().map(|(span, meant)| (&text[span], meant)).collect();
        assert_eq!(found, [("created", "createdAt")]);
    }
}
