//! Runs an agent's turns. An *action* is a slash command that the model requests with an `ACTION:` line in its reply.
//! Each action runs as a step, and the results are sent to the model at the start of its next turn.

use std::collections::VecDeque;
use std::mem;

use kinglet_agent::{chat, hooks};
use kinglet_base::wording::{count, excerpt};
use kinglet_base::{Error, Result, Status};
use kinglet_model::routing::Purpose;
use kinglet_session::conversation::{Entry, EntryKind, ids, key_files};
use kinglet_session::settings::AgentSettings;
use kinglet_session::words::{first_word, is_command};
use kinglet_session::{Handling, secrets};
use kinglet_workspace::Authority;

use super::AgentDefinition;
use super::assignment::Assignment;
use crate::interpreter::Interpreter;
use crate::line::{self, Voice};
use crate::lookup::CommandLookup;
use crate::processors;
use crate::steps::{self, Approval, NextStep, StepEnd, Steps};

const ACTION_MARK: &str = "ACTION:";
/// Limits how many actions of one reply are taken.
const MAX_ACTIONS: usize = 20;
/// Limits how much of an action is quoted above its result.
const MAX_LABEL_LEN: usize = 200;

/// Lets the model work until it gives a reply with no action, and then runs the agent's `on_done`.
pub fn run(interpreter: &mut Interpreter, agent: &AgentDefinition, assignment: &Assignment) -> Result<()> {
    let system_prompt = system_prompt(interpreter.commands, agent);
    let turn = &mut interpreter.turn;
    turn.thread.conversation.set_role(&turn.env.user, Some(system_prompt.trim()));
    turn.add(Entry::new(EntryKind::Prompt, format!("{}\n\n{}", assignment.task, assignment.context).trim()));

    let approves = assignment.approves || turn.env.approves || turn.authority.is_unattended();
    let authority = turn.authority.with_edits_granted(approves || agent.auto_apply);
    // Each step of a plan may need a turn to act and a turn to read the result.
    let turns_for_plan = assignment.plan.len() * 2 + 1;
    let mut turns = AgentTurns {
        agent,
        plan: assignment.plan.iter().cloned().collect(),
        most_turns: assignment.most_turns.unwrap_or(agent.max_turns.max(turns_for_plan)),
        turns_taken: 0,
        needs_approval: !approves && !agent.auto_exec,
        action_authority: authority.for_model().with_unattended(true),
        action_handling: turn.handling,
        actions: VecDeque::new(),
        current_result: Entry::default(),
        results: Vec::new(),
        unapproved: None,
    };
    steps::run(&mut interpreter.with_handling(Handling::TalkOnly), &mut turns)?;

    let answer = interpreter.last_reply_or_empty();
    if let Some(command) = &agent.on_done {
        let message = line::perform(&mut interpreter.with_authority(authority), command, Voice::Scripted)?;
        interpreter.user().note(message);
    }
    hooks::after_turn(interpreter.turn.env, interpreter.turn.authority, &answer);
    turns.unapproved.map_or(Ok(()), Err)
}

/// Substitutes `{tool_list}` in the agent's prompt. The prompt is a Python format string, so doubled braces are
/// unescaped too.
fn system_prompt(commands: &dyn CommandLookup, agent: &AgentDefinition) -> String {
    let tool_list: String = agent.tools.iter().map(|tool| commands.forms_of(tool)).collect();
    agent.system.replace("{tool_list}", tool_list.trim_end()).replace("{{", "{").replace("}}", "}")
}

/// Finds the actions in `reply`. The marker may be anywhere in a line, and may be in Markdown bold or backticks.
fn actions_in(reply: &str) -> VecDeque<String> {
    let written = reply.lines().filter_map(|line| {
        let (before, action) = line.split_once(ACTION_MARK)?;
        let action = action.trim_start_matches(['*', ' ', '\t']).trim_end();
        let is_code = action.starts_with('`') || before.ends_with('`');
        Some(if is_code { action.trim_matches('`') } else { action })
    });
    written.filter(|action| action.starts_with('/')).take(MAX_ACTIONS).map(str::to_owned).collect()
}

