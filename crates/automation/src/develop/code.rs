//! Asks a model for code, and checks that the reply is usable as a file.

use kinglet_agent::entries;
use kinglet_agent::tools::loses_key;
use kinglet_base::{ChangeSet, Error, FileChange, Finish, ProjectPath, Result, estimate_tokens};
use kinglet_model::reading::document_in;
use kinglet_session::{Env, Models};
use kinglet_solve::code_in;
use kinglet_solve::guided::language_name;
use kinglet_solve::verify::{is_prose, syntax_error};

use super::files::DesignFiles;
use crate::jobs::SideQuestion;

/// How many times the model is asked for one piece of code before Kinglet gives up.
pub const TRIES: u32 = 4;
/// What opens and closes a block of code in Markdown.
pub const FENCE: &str = "```";
const RETRY_TEMPERATURE: f32 = 0.7;

/// Asks for the text of the file at `path`, and returns `None` if the reply was cut off. If the model supports prefill
/// (continuing a reply that was started for it), its code is made to start with `beginning`.
pub fn ask(
    env: &Env,
    models: &mut Models,
    question: &SideQuestion,
    path: &ProjectPath,
    beginning: &str,
) -> Result<Option<String>> {
    let mut question = question.clone();
    let can_prefill = models.connect(env)?.can_prefill;
    // A prose file may contain code fences, so the reply must not be stopped at the first one.
    let is_prose = is_prose(path);
    let closing_fence = format!("\n{FENCE}");
    if can_prefill && !is_prose {
        question.request.prefill = format!("{FENCE}{}\n{beginning}", language_name(path));
        question.request.stop = vec![closing_fence.clone()];
    }
    question.request.draft_from = Some(String::new());

    let reply = question.ask(env, models)?;
    if reply.finish != Finish::Stop {
        return Ok(None);
    }
    let text = reply.text.trim_end();
    let code = if is_prose {
        document_in(text).to_owned()
    } else if question.request.prefill.is_empty() {
        code_in(text).to_owned()
    } else {
        format!("{beginning}{}", text.split(closing_fence.as_str()).next().unwrap_or(text))
    };
    Ok(Some(format!("{}\n", code.trim_end())))
}

/// Sets the temperature and seed so that each attempt gets a different reply. Attempt 0 gets the most likely one.
pub fn vary(question: &mut SideQuestion, attempt: u32) {
    question.request.temperature = if attempt == 0 { 0.0 } else { RETRY_TEMPERATURE };
    question.request.seed = attempt;
}

/// Returns the reason why `text` is unusable as the file at `path`: it has a syntax error, or is empty.
pub fn fault(path: &ProjectPath, text: &str) -> Option<String> {
    let change = FileChange { path: path.clone(), before: None, after: Some(text.into()) };
    if let Some(error) = syntax_error(&change) {
        return Some(error.detail);
    }
    let is_blank = text.trim().is_empty() && path.file_name() != "__init__.py";
    is_blank.then(|| "it was empty".to_owned())
}

/// Whether the model's `new` version of a file is well formed, and at least half as long as the `old`.
pub fn can_replace(path: &ProjectPath, old: &str, new: &str) -> bool {
    fault(path, new).is_none() && new.len() * 2 >= old.len()
}

/// Returns the change that replaces the file at `path` with the model's `text`. Fails if that would destroy content
/// that the model was not shown: a masked API key, or bytes that are not valid UTF-8.
pub fn rewritten(files: DesignFiles, path: &ProjectPath, text: &str) -> Result<ChangeSet> {
    match files.read(path.as_str())? {
        Some(old) if loses_key(files.env, old.view(), text) => {
            Err(Error::not_achieved(format!("{path} holds a key, which the new version would lose; edit it yourself")))
        }
        Some(old) if old.edited(text).is_none() => {
            Err(Error::not_achieved(format!("{path} is not UTF-8, and the new version would damage it; convert it")))
        }
        _ => Ok(ChangeSet(vec![files.change(path.as_str(), text)?])),
    }
}

/// Formats `text` for a prompt, under the name of its file.
pub fn quoted(path: &ProjectPath, text: &str) -> String {
    entries::attachment(path.as_str(), text, false).text
}

/// The tokens that a new version of `text` may take, which allows for it to grow by a quarter.
pub fn tokens_to_rewrite(text: &str) -> usize {
    estimate_tokens(text) * 5 / 4
}
