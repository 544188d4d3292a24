//! Changes a draft as the user asks. Lines that the model does not name stay as they are.

use kinglet_base::Result;
use kinglet_index::search_terms;
use kinglet_session::fitting::fitting_lines;
use serde_json::{Value, json};

use super::decision::{self, item, statements};
use super::designer::Designer;
use super::phases::Phase;
use crate::jobs::SideQuestion;
use crate::jobs::schema::{index_in, line_of, list_schema, numbered_lines, object_schema, on_one_line, text_schema};

/// The most lines that a small model may change for one message.
const MAX_SMALL_CHANGES: usize = 2;
/// The most lines that a larger model may change for one message.
const MAX_CHANGES: usize = 10;

/// The result of one message from the user.
pub struct Amendment {
    /// The draft as the message has changed it.
    pub draft: String,
    /// What the phase's role answers.
    pub answer: String,
}

/// Has the role of `phase` answer the user's `message`, and change `draft` to follow it.
pub fn amend(designer: &mut Designer, phase: &Phase, draft: &str, message: &str) -> Result<Amendment> {
    let question = question_for(designer, phase, draft, message)?;
    let reply = designer.try_parsed(&question, |reply| Some(reply.clone()))?.unwrap_or_default();
    let mut amended = with_changes(draft, &reply["changes"]);
    // The model may ignore an instruction. If the draft is unchanged or lacks the message's words, append the message
    // itself, so that the user's decision is not lost.
    if !is_question(message) && (lacks_words_of(message, &amended) || amended.trim_end() == draft.trim_end()) {
        amended += &item("Also", &on_one_line(message));
    }
    let answer = line_of(&reply["answer"]).unwrap_or_else(|| "Noted.".to_owned());
    Ok(Amendment { draft: amended, answer })
}

fn is_question(message: &str) -> bool {
    message.ends_with(['?', '？'])
}

/// Shows the model the draft's numbered statements, and asks which to rewrite.
fn question_for(designer: &Designer, phase: &Phase, draft: &str, message: &str) -> Result<SideQuestion> {
    let numbered = numbered_lines(statements(draft).into_iter().map(|line| line.trim_start_matches("- ")));
    let shown = fitting_lines(numbered.iter().map(String::as_str), designer.tuning.window / 4);
    let request = format!(
        include_str!("../../prompts/develop/reply.txt"),
        statements = numbered[..shown].concat(),
        message = message
    );
    let background = designer.background_without(Some(phase))?;
    let text = format!("{background}\nYou are the {}, deciding {}.\n{request}", phase.role, phase.title);

    let longest = designer.tuning.longest_answer();
    let line = json!({"type": "integer", "minimum": 0, "maximum": shown});
    let change = object_schema([("line", line), ("text", text_schema(longest))]);
    let fewest_changes = if is_question(message) { 0 } else { 1 };
    let changes = list_schema(change, fewest_changes, designer.tuning.sized(MAX_SMALL_CHANGES, MAX_CHANGES));
    let schema = object_schema([("changes", changes), ("answer", text_schema(longest))]);
    Ok(designer.question("Thinking that over", &text).shaped(schema))
}

/// Applies the model's `changes` to `draft`. A change with a valid statement number replaces that statement, and any
/// other change is appended as a new statement.
fn with_changes(draft: &str, changes: &Value) -> String {
    let lines = statements(draft);
    let mut amended = format!("{}\n", draft.trim_end());
    let Some(changes) = changes.as_array() else { return amended };
    for change in changes {
        let Some(text) = line_of(&change["text"]) else { continue };
        match index_in(&change["line"], lines.len()) {
            Some(index) => {
                let (_, without_lead) = decision::split(&text);
                amended = decision::restated(&amended, lines[index], without_lead).unwrap_or(amended);
            }
            None => amended += &format!("- {text}\n"),
        }
    }
    amended
}

/// Whether `draft` has fewer than two thirds of the words of `message`.
fn lacks_words_of(message: &str, draft: &str) -> bool {
    let terms = search_terms(message);
    let draft = draft.to_lowercase();
    let found = terms.iter().filter(|term| draft.contains(term.as_str())).count();
    found * 3 < terms.len() * 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_rewrites_the_line_that_it_names_or_adds_one() {
        let draft = "- **Store**: CSV\n";
        for (case, changes, expected) in [
            ("named", json!([{"line": 1, "text": "SQLite"}]), "- **Store**: SQLite\n"),
            ("with a lead", json!([{"line": 1, "text": "**Data**: SQLite"}]), "- **Store**: SQLite\n"),
            ("new", json!([{"line": 0, "text": "No login"}]), "- **Store**: CSV\n- No login\n"),
            ("blank", json!([{"line": 1, "text": ""}]), draft),
            ("no list", json!(null), draft),
        ] {
            assert_eq!(with_changes(draft, &changes), expected, "{case}");
        }
    }
}