/// Yields an agent's actions as steps, and asks the model for more when they run out.
struct AgentTurns<'t> {
    agent: &'t AgentDefinition,
    /// The steps of the plan that the model has not been given yet.
    plan: VecDeque<String>,
    most_turns: usize,
    turns_taken: usize,
    needs_approval: bool,
    /// What the actions may do.
    action_authority: Authority,
    /// The caller's [`Handling`]. Actions run with it, while the agent's own turns use `Handling::TalkOnly`.
    action_handling: Handling,
    /// The actions of the last reply that are not yet taken.
    actions: VecDeque<String>,
    /// The result of the current action.
    current_result: Entry,
    /// The results that the model gets at the start of its next turn.
    results: Vec<Entry>,
    /// The last error caused by a missing approval. The agent keeps running, but returns this error when it ends.
    unapproved: Option<Error>,
}

impl AgentTurns<'_> {
    /// Gets the model's next reply and queues its actions. Returns whether the agent should continue.
    fn take_turn(&mut self, interpreter: &mut Interpreter) -> Result<bool> {
        for result in self.results.drain(..) {
            interpreter.turn.add(result);
        }
        if self.turns_taken == self.most_turns {
            let turns = count(self.most_turns, "turn");
            return Err(Error::not_achieved(format!("the agent had not finished after {turns}; allow more with -t")));
        }
        self.turns_taken += 1;
        if let Some(step) = self.plan.front() {
            interpreter.turn.add(Entry::new(EntryKind::Prompt, format!("Next: {step}")));
        }
        let previous_reply = interpreter.last_reply_or_empty();
        processors::watch(interpreter, &self.agent.before, &previous_reply, |_| true);

        chat::answer_plainly(&mut interpreter.turn, Purpose::Fast)?;
        let reply = interpreter.turn.thread.last_reply()?.to_owned();
        let watchers = [&self.agent.after[..], &interpreter.turn.env.settings().procs].concat();
        if let Some(objection) = processors::watch(interpreter, &watchers, &reply, |_| true) {
            interpreter.user().warn(format!("the reply is rejected: {objection}"));
            let retry = format!("That reply is rejected: {objection}. Try again.");
            interpreter.turn.add(Entry::new(EntryKind::Prompt, retry));
            return Ok(true);
        }
        self.plan.pop_front();
        self.actions = actions_in(&reply);
        Ok(!self.actions.is_empty() || !self.plan.is_empty())
    }

    /// Runs `action` as the model's command.
    fn run_action(&self, interpreter: &mut Interpreter, action: &str, approval: Approval) -> Result<String> {
        let line = interpreter.expand_aliases(action)?;
        if line.starts_with('!') || !is_command(&line) {
            return Err(Error::bad_usage(format!("{} is no command", first_word(action).0)));
        }
        // The user approved the text that they saw. The approval does not hold if expanding aliases or variables
        // changes that text.
        let is_approved = approval == Approval::Given && interpreter.values().fill(&line) == action;
        let commands = interpreter.commands;
        let mut tools = self.agent.tools.clone();
        if self.agent.own_aliases.contains(&first_word(action).0.trim_start_matches('/').to_lowercase()) {
            tools.extend(commands.name_in(&line).map(str::to_owned));
        }
        let mut equipped = interpreter.with_agent_tools(&tools);
        let mut as_model = equipped.with_authority(self.action_authority.with_step_approved(is_approved));
        commands.run(&mut as_model.with_handling(self.action_handling), &line)
    }

    /// Returns the remark that follows an action's `output` and tells the model how the action ended. Feedback from the
    /// user also cancels the remaining actions.
    fn remark_on(&mut self, interpreter: &mut Interpreter, end: StepEnd, output: &str) -> String {
        let feedback = match &end {
            StepEnd::Done => None,
            StepEnd::Failed(error) => error.feedback.clone(),
            StepEnd::Skipped(feedback) => feedback.clone(),
        };
        let reported_feedback = interpreter.state.take_kept_feedback();
        if let Some(feedback) = feedback.or(reported_feedback) {
            self.actions.clear();
            return format!("Not done. The user says: {feedback}");
        }
        match end {
            StepEnd::Skipped(_) => "Not done: the user skipped it.".to_owned(),
            StepEnd::Done if output.trim().is_empty() => "Done.".to_owned(),
            StepEnd::Done => String::new(),
            StepEnd::Failed(error) => {
                interpreter.user().warn(&error.message);
                let remark = format!("Error: {}", error.message);
                if error.status == Status::NeededApproval {
                    self.unapproved = Some(error);
                }
                remark
            }
        }
    }
}

