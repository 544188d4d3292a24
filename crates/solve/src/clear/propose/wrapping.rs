//! Breaks a line of Python that is too long, in a way that cannot change what it means.

use kinglet_lang::{Span, Syntax};
use lazy_regex::{regex, regex_captures, regex_is_match};

use crate::clear::candidate::{Candidate, Spot};
use crate::edit::Edit;
use crate::operation::List;

const INDENT: &str = "    ";

/// A line that is too long.
struct LongLine<'l> {
    spot: &'l Spot<'l, 'l>,
    span: Span,
    indent: &'l str,
    limit: usize,
}

pub fn wrap_line(spot: &Spot) -> Vec<Candidate> {
    let limit = regex_captures!(r"(?i)line too long \(\d+ > (\d+)", &spot.finding.message);
    let Some(limit) = limit.and_then(|(_, limit)| limit.parse().ok()).filter(|_| spot.source.language.is_python())
    else {
        return Vec::new();
    };
    let line = LongLine { spot, span: spot.line(), indent: spot.indentation_at(spot.offset), limit };
    let mut layouts = Vec::from_iter(line.as_prose());
    if !line.starts_in_text() {
        layouts.extend(line.as_code());
    }
    layouts.retain(|layout| layout.lines().all(|line| line.chars().count() <= limit));
    layouts.into_iter().map(|layout| Candidate::exact(Edit::new(line.span.clone(), layout))).collect()
}

