//! Gets code out of a model, and checks that it can be a file.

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

/// How often the model is asked for one piece of code.
pub const TRIES: u32 = 4;
/// What opens and closes a block of code in Markdown.
pub const FENCE: &str = "```";
const RETRY_TEMPERATURE: f32 = 0.5;

/// Asks for the text of the file at `path`, and returns `None` if the reply was cut off. A model that can go on from a
/// given beginning is made to start with `beginning`.
pub fn ask(
    env: &Env,
    models: &mut Models,
    question: &SideQuestion,
    path: &ProjectPath,
    beginning: &str,
) -> Result<Option<String>> {
    let mut question = question.clone();
    let can_prefill = models.connect(env)?.can_prefill;
    // Prose has fences of its own.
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

/// Makes each try at `question` differ. The first, number 0, gets the model's most likely reply.
pub fn vary(question: &mut SideQuestion, attempt: u32) {
    question.request.temperature = if attempt == 0 { 0.0 } else { RETRY_TEMPERATURE };
    question.request.seed = attempt;
}

/// Says why `text` cannot be the file at `path`, if it cannot.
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

/// The change that puts the model's `text` in place of a file's. It fails if that would lose what the model could not
/// see.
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

/// `text` under the name of its file, as a prompt shows it.
pub fn quoted(path: &ProjectPath, text: &str) -> String {
    entries::attachment(path.as_str(), text, false).text
}

/// The tokens that a new version of `text` may take, which allows for it to grow by a quarter.
pub fn tokens_to_rewrite(text: &str) -> usize {
    estimate_tokens(text) * 5 / 4
}
