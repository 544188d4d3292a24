//! An agent's replies as a source of steps.

use kinglet_model::routing::Purpose;
use kinglet_workspace::Origin;
use std::collections::VecDeque;

use super::Definition;
use super::task::Task;
use crate::automation::expand::Values;
use crate::automation::line::{self, Voice};
use crate::automation::steps::{self, Approval, Ending, Step, Steps};
use crate::automation::{Outcome, hooks, processors};
use crate::chat::{Chat, secrets};
use crate::commands::words::first_word;
use crate::commands::writing::last_reply;
use crate::conversation::{Entry, Kind, ids, key_files};
use crate::session::Manner;
use crate::stop::Stop;
use crate::wording::{count, opening};
use crate::{Status, commands};

const MARK: &str = "ACTION:";
const MOST_ACTIONS: usize = 20;

struct Turns<'t> {
    agent: &'t Definition,
    plan: VecDeque<String>,
    most: usize,
    taken: usize,
    needs_approval: bool,
    /// What the actions may do.
    manner: Manner,
    actions: VecDeque<String>,
    /// The action in hand, and what it has given.
    result: Entry,
    results: Vec<Entry>,
    unapproved: Option<Stop>,
}

pub fn run(chat: &mut Chat, agent: &Definition, task: &Task) -> Result<(), Stop> {
    let outer = chat.session.manner;
    let approves = task.approves || chat.session.approves || outer.is_unattended;
    let (needs_approval, applies) = (!approves && !agent.auto_exec, approves || agent.auto_apply);
    let manner = Manner { origin: Origin::Model, is_unattended: true, applies, is_approved: false, ..outer };
    let tools = String::from_iter(agent.tools.iter().map(|tool| commands::forms_of(tool)));
    let system = agent.system.replace("{tool_list}", tools.trim_end()).replace("{{", "{").replace("}}", "}");
    chat.conversation.set_role(&chat.session.user, Some(system.trim()));
    chat.add(Entry::new(Kind::Prompt, format!("{}\n\n{}", task.text, task.context).trim()));
    let mut turns = Turns {
        agent,
        plan: task.plan.iter().cloned().collect(),
        most: task.turns.unwrap_or(agent.max_turns.max(task.plan.len() * 2 + 1)),
        taken: 0,
        needs_approval,
        manner,
        actions: VecDeque::new(),
        result: Entry::default(),
        results: Vec::new(),
        unapproved: None,
    };
    chat.in_manner(Manner { only_talks: true, ..outer }, |chat| steps::run(chat, &mut turns))?;
    let answer = last_reply(chat).unwrap_or_default().to_owned();
    if let Some(command) = &agent.on_done {
        let message =
            chat.in_manner(Manner { applies, ..outer }, |chat| line::perform(chat, command, Voice::Scripted))?;
        chat.session.user.note(message);
    }
    hooks::after_turn(&chat.session, &answer);
    turns.unapproved.map_or(Ok(()), Err)
}

/// Wherever they stand in a line, and in whatever emphasis.
fn actions(reply: &str) -> VecDeque<String> {
    let written = reply.lines().filter_map(|line| {
        let (before, action) = line.split_once(MARK)?;
        let action = action.trim_start_matches(['*', ' ', '\t']).trim_end();
        let is_code = action.starts_with('`') || before.ends_with('`');
        Some(if is_code { action.trim_matches('`') } else { action })
    });
    written.filter(|action| action.starts_with('/')).take(MOST_ACTIONS).map(str::to_owned).collect()
}

impl Turns<'_> {
    /// False once the model has finished.
    fn turn(&mut self, chat: &mut Chat) -> Result<bool, Stop> {
        std::mem::take(&mut self.results).into_iter().for_each(|result| chat.add(result));
        if self.taken == self.most {
            let turns = count(self.most, "turn");
            return Err(Stop::not_achieved(format!("the agent had not finished after {turns}; allow more with -t")));
        }
        self.taken += 1;
        let hint = self.plan.pop_front();
        hint.iter().for_each(|hint| chat.add(Entry::new(Kind::Prompt, format!("Next: {hint}"))));
        let last = last_reply(chat).unwrap_or_default().to_owned();
        processors::watch(chat, &self.agent.before, &last, |_| true);
        chat.answer_plainly(Purpose::Fast)?;
        let reply = last_reply(chat)?.to_owned();
        let watchers = [&self.agent.after[..], &chat.session.settings.procs].concat();
        if let Some(objection) = processors::watch(chat, &watchers, &reply, |_| true) {
            chat.session.user.warn(format!("the reply is rejected: {objection}"));
            chat.add(Entry::new(Kind::Prompt, format!("That reply is rejected: {objection}. Try again.")));
            hint.into_iter().for_each(|hint| self.plan.push_front(hint));
            return Ok(true);
        }
        self.actions = actions(&reply);
        Ok(!self.actions.is_empty() || !self.plan.is_empty())
    }
}

