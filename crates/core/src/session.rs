//! What every command works with: the project, the settings and the user.

use kinglet_model::{Cancel, ModelStore};
use kinglet_workspace::{Gate, Workspace};

use crate::settings::{Flags, Settings};
use crate::stop::Stop;
use crate::{Answer, Ask, Event, Frontend, Progress, trust, wording};

pub struct Session<'a> {
    pub workspace: &'a Workspace,
    pub user: User<'a>,
    pub gate: Gate,
    flags: Flags,
    store: Option<&'a dyn ModelStore>,
}

impl<'a> Session<'a> {
    /// Rolls back whatever an interrupted Kinglet left half done.
    pub fn start(
        workspace: &'a Workspace,
        flags: Flags,
        store: Option<&'a dyn ModelStore>,
        user: User<'a>,
    ) -> Result<Self, Stop> {
        let recovery = workspace.recover()?;
        if !recovery.restored.is_empty() {
            user.warn(format!("an earlier run was interrupted; restored {}", wording::list(&recovery.restored)));
        }
        for (path, copy) in recovery.kept {
            let copy = copy.display();
            user.warn(format!("{path} was edited after an interrupted run and is left alone; its original is {copy}"));
        }
        let sandbox = Settings::load(&workspace.places, None, &flags)?.sandbox;
        let gate = Gate { edits: flags.yes, network: sandbox.network, unconfined: !sandbox.enabled };
        Ok(Self { workspace, user, gate, flags, store })
    }

    /// With the project's own, if the user trusts them. That may be a question, so read them once.
    pub fn settings(&self) -> Result<Settings, Stop> {
        let project = trust::project_settings(self, self.flags.trust)?;
        Settings::load(&self.workspace.places, project.as_deref(), &self.flags)
    }

    pub fn store(&self) -> Result<&'a dyn ModelStore, Stop> {
        let missing = "this build has no embedded engine; build Kinglet with its default features";
        self.store.ok_or_else(|| Stop::bad_usage(missing))
    }
}

#[derive(Clone, Copy)]
pub struct User<'a> {
    pub frontend: &'a dyn Frontend,
    pub cancel: &'a Cancel,
}

impl User<'_> {
    pub fn show(&self, event: Event) {
        self.frontend.show(event);
    }

    pub fn note(&self, text: impl ToString) {
        self.show(Event::Note(text.to_string()));
    }

    pub fn warn(&self, text: impl ToString) {
        self.show(Event::Warning(text.to_string()));
    }

    pub fn waiting(&self, label: impl ToString) {
        self.show(Event::Progress(Progress::Waiting(label.to_string())));
    }

    pub fn ask(&self, ask: Ask) -> Answer {
        if self.cancel.is_cancelled() { Answer::No } else { self.frontend.ask(ask) }
    }

    pub fn confirm(&self, question: impl ToString, default: bool) -> Answer {
        self.ask(Ask::Confirm { question: question.to_string(), default })
    }

    pub fn agrees(&self, question: impl ToString, default: bool) -> bool {
        self.confirm(question, default) == Answer::Yes
    }
}
