//! Comments, which small models drop as they copy, or write in place of doing the work.

use kinglet_lang::{Language, WordKind, words};

use crate::edit::{Edit, hunks};

pub fn is_remark(line: &str) -> bool {
    ["# ", "//", "/*", "* ", "\"\"\""].iter().any(|mark| line.trim_start().starts_with(mark))
}

pub fn without_remarks(code: &str) -> String {
    let mut is_in_docstring = false;
    let is_code = |line: &&str| {
        let was_inside = is_in_docstring;
        is_in_docstring ^= line.matches("\"\"\"").count() == 1;
        !was_inside && !is_remark(line)
    };
    Vec::from_iter(code.lines().filter(is_code)).join("\n")
}

/// `None` if the hunk does no more than drop comments and blank lines.
pub fn keeping_remarks(old: &str, mut hunk: Edit) -> Option<Edit> {
    if !hunk.text.lines().any(is_remark) {
        let lines = old[hunk.span.clone()].split_inclusive('\n');
        hunk.span.start +=
            lines.take_while(|line| is_remark(line) || line.trim().is_empty()).map(str::len).sum::<usize>();
    }
    (!old[hunk.span.clone()].split_whitespace().eq(hunk.text.split_whitespace())).then_some(hunk)
}

/// `new`, with the comments that ended the lines which it replaces.
pub fn keeping_line_ends(language: Language, old: &str, new: &str) -> String {
    let old = format!("{old}\n");
    let restored = |hunk: Edit| {
        let lines = old[hunk.span.clone()].lines();
        if lines.clone().count() != hunk.text.lines().count() {
            return hunk;
        }
        let text = String::from_iter(lines.zip(hunk.text.lines()).map(|(was, line)| {
            let lost = line_end_remark(language, was).filter(|_| line_end_remark(language, line).is_none());
            format!("{line}{}\n", lost.unwrap_or_default())
        }));
        Edit { text, ..hunk }
    };
    let code =
        hunks(&old, &format!("{new}\n")).into_iter().rev().try_fold(old.clone(), |code, it| restored(it).apply(&code));
    code.and_then(|code| code.strip_suffix('\n').map(str::to_owned)).unwrap_or_else(|| new.to_owned())
}

/// With the spaces before it.
fn line_end_remark(language: Language, line: &str) -> Option<&str> {
    let opens = |rest: &str| rest.starts_with("# ") || rest.starts_with("// ") && !language.is_python();
    let starts = words(line).skip(1).filter(|word| word.kind != WordKind::Quoted).map(|word| word.span.start);
    let start = starts.into_iter().find(|&at| line[..at].ends_with([' ', '\t']) && opens(&line[at..]))?;
    Some(&line[line[..start].trim_end().len()..]).filter(|_| !is_remark(line))
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinglet_workspace::ProjectPath;

    #[test]
    fn a_changed_line_keeps_its_comment() {
        for (file, old, new, kept) in [
            ("a.py", "a = 1  # days\nb = 2", "a = 5\nb = 2", "a = 5  # days\nb = 2"),
            ("a.js", "let a = 1; // ms", "let a = 5;", "let a = 5; // ms"),
            ("a.yml", "a: 1 # old", "a: 5 # new", "a: 5 # new"),
            ("a.py", "a = b // 2", "a = b", "a = b"),
            ("a.py", "a = 'no # 1'", "a = 'none'", "a = 'none'"),
        ] {
            assert_eq!(keeping_line_ends(Language::of_file(&ProjectPath::new(file).unwrap()), old, new), kept);
        }
    }
}
