//! The tool with which a model reaches the user's phone.

use kinglet_telegram::LARGEST_UPLOAD;
use kinglet_workspace::is_key_file;

use super::{Arguments, Offered, Outcome, Tool, advice, existing};
use crate::agent::Agent;
use crate::chat::attach::read_bytes;
use crate::chat::secrets;
use crate::phone::Phone;
use crate::stop::Stop;
use crate::wording::opening;

const LONGEST_TEXT: usize = 12_000;

pub const TOOLS: &[Tool] = &[Tool {
    name: "send_telegram",
    aliases: "",
    parameters: "message? path?",
    description: "Send the user a message or a file on Telegram",
    offered: Offered::Cued("telegram phone"),
    run: send,
}];

fn send(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let session = &agent.chat.session;
    let Some(phone) = Phone::of(session) else { return advice("Telegram is not set up; answer here instead") };
    let (message, written, cancel) = (arguments.word("message"), arguments.word("path"), &session.user.cancel);
    if message.is_none() && written.is_none() {
        return advice("give a message, a path or both");
    } else if message.as_ref().is_some_and(|message| message.len() > LONGEST_TEXT) {
        return advice("that is too long for a message; send a file");
    }
    if let Some(written) = written {
        let path = existing(session, &written)?;
        let file = path.under(session.workspace.root());
        let bytes = read_bytes(session, &file, path.as_str(), LARGEST_UPLOAD, "Telegram takes no more")?;
        let text = String::from_utf8_lossy(&bytes);
        if is_key_file(path.as_path()) || secrets::are_in(&text) || phone.without_keys(&text) != text {
            return advice(format!("{path} may hold secrets, so it was not sent"));
        }
        phone
            .bot()
            .and_then(|bot| bot.send_file(phone.chat, &opening(path.file_name(), 200), bytes, cancel))
            .map_err(Stop::from)?;
    }
    message.map_or(Ok(()), |message| phone.say(&message, cancel)).map_err(Stop::from)?;
    Ok("Sent.".to_owned())
}
