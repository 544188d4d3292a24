//! Runs the calls of one reply, and adds their results to the conversation.
//!
//! Invariant: a call that has been shown gets a result, even if it ends the turn, since servers refuse a history in
//! which one has none.

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result, fingerprint};
use kinglet_model::reading::Unreadable;
use kinglet_protocol::{Event, ToolKind};
use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_session::fitting::shortened;
use kinglet_session::models::Fit;
use kinglet_session::secrets;
use serde_json::Value;
use std::collections::BTreeMap;

use super::Agent;
use super::calls::{self, RequestedCall};
use crate::entries::key_files_if;
use crate::mcp::{McpServers, McpTool};
use crate::tools::{self, Arguments, BuiltInTool, ToolError, ToolOutput};

/// The results of one step may together take `1 / RESULT_SHARE` of the context window.
const RESULT_SHARE: usize = 3;
const MAX_RESULT_TOKENS: usize = 12_000;
const MIN_RESULT_TOKENS: usize = 60;
const MAX_REPEATS: usize = 3;
const MAX_UNKNOWN_NAME_BYTES: usize = 40;
const MAX_SUBJECT_BYTES: usize = 200;
const MAX_LABEL_SUBJECT_BYTES: usize = 60;

/// The calls made so far in this turn, kept to detect a model that is going in circles.
#[derive(Default)]
pub struct CallHistory {
    /// Counts the occurrences of each combination of call, result and project state, by its fingerprint.
    repeats: BTreeMap<String, usize>,
    last_edit: Option<AppliedEdit>,
    pub has_failed_edit: bool,
}

struct AppliedEdit {
    signature: String,
    /// The project's fingerprint after the edit. If it differs later, a command may have reverted the edit.
    state: String,
}

/// How the calls of one reply went.
pub struct StepReport {
    pub any_succeeded: bool,
    /// Whether every call in the reply merely repeated the last edit, which suggests that the model has finished.
    pub only_repeats_edit: bool,
}

struct CallReport {
    has_succeeded: bool,
    repeats_edit: bool,
    is_stuck: bool,
}

/// The tool that a call means.
enum Callee {
    BuiltIn(&'static BuiltInTool),
    Mcp(McpTool),
    Unknown,
}

/// A call whose tool has been looked up.
struct ResolvedCall {
    callee: Callee,
    name: String,
    /// What the call is about, for the user.
    subject: String,
    arguments: Result<Arguments, Unreadable>,
}

impl Callee {
    /// Looks `name` up. If it matches both an MCP tool and a built-in one, the MCP tool wins only on an exact match.
    fn find(mcp: &McpServers, name: &str) -> Self {
        match (mcp.find(name), tools::find(name)) {
            (Some(tool), built_in) if tool.name == name || built_in.is_none() => Self::Mcp(tool.clone()),
            (_, Some(tool)) => Self::BuiltIn(tool),
            (_, None) => Self::Unknown,
        }
    }
}

impl ResolvedCall {
    fn new(mcp: &McpServers, written_name: &str, arguments: Result<Arguments, Unreadable>) -> Self {
        let callee = Callee::find(mcp, written_name);
        let name = match (&callee, &arguments) {
            (Callee::BuiltIn(tool), _) => tool.spec.name.to_owned(),
            (Callee::Mcp(tool), Ok(_)) => tool.name.clone(),
            _ => excerpt(written_name, MAX_UNKNOWN_NAME_BYTES),
        };
        let subject = match (&callee, &arguments) {
            (Callee::BuiltIn(tool), Ok(arguments)) => tool.subject(arguments),
            (Callee::Mcp(_), Ok(arguments)) => Value::from(arguments.0.clone()).to_string(),
            _ => String::new(),
        };
        Self { callee, name, subject: excerpt(&subject, MAX_SUBJECT_BYTES), arguments }
    }

    fn kind(&self) -> ToolKind {
        match self.callee {
            Callee::BuiltIn(tool) => tool.spec.kind,
            Callee::Mcp(_) | Callee::Unknown => ToolKind::Other,
        }
    }

    fn is_edit(&self) -> bool {
        matches!(self.callee, Callee::BuiltIn(tool) if tool.spec.is_edit)
    }

    /// Returns a string that is equal for calls with the same name and arguments.
    fn signature(&self) -> String {
        format!("{} {:?}", self.name, self.arguments)
    }

    fn label(&self) -> String {
        format!("{} {}", self.name, excerpt(&self.subject, MAX_LABEL_SUBJECT_BYTES)).trim_end().to_owned()
    }
}

impl Agent<'_, '_> {
    pub(super) fn run_calls(&mut self, requested: Vec<RequestedCall>) -> Result<StepReport> {
        let fit = self.context.turn.models.known_fit(self.context.turn.env);
        self.context.room = (fit.window / RESULT_SHARE).min(MAX_RESULT_TOKENS) / requested.len();
        let reports: Vec<_> = requested.into_iter().map(|call| self.run_call(call, fit)).collect::<Result<_>>()?;
        if reports.iter().any(|report| report.is_stuck) {
            return Err(Error::not_achieved(
                "stopped, as the model keeps making the same call; say more exactly what to do, or use a larger model",
            ));
        }
        Ok(StepReport {
            any_succeeded: reports.iter().any(|report| report.has_succeeded),
            only_repeats_edit: reports.iter().all(|report| report.repeats_edit),
        })
    }

