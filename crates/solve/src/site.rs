//! A stretch of suspect code, small enough for a model to read in a few seconds.

use kinglet_lang::{Anatomy, Family, Span, Syntax, line_end, line_number, line_start};
use kinglet_model::{Message, Passage, Role, ScoredToken};
use kinglet_workspace::edit::indentation;
use std::rc::Rc;

use crate::locate::{Suspect, last_lines};
use crate::patch::Edit;
use crate::project::Source;

const LONGEST_SITE: usize = 2400;
const COMMENT_BYTES: usize = 1600;
const CONTEXT_BYTES: usize = 240;
const MOST_SURPRISE: f32 = 8.0;

pub struct Site {
    pub source: Rc<Source>,
    pub span: Span,
    pub name: String,
    pub chance: f32,
    pub anatomy: Anatomy,
    pub passage: Passage,
    /// Empty until the model has read the site. Spans are of the source's text.
    pub scores: Vec<ScoredToken>,
    traced: Vec<usize>,
    covered: Vec<(usize, f32)>,
}

impl Site {
    /// A long definition becomes several sites, which share its chance.
    pub fn cut(suspect: &Suspect, evidence: &str) -> Vec<Self> {
        let Suspect { source, definition, .. } = suspect;
        let (text, whole) = (&source.text, &definition.span);
        let length = whole.len().div_ceil(whole.len().div_ceil(LONGEST_SITE).max(1));
        let (mut spans, mut start) = (Vec::new(), whole.start);
        while start < whole.end {
            let end = line_end(text, (start + length).min(whole.end));
            spans.push(start..end);
            start = end + 1;
        }
        let weight = |span: &Span| if suspect.traced.iter().any(|offset| span.contains(offset)) { 5.0 } else { 1.0 };
        let total: f32 = spans.iter().map(weight).sum();
        let syntax = Syntax::parse(source.language, text);
        let sites = spans.iter().map(|span| Self {
            name: format!("{}:{} {}", source.path, line_number(text, span.start), definition.name)
                .trim_end()
                .to_owned(),
            chance: suspect.chance * weight(span) / total,
            anatomy: syntax.anatomy(span),
            passage: passage(source, span, evidence),
            source: source.clone(),
            span: span.clone(),
            scores: Vec::new(),
            traced: suspect.traced.clone(),
            covered: suspect.covered.clone(),
        });
        sites.collect()
    }

    /// For a place that is known, with the model's own `passage`.
    pub fn given(source: Rc<Source>, span: Span, passage: Passage) -> Self {
        let (name, anatomy) = (source.path.to_string(), Anatomy::default());
        Self {
            source,
            span,
            name,
            chance: 1.0,
            anatomy,
            passage,
            scores: Vec::new(),
            traced: Vec::new(),
            covered: Vec::new(),
        }
    }

    /// The lines that `edit` touches.
    pub fn around(source: Rc<Source>, edit: &Edit) -> Self {
        let span = line_start(&source.text, edit.span.start)..line_end(&source.text, edit.span.end);
        let (name, passage) =
            (format!("{}:{}", source.path, line_number(&source.text, span.start)), passage(&source, &span, ""));
        Self { name, ..Self::given(source, span, passage) }
    }

    #[cfg(test)]
    pub fn of_first_definition(file: &str, text: &str) -> Self {
        let source =
            Rc::new(Source::new(kinglet_workspace::ProjectPath::new(file).expect("a plain name"), text.to_owned()));
        let definition = source.definitions[0].clone();
        Self::cut(&Suspect { source, definition, chance: 1.0, traced: Vec::new(), covered: Vec::new() }, "").remove(0)
    }

    pub fn text(&self) -> &str {
        &self.source.text
    }

    /// The site's code after `edit`.
    pub fn edited(&self, edit: &Edit) -> String {
        let text = edit.apply(self.text()).unwrap_or_default();
        let end = (self.span.end + text.len()).saturating_sub(self.text().len());
        text.get(self.span.start..end).unwrap_or_default().to_owned()
    }

