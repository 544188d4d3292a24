//! The paired phone, and what may be asked from it.

use kinglet_model::{Cancel, Secret};
use kinglet_telegram::{Bot, BotError, Piece, posts};
use kinglet_workspace::{ChangeSet, is_key_file};

use crate::masks::Masks;
use crate::session::Session;
use crate::settings::Keys;
use crate::stop::Stop;

/// None of them changes a setting or runs what it is given.
const REMOTE_COMMANDS: [&str; 20] = [
    "help", "status", "version", "tokens", "todo", "tools", "diff", "review", "commit", "undo", "redo", "new", "clear",
    "retry", "history", "resume", "repair", "plan", "loop", "read",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Phone {
    pub chat: i64,
    pub user: i64,
    api: String,
    token: Secret,
    keys: Keys,
}

impl Phone {
    pub(crate) fn of(session: &Session) -> Option<Self> {
        Self::paired(session).filter(|_| session.settings.telegram.enabled)
    }

    /// Whether it is on or not.
    pub(crate) fn paired(session: &Session) -> Option<Self> {
        let (telegram, keys) = (&session.settings.telegram, session.settings.keys.clone());
        // A group's id is negative, and anyone may be in it.
        let user = telegram.user.or(telegram.chat).filter(|&user| user > 0)?;
        Some(Self { chat: telegram.chat?, user, api: telegram.api.clone(), token: keys.telegram()?, keys })
    }

    pub fn bot(&self) -> Result<Bot, BotError> {
        Bot::new(&self.api, &self.token)
    }

    pub fn without_keys(&self, text: &str) -> String {
        Masks::default().conceal(&self.keys.hide(text))
    }

    /// A diff that may leave this machine.
    pub fn diff(&self, changes: &ChangeSet) -> String {
        let shown = changes.0.iter().map(|change| match is_key_file(change.path.as_path()) {
            true => format!("{} changes too. It may hold secrets, so it is not shown.\n", change.path),
            false => String::from_utf8_lossy(&ChangeSet(vec![change.clone()]).patch()).into_owned(),
        });
        self.without_keys(&String::from_iter(shown))
    }

    pub(crate) fn say(&self, text: &str, cancel: &Cancel) -> Result<(), BotError> {
        let bot = self.bot()?;
        posts(&[Piece::Prose(self.without_keys(text))])
            .iter()
            .try_for_each(|post| bot.send(self.chat, post, &[], cancel).map(drop))
    }
}

impl From<BotError> for Stop {
    fn from(error: BotError) -> Self {
        if error == BotError::Cancelled { Self::interrupted() } else { Self::not_achieved(error) }
    }
}

pub fn permit(session: &Session, command: &str) -> Result<(), Stop> {
    session.refuse_remote(&format!("/{command} works")).or_else(|stop| match REMOTE_COMMANDS.contains(&command) {
        true => Ok(()),
        false => Err(Stop {
            message: format!("{}. These work here: /stop /{}", stop.message, REMOTE_COMMANDS.join(" /")),
            ..stop
        }),
    })
}
