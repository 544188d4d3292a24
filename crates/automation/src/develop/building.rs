//! `/dev build`: builds the files of the file plan, one step for each file.

use kinglet_base::wording::count;
use kinglet_base::{ChangeSet, Error, FileChange, ProjectPath, Result};
use kinglet_protocol::Event;
use kinglet_session::{editing, undo};

use super::design::Design;
use super::file_plan::{FilePlan, PLAN_FILE, PlannedFile};
use super::files::DesignFiles;
use super::studio::Studio;
use super::{acceptance, examples, following, proposing, proving, writing};
use crate::interpreter::Interpreter;
use crate::jobs::{Pace, do_task, require_changes};
use crate::steps::{self, Approval, NextStep, StepEnd, Steps};

/// Plans the files if that has not been done, builds those that are left, and tests the result.
pub fn build(studio: &mut Studio) -> Result<String> {
    if studio.design.decisions(studio.files())?.is_empty() {
        return Err(Error::not_achieved("nothing is decided yet; /dev goes on with the design"));
    }
    if FilePlan::read(studio.files())?.is_none() {
        plan_files(studio)?;
        let env = &*studio.interpreter.turn.env;
        if !env.approves && !env.user.agrees(format!("You can edit {PLAN_FILE} first. Build?"), false) {
            return Ok(format!("Saved {PLAN_FILE}; edit it as you like, and `/dev build` follows it."));
        }
    }
    following::follow_decisions(studio)?;
    for program in read_plan(studio.files())?.files.iter().filter(|file| !file.examples.is_empty()) {
        acceptance::write_tests(studio, program)?;
    }
    steps::run(studio.interpreter, &mut UnbuiltFiles { pace: Pace::start(), index: 0 })?;
    studio.design = Design::open(studio.files())?;
    let plan = read_plan(studio.files())?;
    proving::prove(studio, &plan.files)
}

/// Saves the model's plan, and shows it.
fn plan_files(studio: &mut Studio) -> Result<()> {
    let change = proposing::propose_files(&mut studio.designer())?;
    studio.save_design(vec![change], "file plan")?;
    let files = read_plan(studio.files())?.files;
    studio.user().table(["FILE", "PURPOSE"], files.iter().map(|file| [file.path.to_string(), file.purpose.clone()]));
    for program in files.iter().filter(|file| !file.examples.is_empty()) {
        studio.user().note(format!("{} will be tested on these examples:", program.path));
        studio.user().show(Event::Excerpt(examples::transcript(&program.examples)));
    }
    Ok(())
}

fn read_plan(files: DesignFiles) -> Result<FilePlan> {
    FilePlan::read(files)?
        .ok_or_else(|| Error::not_achieved(format!("{PLAN_FILE} is gone; `/dev build` makes another")))
}

/// Returns the changes that mark `path` as built. The plan is read again, since the user may have edited it meanwhile.
fn marking_built(files: DesignFiles, path: &ProjectPath) -> Result<Vec<FileChange>> {
    read_plan(files)?.mark_built(files, path)
}

/// Builds `file` as one undo step. A file that already exists may hold the user's work, so it is edited instead of
/// overwritten.
fn build_file(studio: &mut Studio, file: &PlannedFile, planned: &[PlannedFile]) -> Result<String> {
    let workspace = studio.interpreter.turn.env.workspace;
    let _undo_step = workspace.begin_turn(undo::new_turn(), file.path.as_str());
    if workspace.read(&file.path)?.is_some() {
        edit_file(studio, file, planned)
    } else {
        create_file(studio, file, planned)
    }
}

fn edit_file(studio: &mut Studio, file: &PlannedFile, planned: &[PlannedFile]) -> Result<String> {
    let background = format!("({})", writing::brief(&studio.designer(), file, planned)?);
    let message = do_task(studio.interpreter, &format!("In {}: {}", file.path, file.purpose), &background)?;
    let files = studio.files();
    require_changes(files.env)?;
    files.write(marking_built(files, &file.path)?, "")?;
    Ok(message)
}

/// Has the model write `file`. Each time the user answers the approval question with feedback, the model tries again.
fn create_file(studio: &mut Studio, file: &PlannedFile, planned: &[PlannedFile]) -> Result<String> {
    let mut wishes = String::new();
    loop {
        let text = if file.examples.is_empty() {
            writing::write_file(&mut studio.designer(), file, planned, &wishes, 0)?
        } else {
            acceptance::best_draft(studio, file, planned, &wishes)?
        };
        let change = studio.files().change(file.path.as_str(), &text)?;
        let turn = &mut studio.interpreter.turn;
        let approval = editing::approve(turn.env, turn.authority, ChangeSet(vec![change]));
        if let Some(feedback) = studio.interpreter.state.take_feedback(&approval)
            && approval.is_err()
        {
            wishes += &format!("\n{feedback}");
            continue;
        }
        let files = studio.files();
        let permit = approval?.and(files.permit(marking_built(files, &file.path)?)?);
        editing::write(files.env, permit, "")?;
        return Ok(format!("Wrote {}, {}.", file.path, count(text.lines().count(), "line")));
    }
}

/// The planned files that are not built, as a source of steps.
struct UnbuiltFiles {
    pace: Pace,
    /// The current file's position in the plan.
    index: usize,
}

impl Steps for UnbuiltFiles {
    fn next(&mut self, interpreter: &mut Interpreter) -> Result<Option<NextStep>> {
        let plan = read_plan(DesignFiles::of(interpreter))?;
        let Some(index) = plan.files.iter().position(|file| !file.is_done) else { return Ok(None) };
        self.index = index;
        let label = self.pace.label(plan.count_built(), plan.files.len());
        Ok(Some(NextStep { text: plan.files[index].path.to_string(), label, needs_approval: false }))
    }

    fn take(&mut self, interpreter: &mut Interpreter, path: &str, _: Approval) -> Result<String> {
        let plan = read_plan(DesignFiles::of(interpreter))?;
        match plan.files.get(self.index) {
            Some(file) if file.path.as_str() == path => build_file(&mut Studio::open(interpreter)?, file, &plan.files),
            // The plan has been edited since the step was chosen.
            _ => Ok(String::new()),
        }
    }

    fn ended(&mut self, _: &mut Interpreter, end: StepEnd) -> Result<()> {
        match end {
            StepEnd::Failed(error) => Err(Error {
                message: format!("{}. `/dev build` goes on from this file; {PLAN_FILE} lists them", error.message),
                ..error
            }),
            StepEnd::Done | StepEnd::Skipped(_) => Ok(()),
        }
    }
}
