//! `/prompt`, for messages that are saved under a name.

use kinglet_automation::expand::{Values, placeholders};
use kinglet_automation::line::{self, Voice};
use kinglet_automation::{Interpreter, Named, variables};
use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result};
use kinglet_session::conversation::{Conversation, EntryKind};
use kinglet_session::library::{self, LibraryFile, PROMPTS};
use kinglet_session::words::{first_word, is_name};
use kinglet_session::{Env, User};
use kinglet_workspace::Authority;

use super::picking::Picker;
use super::row::{Filling, SlashCommand, Takes};
use super::table::usage;

/// The file that holds several prompts, one on each line.
const PROMPT_LINES: &str = "prompts.txt";
/// The list shows at most this many bytes of each prompt.
const MAX_SHOWN_BYTES: usize = 70;

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "prompt",
    forms: &[
        ("load [NAME|NUMBER]", "Send a saved message, asking for its placeholders"),
        ("save|delete NAME", "Keep your last message under a name, or remove one"),
        ("list", "List them"),
    ],
    takes: Takes::Keyword(&["load", "save", "delete", "list"]),
    filling: Filling::ByHandler,
    run,
    ..SlashCommand::DEFAULT
}];

struct SavedPrompt {
    name: String,
    file: LibraryFile,
    text: String,
}

fn run(interpreter: &mut Interpreter, arguments: &str) -> Result<String> {
    let env = &*interpreter.turn.env;
    let authority = interpreter.turn.authority;
    let (action, name) = first_word(arguments);
    if action == "save" {
        return save(env, authority, &interpreter.turn.thread.conversation, name);
    }
    let prompts = read_all(env)?;
    let rows = prompts.iter().map(|prompt| (prompt.name.clone(), excerpt(&prompt.text, MAX_SHOWN_BYTES)));
    let picker = Picker::new("prompt", rows.collect())?;
    if matches!(action, "" | "list") {
        picker.show(&env.user);
        return Ok(String::new());
    }
    match picker.pick(&env.user, name)? {
        Some(index) if action == "delete" => delete(env, authority, &prompts[index]),
        Some(index) => send(interpreter, &prompts[index]),
        None => Ok(String::new()),
    }
}

fn read_all(env: &Env) -> Result<Vec<SavedPrompt>> {
    let mut prompts = Vec::new();
    for (name, file) in PROMPTS.list(env) {
        let text = file.text(env)?.trim().to_owned();
        prompts.push(SavedPrompt { name, file, text });
    }
    for file in library::every(env, PROMPT_LINES) {
        for (number, line) in library::lines(&file.text(env)?) {
            let (name, text) = line.split_once(':').ok_or_else(|| file.fault(number, "write `name: message`"))?;
            prompts.push(SavedPrompt {
                name: name.trim().to_owned(),
                file: file.clone(),
                text: text.trim().to_owned(),
            });
        }
    }
    prompts.retain(|prompt| !prompt.text.is_empty());
    Ok(prompts)
}

fn save(env: &Env, authority: Authority, conversation: &Conversation, typed: &str) -> Result<String> {
    let Some(last) = conversation.entries().iter().rfind(|entry| entry.kind == EntryKind::Prompt) else {
        return Err(Error::not_achieved("there is no message to save; send one first"));
    };
    let name = typed.trim_end_matches(".txt");
    if !is_name(name) {
        return Err(usage("prompt"));
    }
    let file = LibraryFile::Own(env.workspace.places.config.join(PROMPTS.file_name(name)));
    file.create(env, authority, &format!("{}\n", last.text))?;
    Ok(format!("Saved {file}."))
}

fn delete(env: &Env, authority: Authority, prompt: &SavedPrompt) -> Result<String> {
    let SavedPrompt { name, file, text } = prompt;
    let old = file.text(env)?;
    if library::every(env, PROMPT_LINES).contains(file) {
        let is_other = |line: &&str| line.split(':').next().is_none_or(|other| other.trim() != name);
        let others: String = old.split_inclusive('\n').filter(is_other).collect();
        file.write(env, authority, &others)?;
    } else if let LibraryFile::Own(path) = file {
        let permit = env.gate().write_outside(authority, path);
        permit
            .ok_or_else(|| Error::needed_approval(format!("only the user at the computer may delete {file}")))?
            .remove()?;
    } else {
        return Err(Error::not_achieved(format!("{file} is a file of the project; delete it as you would any")));
    }
    Ok(format!("Removed {name}, which was: {text}"))
}

fn send(interpreter: &mut Interpreter, prompt: &SavedPrompt) -> Result<String> {
    prompt.file.require_trust(interpreter.turn.env)?;
    let parameters = ask_for_missing(interpreter.user(), &interpreter.values(), prompt)?;
    let mut nested = interpreter.within(&format!("the prompt {}", prompt.name), parameters)?;
    line::perform(&mut nested, &prompt.text, Voice::Scripted)
}

/// Asks once for each of the prompt's placeholders that has no value.
fn ask_for_missing(user: &User, values: &Values, prompt: &SavedPrompt) -> Result<Named> {
    let mut answers = Named::new();
    for placeholder in placeholders(&prompt.text) {
        if values.variable(placeholder).is_none() && !answers.contains_key(placeholder) {
            let missing =
                || Error::bad_usage(format!("{} needs a value; `/var set {placeholder}=VALUE` gives one", prompt.name));
            answers.insert(placeholder.to_owned(), variables::ask(user, placeholder, missing)?);
        }
    }
    Ok(answers)
}
