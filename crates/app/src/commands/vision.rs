//! `/vision`, which asks about an image.

use std::path::Path;

use kinglet_agent::vision;
use kinglet_automation::{Interpreter, line};
use kinglet_base::{Error, Result};
use kinglet_knowledge::images::is_image;
use kinglet_session::conversation::Entry;
use kinglet_session::files::locate;
use kinglet_session::settings::Mode;
use kinglet_session::words::{split_path, unquoted};
use kinglet_session::{Env, Handling};

use super::row::{SlashCommand, Takes};
use super::table::usage;

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "vision",
    forms: &[
        ("FILE [QUESTION]", "Ask about an image"),
        ("QUESTION", "Ask about the last image again"),
        ("model [NAME]", "Choose the model that describes images to one that cannot see"),
    ],
    takes: Takes::Paths,
    run: look,
    ..SlashCommand::DEFAULT
}];

fn look(interpreter: &mut Interpreter, arguments: &str) -> Result<String> {
    let turn = &mut interpreter.turn;
    let (path, rest) = path_and_rest(turn.env, arguments);
    if path.is_empty() {
        return Err(usage("vision"));
    }
    if path == "model" && !rest.contains(' ') {
        turn.authority.require_user("choose a model")?;
        return vision::choose(turn.env, turn.authority, turn.models, rest);
    }
    let knowledge = &mut turn.tools.knowledge;
    if is_image(Path::new(path)) || locate(turn.env, path).is_file() {
        let entry = vision::of_files(turn.env, turn.authority, turn.models, knowledge, &[path.to_owned()], rest)?;
        return ask_about(interpreter, entry, rest);
    }
    let images = knowledge.last_images.clone();
    if images.is_empty() {
        return Err(Error::bad_usage("there is no image yet; give `/vision FILE`, or paste one with Ctrl+V"));
    }
    let entry =
        vision::of_images(turn.env, turn.authority, turn.models, knowledge, "the last image", images, arguments)?;
    ask_about(interpreter, entry, arguments)
}

/// Splits `arguments` into a path and the question after it. If all of `arguments` names an existing image, it is taken
/// as the path, even with unquoted spaces.
fn path_and_rest<'a>(env: &Env, arguments: &'a str) -> (&'a str, &'a str) {
    let whole = unquoted(arguments);
    let is_one_name = is_image(Path::new(whole)) && locate(env, whole).exists();
    let (path, rest) = if is_one_name { (whole, "") } else { split_path(arguments) };
    (path.trim_start_matches('@'), rest.trim())
}

/// Sends the question with `entry`, which holds either the images or another model's description of them.
fn ask_about(interpreter: &mut Interpreter, entry: Entry, question: &str) -> Result<String> {
    if entry.images.is_empty() && question.is_empty() {
        interpreter.turn.add(entry);
        return Ok(String::new());
    }
    let earlier = interpreter.turn.thread.conversation.entries();
    let is_known = !entry.images.is_empty() && earlier.iter().any(|known| known.images == entry.images);
    let files = if is_known { Vec::new() } else { vec![entry] };
    let question = if question.is_empty() { "Describe this image." } else { question };
    let handling = if interpreter.mode() == Mode::Agent { interpreter.turn.handling } else { Handling::TalkOnly };
    line::say(&mut interpreter.with_handling(handling), question, files)
}
