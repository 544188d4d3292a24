//! `/skill`, which gives the model the instructions for one kind of job.

use kinglet_agent::TurnContext;
use kinglet_agent::attach::{self, Numbering};
use kinglet_base::wording::list;
use kinglet_base::{Error, Result};

use super::row::{SlashCommand, Takes};

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "skill",
    aliases: &["skills"],
    forms: &[("[NAME]", "List the project's skills, or show one to the model")],
    takes: Takes::Text(&[]),
    is_repeatable: true,
    run: |interpreter, name| skill(&mut interpreter.turn, name),
    ..SlashCommand::DEFAULT
}];

fn skill(turn: &mut TurnContext, name: &str) -> Result<String> {
    let skills = &turn.thread.instructions.skills;
    if skills.is_empty() {
        return Err(Error::not_achieved("there are no skills; write .agents/skills/NAME/SKILL.md, then type /agents"));
    }
    if name.is_empty() {
        let rows = skills.iter().map(|skill| [skill.name.clone(), skill.description.clone()]);
        turn.env.user.table(["SKILL", "WHAT IT IS FOR"], rows);
        return Ok(String::new());
    }
    let Some(skill) = skills.iter().find(|skill| skill.name.eq_ignore_ascii_case(name)) else {
        let names = list(skills.iter().map(|skill| &skill.name));
        return Err(Error::bad_usage(format!("there is no such skill; choose from {names}")));
    };
    let message = format!("The model has the skill {}; say what to do with it.", skill.name);
    let file = skill.path.under(turn.env.workspace.root()).display().to_string();
    for entry in attach::files(turn, &[(file, None)], Numbering::Plain)? {
        turn.add(entry);
    }
    Ok(message)
}
