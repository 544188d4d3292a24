//! The phone that is paired through a Telegram bot.
//!
//! Invariant: API keys and other secrets are removed from all text that is sent to the phone.

use kinglet_base::{Cancel, ChangeSet, FileChange, Secret};
use kinglet_session::settings::Keys;
use kinglet_session::{Env, secrets};
use kinglet_telegram::{Bot, BotError, MessagePart, posts};
use kinglet_workspace::is_key_file;

/// The one Telegram user who may talk to Kinglet, and the means to reach them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Phone {
    /// The id of the chat that messages go to.
    pub chat: i64,
    /// The id of the only user whose messages are heeded.
    pub user: i64,
    api: String,
    token: Secret,
    keys: Keys,
}

impl Phone {
    /// The paired phone, if Telegram is turned on.
    pub fn of(env: &Env) -> Option<Self> {
        Self::paired(env).filter(|_| env.settings().telegram.enabled)
    }

    /// The paired phone, whether Telegram is on or not.
    pub fn paired(env: &Env) -> Option<Self> {
        let telegram = &env.settings().telegram;
        let keys = env.settings().keys.clone();
        // Without a configured user, the chat id serves as the user id. A negative id is refused, since it means a
        // group, which anyone may be in.
        let user = telegram.user.or(telegram.chat).filter(|&user| user > 0)?;
        Some(Self { chat: telegram.chat?, user, api: telegram.api.clone(), token: keys.telegram()?, keys })
    }

    /// Makes a client for the bot.
    pub fn bot(&self) -> Result<Bot, BotError> {
        Bot::new(&self.api, &self.token)
    }

    /// Hides the user's API keys in `text`, and anything else that looks like a secret.
    pub fn without_keys(&self, text: &str) -> String {
        secrets::conceal(&self.keys, text)
    }

    /// Formats `changes` as a diff with secrets hidden, so that it may leave this machine.
    pub fn diff(&self, changes: &ChangeSet) -> String {
        let diff: String = changes.0.iter().map(diff_unless_secret).collect();
        self.without_keys(&diff)
    }

    /// Sends `text`, in several messages if it is long.
    pub fn say(&self, text: &str, cancel: &Cancel) -> Result<(), BotError> {
        let bot = self.bot()?;
        for post in &posts(&[MessagePart::Prose(self.without_keys(text))]) {
            bot.send(self.chat, post, &[], cancel)?;
        }
        Ok(())
    }
}

fn diff_unless_secret(change: &FileChange) -> String {
    if is_key_file(change.path.as_path()) {
        return format!("{} changes too. It may hold secrets, so it is not shown.\n", change.path);
    }
    String::from_utf8_lossy(&ChangeSet(vec![change.clone()]).patch()).into_owned()
}
