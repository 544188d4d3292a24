//! The mode and the tier that a message gets, given the settings and the model in use.

use kinglet_base::Result;
use kinglet_model::routing::Purpose;
use kinglet_model::{Host, ModelInfo};
use kinglet_workspace::Authority;

use super::Models;
use crate::env::Env;
use crate::settings::{Mode, SettingSource, path_of};

/// How a message is handled, which may override the configured mode.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Handling {
    /// The mode decides. In a script a message gets a plain reply, unless the user has chosen a mode since the start.
    #[default]
    Usual,
    /// It gets a plain reply in any case.
    TalkOnly,
    /// It is a task, which Kinglet or the model carries out even in chat mode.
    Task,
}

impl Models {
    /// Returns the mode that a message gets, which is never [`Mode::Auto`].
    pub fn mode(&self, env: &Env, authority: Authority, handling: Handling) -> Mode {
        let set_mode = env.settings().mode;
        let auto_mode = if self.needs_guiding { Mode::Guided } else { Mode::Agent };
        let is_chosen = env.layers().source(&path_of("mode")) >= Some(SettingSource::Flag);
        if handling == Handling::Task && matches!(set_mode, Mode::Chat | Mode::Auto) {
            auto_mode
        } else if handling == Handling::TalkOnly || (authority.is_scripted() && !is_chosen) {
            Mode::Chat
        } else if set_mode == Mode::Auto {
            auto_mode
        } else {
            set_mode
        }
    }

    /// Decides whether `auto` means guided or agent mode for the current model. This may connect to the model.
    pub fn choose_mode(&mut self, env: &Env, handling: Handling) -> Result<()> {
        if env.settings().mode != Mode::Auto && handling != Handling::Task {
            return Ok(());
        }
        self.routes(env)?;
        // A small model is not waited for. Guided mode has other work to do while it loads, and may not need it at all.
        if self.info_before_loading(env).is_some_and(|info| info.is_small()) {
            self.needs_guiding = true;
            return Ok(());
        }
        self.fit(env);
        self.needs_guiding = self.current().is_some_and(|(route, info)| {
            let lacks_tools = |info: &ModelInfo| !info.calls_tools && route.host != Host::Local;
            self.unusable_models.contains(&route.model) || info.is_some_and(|info| info.is_small() || lacks_tools(info))
        });
        Ok(())
    }

    /// Returns the mode that `auto` stands for with the current model. This may connect to the model.
    pub fn auto_mode(&mut self, env: &Env) -> Result<Mode> {
        self.choose_mode(env, Handling::Task)?;
        Ok(if self.needs_guiding { Mode::Guided } else { Mode::Agent })
    }

    /// Records that the current model's tool calls cannot be parsed, so that `auto` uses guided mode for it from now
    /// on.
    pub fn mark_calls_unusable(&mut self) {
        if let Some(name) = self.current().map(|(route, _)| route.model.clone()) {
            self.unusable_models.push(name);
        }
        self.needs_guiding = true;
    }

    /// Asks for a tier for the next message, as `/fast` and `/smart` do.
    pub fn set_next_purpose(&mut self, purpose: Purpose) {
        self.next_purpose = Some(purpose);
    }

    /// Takes the tier that was asked for, which holds for one message.
    pub fn take_next_purpose(&mut self) -> Option<Purpose> {
        self.next_purpose.take()
    }
}
