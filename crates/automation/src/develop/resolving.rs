//! Tells the user of contradictions between decisions, and settles them.

use kinglet_base::wording::count;
use kinglet_base::{Error, Result};
use kinglet_protocol::Answer;

use super::contradictions::{self, Contradiction, MAX_STATEMENT_LEN, Statement};
use super::design::Decision;
use super::designer::Designer;
use super::phases::Phase;
use super::studio::Studio;
use super::{decision, following};
use crate::jobs::schema::{line_of, object_schema, text_schema};

const NOTES_FILE: &str = "docs/dev/consistency_notes.md";

/// Warns of each contradiction between the new decision of `phase` and the others, and appends them to [`NOTES_FILE`].
pub fn warn_of_contradictions(studio: &mut Studio, phase: &Phase) -> Result<()> {
    let found = contradictions::find(&mut studio.designer(), phase, |_| true)?;
    if found.is_empty() {
        return Ok(());
    }
    for contradiction in &found {
        studio.user().warn(format!("{contradiction}; /dev resolve settles that"));
    }
    let files = studio.files();
    let old_file = files.read(NOTES_FILE)?;
    let old = old_file.as_ref().map_or("# Consistency notes\n", |text| text.view());
    let lines: String = found.iter().map(|contradiction| format!("- {contradiction}\n")).collect();
    let notes = files.change(NOTES_FILE, &format!("{old}\n## {} — {}\n\n{lines}", phase.title, decision::now()))?;
    studio.save_design(vec![notes], "consistency notes")
}

/// Compares each decision with the earlier ones, offers to settle each contradiction, and updates the code to match.
pub fn resolve(studio: &mut Studio) -> Result<String> {
    let mut settled = 0;
    let mut left = 0;
    for (phase, _) in studio.design.decisions(studio.files())? {
        let found = contradictions::find(&mut studio.designer(), phase, |other| other.index() < phase.index())?;
        for contradiction in &found {
            if offer_to_settle(studio, contradiction)? {
                settled += 1;
            } else {
                left += 1;
            }
        }
    }
    let carried = following::carry_changes(studio)?;
    if left > 0 {
        return Err(Error::not_achieved(format!(
            "{} left as it was; `/dev revisit PHASE` changes a decision",
            count(left, "contradiction")
        )));
    }
    let message = if settled == 0 {
        format!("No contradiction was found, though a subtle one may escape the model. {carried}")
    } else {
        format!("Settled {}. {carried}", count(settled, "contradiction"))
    };
    Ok(message.trim_end().to_owned())
}

/// Asks which of the two statements to rewrite, and returns whether one was rewritten. With `--yes` and nobody to ask,
/// the statement of the later phase is rewritten.
fn offer_to_settle(studio: &mut Studio, contradiction: &Contradiction) -> Result<bool> {
    let Contradiction { other: earlier, own: later } = contradiction;
    studio.user().output(format!("{contradiction}.\n"));
    let options = vec![
        format!("Change {}", later.phase.title),
        format!("Change {}", earlier.phase.title),
        "Leave both".to_owned(),
    ];
    let choice = studio.user().choose("Which should give way?", options);
    match choice {
        Ok(0) => give_way(studio, later, earlier),
        Ok(1) => give_way(studio, earlier, later),
        Err(Answer::Nobody) if studio.interpreter.turn.env.approves => give_way(studio, later, earlier),
        _ if studio.user().cancel.is_cancelled() => Err(Error::interrupted()),
        _ => Ok(false),
    }
}

/// Rewrites the one statement `wrong` so that it agrees with `right`, and returns whether that worked.
fn give_way(studio: &mut Studio, wrong: &Statement, right: &Statement) -> Result<bool> {
    let reworded = reword(&mut studio.designer(), wrong, right)?;
    let decided = studio.design.decided(studio.files(), wrong.phase)?;
    let Some((decided, reworded)) = decided.zip(reworded) else { return Ok(false) };
    let Some(text) = decision::restated(&decided.text, &wrong.text, &reworded) else { return Ok(false) };
    let transcript =
        format!("{}\n\nTo agree with {}, this was replaced: {}", decided.transcript, right.phase.title, wrong.text);
    let file = studio.capture(wrong.phase, &Decision { text, transcript: transcript.trim().to_owned() })?;
    studio.user().note(format!("{file} now says: {reworded}"));
    Ok(true)
}

fn reword(designer: &mut Designer, wrong: &Statement, right: &Statement) -> Result<Option<String>> {
    let text = format!(
        "This is decided: {}\nRewrite the next statement so that it agrees, changing as little as you can: {}",
        right.shown(),
        wrong.shown()
    );
    let schema = object_schema([("statement", text_schema(MAX_STATEMENT_LEN))]);
    let question = designer.question(format!("Rewriting {}", wrong.phase.title), &text).shaped(schema);
    designer.try_parsed(&question, |reply| line_of(&reply["statement"]).filter(|new| *new != wrong.shown()))
}
