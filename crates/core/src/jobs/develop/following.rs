//! Carries a changed decision into the files that the manifest names for its phase.

use kinglet_model::estimate_tokens;
use kinglet_workspace::ProjectPath;

use super::decision::statements;
use super::design;
use super::file_plan::{FilePlan, files_following};
use super::studio::Studio;
use super::writing::{code, fault, rewritten};
use crate::automation::Outcome;
use crate::chat::attach::{entry, shortened};
use crate::editing;
use crate::jobs::do_task;
use crate::stop::Stop;
use crate::undo::new_turn;
use crate::wording::list;

/// The statements of `one` that `other` lacks.
fn only(one: &str, other: &str) -> String {
    let kept = statements(other);
    statements(one).into_iter().filter(|it| !kept.contains(it)).map(|it| format!("{it}\n")).collect()
}

impl Studio<'_, '_> {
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
    pub fn follow_decisions(&mut self) -> Result<Vec<ProjectPath>, Stop> {
        let (mut changed, mut is_saved) = (Vec::new(), true);
        for (phase, new) in self.design.decisions(&self.chat.session)? {
            let old = self.design.built(phase).map(str::to_owned);
            if old.as_ref() == Some(&new) {
                continue;
            }
            let (was, is) = old.map_or_else(Default::default, |old| (only(&old, &new), only(&new, &old)));
            let difference =
                shortened(&format!("The design has changed. No longer true:\n{was}True now:\n{is}"), self.window / 6).0;
            let _turn = self.chat.session.workspace.begin_turn(new_turn(), &phase.title);
            let files = if was == is { Vec::new() } else { files_following(&self.chat.session, &phase.id)? };
            is_saved = !files.is_empty();
            for path in files {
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
            // A later phase may fail, and this one must not be carried twice.
            if is_saved {
                self.design.save(&self.chat.session, Vec::new(), &phase.title)?;
            }
        }
        if !is_saved {
            self.design.save(&self.chat.session, Vec::new(), "the design's record")?;
        }
        Ok(changed)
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
        let changes = rewritten(&self.chat.session, path, &new)?;
        editing::offer(&mut self.chat.session, changes, path.as_str()).map(|()| true)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_dropped_statement_counts_though_another_begins_with_it() {
        assert_eq!(super::only("- Log in\n- Log in by SSO", "- Log in by SSO"), "- Log in\n");
    }
}