    fn run_call(&mut self, requested: RequestedCall, fit: Fit) -> Result<CallReport> {
        let call = ResolvedCall::new(&self.context.turn.tools.mcp, &requested.name, requested.arguments);
        let repeats_edit = self.repeats_last_edit(&call)?;
        self.show(Event::Tool { name: call.name.clone(), kind: call.kind(), subject: call.subject.clone() });
        self.context.is_secret = false;
        let output = self.execute(&call, repeats_edit, fit);
        let has_succeeded = output.is_ok();
        let (text, ending) = self.result_for_model(output);

        let times = self.record(&call, &text, has_succeeded)?;
        let mut text = shortened(&text, self.context.room.max(MIN_RESULT_TOKENS)).0;
        if times > 1 && !repeats_edit {
            text += "\nYou did this before, with the same result. Do something else, or answer.";
        }
        if ending.is_none() {
            let name = call.name.clone();
            self.show(Event::ToolResult { name, kind: call.kind(), is_error: !has_succeeded, text: text.clone() });
        }
        let label = call.label();
        let is_secret = self.context.is_secret || secrets::are_in(&text);
        let key_files = key_files_if(is_secret, &format!("The result of `{label}`"));
        let calls = requested.native.into_iter().collect();
        self.context.turn.add(Entry { label, key_files, calls, ..Entry::new(EntryKind::Result, text) });
        match ending {
            Some(error) => Err(error),
            None => Ok(CallReport { has_succeeded, repeats_edit, is_stuck: times >= MAX_REPEATS && !repeats_edit }),
        }
    }

    fn show(&self, event: Event) {
        self.context.turn.env.user.show(event);
    }

    /// A fingerprint of what the turn has changed so far.
    fn project_state(&self) -> Result<String> {
        Ok(fingerprint(&self.changes()?.patch()))
    }

    /// Whether `call` repeats the last successful edit, and the project has not changed since then.
    fn repeats_last_edit(&self, call: &ResolvedCall) -> Result<bool> {
        match &self.history.last_edit {
            Some(last) if last.signature == call.signature() => Ok(last.state == self.project_state()?),
            _ => Ok(false),
        }
    }

    fn execute(&mut self, call: &ResolvedCall, repeats_edit: bool, fit: Fit) -> ToolOutput {
        if self.context.turn.is_cancelled() {
            return Err(ToolError::EndsTurn(Error::interrupted()));
        }
        if repeats_edit {
            return Ok("That change is made already.".to_owned());
        }
        match (&call.callee, &call.arguments) {
            (_, Err(fault)) => {
                self.next_schema = Some(calls::schema(self.context.turn.tools.built_in.advertised(fit)));
                tools::advice(calls::advice(*fault))
            }
            (Callee::BuiltIn(tool), Ok(arguments)) => tool.call(&mut self.context, arguments),
            (Callee::Mcp(tool), Ok(arguments)) => tools::call_mcp(&mut self.context, tool, arguments),
            (Callee::Unknown, Ok(_)) => {
                let known: Vec<_> = self.context.turn.tools.built_in.advertised(fit).map(|tool| tool.name).collect();
                let name = excerpt(&call.name, MAX_UNKNOWN_NAME_BYTES);
                tools::advice(format!("there is no tool called {name}; use one of {}", known.join(", ")))
            }
        }
    }

    /// What the model is told about `output`, and the error that ends the turn, if one does.
    fn result_for_model(&self, output: ToolOutput) -> (String, Option<Error>) {
        match output {
            Ok(text) => (text, None),
            Err(ToolError::Advice(text)) => (format!("Error: {text}"), None),
            Err(ToolError::EndsTurn(error)) if self.context.turn.is_cancelled() => {
                ("Interrupted by the user.".to_owned(), Some(Error::interrupted().with_feedback(error.feedback)))
            }
            Err(ToolError::EndsTurn(error)) => {
                ("The user did not allow this, or it could not be done.".to_owned(), Some(error))
            }
        }
    }

    /// Notes the call in the history, and returns how often it has given this result with the project as it is.
    fn record(&mut self, call: &ResolvedCall, result: &str, has_succeeded: bool) -> Result<usize> {
        self.history.has_failed_edit |= call.is_edit() && !has_succeeded && !self.context.turn.is_read_only();
        let signature = call.signature();
        let state = self.project_state()?;
        let key = fingerprint(format!("{signature}{result}{state}").as_bytes());
        if call.is_edit() && has_succeeded {
            self.history.last_edit = Some(AppliedEdit { signature, state });
        }
        let times = self.history.repeats.entry(key).or_default();
        *times += 1;
        Ok(*times)
    }
}