impl Steps for AgentTurns<'_> {
    fn next(&mut self, interpreter: &mut Interpreter) -> Result<Option<NextStep>> {
        loop {
            if let Some(action) = self.actions.pop_front() {
                self.current_result = result_entry(&action, "");
                let label = format!("[turn {}]", self.turns_taken);
                return Ok(Some(NextStep { text: action, label, needs_approval: self.needs_approval }));
            }
            if !self.take_turn(interpreter)? {
                return Ok(None);
            }
        }
    }

    /// An action's result is what it added to the conversation, or else what it printed, or else its closing message.
    fn take(&mut self, interpreter: &mut Interpreter, action: &str, approval: Approval) -> Result<String> {
        let last_id = interpreter.turn.thread.conversation.entries().last().map(|last| last.id);
        let (result, printed) =
            line::recorded(interpreter, |interpreter| self.run_action(interpreter, action, approval));
        let entries = interpreter.turn.thread.conversation.entries();
        let added: Vec<Entry> = entries.iter().filter(|entry| Some(entry.id) > last_id).cloned().collect();
        interpreter.turn.remove(ids(&added));

        let mut text =
            if added.is_empty() { printed } else { added.iter().map(|entry| format!("{}\n", entry.text)).collect() };
        if text.trim().is_empty() {
            text = result.clone().unwrap_or_default();
        }
        let mut entry = Entry { key_files: key_files(&added), ..result_entry(action, &text) };
        if secrets::are_in(&text) {
            entry.key_files.push(format!("The result of `{}`", entry.label));
        }
        self.current_result = entry;
        result.map(|message| if added.is_empty() { message } else { String::new() })
    }

    fn ended(&mut self, interpreter: &mut Interpreter, end: StepEnd) -> Result<()> {
        let mut result = mem::take(&mut self.current_result);
        shorten(&mut result.text, &interpreter.turn.env.settings().agent);
        let remark = self.remark_on(interpreter, end, &result.text);
        let body = format!("{}\n{remark}", result.text.trim_end());
        result.text = format!("[tool result: {}]\n{}", result.label, body.trim());
        self.results.push(result);
        Ok(())
    }
}

fn result_entry(action: &str, text: &str) -> Entry {
    Entry { label: excerpt(action, MAX_LABEL_LEN), ..Entry::new(EntryKind::Attachment, text) }
}

/// Cuts a result that is too long, and tells the model how to get a shorter one.
fn shorten(text: &mut String, limits: &AgentSettings) {
    if text.len() > limits.result_limit {
        text.truncate(text.floor_char_boundary(limits.result_shown));
        text.push_str("\n[The rest is cut. Ask for less: a range of lines, a folder, or more words.]");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_action_is_found_in_any_dress() {
        let reply =
            "First ACTION: /tree\n**ACTION:** `/read a.py`\r\n`ACTION: /find x`\nACTION: none\nACTION: /run echo `id`";
        assert_eq!(actions_in(reply), ["/tree", "/read a.py", "/find x", "/run echo `id`"]);
    }
}
