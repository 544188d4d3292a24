//! The tool with which a model reaches the user's phone.
//!
//! Invariant: a file that may hold secrets is never sent.

use kinglet_base::Error;
use kinglet_base::wording::excerpt;
use kinglet_session::files::read_bytes;
use kinglet_session::{Env, secrets};
use kinglet_telegram::MAX_UPLOAD_BYTES;
use kinglet_workspace::{Authority, is_key_file};
use schemars::JsonSchema;
use serde::Deserialize;

use super::paths::existing;
use super::{Arguments, BuiltInTool, ToolContext, ToolError, ToolOutput, advice};
use crate::declarations::{Offered, ToolSpec, parameters_of};
use crate::phone::Phone;

const MAX_MESSAGE_BYTES: usize = 12_000;
const MAX_FILE_NAME_BYTES: usize = 200;

pub const TOOLS: &[BuiltInTool] = &[BuiltInTool {
    spec: ToolSpec {
        name: "send_telegram",
        description: "Send the user a message or a file on Telegram",
        parameters: parameters_of::<SendParameters>,
        offered: Offered::IfCued(&["telegram", "phone"]),
        ..ToolSpec::BASIC
    },
    run: send,
}];

#[derive(Deserialize, JsonSchema)]
struct SendParameters {
    message: Option<String>,
    path: Option<String>,
}

fn send(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let SendParameters { message, path } = arguments.read()?;
    let env = &*context.turn.env;
    let Some(phone) = Phone::of(env) else { return advice("Telegram is not set up; answer here instead") };
    if message.is_none() && path.is_none() {
        return advice("give a message, a path or both");
    }
    if message.as_ref().is_some_and(|message| message.len() > MAX_MESSAGE_BYTES) {
        return advice("that is too long for a message; send a file");
    }
    if let Some(path) = path {
        send_file(env, context.turn.authority, &phone, &path)?;
    }
    if let Some(message) = message {
        phone.say(&message, &env.user.cancel).map_err(Error::from)?;
    }
    Ok("Sent.".to_owned())
}

fn send_file(env: &Env, authority: Authority, phone: &Phone, written: &str) -> Result<(), ToolError> {
    let path = existing(env, written)?;
    let file = path.under(env.workspace.root());
    let bytes = read_bytes(env, authority, &file, path.as_str(), MAX_UPLOAD_BYTES, "Telegram takes no more")?;
    let text = String::from_utf8_lossy(&bytes);
    if is_key_file(path.as_path()) || secrets::are_in(&text) || phone.without_keys(&text) != text {
        return advice(format!("{path} may hold secrets, so it was not sent"));
    }
    let name = excerpt(path.file_name(), MAX_FILE_NAME_BYTES);
    phone.bot().and_then(|bot| bot.send_file(phone.chat, &name, bytes, &env.user.cancel)).map_err(Error::from)?;
    Ok(())
}
