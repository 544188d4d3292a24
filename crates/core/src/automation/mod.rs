//! What users automate: variables, aliases, scripts, named agents, processors, hooks, profiles, teams and loops.
//!
//! Invariant: a value is put into a line once, after the line's command is known, so it can become neither another command
//! nor shell syntax.

pub mod agents;
pub mod aliases;
pub mod expand;
pub mod hooks;
pub mod legacy;
pub mod library;
pub mod line;
pub mod processors;
pub mod profiles;
pub mod program;
pub mod repeat;
pub mod script;
pub mod steps;
pub mod team;
pub mod variables;

use std::collections::BTreeMap;

use crate::chat::Chat;
use crate::session::Manner;
use crate::stop::Stop;

pub type Outcome = Result<String, Stop>;
pub type Named = BTreeMap<String, String>;

const DEEPEST_NESTING: usize = 12;

/// What lasts until Kinglet ends. Variables, hooks and standing processors are settings.
#[derive(Default)]
pub struct Automation {
    pub aliases: aliases::Aliases,
    /// `$`
    pub last_output: Option<String>,
    /// `~`
    pub last_input: Option<String>,
    /// The parameters of what is running, which hide variables.
    pub bound: Named,
    /// The `key=value` lines of the last processor.
    pub extracted: Named,
    pub open_script: Option<library::File>,
    /// The typed commands that a script could repeat.
    pub history: Vec<String>,
    pub repeating: Option<repeat::Repeat>,
    /// The commands that the running agent's model may use.
    pub tools: Vec<String>,
    /// Outermost first.
    pub running: Vec<String>,
}

impl Chat<'_> {
    pub(crate) fn in_manner<T>(
        &mut self,
        manner: Manner,
        work: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let before = std::mem::replace(&mut self.session.manner, manner);
        let result = self.session.settle().and_then(|()| work(self));
        self.session.manner = before;
        self.session.settle().and(result)
    }

    /// Does `work` as `name`, which must not be running already, with `parameters` bound.
    pub(crate) fn within<T>(
        &mut self,
        name: &str,
        parameters: Named,
        work: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let running = &mut self.automation.running;
        if running.iter().any(|outer| outer == name) {
            let chain = running.join(" → ");
            return Err(Stop::bad_usage(format!("{name} starts itself ({chain} → {name}); take that step out")));
        } else if running.len() >= DEEPEST_NESTING {
            return Err(Stop::bad_usage(format!("{name} is more than {DEEPEST_NESTING} scripts deep; join some")));
        }
        running.push(name.to_owned());
        let outer = self.automation.bound.clone();
        self.automation.bound.extend(parameters);
        let result = work(self);
        self.automation.running.pop();
        self.automation.bound = outer;
        result
    }
}
