//! The models, the design and the levers, for one command.

use kinglet_model::{Message, ModelInfo, Role};
use serde_json::Value;

use super::decision::digest;
use super::design::Design;
use super::phases::Phase;
use crate::automation::profiles::Worker;
use crate::chat::Chat;
use crate::jobs::asking::Question;
use crate::providers::Providers;
use crate::session::Session;
use crate::settings::Profile;
use crate::stop::Stop;

/// For turning a share of the window into bytes, on the safe side.
pub const BYTES_A_TOKEN: usize = 3;
/// More makes a prompt slower and no better.
const WIDEST_WINDOW: usize = 32_000;

pub struct Levers {
    pub reflects: bool,
    pub compares: bool,
    pub reviews: bool,
    pub drafts_several: bool,
}

pub struct Studio<'c, 'a> {
    pub chat: &'c mut Chat<'a>,
    pub design: Design,
    pub levers: Levers,
    pub model: ModelInfo,
    pub window: usize,
    judge: Option<(Worker, Providers)>,
}

impl<'c, 'a> Studio<'c, 'a> {
    pub fn open(chat: &'c mut Chat<'a>, design: Design) -> Result<Self, Stop> {
        let model = chat.providers.connect(&chat.session)?.info().clone();
        let (window, settings) =
            (chat.providers.window(&chat.session).min(WIDEST_WINDOW), &chat.session.settings.devmode);
        let profile = settings.profile.unwrap_or(if model.is_small() { Profile::Fast } else { Profile::Balanced });
        let judge = match settings.judge_model.as_deref().map(|name| name.split_once('|').ok_or(name)) {
            Some(Ok((host, name))) => Some((host.parse().map_err(Stop::bad_usage)?, name)),
            Some(Err(name)) => Some((chat.providers.host(&chat.session)?, name)),
            None => None,
        };
        let levers = Levers {
            reflects: settings.reflect.unwrap_or(true),
            compares: settings.consistency_check.unwrap_or(profile >= Profile::Balanced),
            reviews: settings.build_review.unwrap_or(profile >= Profile::Balanced),
            // A model is no better at choosing among its drafts than at writing one.
            drafts_several: settings.best_of.unwrap_or(profile == Profile::Thorough) && judge.is_some(),
        };
        let judge =
            judge.map(|(host, name)| (Worker { host, model: name.to_owned(), file: None }, Providers::default()));
        Ok(Self { chat, design, levers, model, window, judge })
    }

    pub fn sized<T>(&self, for_small: T, for_larger: T) -> T {
        if self.model.is_small() { for_small } else { for_larger }
    }

    pub fn parsed<T>(&mut self, question: &Question, read: impl Fn(&Value) -> Option<T>) -> Result<T, Stop> {
        question.parsed(&self.chat.session, &mut self.chat.providers, read)
    }

    /// For a step that can be done without.
    pub fn try_parsed<T>(
        &mut self,
        question: &Question,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>, Stop> {
        Ok(question.try_parsed(&self.chat.session, &mut self.chat.providers, read)?.ok())
    }

    /// Does `work` with the judge, or else with the model in use.
    pub fn critically<T>(&mut self, work: impl FnOnce(&Session, &mut Providers) -> Result<T, Stop>) -> Result<T, Stop> {
        let outer = &self.chat.session;
        match &mut self.judge {
            Some((worker, providers)) => {
                outer.portable().with(worker, outer.user.frontend, outer.store, &outer.user.cancel, |session| {
                    work(session, providers)
                })
            }
            None => work(outer, &mut self.chat.providers),
        }
    }

    /// The idea, and each wanted decision in about `bytes`. From phase to phase it only grows, so a model's cache holds.
    pub fn background(&self, is_wanted: impl Fn(&Phase) -> bool, bytes: usize) -> Result<String, Stop> {
        let decisions = self.design.decisions(&self.chat.session)?.into_iter().filter(|(phase, _)| is_wanted(phase));
        let digests =
            String::from_iter(decisions.map(|(phase, it)| format!("\n{}:\n{}", phase.title, digest(&it, bytes))));
        Ok(format!("The idea: {}\n{digests}", crate::wording::opening(&self.design.idea, self.window / 4)))
    }

    /// All the others, in a third of the window.
    pub fn background_for(&self, phase: Option<&Phase>) -> Result<String, Stop> {
        self.background(|other| Some(other) != phase, self.window / 3 * BYTES_A_TOKEN / super::phases::all().len())
    }

    pub fn question(&self, doing: impl Into<String>, text: &str) -> Question {
        let system = Message::new(Role::System, include_str!("../../../prompts/develop/designer.txt").trim_end());
        Question::new(doing, vec![system, Message::new(Role::User, text.trim_end())], self.window / 6)
    }
}
