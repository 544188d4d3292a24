//! The words by which code is found.

/// Too common in English or in code to tell one place from another.
fn is_stop_word(word: &str) -> bool {
    const WORDS: &str = " about after also an and any are as at be been being but by can could did do does for from get gets had \
        has have how if in instead into is it its just like make me my need no not of on or our out please pls should so \
        than that the their them then there these they this to too up us want was we were what when where which who why \
        will with would you your ";
    word.len() < 8 && WORDS.contains(&format!(" {word} "))
}

/// Calls `each` with the parts of `snake_case`, `camelCase` and `HTTPServer`, and with any other word.
pub(crate) fn for_each_part<'t>(text: &'t str, mut each: impl FnMut(&'t str)) {
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let (bytes, mut start) = (word.as_bytes(), 0);
        for at in (1..bytes.len()).filter(|&at| bytes[at].is_ascii_uppercase()) {
            let ends_capitals = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase) && at - start > 1;
            if !bytes[at - 1].is_ascii_uppercase() || ends_capitals {
                each(&word[std::mem::replace(&mut start, at)..at]);
            }
        }
        each(&word[start..]);
    }
}

/// In lower case.
pub fn name_parts(name: &str) -> Vec<String> {
    let mut parts = Vec::new();
    for_each_part(name, |part| parts.push(part.to_lowercase()));
    parts
}

/// The parts of `text` that are worth looking for, once each.
pub fn search_terms(text: &str) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let parts = name_parts(text).into_iter().filter(|part| part.len() > 1 && part.len() < 40 && !is_stop_word(part));
    parts.filter(|part| seen.insert(part.clone())).collect()
}

/// Whether `word` could not be an ordinary word of any language.
pub fn looks_like_code(word: &str) -> bool {
    word.contains('_')
        || (word.chars().skip(1).any(|c| c.is_ascii_uppercase()) && word.contains(|c: char| c.is_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_naming_convention_gives_the_same_parts() {
        for name in ["http_server_port", "HTTPServerPort", "httpServerPort", "HTTP_SERVER_PORT", "http-server-port"] {
            assert_eq!(super::name_parts(name), ["http", "server", "port"], "{name}");
        }
    }
}
