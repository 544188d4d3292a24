//! Recognises and restores comments. Small models drop comments when they copy code, and sometimes write a comment
//! instead of making the change.

use kinglet_lang::{Language, WordKind, words};

use crate::edit::{Edit, hunks};

const DOCSTRING_QUOTES: &str = "\"\"\"";
/// A line that begins with one of these is a comment, in some language.
const COMMENT_MARKERS: [&str; 5] = ["# ", "//", "/*", "* ", DOCSTRING_QUOTES];

/// Whether all of `line` is a comment, or it opens a docstring.
pub fn is_comment(line: &str) -> bool {
    COMMENT_MARKERS.iter().any(|marker| line.trim_start().starts_with(marker))
}

/// Returns `code` without its docstrings, and without the lines that hold only a comment.
pub fn without_comments(code: &str) -> String {
    let mut kept = Vec::new();
    let mut is_in_docstring = false;
    for line in code.lines() {
        if !is_in_docstring && !is_comment(line) {
            kept.push(line);
        }
        if line.matches(DOCSTRING_QUOTES).count() == 1 {
            is_in_docstring = !is_in_docstring;
        }
    }
    kept.join("\n")
}

/// If the new text of `hunk` has no comments, shrinks the hunk so that it keeps the comments and blank lines at the
/// start of the old text. Returns `None` if the remaining hunk changes only white space.
pub fn keep_leading_comments(old: &str, mut hunk: Edit) -> Option<Edit> {
    if !hunk.text.lines().any(is_comment) {
        let old_lines = old[hunk.span.clone()].split_inclusive('\n');
        let spared = old_lines.take_while(|line| is_comment(line) || line.trim().is_empty());
        hunk.span.start += spared.map(str::len).sum::<usize>();
    }
    let changes_words = old[hunk.span.clone()].split_whitespace().ne(hunk.text.split_whitespace());
    changes_words.then_some(hunk)
}

/// Returns `new` with the end-of-line comments restored from the lines of `old` that it replaces.
pub fn restore_trailing_comments(language: Language, old: &str, new: &str) -> String {
    let old = format!("{old}\n");
    let edits = hunks(&old, &format!("{new}\n")).into_iter().map(|hunk| with_trailing_comments(language, &old, hunk));
    let restored = edits.rev().try_fold(old.clone(), |code, edit| edit.apply(&code));
    restored.as_deref().and_then(|code| code.strip_suffix('\n')).unwrap_or(new).to_owned()
}

/// Gives each line of `hunk` the comment of the line that it replaces, if the two can be paired line by line.
fn with_trailing_comments(language: Language, old: &str, hunk: Edit) -> Edit {
    let replaced = &old[hunk.span.clone()];
    if replaced.lines().count() != hunk.text.lines().count() {
        return hunk;
    }
    let mut text = String::new();
    for (old_line, new_line) in replaced.lines().zip(hunk.text.lines()) {
        text.push_str(new_line);
        if trailing_comment(language, new_line).is_none() {
            text.push_str(trailing_comment(language, old_line).unwrap_or_default());
        }
        text.push('\n');
    }
    Edit { text, ..hunk }
}

/// Returns the comment that follows the code on `line`, with the spaces before it.
fn trailing_comment(language: Language, line: &str) -> Option<&str> {
    if is_comment(line) {
        return None;
    }
    // `//` is also Python's division.
    let opens_comment = |rest: &str| rest.starts_with("# ") || (rest.starts_with("// ") && !language.is_python());
    let mut starts = words(line).skip(1).filter(|word| word.kind != WordKind::Quoted).map(|word| word.span.start);
    let start = starts.find(|&start| line[..start].ends_with([' ', '\t']) && opens_comment(&line[start..]))?;
    let code_end = line[..start].trim_end().len();
    Some(&line[code_end..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinglet_base::ProjectPath;

    #[test]
    fn a_changed_line_keeps_its_comment() {
        for (file, old, new, kept) in [
            ("a.py", "a = 1  # days\nb = 2", "a = 5\nb = 2", "a = 5  # days\nb = 2"),
            ("a.js", "let a = 1; // ms", "let a = 5;", "let a = 5; // ms"),
            ("a.yml", "a: 1 # old", "a: 5 # new", "a: 5 # new"),
            ("a.py", "a = b // 2", "a = b", "a = b"),
            ("a.py", "a = 'no # 1'", "a = 'none'", "a = 'none'"),
        ] {
            let language = Language::of_file(&ProjectPath::new(file).unwrap());
            assert_eq!(restore_trailing_comments(language, old, new), kept);
        }
    }
}
