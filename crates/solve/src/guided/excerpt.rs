//! The lines of a place that a model is shown, and the way back from its version of them to the file.
//!
//! Comments and docstrings are often most of a function. A small model takes long to read them and drops them when it
//! copies code, so they are left out, and stay in the file as they are. Of a long function, only some statements are shown.

use kinglet_base::{differences, indentation};
use kinglet_lang::{Span, line_end, line_number, line_start};
use lazy_regex::regex;
use similar::DiffTag;
use std::ops::Range;
use std::rc::Rc;

use super::place::Place;
use crate::edit::Edit;
use crate::project::SourceFile;
use crate::request::shared_terms;

/// Models answer in spaces, so they are shown these in place of a tab.
const TAB_AS_SPACES: &str = "    ";

/// Some lines of a file, in order.
pub struct Excerpt {
    source: Rc<SourceFile>,
    lines: Vec<Span>,
}

/// The replacement of some of an excerpt's lines.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LineChange {
    /// The indices of the old lines in the excerpt.
    pub old: Range<usize>,
    pub new: Vec<String>,
}

impl Excerpt {
    /// Takes every line of `place`.
    pub fn whole(place: &Place) -> Self {
        Self { source: place.source.clone(), lines: lines_in(&place.source.text, &place.span) }
    }

    /// Takes the code of `place`. If that has more than `most` lines, takes the statements with the most of `terms`.
    pub fn of_code(place: &Place, terms: &[String], most: usize) -> Self {
        let source = place.source.clone();
        let mut lines = code_lines(&source, &place.span);
        if lines.len() > most {
            lines = lines[best_window(&source, &lines, terms, most)].to_vec();
        }
        Self { source, lines }
    }

    /// Adds the lines at `spans`.
    pub fn include(&mut self, spans: impl IntoIterator<Item = Span>) {
        self.lines.extend(spans);
        self.lines.sort_by_key(|line| line.start);
        self.lines.dedup();
    }

    /// Iterates over the lines, each with its number in the file.
    pub fn numbered(&self) -> impl Iterator<Item = (usize, &str)> {
        let text = &self.source.text;
        self.lines.iter().map(|line| (line_number(text, line.start), &text[line.clone()]))
    }

    /// Returns the lines as the model is shown them.
    pub fn text(&self) -> String {
        let lines: Vec<_> = self.lines.iter().map(|line| with_spaces(&self.source.text[line.clone()])).collect();
        lines.join("\n")
    }

    /// Returns the changes that turn [`Self::text`] into `new`.
    pub fn changes_to(&self, new: &str) -> Vec<LineChange> {
        let old = self.text();
        let old_lines: Vec<_> = old.lines().map(str::trim_end).collect();
        let shows_prose = old_lines.iter().any(|line| line.is_empty() || is_comment(line));
        let is_wanted = |line: &&str| shows_prose || !(line.is_empty() || is_comment(line));
        let new = with_spaces(new);
        let new_lines: Vec<_> = new.lines().map(str::trim_end).filter(is_wanted).collect();
        let runs = differences(&old_lines, &new_lines).into_iter().filter(|run| run.tag() != DiffTag::Equal);
        let to_change = |run: similar::DiffOp| LineChange {
            old: run.old_range(),
            new: new_lines[run.new_range()].iter().map(|&line| line.to_owned()).collect(),
        };
        runs.map(to_change).collect()
    }

    /// Returns the old text of the lines that `change` replaces.
    pub fn replaced_by(&self, change: &LineChange) -> String {
        self.lines[change.old.clone()].iter().map(|line| format!("{}\n", &self.source.text[line.clone()])).collect()
    }

    /// Returns the text of the whole file with `changes`.
    pub fn file_with(&self, changes: &[&LineChange]) -> String {
        let edits: Vec<_> = changes.iter().flat_map(|change| self.edits_for(change)).collect();
        let text = &self.source.text;
        Edit::joined(text, &edits).and_then(|edit| edit.apply(text)).unwrap_or_else(|| text.clone())
    }

    /// Pairs the old lines with the new ones, so that whatever is hidden between them stays where it is.
    fn edits_for(&self, change: &LineChange) -> Vec<Edit> {
        let text = &self.source.text;
        let mut new_lines = change.new.iter().map(|line| self.in_file_style(line));
        let mut edits = Vec::new();
        for old in &self.lines[change.old.clone()] {
            edits.push(match new_lines.next() {
                Some(new) => Edit::new(old.clone(), with_comment_of(&text[old.clone()], new)),
                None => Edit::new(old.start..(old.end + 1).min(text.len()), ""),
            });
        }
        let added: Vec<_> = new_lines.collect();
        if !added.is_empty() {
            edits.push(self.insertion(change.old.end, &added.join("\n")));
        }
        edits
    }

