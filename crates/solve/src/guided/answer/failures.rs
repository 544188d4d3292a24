//! Answers "what can it raise?" with the statements that a function and its helpers fail by. No model is asked.

use kinglet_base::wording::excerpt;
use kinglet_lang::line_number;

use crate::draft::Draft;
use crate::error::RequestResult;
use crate::guided::place::Place;
use crate::raises::{Raise, raises_in};
use crate::request::{Cue, Request};

/// At most this many functions are looked through, nearest first.
const MAX_FUNCTIONS: usize = 12;
const MAX_LISTED: usize = 5;
const MAX_STATEMENT_BYTES: usize = 110;

static WHICH_FAILURES: Cue = Cue::new(
    "ever throw, ever raise, ever panic, what exception*, which exception*, what errors, which errors, throw?, raise?, \
     throw anything, raise anything",
);

/// Lists how `function` fails on purpose. Returns `None` if `request` asks something else, or there is nothing to list.
pub fn list(request: &Request, function: &Place, project: &Draft) -> RequestResult<Option<String>> {
    let gives_input = request.calls().iter().any(|(call, _)| call.has_literal_arguments());
    if !request.says(&WHICH_FAILURES) || !function.is_function() || gives_input {
        return Ok(None);
    }
    let mut lines = Vec::new();
    for reached in reached_from(function, project)? {
        let raises = raises_in(&reached.source, &reached.whole_definition());
        lines.extend(raises.iter().map(|raise| described(raise, &reached)));
    }
    lines.dedup();
    let more = lines.len().saturating_sub(MAX_LISTED);
    lines.truncate(MAX_LISTED);
    lines.extend((more > 0).then(|| format!("  and {more} more")));
    let heading = format!("`{}` and the code that it calls can fail in these ways:", function.region.name);
    Ok((!lines.is_empty()).then(|| format!("{heading}\n{}", lines.join("\n"))))
}

/// Returns `function`, and the project's functions that it calls, directly or not.
fn reached_from(function: &Place, project: &Draft) -> RequestResult<Vec<Place>> {
    let mut reached = vec![function.clone()];
    let mut next = 0;
    while let Some(caller) = reached.get(next).filter(|_| reached.len() < MAX_FUNCTIONS) {
        let helpers = caller.helpers_besides(&reached, project)?;
        reached.extend(helpers);
        next += 1;
    }
    Ok(reached)
}

fn described(raise: &Raise, function: &Place) -> String {
    let text = &function.source.text;
    let one_line = |code: &str| excerpt(&code.split_whitespace().collect::<Vec<_>>().join(" "), MAX_STATEMENT_BYTES);
    let condition = raise.condition.clone().map(|condition| format!(", if `{}`", one_line(&text[condition])));
    let place = format!("{}:{}", function.region.path, line_number(text, raise.span.start));
    format!("  `{}`{} ({place})", one_line(&text[raise.span.clone()]), condition.unwrap_or_default())
}