    /// A model ends statements with semicolons also where the author does without.
    pub fn in_its_style(&self, edit: Edit) -> Edit {
        let is_optional = self.source.language.family() == Family::Script;
        if !is_optional || !edit.text.contains(';') || self.text().lines().any(|line| line.ends_with(';')) {
            return edit;
        }
        let ends_line = self.text().get(edit.span.end..).is_some_and(|rest| rest.starts_with('\n'));
        let text = edit.text.replace(";\n", "\n");
        Edit::new(edit.span, text.strip_suffix(';').filter(|_| ends_line).unwrap_or(&text))
    }

    pub fn set_scores(&mut self, mut scores: Vec<ScoredToken>) {
        scores.retain(|token| token.span.start <= token.span.end && token.span.end <= self.span.len());
        for token in &mut scores {
            token.span = self.span.start + token.span.start..self.span.start + token.span.end;
        }
        self.scores = scores;
    }

    /// How much likelier than elsewhere a fault is at `span`: where the model was surprised, and
    /// on the lines of a traceback or that the failing tests run.
    pub fn suspicion(&self, span: &Span) -> f32 {
        let tokens = self.scores.iter().filter(|token| token.span.start < span.end && span.start < token.span.end);
        let surprise = tokens.map(|token| -token.logprob).fold(0.0, f32::max).min(MOST_SURPRISE);
        let line = line_start(self.text(), span.start);
        let peculiar = self.covered.iter().find(|(start, _)| *start == line).map_or(0.0, |line| line.1);
        let run = if self.covered.is_empty() { 1.0 } else { 0.3 + peculiar };
        (surprise / 3.0).exp() * run * if self.traced.contains(&line) { 2.0 } else { 1.0 }
    }
}

/// The code as the answer to a request for it. Told of a bug, a model expects one and is not surprised.
fn passage(source: &Source, span: &Span, evidence: &str) -> Passage {
    let language = source.language.name;
    let request = match evidence {
        "" => format!(include_str!("../prompts/write.txt"), path = source.path),
        _ => format!(
            include_str!("../prompts/write_for_test.txt"),
            path = source.path,
            language = language,
            test = evidence
        ),
    };
    let prefill = format!("```{language}\n{}", context(&source.text, span.start));
    Passage {
        messages: vec![Message::new(Role::User, request.trim_end())],
        prefill,
        text: source.text[span.clone()].to_owned(),
    }
}

/// The comment above `start` or else a few lines, under the headings of what encloses them.
fn context(text: &str, start: usize) -> String {
    let above = &text[..start];
    let comment = match above.trim_end().strip_suffix("*/").and_then(|open| open.rfind("/*")) {
        Some(opening) => start - line_start(text, opening),
        None => {
            let is_comment = |line: &&str| line.trim_start().starts_with(['#', '/', '@']);
            above.split_inclusive('\n').rev().take_while(is_comment).map(str::len).sum()
        }
    };
    let near = last_lines(above, comment.clamp(CONTEXT_BYTES, COMMENT_BYTES));
    let mut lines = vec![near];
    let mut depth = indentation(&text[start..]).len();
    for (index, line) in above.split_inclusive('\n').rev().enumerate() {
        if !line.trim().is_empty() && indentation(line).len() < depth {
            depth = indentation(line).len();
            lines.extend((index >= near.lines().count()).then_some(line));
        }
    }
    lines.into_iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinglet_workspace::ProjectPath;

    #[test]
    fn an_edit_brings_no_semicolon_to_a_file_that_has_none() {
        for (text, expected) in [("a()\nb()\n", "c()"), ("a()\nb();\n", "c();")] {
            let source = Rc::new(Source::new(ProjectPath::new("a.js").unwrap(), text.to_owned()));
            let site = Site::given(source.clone(), 0..3, passage(&source, &(0..3), ""));
            assert_eq!(site.in_its_style(Edit::new(0..3, "c();")).text, expected);
        }
    }
}