    /// Inserts `lines` before the shown line `index`: below a hidden docstring, and above that line's own comments.
    fn insertion(&self, index: usize, lines: &str) -> Edit {
        let text = &self.source.text;
        let Some(previous) = index.checked_sub(1).map(|index| self.lines[index].end) else {
            return Edit::insert(self.lines.first().map_or(0, |first| first.start), format!("{lines}\n"));
        };
        let hidden = previous..self.lines.get(index).map_or(previous, |next| next.start);
        let end_of_docstring =
            regex!(r#"(?s)^.*(?:"""|''')"#).find(&text[hidden]).map_or(0, |docstring| docstring.end());
        Edit::insert(previous + end_of_docstring, format!("\n{lines}"))
    }

    fn in_file_style(&self, line: &str) -> String {
        let uses_tabs = self.lines.iter().any(|line| self.source.text[line.clone()].starts_with('\t'));
        let indent = indentation(line);
        if uses_tabs { indent.replace(TAB_AS_SPACES, "\t") + &line[indent.len()..] } else { line.to_owned() }
    }
}

/// Whether all of `line` is a comment.
pub fn is_comment(line: &str) -> bool {
    ["# ", "//", "/*"].iter().any(|marker| line.trim_start().starts_with(marker))
}

/// Returns the code in `span`, without its comments, docstrings and blank lines.
pub fn without_prose(source: &SourceFile, span: &Span) -> String {
    let lines: Vec<_> = code_lines(source, span).into_iter().map(|line| &source.text[line]).collect();
    lines.join("\n")
}

/// Returns the paragraphs of the comments and docstrings in `span`, each as its words on one line.
pub fn paragraphs(source: &SourceFile, span: &Span) -> Vec<String> {
    let code = code_lines(source, span);
    let lines = lines_in(&source.text, span).into_iter();
    let prose =
        lines.map(
            |line| if code.contains(&line) { "" } else { source.text[line].trim_matches(|c| " \t\"#/*:!".contains(c)) },
        );
    let prose: Vec<_> = prose.collect();
    prose.split(|line| line.is_empty()).filter(|lines| !lines.is_empty()).map(|lines| lines.join(" ")).collect()
}

fn code_lines(source: &SourceFile, span: &Span) -> Vec<Span> {
    let text = &source.text;
    let anatomy = source.syntax().anatomy(&(0..text.len()));
    let is_code = |line: &Span| {
        let code_start = line.start + indentation(&text[line.clone()]).len();
        code_start < line.end && (source.language.name.is_empty() || !anatomy.is_prose(code_start))
    };
    lines_in(text, span).into_iter().filter(is_code).collect()
}

fn lines_in(text: &str, span: &Span) -> Vec<Span> {
    let first = line_start(text, span.start);
    let starts =
        std::iter::successors(Some(first), |&start| Some(line_end(text, start) + 1).filter(|&next| next < span.end));
    starts.map(|start| start..line_end(text, start)).collect()
}

/// Returns the indices of the run of whole statements, of at most `most` lines, that has the most of `terms`.
fn best_window(source: &SourceFile, lines: &[Span], terms: &[String], most: usize) -> Range<usize> {
    let line = |index: usize| &source.text[lines[index].clone()];
    let depth = |index: usize| indentation(line(index)).len();
    let continues = |index: usize| regex!(r"^\s*(?:[})\]]|(?:else|elif|except|finally|catch)\b)").is_match(line(index));
    let windows = (0..lines.len()).filter(|&start| !continues(start)).filter_map(|start| {
        let inside = (start + 1..=lines.len()).take(most).take_while(|&end| depth(end - 1) >= depth(start));
        let is_boundary = |&end: &usize| {
            end == lines.len() || depth(end) < depth(start) || (depth(end) == depth(start) && !continues(end))
        };
        Some(start..inside.filter(is_boundary).last()?)
    });
    let matches = |window: &Range<usize>| {
        let code: Vec<_> = window.clone().map(line).collect();
        (shared_terms(terms, &code.join("\n")).len(), window.len(), std::cmp::Reverse(window.start))
    };
    windows.max_by_key(matches).unwrap_or(0..most)
}

fn with_spaces(code: &str) -> String {
    regex!(r"(?m)^\t+").replace_all(code, |tabs: &regex::Captures| TAB_AS_SPACES.repeat(tabs[0].len())).into_owned()
}

/// Gives `new` the comment at the end of the line that it replaces, unless it has one of its own.
fn with_comment_of(old: &str, new: String) -> String {
    let comment = regex!(r#"(?: +#|[;,{] +//) [^"']*$"#);
    let same_start = old.split_whitespace().next() == new.split_whitespace().next();
    match comment.find(old) {
        Some(found) if same_start && !comment.is_match(&new) => {
            new + found.as_str().trim_start_matches([';', ',', '{'])
        }
        _ => new,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operation::testing::with_draft;

    fn rewritten(text: &str, terms: &[&str], most: usize, rewrite: impl Fn(&str) -> String) -> String {
        with_draft(&[("a.py", text)], |draft| {
            let place = Place::at(draft.symbols("f").unwrap().remove(0), draft).unwrap();
            let terms: Vec<_> = terms.iter().map(|&term| term.to_owned()).collect();
            let excerpt = Excerpt::of_code(&place, &terms, most);
            let changes = excerpt.changes_to(&rewrite(&excerpt.text()));
            excerpt.file_with(&changes.iter().collect::<Vec<_>>())
        })
    }

    #[test]
    fn what_the_model_does_not_see_stays_where_it_was() {
        let text = "def f(a):\n\t\"\"\"Doubles.\n\n\tOnce.\"\"\"\n\t# Twice.\n\treturn a * 2  # even\n";
        let new = rewritten(text, &[], 9, |shown| {
            assert_eq!(shown, "def f(a):\n    return a * 2  # even");
            "def f(a=0):\n    a = a or 1\n    return a * 2  # even".to_owned()
        });
        assert_eq!(new, text.replace("f(a)", "f(a=0)").replace("\t# Twice", "\ta = a or 1\n\t# Twice"));
        let new = rewritten(text, &[], 9, |_| "def f(a):\n    return a * 3".to_owned());
        assert_eq!(new, text.replace('2', "3"));
    }

    #[test]
    fn a_long_function_is_shown_by_the_statement() {
        let text =
            "def f(a):\n    b = 1\n    c = 2\n    if a:\n        d = width\n    else:\n        d = 0\n    return d\n";
        let new = rewritten(text, &["width"], 4, |shown| {
            assert_eq!(shown, "    if a:\n        d = width\n    else:\n        d = 0");
            shown.replace('0', "1")
        });
        assert_eq!(new, text.replace('0', "1"));
    }
}
