//! Sends questions about a design to the current model, or to the *judge*, an optional second model that checks the
//! current model's work.
//!
//! Each part of a prompt is sized as a fraction of the model's context window, so that the same code suits every model.

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result};
use kinglet_model::{Message, Role};
use kinglet_session::models::with_worker;
use kinglet_session::profiles::Worker;
use kinglet_session::settings::DevmodeProfile;
use kinglet_session::{Env, Models};
use serde_json::Value;

use super::decision::digest;
use super::design::Design;
use super::files::DesignFiles;
use super::phases::{self, Phase};
use crate::jobs::SideQuestion;

const SYSTEM_PROMPT: &str = include_str!("../../prompts/develop/designer.txt");
/// Converts a token budget to bytes. The figure is low on purpose, so that the text stays within the budget.
pub const BYTES_A_TOKEN: usize = 3;
/// Caps how many tokens of the context window are used, since a longer prompt is slower and gives no better answer.
const WIDEST_WINDOW: usize = 32_000;
/// The most characters that a small model is allowed for one answer.
const MAX_SMALL_ANSWER_CHARS: usize = 220;
/// The most tokens that a small model is allowed for one file.
const MAX_SMALL_CODE_TOKENS: usize = 900;

/// The prompt sizes and optional steps for one command, derived from the settings and the size of the model.
#[derive(Clone, Copy)]
pub struct Tuning {
    /// Whether the model is small, and so gets simpler questions.
    pub is_small: bool,
    /// The tokens that a prompt and its reply may take together.
    pub window: usize,
    /// Whether the model revises each draft of a decision once.
    pub reflects: bool,
    /// Whether each new decision is compared with the others.
    pub compares: bool,
    /// Whether each file of a build is reviewed.
    pub reviews: bool,
    /// Whether a critical phase gets several drafts, among which the judge chooses.
    pub drafts_several: bool,
}

impl Tuning {
    /// Connects to the current model, and chooses defaults that suit its size for the options that are not set.
    pub fn choose(env: &Env, models: &mut Models) -> Result<Self> {
        let is_small = models.connect(env)?.is_small();
        let window = models.window(env).min(WIDEST_WINDOW);
        let settings = &env.settings().devmode;
        let usual_profile = if is_small { DevmodeProfile::Fast } else { DevmodeProfile::Balanced };
        let profile = settings.profile.unwrap_or(usual_profile);
        let wants_several = settings.best_of.unwrap_or(profile == DevmodeProfile::Thorough);
        Ok(Self {
            is_small,
            window,
            reflects: settings.reflect.unwrap_or(true),
            compares: settings.consistency_check.unwrap_or(profile >= DevmodeProfile::Balanced),
            reviews: settings.build_review.unwrap_or(profile >= DevmodeProfile::Balanced),
            // Several drafts help only with a separate judge, since a model is no better at choosing among its own
            // drafts than at writing one.
            drafts_several: wants_several && settings.judge_model.is_some(),
        })
    }

    /// Picks the amount that suits the size of the model.
    pub fn sized(self, for_small: usize, for_larger: usize) -> usize {
        if self.is_small { for_small } else { for_larger }
    }

    /// The most characters that the model is allowed for one answer.
    pub fn longest_answer(self) -> usize {
        self.sized(MAX_SMALL_ANSWER_CHARS, self.window / 30 * BYTES_A_TOKEN)
    }
}

/// The second model, which criticises what the first has written.
pub struct Judge {
    worker: Worker,
    models: Models,
}

impl Judge {
    /// The judge that the settings name as `HOST|MODEL`, or as `MODEL` on the host in use.
    pub fn from_settings(env: &Env, models: &mut Models) -> Result<Option<Self>> {
        let Some(setting) = env.settings().devmode.judge_model.as_deref() else { return Ok(None) };
        let (host, model) = match setting.split_once('|') {
            Some((host, model)) => (host.parse().map_err(Error::bad_usage)?, model),
            None => (models.host(env)?, setting),
        };
        let worker = Worker { host, model: model.to_owned(), file: None };
        Ok(Some(Self { worker, models: Models::default() }))
    }
}

/// Queries the models about a design. It can read the design, but changes no file.
pub struct Designer<'d, 'a> {
    /// The project, with its settings and its user.
    pub files: DesignFiles<'d, 'a>,
    /// The design that the questions are about.
    pub design: &'d Design,
    /// The prompt sizes and the optional steps that suit the current model and the settings.
    pub tuning: Tuning,
    /// The model in use.
    pub models: &'d mut Models,
    /// The second model, if the settings name one.
    pub judge: Option<&'d mut Judge>,
}

impl Designer<'_, '_> {
    /// Builds a question from the designer's system prompt and `text`. The user sees `activity` while waiting.
    pub fn question(&self, activity: impl Into<String>, text: &str) -> SideQuestion {
        let system = Message::new(Role::System, SYSTEM_PROMPT.trim_end());
        SideQuestion::new(activity, vec![system, Message::new(Role::User, text.trim_end())], self.tuning.window / 6)
    }

    /// A request for code, with room for a whole file in the reply.
    pub fn code_request(&self, activity: String, text: String) -> SideQuestion {
        let share = self.tuning.window / 3;
        let max_tokens = self.tuning.sized(MAX_SMALL_CODE_TOKENS, share).min(share);
        SideQuestion::new(activity, vec![Message::new(Role::User, text)], max_tokens)
    }

    /// Asks the current model, and parses its JSON reply with `read`. Fails if no reply can be parsed.
    pub fn parsed<T>(&mut self, question: &SideQuestion, read: impl Fn(&Value) -> Option<T>) -> Result<T> {
        question.parsed(self.files.env, self.models, read)
    }

    /// Like [`Self::parsed`], but returns `None` if no reply can be parsed. This suits optional steps.
    pub fn try_parsed<T>(&mut self, question: &SideQuestion, read: impl Fn(&Value) -> Option<T>) -> Result<Option<T>> {
        question.try_parsed(self.files.env, self.models, read)
    }

    /// Like [`Self::try_parsed`], but asks the judge if there is one.
    pub fn judged<T>(&mut self, question: &SideQuestion, read: impl Fn(&Value) -> Option<T>) -> Result<Option<T>> {
        self.with_judge(|env, models| question.try_parsed(env, models, read))
    }

    /// Does `work` with the judge, or else with the model in use.
    pub fn with_judge<T>(&mut self, work: impl FnOnce(&Env, &mut Models) -> Result<T>) -> Result<T> {
        match self.judge.as_deref_mut() {
            Some(Judge { worker, models }) => with_worker(self.files.env, worker, |env| work(env, models)),
            None => work(self.files.env, self.models),
        }
    }

    /// Returns the start of a prompt: the idea, then each decision that `is_wanted` selects, cut to about `bytes`. Each
    /// new phase only appends to this text, so the server's prompt cache stays valid.
    pub fn background(&self, is_wanted: impl Fn(&Phase) -> bool, bytes: usize) -> Result<String> {
        let mut background = format!("The idea: {}\n", excerpt(&self.design.idea, self.tuning.window / 4));
        for (phase, decision) in self.design.decisions(self.files)? {
            if is_wanted(phase) {
                background += &format!("\n{}:\n{}", phase.title, digest(&decision, bytes));
            }
        }
        Ok(background)
    }

    /// The idea, and every decision but that of `left_out`, in a third of the window.
    pub fn background_without(&self, left_out: Option<&Phase>) -> Result<String> {
        let bytes_a_phase = self.tuning.window / 3 * BYTES_A_TOKEN / phases::all().len();
        self.background(|phase| Some(phase) != left_out, bytes_a_phase)
    }
}
