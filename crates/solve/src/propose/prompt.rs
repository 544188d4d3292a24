//! Builds the prompts that describe a site to the model.
//!
//! For scoring, the code is presented as the model's own answer and no fault is mentioned, so that a fault surprises
//! it. For correcting, the model is shown the failure. The failure comes first in the prompt, so that all sites share a
//! cached prefix.

use kinglet_base::indentation;
use kinglet_lang::{Span, line_start};
use kinglet_model::{Message, Role, ScoringInput};

use crate::evidence::Symptom;
use crate::listing::{FENCE, last_lines};
use crate::site::Site;

/// How long a small model on a small CPU takes to read one byte of a prompt.
pub const SECONDS_PER_BYTE_READ: f32 = 0.003;
/// How long a small model on a small CPU takes to write one byte of a reply.
pub const SECONDS_PER_BYTE_WRITTEN: f32 = 0.01;
/// Roughly what the evidence in a [`correction`] adds to the code.
pub const EVIDENCE_BYTES: usize = 700;
/// How much of the text above a passage is shown with it.
const CONTEXT_BYTES: usize = 240;
/// A longer comment right above a passage is shown up to this many bytes.
const COMMENT_BYTES: usize = 1600;
/// How many bytes of an error, or of each side of a comparison, are shown.
const MAX_MESSAGE_BYTES: usize = 240;
/// How many bytes of a variable's value are shown.
const MAX_VALUE_BYTES: usize = 60;
/// How many variables are shown.
const MAX_VALUES: usize = 5;

/// Presents the code at `span` as the model's own answer to a request for it. No bug is mentioned, because the model
/// would then expect faulty code and not be surprised by it.
pub fn as_if_written(site: &Site, span: &Span, symptom: &Symptom) -> ScoringInput {
    let path = &site.source.path;
    let language = site.source.language.name;
    let request = match symptom.excerpt.as_str() {
        "" => format!(include_str!("../../prompts/write.txt"), path = path),
        test => {
            format!(include_str!("../../prompts/write_for_test.txt"), path = path, language = language, test = test)
        }
    };
    ScoringInput {
        messages: vec![Message::new(Role::User, request.trim_end())],
        prefill: format!("{FENCE}{language}\n{}", context(site.text(), span.start)),
        text: site.code(span).to_owned(),
    }
}

/// Writes a request to correct `code`, which is the site's, with all that is known of the failure.
pub fn correction(site: &Site, code: &str, symptom: &Symptom) -> Vec<Message> {
    let request = format!(
        include_str!("../../prompts/correct.txt"),
        language = site.source.language.name,
        test = symptom.excerpt,
        error = error(symptom),
        path = site.source.path,
        code = code,
        observed = observed(site),
    );
    vec![Message::new(Role::User, request.trim_end())]
}

fn error(symptom: &Symptom) -> String {
    match &symptom.compared {
        Some([left, right]) => {
            format!("{} is not {}", start_of(left, MAX_MESSAGE_BYTES), start_of(right, MAX_MESSAGE_BYTES))
        }
        None => start_of(&symptom.message, MAX_MESSAGE_BYTES).to_owned(),
    }
}

/// Describes the values at the most suspect statement, and what an experiment has shown, in whole lines.
fn observed(site: &Site) -> String {
    let mut text = String::new();
    if let Some(snapshot) = site.snapshots.first().filter(|snapshot| !snapshot.values.is_empty()) {
        let values = snapshot.values.iter().take(MAX_VALUES);
        let values: Vec<_> =
            values.map(|(name, value)| format!("{name} = {}", start_of(value, MAX_VALUE_BYTES))).collect();
        let statement = site.code(&snapshot.statement).lines().next().unwrap_or_default();
        text += &format!("At `{statement}`: {}\n", values.join(", "));
    }
    if let Some(finding) = site.findings.first() {
        text += &format!("The test passes if {}.\n", finding.description);
    }
    text
}

fn start_of(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Returns the context to show above `start`: the preceding comment or a few lines, after the header lines of the
/// enclosing blocks.
fn context(text: &str, start: usize) -> String {
    let above = &text[..start];
    let near = last_lines(above, comment_length(above).clamp(CONTEXT_BYTES, COMMENT_BYTES));
    let mut shown = vec![near];
    let mut depth = indentation(&text[start..]).len();
    for (distance, line) in above.split_inclusive('\n').rev().enumerate() {
        if !line.trim().is_empty() && indentation(line).len() < depth {
            depth = indentation(line).len();
            if distance >= near.lines().count() {
                shown.push(line);
            }
        }
    }
    shown.into_iter().rev().collect()
}

/// Counts the bytes of the comment that `text` ends with.
fn comment_length(text: &str) -> usize {
    match text.trim_end().strip_suffix("*/").and_then(|open| open.rfind("/*")) {
        Some(opening) => text.len() - line_start(text, opening),
        None => {
            let is_comment = |line: &&str| line.trim_start().starts_with(['#', '/', '@']);
            text.split_inclusive('\n').rev().take_while(is_comment).map(str::len).sum()
        }
    }
}
