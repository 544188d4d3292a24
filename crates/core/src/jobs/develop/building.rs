//! `/dev build`, and carrying a changed decision into the code.

use kinglet_model::estimate_tokens;
use kinglet_workspace::{ChangeSet, ProjectPath};

use super::decision::statements;
use super::design;
use super::file_plan::{FILE, FilePlan, files_following};
use super::studio::Studio;
use super::writing::{code, fault};
use crate::automation::Outcome;
use crate::automation::steps::{self, Approval, Ending, Step, Steps};
use crate::chat::Chat;
use crate::chat::attach::{entry, shortened};
use crate::editing;
use crate::jobs::{Pace, do_task};
use crate::session::Session;
use crate::settings::random;
use crate::stop::Stop;
use crate::wording::{count, list};

fn read_plan(session: &Session) -> Result<FilePlan, Stop> {
    FilePlan::read(session)?.ok_or_else(|| Stop::not_achieved(format!("{FILE} is gone; `/dev build` makes another")))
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

    /// After a change to the design.
    pub fn carry_changes(&mut self) -> Outcome {
        let changed = self.follow_decisions()?;
        if changed.is_empty() {
            return Ok(String::new());
        }
        let files = FilePlan::read(&self.chat.session)?.map(|plan| plan.files).unwrap_or_default();
        self.chat.session.user.note(format!("Carried that into {}.", list(&changed)));
        self.prove(&Vec::from_iter(files.into_iter().filter(|file| file.is_done)))
    }

    /// Brings the code up to each decision that differs from the one that it was built on, also by a hand edit.
    fn follow_decisions(&mut self) -> Result<Vec<ProjectPath>, Stop> {
        let mut changed = Vec::new();
        for (phase, new) in self.design.decisions(&self.chat.session)? {
            let old = self.design.built(phase).map(str::to_owned);
            if old.as_ref() == Some(&new) {
                continue;
            }
            let only = |one: &str, other: &str| {
                String::from_iter(
                    statements(one).into_iter().filter(|it| !other.contains(it)).map(|it| format!("{it}\n")),
                )
            };
            let (was, is) = old.map_or_else(Default::default, |old| (only(&old, &new), only(&new, &old)));
            let difference =
                shortened(&format!("The design has changed. No longer true:\n{was}True now:\n{is}"), self.window / 6).0;
            let _turn = self.chat.session.workspace.begin_turn(random() >> 12, &phase.title);
            for path in files_following(&self.chat.session, &phase.id)?.into_iter().filter(|_| was != is) {
                match self.follow(&path, &difference) {
                    Ok(true) => changed.extend((!changed.contains(&path)).then_some(path)),
                    Ok(false) => self.chat.session.user.note(format!("The model sees nothing to change in {path}.")),
                    Err(stop) => {
                        let message = format!(
                            "the decision is saved, but {path} does not follow it: {}. `/dev build` tries again",
                            stop.message
                        );
                        return Err(Stop { message, ..stop });
                    }
                }
            }
            self.design.set_built(phase, &new);
        }
        self.design.save(&self.chat.session, Vec::new(), "the design's record").map(|()| changed)
    }

    /// Whether the file was changed.
    fn follow(&mut self, path: &ProjectPath, difference: &str) -> Result<bool, Stop> {
        let read = |session| {
            design::read(session, path.as_str()).map(|text| text.map_or(String::new(), |it| it.view().to_owned()))
        };
        let old = read(&self.chat.session)?;
        let asked = format!(
            "{}\n\n{difference}\nWrite {path} again so that it follows that. Keep the rest as it is.",
            entry(path.as_str(), &old, false).text
        );
        let question = self.coding(format!("Updating {path}"), asked);
        if estimate_tokens(&old) * 5 / 4 > question.request.max_tokens {
            do_task(self.chat, &format!("Update {path}. {difference}"), "(Change nothing else.)")?;
            return Ok(design::read(&self.chat.session, path.as_str())?.is_some_and(|now| now.view() != old));
        }
        let new = code(&self.chat.session, &mut self.chat.providers, &question, path, "")?;
        let new = new.filter(|new| fault(path, new).is_none() && new.len() * 2 >= old.len());
        let new = new.ok_or_else(|| Stop::not_achieved("the model's new version was broken or cut short"))?;
        if new.trim() == old.trim() {
            return Ok(false);
        }
        let change = design::change(&self.chat.session, path.as_str(), &new)?;
        editing::offer(&mut self.chat.session, ChangeSet(vec![change]), path.as_str()).map(|()| true)
    }

    fn build_file(&mut self, plan: FilePlan, index: usize) -> Outcome {
        let (file, workspace) = (plan.files[index].clone(), self.chat.session.workspace);
        let _turn = workspace.begin_turn(random() >> 12, file.path.as_str());
        // A file that is the user's is edited, never written anew.
        if workspace.read(&file.path)?.is_some() {
            let background = format!("({})", self.brief(&file, &plan.files)?);
            let message = do_task(self.chat, &format!("In {}: {}", file.path, file.purpose), &background)?;
            let session = &self.chat.session;
            return Ok(workspace
                .apply(design::permit(session, plan.finished(session, index)?)?, "")
                .map(|()| message)?);
        }
        let mut wish = String::new();
        loop {
            let text = self.write_file(&file, &plan.files, &wish)?;
            let session = &mut self.chat.session;
            let change = design::change(session, file.path.as_str(), &text)?;
            match (editing::approve(session, ChangeSet(vec![change])), session.feedback.take()) {
                (Err(_), Some(feedback)) => wish += &format!("\n{feedback}"),
                (permit, _) => {
                    // The user may have edited the plan meanwhile.
                    let (permit, now) = (permit?, read_plan(session)?);
                    let record =
                        now.files.iter().position(|it| it.path == file.path).map(|index| now.finished(session, index));
                    let record = design::permit(session, record.transpose()?.unwrap_or_default())?;
                    return Ok(workspace
                        .apply(permit.and(record), "")
                        .map(|()| format!("Wrote {}, {}.", file.path, count(text.lines().count(), "line")))?);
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
