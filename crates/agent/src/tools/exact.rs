//! The tools that lend a model guided mode's exact operations and experiments.

use kinglet_base::{Error, FileChange, Result, Text};
use kinglet_index::Map;
use kinglet_protocol::ToolKind;
use kinglet_solve::guided::{self, RequestError, Trials};
use schemars::JsonSchema;
use serde::Deserialize;

use super::draft::{FileDraft, apply};
use super::{Arguments, BuiltInTool, ToolContext, ToolError, ToolOutput, advice};
use crate::context::TurnContext;
use crate::declarations::{Offered, ToolSpec, parameters_of};
use crate::map;
use crate::verify::{self, Testing};

pub const TOOLS: &[BuiltInTool] = &[
    BuiltInTool {
        spec: ToolSpec {
            name: "refactor",
            description: "Rename, move, delete, extract, add a parameter or set a value, in all files; say it in words",
            parameters: parameters_of::<RefactorParameters>,
            kind: ToolKind::Edit,
            is_edit: true,
            offered: Offered::IfCued(&["rename", "move", "extract", "refactor", "hoist", "parameter", "bump"]),
            ..ToolSpec::BASIC
        },
        run: refactor,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "try_call",
            description: "Run one call of a function, such as f(1)",
            parameters: parameters_of::<TryParameters>,
            offered: Offered::IfCued(&["happens", "returns", "gives", "raises", "throws", "crashes"]),
            ..ToolSpec::BASIC
        },
        run: try_call,
    },
];

#[derive(Deserialize, JsonSchema)]
struct RefactorParameters {
    request: String,
}

fn refactor(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let RefactorParameters { request } = arguments.read()?;
    let workspace = context.turn.env.workspace;
    let (changes, report) =
        with_trials(&context.turn, |map, trials| guided::operate(&request, workspace, map, trials))?;
    let as_draft = |change: FileChange| {
        let [_, text] = change.views();
        FileDraft { path: change.path, original: change.before.and_then(Text::new), text: Some(text) }
    };
    let applied = apply(&mut context.turn, changes.0.into_iter().map(as_draft).collect())?;
    Ok(format!("{report}. {applied}"))
}

#[derive(Deserialize, JsonSchema)]
struct TryParameters {
    call: String,
}

fn try_call(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let TryParameters { call } = arguments.read()?;
    let workspace = context.turn.env.workspace;
    with_trials(&context.turn, |map, trials| guided::evaluate(&call, workspace, map, trials))
}

fn with_trials<T>(
    turn: &TurnContext,
    work: impl FnOnce(&Map, &mut Trials) -> Result<T, RequestError>,
) -> Result<T, ToolError> {
    let env = &*turn.env;
    let map = map::open(env).map_err(Error::from)?;
    let result = verify::with_suites(env, turn.authority, Testing::On, |suites| {
        work(&map, &mut Trials::new(suites, &env.user.cancel))
    });
    match result {
        Err(RequestError::Declined(why)) => advice(why),
        other => Ok(other.map_err(Error::from)?),
    }
}