impl Steps for Turns<'_> {
    fn next(&mut self, chat: &mut Chat) -> Result<Option<Step>, Stop> {
        while self.actions.is_empty() {
            if !self.turn(chat)? {
                return Ok(None);
            }
        }
        let (text, label) = (self.actions.pop_front().unwrap_or_default(), format!("[turn {}]", self.taken));
        self.result = Entry { label: opening(&text, 200), ..Entry::new(Kind::Attachment, "") };
        Ok(Some(Step { text, label, needs_approval: self.needs_approval }))
    }

    fn take(&mut self, chat: &mut Chat, action: &str, approval: Approval) -> Outcome {
        let known = chat.conversation.entries().last().map(|last| last.id);
        let (result, printed) = line::recorded(chat, |chat| {
            let line = chat.automation.aliases.expand(action).map_err(Stop::bad_usage)?;
            if line.starts_with('!') || !commands::is_command(&line) {
                return Err(Stop::bad_usage(format!("{} is no command", first_word(action).0)));
            }
            let is_approved = approval == Approval::Given && Values::of(chat).fill(&line) == action;
            chat.in_manner(Manner { is_approved, ..self.manner }, |chat| commands::run(chat, &line))
        });
        let added = Vec::from_iter(chat.conversation.entries().iter().filter(|it| Some(it.id) > known).cloned());
        chat.remove(ids(&added));
        let text =
            if added.is_empty() { printed } else { String::from_iter(added.iter().map(|it| format!("{}\n", it.text))) };
        let text = if text.trim().is_empty() { result.clone().unwrap_or_default() } else { text };
        let label = opening(action, 200);
        let mut key_files = key_files(&added);
        key_files.extend(secrets::are_in(&text).then(|| format!("The result of `{label}`")));
        self.result = Entry { label, key_files, ..Entry::new(Kind::Attachment, text) };
        result.map(|message| if added.is_empty() { message } else { String::new() })
    }

    fn ended(&mut self, chat: &mut Chat, ending: Ending) -> Result<(), Stop> {
        let (mut result, limits) = (std::mem::take(&mut self.result), &chat.session.settings.agent);
        if result.text.len() > limits.result_limit {
            result.text.truncate(result.text.floor_char_boundary(limits.result_shown));
            result.text += "\n[The rest is cut. Ask for less: a range of lines, a folder, or more words.]";
        }
        let remark = match (ending, chat.session.feedback.take()) {
            (Ending::Skipped(Some(feedback)), _) | (_, Some(feedback)) => {
                self.actions.clear();
                format!("Not done. The user says: {feedback}")
            }
            (Ending::Skipped(None), _) => "Not done: the user skipped it.".to_owned(),
            (Ending::Done, _) if result.text.trim().is_empty() => "Done.".to_owned(),
            (Ending::Done, _) => String::new(),
            (Ending::Failed(stop), _) => {
                chat.session.user.warn(&stop.message);
                self.unapproved =
                    Some(stop.clone()).filter(|it| it.status == Status::NeededApproval).or(self.unapproved.take());
                format!("Error: {}", stop.message)
            }
        };
        result.text =
            format!("[tool result: {}]\n{}", result.label, format!("{}\n{remark}", result.text.trim_end()).trim());
        self.results.push(result);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_action_is_found_in_any_dress() {
        let reply =
            "First ACTION: /tree\n**ACTION:** `/read a.py`\r\n`ACTION: /find x`\nACTION: none\nACTION: /run echo `id`";
        assert_eq!(super::actions(reply), ["/tree", "/read a.py", "/find x", "/run echo `id`"]);
    }
}
