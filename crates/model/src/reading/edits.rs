//! An edit that is written as text, and its two simplest forms: a SEARCH/REPLACE block, and code under a file's name.

use lazy_regex::regex;
use serde::{Deserialize, Serialize};

use super::literal::{Parsed, Unreadable};
use super::{fences, file_names};

/// One change to a file, as a model wrote it into the text of its reply.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TextEdit {
    /// The file to change. It is empty if the reply does not say.
    pub path: String,
    /// The text to replace. It is empty for a new file.
    pub old: String,
    /// The text to put in the place of `old`.
    pub new: String,
    /// The line at which the reply says that `old` begins, which may be wrong.
    pub line: Option<usize>,
    /// What is to be done with the file.
    pub kind: EditKind,
}

impl TextEdit {
    /// Makes an edit that names a file and changes nothing.
    pub(super) fn empty(path: &str) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }
}

/// What a [`TextEdit`] does to its file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EditKind {
    /// The old text is replaced with the new.
    #[default]
    Replace,
    /// The new text was shown under the file's name, and may be all of the file or only a part.
    Listing,
    /// The file is deleted.
    Delete,
}

/// Reads the SEARCH/REPLACE block that `text` starts with. The edit has no path, since the block names none.
pub fn search_replace(text: &str) -> Option<Parsed<'_, TextEdit>> {
    let opener = regex!(r"(?i)\A *(?:<{4,}|-{5,}) *SEARCH>? *\n").find(text)?;
    let body = &text[opener.end()..];
    let Some(closer) = regex!(r"(?im)^ *(?:>{4,}|\+{5,}) *REPLACE *$").find(body) else {
        return Some(Err(Unreadable::CutOff));
    };
    let divider = regex!(r"(?m)^ *={5,9} *\n");
    let sections: Vec<&str> = divider.split(&body[..closer.start()]).collect();
    // With two dividers, as in a file with a merge conflict or an underlined title, either could be the one.
    let [old, new] = sections[..] else { return Some(Err(Unreadable::Malformed)) };
    let edit = TextEdit { old: old.to_owned(), new: new.to_owned(), ..TextEdit::default() };
    Some(Ok((edit, &body[closer.end()..])))
}

/// Reads the fence of plain code that `text` starts with, if the last line `above` it is only a file's name.
///
/// Returns the edit and the text after the fence.
pub fn listing<'t>(above: &str, text: &'t str) -> Option<(TextEdit, &'t str)> {
    let path = file_names::file_on_last_line(above)?;
    let (code, after) = fences::block_at_start(path, text)?;
    // An `ACTION:` further on says itself what is to be done with the code.
    if holds_edit_or_call(code) || text.starts_with("```diff") || after.contains("ACTION:") {
        return None;
    }
    Some((TextEdit { new: code.to_owned(), kind: EditKind::Listing, ..TextEdit::empty(path) }, after))
}

/// Whether the body of a fence is a SEARCH/REPLACE block, a diff or a call, and so not the content of a file.
fn holds_edit_or_call(code: &str) -> bool {
    let edit_or_call =
        regex!(r"(?im)^ *(?:[<-]{4,} *SEARCH|--- |@@|\*\*\* Begin)|\A\s*[\[{]\s*.(?:name|tool).:.*(?s:.*)arguments");
    edit_or_call.is_match(code)
}
