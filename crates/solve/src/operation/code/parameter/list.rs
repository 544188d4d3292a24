//! Splits a bracketed list of parameters or arguments into its items, and adds to it in its own layout.

use kinglet_base::indentation;
use kinglet_lang::{Span, Syntax, line_end, line_start};
use lazy_regex::regex_find;
use std::ops::RangeInclusive;

use crate::edit::Edit;

/// A file's longest line is taken for its limit, within these usual bounds.
const LINE_WIDTHS: RangeInclusive<usize> = 79..=120;

/// A list of items between brackets, with commas between them.
#[derive(Clone)]
pub struct List {
    /// The list with its brackets.
    pub span: Span,
    pub items: Vec<Span>,
}

impl List {
    /// Reads the arguments or members in the brackets that open at `opening`.
    pub fn of_values(syntax: &Syntax, opening: usize) -> Option<Self> {
        Self::read(syntax, opening, false)
    }

    /// Reads the parameters in the brackets that open at `opening`. Their types may have angle brackets.
    pub fn of_parameters(syntax: &Syntax, opening: usize) -> Option<Self> {
        Self::read(syntax, opening, !syntax.language.is_python())
    }

    fn read(syntax: &Syntax, opening: usize, has_generics: bool) -> Option<Self> {
        let text = syntax.text;
        if !text.get(opening..)?.starts_with(['(', '{', '[']) {
            return None;
        }
        let anatomy = syntax.anatomy(&(opening..text.len()));
        let mut items = Vec::new();
        let mut item: Option<Span> = None;
        let mut depth = 0_usize;
        let mut open_generics = 0_usize;
        let mut end = opening + 1;
        loop {
            let start = end;
            if let Some(comment) = anatomy.prose.iter().find(|comment| comment.start == start) {
                end = comment.end.max(start + 1);
                continue;
            }
            let string = anatomy.strings.iter().find(|string| string.start == start);
            let token = match string {
                Some(string) => &text[string.clone()],
                None => regex_find!(r"(?s)^(?:'\\?.'|[-=]>|.)", text.get(start..)?)?,
            };
            end += token.len().max(1);
            match token {
                ")" | "}" | "]" if depth == 0 => {
                    items.extend(item);
                    return Some(Self { span: opening..end, items });
                }
                "," if depth == 0 && open_generics == 0 => {
                    items.extend(item.take());
                    continue;
                }
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth = depth.checked_sub(1)?,
                "<" if has_generics && text[..start].ends_with(char::is_alphanumeric) => open_generics += 1,
                ">" => open_generics = open_generics.saturating_sub(1),
                _ if token.trim().is_empty() => continue,
                _ => {}
            }
            item = Some(item.map_or(start, |item| item.start)..end);
        }
    }

    /// Returns the edits that put the items `new` before the item at `index`, or at the end if there is none.
    pub fn insert(&self, text: &str, index: usize, new: &[String]) -> Vec<Edit> {
        let indent = self.indent_of_items(text).or_else(|| self.indent_for_overflow(text, index, new));
        let separator = indent.map_or(", ".to_owned(), |indent| format!(",\n{indent}"));
        let new = new.join(&separator);
        if let Some(next) = self.items.get(index) {
            return vec![Edit::insert(next.start, new + &separator)];
        }
        let Some(last) = self.items.last() else { return vec![Edit::insert(self.span.start + 1, new)] };
        // A comment after the last item has to stay on that item's line.
        let end_of_line = line_end(text, last.end);
        match indent.filter(|_| end_of_line < self.span.end) {
            Some(indent) if text[last.end..].starts_with(',') => {
                vec![Edit::insert(end_of_line, format!("\n{indent}{new},"))]
            }
            Some(indent) => vec![Edit::insert(last.end, ","), Edit::insert(end_of_line, format!("\n{indent}{new}"))],
            None => vec![Edit::insert(last.end, separator + &new)],
        }
    }

    /// Returns the indentation of the last line of a wrapped list, if `new` is to follow it and has no room there.
    fn indent_for_overflow<'t>(&self, text: &'t str, index: usize, new: &[String]) -> Option<&'t str> {
        let last = self.items.last().filter(|_| index >= self.items.len())?;
        let start = line_start(text, last.start);
        let line = &text[start..line_end(text, last.start)];
        let width = text.lines().map(str::len).max()?.clamp(*LINE_WIDTHS.start(), *LINE_WIDTHS.end());
        let is_wrapped = self.items.iter().any(|item| item.start == start + indentation(line).len());
        (is_wrapped && line.len() + ", ".len() + new.join(", ").len() > width).then(|| indentation(line))
    }

    /// Returns the indentation of the items, if each has a line of its own.
    fn indent_of_items<'t>(&self, text: &'t str) -> Option<&'t str> {
        let before = |item: &Span| &text[line_start(text, item.start)..item.start];
        let last = self.items.last()?;
        let mut others = self.items.iter().skip(1).chain([last]);
        others.all(|item| before(item).trim().is_empty()).then(|| before(last))
    }
}
