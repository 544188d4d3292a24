//! Has the model write the arguments of a call, for a case that a request describes in words. It is a much smaller blank
//! than a whole test, and so a small model gets it right more often.

use kinglet_model::{ChatRequest, Message, Role, Sampling};

use super::place::language_name;
use super::tools::Tools;
use crate::error::RequestResult;
use crate::listing::FENCE;
use crate::prompting::side_request;
use crate::request::{Call, Request};
use crate::witness::TestSlot;

const ARGUMENT_TOKENS: usize = 36;
const TEMPERATURE: f32 = 0.7;

/// A call whose arguments are to be written.
pub struct CallBlank<'c> {
    /// A call that a test makes. Its callee is used, and its arguments are shown if they are literals.
    pub example: &'c Call,
    /// The function's first line, if that is known.
    pub heading: &'c str,
    /// The words that describe the case.
    pub case: &'c str,
    pub slot: &'c TestSlot,
}

/// Returns up to `count` different calls, whose arguments are all literals. The likeliest comes first.
pub fn write_calls(blank: &CallBlank, count: usize, tools: &mut Tools) -> RequestResult<Vec<Call>> {
    if !tools.resources.model.info().can_prefill {
        return Ok(Vec::new());
    }
    let CallBlank { example, heading, case, slot } = blank;
    let language = language_name(&slot.path);
    let marker = if language == "python" { "#" } else { "//" };
    let is_shown = example.has_literal_arguments() && !tools.is_secret(&example.code());
    let ordinary = if is_shown { format!("{marker} an ordinary case\n{}\n", example.code()) } else { String::new() };
    let task = format!(include_str!("../../prompts/calls.txt"), heading = heading);
    let request = ChatRequest {
        prefill: format!("{FENCE}{language}\n{ordinary}{marker} {}\n{}(", case.replace('\n', " "), example.callee),
        stop: vec!["\n".to_owned()],
        temperature: TEMPERATURE,
        ..side_request(vec![Message::new(Role::User, task.trim())], ARGUMENT_TOKENS)
    };
    let sampling = Sampling::new(request, count);
    let mut calls = Vec::new();
    for sample in tools.resources.model.sample(&sampling, &tools.deadline.cancel)? {
        tracing::debug!(sample.text, "described a call");
        let written = Request::new(&format!("f({}", sample.text)).calls().into_iter().next();
        let call = written.map(|(call, _)| Call { callee: example.callee.clone(), ..call });
        calls.extend(call.filter(|call| call.has_literal_arguments() && !calls.contains(call) && call != *example));
    }
    Ok(calls)
}
