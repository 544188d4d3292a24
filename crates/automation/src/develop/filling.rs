//! Has the model implement its placeholders, one at a time. A placeholder is a function whose body is only a stub.

use kinglet_base::{ProjectPath, Result, indentation};
use kinglet_model::block_end;
use kinglet_session::fitting::shortened;
use kinglet_solve::{Placeholder, indented, placeholders};

use super::code::{self, TRIES};
use super::designer::Designer;

/// The most placeholders of one file that are tried.
const MAX_FILLED: usize = 12;

/// Returns `text` with as many of its placeholders implemented as the model manages.
pub fn fill_placeholders(designer: &mut Designer, path: &ProjectPath, mut text: String) -> Result<String> {
    // Placeholders that could not be implemented stay in the text, so this many are skipped to find the next one.
    let mut given_up = 0;
    for _ in 0..MAX_FILLED {
        let Some(placeholder) = placeholders(path, &text).into_iter().nth(given_up) else { break };
        match fill(designer, path, &text, &placeholder)? {
            Some(better) => text = better,
            None => given_up += 1,
        }
    }
    Ok(text)
}

/// Returns `text` with `placeholder` implemented, or `None` if no attempt gives a file that parses and has fewer
/// placeholders.
fn fill(designer: &mut Designer, path: &ProjectPath, text: &str, placeholder: &Placeholder) -> Result<Option<String>> {
    let Placeholder { name, span, body_start, .. } = placeholder;
    let shown = code::quoted(path, &shortened(text, designer.tuning.window / 3).0);
    let request = format!(
        "The idea: {}\n\n{shown}\n\nWrite the function {name} in full, with working code. Write only that function.",
        designer.design.idea
    );
    let mut question = designer.code_request(format!("Writing {name} in {path}"), request);
    let header = &text[span.start..*body_start];
    let indent = indentation(&text[span.clone()]);

    for attempt in 0..TRIES {
        code::vary(&mut question, attempt);
        let Some(reply) = code::ask(designer.files.env, designer.models, &question, path, header)? else { continue };
        let function = function_in(reply, name, header, indent);
        let whole = format!("{}{}{}", &text[..span.start], function.trim_end(), &text[span.end..]);
        if function.contains(name.as_str())
            && code::fault(path, &whole).is_none()
            && placeholders(path, &whole).len() < placeholders(path, text).len()
        {
            return Ok(Some(whole));
        }
    }
    Ok(None)
}

/// Cuts `reply` off at the end of the function `name`, and indents it by `indent`. A reply that begins with the
/// function's `header` is indented already.
fn function_in(reply: String, name: &str, header: &str, indent: &str) -> String {
    let mut code = if reply.starts_with(header) { reply } else { indented(&reply, indent) + "\n" };
    let start = if code.starts_with(header) { header.len() } else { code.find(name).unwrap_or(0) };
    if let Some(length) = block_end(&code[start..], indent.len()) {
        code.truncate(start + length);
    }
    code
}