impl LongLine<'_> {
    fn code(&self) -> &str {
        self.spot.code(&self.span)
    }

    fn start(&self) -> usize {
        self.span.start + self.indent.len()
    }

    /// Whether the line begins in a string, a docstring or a comment.
    fn starts_in_text(&self) -> bool {
        let anatomy = self.spot.anatomy;
        anatomy.is_prose(self.start())
            || anatomy.strings.iter().any(|string| string.start < self.span.start && self.span.start < string.end)
    }

    /// The ways to lay the line out as code. Those that split a string come last.
    fn as_code(&self) -> Vec<String> {
        let broken = [self.broken_at_brackets(), self.in_brackets()].concat();
        let is_in_brackets =
            self.spot.statement().map_or(!self.indent.is_empty(), |statement| statement.start < self.span.start);
        let splittable = is_in_brackets.then_some(self.code()).into_iter().chain(broken.iter().map(String::as_str));
        let split =
            splittable.map(|layout| Vec::from_iter(layout.lines().map(|row| split_string(row, self.limit))).join("\n"));
        self.with_comment_above().into_iter().chain(broken.clone()).chain(split).collect()
    }

    /// Whether the line is in a paragraph of a docstring that has an example to run.
    fn is_in_doctest(&self) -> bool {
        let Some(prose) = self.spot.anatomy.prose.iter().find(|prose| prose.contains(&self.start())) else {
            return false;
        };
        let above = &self.spot.text()[prose.start..self.start()];
        above.rsplit("\n\n").next().is_some_and(|paragraph| paragraph.contains(">>>"))
    }

    /// Refills a comment or a line of a docstring. Examples, tables and directives are left alone.
    fn as_prose(&self) -> Option<String> {
        let text = self.code().trim_start();
        let is_sentence = !regex_is_match!(r"^(?:#!|>>>|\.\.|[|+])|\S {3}|\b(?:noqa|type|pragma|pylint):?", text);
        if !self.spot.anatomy.is_prose(self.start()) || !is_sentence || self.is_in_doctest() {
            return None;
        }
        let marker = regex!(r"^(?:#:? *)?").find(text)?.as_str();
        let hanging = if regex_is_match!(r"^(?:[-*] |:\w)", text) { "  " } else { "" };
        let first = format!("{}{marker}", self.indent);
        let later = format!("{first}{hanging}");
        let options = textwrap::Options::new(self.limit).initial_indent(&first).subsequent_indent(&later);
        let options = options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        Some(textwrap::fill(&text[marker.len()..], options))
    }

    fn with_comment_above(&self) -> Option<String> {
        let comment =
            self.spot.anatomy.prose.iter().find(|prose| prose.start > self.start() && prose.end == self.span.end)?;
        let is_directive = regex_is_match!(r"^# *(?:noqa|nosec|\w+:)", self.spot.code(comment));
        let code = self.spot.code(&(self.span.start..comment.start)).trim_end();
        (!is_directive).then(|| format!("{}{}\n{code}", self.indent, self.spot.code(comment)))
    }

    /// Puts what is in a pair of brackets on a line of its own, or else each of its items. The widest pair comes first.
    fn broken_at_brackets(&self) -> Vec<String> {
        let syntax = self.spot.source.syntax();
        let openings = self.code().match_indices(['(', '{', '[']).map(|(at, _)| self.span.start + at);
        let is_code = |at: &usize| {
            !self.spot.anatomy.is_prose(*at) && !self.spot.anatomy.strings.iter().any(|string| string.contains(at))
        };
        let mut lists: Vec<_> =
            openings.filter(is_code).filter_map(|opening| List::of_values(&syntax, opening)).collect();
        lists.retain(|list| list.span.end <= self.span.end && !list.items.is_empty());
        lists.sort_by_key(|list| std::cmp::Reverse(list.span.len()));
        let indent = self.indent;
        let mut layouts = Vec::new();
        for list in lists {
            let head = self.spot.code(&(self.span.start..list.span.start + 1));
            let tail = self.spot.code(&(list.span.end - 1..self.span.end));
            let inside = self.spot.code(&(list.span.start + 1..list.span.end - 1)).trim();
            let item_per_line: Vec<_> = list.items.iter().map(|item| self.spot.code(item)).collect();
            let comma = if item_per_line.len() > 1 { "," } else { "" };
            let spread = item_per_line.join(&format!(",\n{indent}{INDENT}")) + comma;
            layouts.extend([inside, &spread].map(|middle| format!("{head}\n{indent}{INDENT}{middle}\n{indent}{tail}")));
        }
        layouts.retain(|layout| self.keeps_meaning(&syntax, layout));
        layouts
    }

    /// Whether the file has the same words with `layout`, apart from a comma before a closing bracket.
    fn keeps_meaning(&self, syntax: &Syntax, layout: &str) -> bool {
        let bare = regex!(r",(\n *[)\]}])").replace(layout, "$1");
        let has_same_tree = |layout: &str| {
            let edited = Edit::new(self.span.clone(), layout).apply(syntax.text).unwrap_or_default();
            Syntax::parse(syntax.language, &edited).fingerprint() == syntax.fingerprint()
        };
        has_same_tree(layout) || has_same_tree(&bare)
    }

    /// Puts brackets around a whole condition, value or list of imported names, and breaks it at `and` and `or`.
    fn in_brackets(&self) -> Vec<String> {
        let parts =
            regex!(r"^ *(?:((?:el)?if |while )([^#]+)(:)|(return |from \S+ import |[\w.]+ [-+|]?= )([^#]+)())$");
        let is_whole =
            self.spot.statement().is_some_and(|statement| statement.start >= self.span.start) || self.indent.is_empty();
        let Some(found) =
            parts.captures(self.code()).filter(|_| is_whole && !self.code().ends_with(['\\', '(', '[', '{', ',']))
        else {
            return Vec::new();
        };
        let (_, [head, value, tail]) = found.extract();
        let indent = self.indent;
        let separator = format!("\n{indent}{INDENT}");
        let broken = match head.starts_with("from ") {
            true => value.replace(", ", &format!(",{separator}")) + ",",
            false if value.contains(['"', '\'']) && regex_is_match!(r#"["'][^"']* (?:and|or) [^"']*["']"#, value) => {
                value.to_owned()
            }
            false => regex!(" (and|or) ").replace_all(value, format!("{separator}$1 ")).into_owned(),
        };
        [value, &broken].map(|middle| format!("{indent}{head}({separator}{middle}\n{indent}){tail}")).to_vec()
    }
}

/// Splits a string that has `line` to itself into pieces that fit `limit`, which Python joins again between brackets.
fn split_string(line: &str, limit: usize) -> String {
    let string =
        regex_captures!(r#"^( *)(f?)(?:"([^"\\]+)"|'([^'\\]+)')(,?)$"#, line).filter(|_| line.chars().count() > limit);
    let Some((_, indent, prefix, in_double, in_single, tail)) = string else { return line.to_owned() };
    let (quote, inside) = if in_double.is_empty() { ('\'', in_single) } else { ('"', in_double) };
    let room = limit.saturating_sub(indent.len() + prefix.len() + "\"\"".len());
    let is_outside_field = |at: &usize| inside[..*at].matches('{').count() == inside[..*at].matches('}').count();
    let cuts = inside.match_indices(' ').map(|(at, _)| at + 1).filter(is_outside_field);
    let Some(cut) = cuts.take_while(|&at| at <= room && at < inside.len()).last() else { return line.to_owned() };
    let piece =
        |text: &str| format!("{indent}{}{quote}{text}{quote}", if text.contains(['{', '}']) { prefix } else { "" });
    format!("{}\n{}", piece(&inside[..cut]), split_string(&(piece(&inside[cut..]) + tail), limit))
}
