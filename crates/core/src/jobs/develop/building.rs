//! `/dev build`: the file plan as a source of steps.

use kinglet_workspace::{ChangeSet, ProjectPath, WritePermit};

use super::design;
use super::file_plan::{FILE, FilePlan};
use super::studio::Studio;
use crate::automation::Outcome;
use crate::automation::steps::{self, Approval, Ending, Step, Steps};
use crate::chat::Chat;
use crate::editing;
use crate::jobs::{Pace, do_task, require_changes};
use crate::protocol::Event;
use crate::session::Session;
use crate::stop::Stop;
use crate::undo::new_turn;
use crate::wording::count;

fn read_plan(session: &Session) -> Result<FilePlan, Stop> {
    FilePlan::read(session)?.ok_or_else(|| Stop::not_achieved(format!("{FILE} is gone; `/dev build` makes another")))
}

/// Marks `path` as built. The plan is read again, since the user may have edited it meanwhile.
fn record(session: &Session, path: &ProjectPath) -> Result<WritePermit, Stop> {
    let plan = read_plan(session)?;
    let Some(index) = plan.files.iter().position(|file| file.path == *path) else {
        return design::permit(session, Vec::new());
    };
    design::permit(session, plan.finished(session, index)?)
}

impl Studio<'_, '_> {
    pub fn build(&mut self) -> Outcome {
        let decisions = self.design.decisions(&self.chat.session)?;
        if decisions.is_empty() {
            return Err(Stop::not_achieved("nothing is decided yet; /dev goes on with the design"));
        } else if FilePlan::read(&self.chat.session)?.is_none() {
            self.propose_files()?;
            let session = &self.chat.session;
            session.user.table(
                ["FILE", "PURPOSE"],
                read_plan(session)?.files.into_iter().map(|it| [it.path.to_string(), it.purpose]),
            );
            if !session.approves && !session.user.agrees(format!("You can edit {FILE} first. Build?"), true) {
                return Ok(format!("Saved {FILE}; edit it as you like, and `/dev build` follows it."));
            }
        }
        self.follow_decisions()?;
        steps::run(self.chat, &mut Building { pace: Pace::new(), index: 0 })?;
        self.design = design::Design::open(&self.chat.session)?;
        self.prove(&read_plan(&self.chat.session)?.files)
    }

    fn build_file(&mut self, plan: FilePlan, index: usize) -> Outcome {
        let (file, workspace) = (plan.files[index].clone(), self.chat.session.workspace);
        let _turn = workspace.begin_turn(new_turn(), file.path.as_str());
        // A file that is the user's is edited, never written anew.
        if workspace.read(&file.path)?.is_some() {
            let background = format!("({})", self.brief(&file, &plan.files)?);
            let message = do_task(self.chat, &format!("In {}: {}", file.path, file.purpose), &background)?;
            require_changes(&self.chat.session)?;
            workspace.apply(record(&self.chat.session, &file.path)?, "")?;
            return Ok(message);
        }
        let mut wish = String::new();
        loop {
            let text = self.write_file(&file, &plan.files, &wish)?;
            let session = &mut self.chat.session;
            let change = design::change(session, file.path.as_str(), &text)?;
            match (editing::approve(session, ChangeSet(vec![change])), session.feedback.take()) {
                (Err(_), Some(feedback)) => wish += &format!("\n{feedback}"),
                (permit, _) => {
                    workspace.apply(permit?.and(record(session, &file.path)?), "")?;
                    session.user.show(Event::Applied);
                    return Ok(format!("Wrote {}, {}.", file.path, count(text.lines().count(), "line")));
                }
            }
        }
    }
}

struct Building {
    pace: Pace,
    index: usize,
}

impl Steps for Building {
    fn next(&mut self, chat: &mut Chat) -> Result<Option<Step>, Stop> {
        let files = read_plan(&chat.session)?.files;
        let Some(index) = files.iter().position(|file| !file.is_done) else { return Ok(None) };
        self.index = index;
        let label = self.pace.label(files.iter().filter(|file| file.is_done).count(), files.len());
        Ok(Some(Step { text: files[index].path.to_string(), label, needs_approval: false }))
    }

    fn take(&mut self, chat: &mut Chat, path: &str, _: Approval) -> Outcome {
        let plan = read_plan(&chat.session)?;
        match plan.files.get(self.index).is_some_and(|file| file.path.as_str() == path) {
            true => super::studio(chat)?.build_file(plan, self.index),
            false => Ok(String::new()),
        }
    }

    fn ended(&mut self, _: &mut Chat, ending: Ending) -> Result<(), Stop> {
        match ending {
            Ending::Failed(stop) => Err(Stop {
                message: format!("{}. `/dev build` goes on from this file; {FILE} lists them", stop.message),
                ..stop
            }),
            Ending::Done | Ending::Skipped(_) => Ok(()),
        }
    }
}
