//! Pairing with a phone.

use kinglet_model::Secret;
use kinglet_telegram::{Bot, BotError, Content};
use std::time::{Duration, Instant};

use super::config::{Scope, edit};
use super::words::words;
use super::{Command, Outcome, Takes, usage};
use crate::chat::Chat;
use crate::phone::Phone;
use crate::session::Session;
use crate::settings::layers::Source;
use crate::settings::random;
use crate::settings::table::Key;
use crate::stop::Stop;

const PAIRING_TIME: Duration = Duration::from_secs(300);

pub const COMMANDS: &[Command] = &[Command {
    name: "telegram",
    aliases: &["telegram-test test", "telegram-off off"],
    forms: &[
        ("", "Show whether a phone is paired"),
        ("setup TOKEN [CHAT]", "Pair with a bot from @BotFather; without the chat's id, by a one-time code"),
        ("test", "Send a message to the phone"),
        ("on|off", "Start or stop using it; the pairing is kept"),
    ],
    takes: Takes::Keyword(&["setup", "test", "on", "off"]),
    run: telegram,
}];

fn telegram(chat: &mut Chat, arguments: &str) -> Outcome {
    let paired = Phone::paired(&chat.session).ok_or_else(|| {
        Stop::not_achieved("no phone is paired; get a token from @BotFather, then use `/telegram setup TOKEN`")
    });
    match words(arguments)[..] {
        [] => paired.map(|Phone { chat: id, user, .. }| {
            let state = if chat.session.settings.telegram.enabled { "on" } else { "off" };
            format!("Telegram is {state}, for user {user} in chat {id}.")
        }),
        ["setup", token] => set_up(chat, token, None),
        ["setup", token, id] => {
            let id =
                id.parse().map_err(|_| Stop::bad_usage("a chat's id is a number; leave it out to pair by a code"))?;
            set_up(chat, token, Some(id))
        }
        ["test"] => {
            paired?.say("Kinglet can reach you here.", &chat.session.user.cancel)?;
            Ok("Sent.".to_owned())
        }
        ["on"] => paired
            .and_then(|_| store(&mut chat.session, [("telegram.enabled", true.into())]))
            .map(|()| "Telegram is on.".to_owned()),
        ["off"] => store(&mut chat.session, [("telegram.enabled", false.into())])
            .map(|()| "Telegram is off; `/telegram on` turns it on again.".to_owned()),
        _ => Err(usage("telegram")),
    }
}

fn store<const N: usize>(session: &mut Session, values: [(&str, toml::Value); N]) -> Result<(), Stop> {
    edit(session, Scope::Own, &values.map(|(name, value)| (Key::known(name).path, Some(value))))
}

fn set_up(chat: &mut Chat, token: &str, id: Option<i64>) -> Outcome {
    let bot = Bot::new(&chat.session.settings.telegram.api, &Secret::new(token).ok_or(BotError::BadToken)?)?;
    let name = bot.name(&chat.session.user.cancel)?;
    // Two readers of one bot would take each other's messages.
    let enabled = Key::known("telegram.enabled");
    chat.session.set(&enabled, false)?;
    chat.show_standing();
    let found = match id {
        Some(private @ 1..) => Ok((private, private)),
        _ => find_by_code(&chat.session, &bot, &name, id),
    };
    let session = &mut chat.session;
    session.layers.unset(Source::Typed, &enabled.path);
    session.settle()?;
    let (id, user) = found?;
    let values = [
        ("keys.telegram", token.into()),
        ("telegram.chat", id.into()),
        ("telegram.user", user.into()),
        ("telegram.enabled", true.into()),
    ];
    store(session, values)?;
    Ok(format!(
        "Paired through @{name}. Replies, diffs and commands now pass through Telegram's servers; `/telegram off` ends that."
    ))
}

/// The chat, and who wrote in it.
fn find_by_code(session: &Session, bot: &Bot, name: &str, only: Option<i64>) -> Result<(i64, i64), Stop> {
    let (user, started, code) = (&session.user, Instant::now(), format!("{:010}", random() % 10_000_000_000));
    let mut offset = bot.skip_backlog(&user.cancel)?;
    user.note(format!(
        "Within five minutes, send `/start {code}` to @{name}, or open https://t.me/{name}?start={code}"
    ));
    while started.elapsed() < PAIRING_TIME {
        user.waiting("Waiting for the code");
        for update in bot.updates(&mut offset, 20, &user.cancel)? {
            let has_code = matches!(&update.content, Content::Message { text, .. } if text.split_whitespace().last() == Some(&code));
            if has_code && update.user > 0 && only.is_none_or(|id| id == update.chat) {
                return Ok((update.chat, update.user));
            }
        }
    }
    Err(Stop::not_achieved("the code did not arrive; use `/telegram setup` again"))
}
