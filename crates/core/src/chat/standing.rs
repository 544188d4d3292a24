//! What a front end shows about the conversation at all times.

use kinglet_model::ModelInfo;

use super::Chat;
use super::hosting::PLANNING;
use crate::settings::{Mode, Permission};
use crate::{Event, Phone, Standing};

impl Chat<'_> {
    /// It asks no server.
    pub fn standing(&self) -> Standing {
        let (model, fill) = match self.providers.current() {
            Some((_, Some(info))) => {
                let tokens = self.tokens(self.conversation.entries(), self.providers.known_fit(&self.session));
                (described(info), Some((tokens, info.window)))
            }
            Some((route, None)) => (format!("{} (not connected)", route.model), None),
            None => ("no model yet; /model or /host chooses one".to_owned(), None),
        };
        let mode = match self.session.mode() {
            Mode::Agent => "agent",
            Mode::Guided => "guided",
            Mode::Chat | Mode::Auto => "chat",
        };
        let gate = self.session.gate;
        let badges = [
            (fill.is_some() || self.session.settings.mode != Mode::Auto, mode),
            (gate.read_only, "PLAN"),
            (self.developing.is_discussing(), "DEV"),
            (self.session.settings.search.grounding, "WEB"),
            (gate.edits && !gate.read_only, "auto-edit"),
            (self.session.settings.shell.confirmation == Permission::Allow, "auto-run"),
        ];
        Standing {
            model,
            fill,
            tokens_a_second: self.providers.tokens_a_second,
            badges: badges.into_iter().filter_map(|(holds, badge)| holds.then_some(badge)).collect(),
            todos: self.conversation.todos().to_vec(),
            mode: if gate.read_only { PLANNING.to_owned() } else { self.session.shown("mode") },
            phone: Phone::of(&self.session),
        }
    }

    pub(crate) fn show_standing(&self) {
        self.session.user.show(Event::Standing(self.standing()));
    }
}

pub fn described(info: &ModelInfo) -> String {
    let bytes = info.file_bytes.map(|bytes| match bytes {
        1_000_000_000.. => format!("{:.1}G", bytes as f64 / 1e9),
        _ => format!("{}M", bytes / 1_000_000),
    });
    let window = info.trained_window.unwrap_or(info.window);
    let window = format!("{}K", if window.is_multiple_of(1024) { window / 1024 } else { window.div_ceil(1000) });
    let facts = [bytes, info.quantisation.clone(), Some(window)];
    format!("{} [{}]", info.name, Vec::from_iter(facts.into_iter().flatten()).join(" "))
}
