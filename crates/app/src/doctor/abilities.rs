//! What the model can do beyond chat. Each ability that its host claims is tried.

use kinglet_base::{Cancel, Result};
use kinglet_model::routing::Purpose;
use kinglet_model::{ChatRequest, Fork, Model, ModelError, Sampling, ScoringInput};
use kinglet_session::models::SideModel;

use super::report;
use super::trial::{Trial, side_request};

const COUNTING_PROMPT: &str = "Count from 1 to 6, with commas, and write nothing else.";
const COUNTING_START: &str = "1, 2, 3,";
/// This is enough to count to the end.
const COUNTING_TOKENS: usize = 32;
const SAMPLES: usize = 4;
const SAMPLING_TEMPERATURE: f32 = 0.3;

/// Reports on each ability. A metered host is sent no request for this.
pub fn check(trial: &mut Trial) -> Result<()> {
    let env = trial.env;
    if trial.is_metered {
        report(
            env,
            "skipped",
            "two jobs, prefill, logprobs, samples and scoring, since this host's requests are metered",
        );
    } else {
        env.user.waiting("Trying what the model can do");
        check_continuing(trial)?;
        check_sampling_and_scoring(trial)?;
    }
    let thinking = if trial.has_thought {
        "cannot be turned off, which slows every short job"
    } else {
        "none when it is turned off"
    };
    report(env, "thinking", thinking);
    Ok(())
}

/// Asks the model to count, from the middle if it can be prefilled.
fn counting_request(trial: &Trial) -> ChatRequest {
    let prefill = if trial.info.can_prefill { COUNTING_START.to_owned() } else { String::new() };
    ChatRequest { prefill, stop: vec!["5".to_owned()], ..side_request(COUNTING_PROMPT, COUNTING_TOKENS) }
}

/// Tries a prefill and log-probabilities, in one request.
fn check_continuing(trial: &mut Trial) -> Result<()> {
    let result = trial.send(ChatRequest { wants_logprobs: true, ..counting_request(trial) });
    trial.check_cancel()?;
    let prefill = match &result {
        _ if !trial.info.can_prefill => "no, so the model writes whole definitions".to_owned(),
        Ok(reply) if reply.text.trim_start().starts_with('4') => "yes, it continues a reply that is begun".to_owned(),
        Ok(_) => "offered, but the model did not continue the reply that was begun".to_owned(),
        Err(error) => failed(&error.message),
    };
    report(trial.env, "prefill", prefill);
    let logprobs = match &result {
        Ok(reply) if reply.tokens.is_empty() => "no".to_owned(),
        Ok(_) => "yes, for what it writes".to_owned(),
        Err(error) => failed(&error.message),
    };
    report(trial.env, "logprobs", logprobs);
    Ok(())
}

fn check_sampling_and_scoring(trial: &mut Trial) -> Result<()> {
    let env = trial.env;
    let request = counting_request(trial);
    let mut model = match SideModel::open(env, trial.models, Purpose::Fast) {
        Ok(model) => model,
        Err(error) => {
            report(env, "samples", failed(error.message));
            return trial.check_cancel();
        }
    };
    for (topic, attempt) in [("samples", try_sampling as Attempt), ("scoring", try_scoring)] {
        let result = attempt(&mut model, &request, &env.user.cancel);
        ModelError::check(&env.user.cancel)?;
        report(env, topic, result.map_or_else(failed, str::to_owned));
    }
    Ok(())
}

/// Tries one ability with the request to count, and returns what to say of it.
type Attempt = fn(&mut dyn Model, &ChatRequest, &Cancel) -> Result<&'static str, ModelError>;

fn try_sampling(model: &mut dyn Model, request: &ChatRequest, cancel: &Cancel) -> Result<&'static str, ModelError> {
    let request = ChatRequest { temperature: SAMPLING_TEMPERATURE, ..request.clone() };
    let sampling = Sampling::new(request, SAMPLES);
    Ok(match model.sample(&sampling, cancel)?.len() {
        0 => "unknown, since none came to an end",
        1 => "one for each request",
        _ => "several from one prompt",
    })
}

fn try_scoring(model: &mut dyn Model, request: &ChatRequest, cancel: &Cancel) -> Result<&'static str, ModelError> {
    let can_branch = model.info().can_branch;
    let Some(scorer) = model.scorer() else {
        return Ok("no, so repair cannot see where the model is surprised; --host local can");
    };
    let passage = ScoringInput {
        messages: request.messages.clone(),
        prefill: String::new(),
        text: format!("{COUNTING_START}\n"),
    };
    let tokens = scorer.score(&passage, cancel)?;
    let fork = tokens.iter().enumerate().rev().find_map(|(position, token)| {
        Some(Fork { position, token: token.alternatives.first()?.token, enter_block: false })
    });
    match fork {
        Some(fork) if can_branch => scorer.branch(&passage, &[fork], cancel).map(|_| "yes, with branching"),
        _ => Ok("yes, but without branching, so repair has fewer candidates"),
    }
}

fn failed(error: impl std::fmt::Display) -> String {
    format!("failed ({error})")
}
