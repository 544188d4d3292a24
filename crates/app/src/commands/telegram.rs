//! `/telegram`, which pairs Kinglet with a phone.

use std::time::{Duration, Instant};

use kinglet_agent::{Phone, TurnContext, status};
use kinglet_base::{Error, Result, Secret, random};
use kinglet_session::config::{SettingsFile, edit};
use kinglet_session::settings::{SettingKey, SettingSource};
use kinglet_session::words::words;
use kinglet_session::{Env, User};
use kinglet_telegram::{Bot, BotError, UpdateKind};
use kinglet_workspace::Authority;

use super::row::{SlashCommand, Takes};
use super::table::usage;

const PAIRING_TIME: Duration = Duration::from_secs(300);
const CODE_DIGITS: usize = 10;
/// How long one long-poll request to Telegram waits for a message.
const POLL_SECONDS: u64 = 20;

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "telegram",
    aliases: &["telegram-test test", "telegram-off off"],
    forms: &[
        ("", "Show whether a phone is paired"),
        ("setup TOKEN [CHAT]", "Pair with a bot from @BotFather; without the chat's id, by a one-time code"),
        ("test", "Send a message to the phone"),
        ("on|off", "Start or stop using it; the pairing is kept"),
    ],
    takes: Takes::Keyword(&["setup", "test", "on", "off"]),
    run: |interpreter, arguments| run(&mut interpreter.turn, arguments),
    ..SlashCommand::DEFAULT
}];

/// The ids of a chat, and of the one person in it who may give orders.
struct Pairing {
    chat: i64,
    user: i64,
}

fn run(turn: &mut TurnContext, arguments: &str) -> Result<String> {
    match words(arguments)[..] {
        [] => {
            let Phone { chat, user, .. } = paired(turn.env)?;
            let state = if turn.env.settings().telegram.enabled { "on" } else { "off" };
            Ok(format!("Telegram is {state}, for user {user} in chat {chat}."))
        }
        ["setup", token] => set_up(turn, token, None),
        ["setup", token, chat] => {
            let chat = chat
                .parse()
                .map_err(|_| Error::bad_usage("a chat's id is a number; leave it out to pair by a code"))?;
            set_up(turn, token, Some(chat))
        }
        ["test"] => {
            paired(turn.env)?.say("Kinglet can reach you here.", &turn.env.user.cancel)?;
            Ok("Sent.".to_owned())
        }
        ["on"] => {
            paired(turn.env)?;
            store(turn.env, turn.authority, [("telegram.enabled", true.into())])?;
            Ok("Telegram is on.".to_owned())
        }
        ["off"] => {
            store(turn.env, turn.authority, [("telegram.enabled", false.into())])?;
            Ok("Telegram is off; `/telegram on` turns it on again.".to_owned())
        }
        _ => Err(usage("telegram")),
    }
}

fn paired(env: &Env) -> Result<Phone> {
    Phone::paired(env).ok_or_else(|| {
        Error::not_achieved("no phone is paired; get a token from @BotFather, then use `/telegram setup TOKEN`")
    })
}

fn store<const N: usize>(env: &mut Env, authority: Authority, values: [(&str, toml::Value); N]) -> Result<()> {
    let edits = values.map(|(name, value)| (SettingKey::known(name).path, Some(value)));
    edit(env, authority, SettingsFile::Own, &edits)
}

fn set_up(turn: &mut TurnContext, token: &str, chat: Option<i64>) -> Result<String> {
    let secret = Secret::new(token).ok_or(BotError::BadToken)?;
    let bot = Bot::new(&turn.env.settings().telegram.api, &secret)?;
    let name = bot.name(&turn.env.user.cancel)?;

    // Two pollers of one bot would consume each other's messages, so Telegram is turned off while pairing, which stops
    // the front end's poller.
    let enabled = SettingKey::known("telegram.enabled");
    turn.env.set(turn.authority, &enabled, false)?;
    status::show(turn);
    let pairing = match chat {
        // A positive id means a private chat, whose id is also its user's id, so no pairing code is needed.
        Some(private @ 1..) => Ok(Pairing { chat: private, user: private }),
        _ => pair_by_code(&turn.env.user, &bot, &name, chat),
    };
    turn.env.edit_layers(|layers| layers.unset(SettingSource::Typed, &enabled.path))?;

    let Pairing { chat, user } = pairing?;
    let values = [
        ("keys.telegram", token.into()),
        ("telegram.chat", chat.into()),
        ("telegram.user", user.into()),
        ("telegram.enabled", true.into()),
    ];
    store(turn.env, turn.authority, values)?;
    Ok(format!(
        "Paired through @{name}. Replies, diffs and commands now pass through Telegram's servers; \
         `/telegram off` ends that."
    ))
}

/// Shows a one-time code, and waits for someone to send it to the bot, in `only_chat` if that is given.
fn pair_by_code(user: &User, bot: &Bot, name: &str, only_chat: Option<i64>) -> Result<Pairing> {
    let started = Instant::now();
    let code = format!("{:0CODE_DIGITS$}", random() % 10_u64.pow(CODE_DIGITS as u32));
    let mut offset = bot.skip_backlog(&user.cancel)?;
    user.note(format!(
        "Within five minutes, send `/start {code}` to @{name}, or open https://t.me/{name}?start={code}"
    ));
    while started.elapsed() < PAIRING_TIME {
        user.waiting("Waiting for the code");
        for update in bot.updates(&mut offset, POLL_SECONDS, &user.cancel)? {
            let UpdateKind::Message { text, .. } = &update.content else { continue };
            let has_code = text.split_whitespace().last() == Some(code.as_str());
            if has_code && update.user > 0 && only_chat.is_none_or(|chat| chat == update.chat) {
                return Ok(Pairing { chat: update.chat, user: update.user });
            }
        }
    }
    Err(Error::not_achieved("the code did not arrive; use `/telegram setup` again"))
}
