//! A live connection to the paired phone: the two threads, and the lock that keeps other Kinglets off the bot.

use kinglet_agent::Phone;
use kinglet_base::Cancel;
use kinglet_telegram::MessagePart;
use kinglet_workspace::StatePath;
use std::fs::File;
use std::sync::Arc;

use super::inbox::Inbox;
use super::outbox::{Outbox, split_code_blocks};
use super::shared::Shared;

/// An open connection. Dropping it waits briefly for queued messages to be sent, and then ends both threads.
pub struct PhoneConnection {
    pub phone: Phone,
    pub outbox: Outbox,
    closed: Cancel,
    _lock: File,
}

impl PhoneConnection {
    /// Takes `lock_file` and starts the threads. The greeting names `project`. An error is a message for the user.
    pub fn open(phone: &Phone, lock_file: &StatePath, project: &str, shared: &Arc<Shared>) -> Result<Self, String> {
        let lock = acquire_lock(lock_file)?;
        let bot = Arc::new(phone.bot().map_err(|error| error.to_string())?);
        let closed = Cancel::new();
        let outbox = Outbox::spawn(bot.clone(), phone.chat, shared.clone(), closed.clone());
        let inbox =
            Inbox { bot, phone: phone.clone(), outbox: outbox.clone(), shared: shared.clone(), closed: closed.clone() };
        inbox.spawn(format!("Kinglet is listening in {project}. /stop interrupts it."));
        Ok(Self { phone: phone.clone(), outbox, closed, _lock: lock })
    }

    /// Makes a piece of prose, with any API keys in `text` hidden.
    pub fn prose(&self, text: &str) -> MessagePart {
        MessagePart::Prose(self.phone.without_keys(text))
    }

    /// Makes a piece of code, with any API keys in `text` hidden.
    pub fn code(&self, text: &str, language: &str) -> MessagePart {
        MessagePart::Code(self.phone.without_keys(text), language.to_owned())
    }

    /// Sends a model's reply, with any API keys in it hidden.
    pub fn send_reply(&self, markdown: &str) {
        for piece in split_code_blocks(&self.phone.without_keys(markdown)) {
            self.outbox.send_output(piece);
        }
    }
}

impl Drop for PhoneConnection {
    fn drop(&mut self) {
        self.outbox.flush();
        self.closed.cancel();
    }
}

fn acquire_lock(path: &StatePath) -> Result<File, String> {
    let file = path
        .open_for_appending()
        .map_err(|error| format!("Telegram is not in use, since {} cannot be written: {error}", path.display()))?;
    file.try_lock().map_err(|_| "another Kinglet on this machine is using Telegram, so this one does not")?;
    Ok(file)
}
