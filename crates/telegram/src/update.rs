//! What people send to a bot, read from the Bot API's JSON.

use serde_json::Value;

/// One message or button press that has reached the bot.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Update {
    /// Telegram's number for the update, which is higher for each later one.
    pub id: i64,
    /// The id of the chat in which it happened.
    pub chat: i64,
    /// The id of the user who sent it, or zero if Telegram names no one.
    pub user: i64,
    /// What the user sent or pressed.
    pub content: UpdateKind,
}

/// What an [`Update`] brings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum UpdateKind {
    /// The user sent a message.
    Message {
        /// The message's id within its chat.
        id: i64,
        /// The message's text, or its attachment's caption. It is empty if there is neither.
        text: String,
        /// The photo or document that came with the message.
        attachment: Option<Attachment>,
        /// Whether the message was forwarded, so that someone else may have written it.
        is_forwarded: bool,
    },
    /// The user pressed a button under one of the bot's messages.
    Press {
        /// The id of the callback query, which [`Bot::acknowledge`](crate::Bot::acknowledge) takes.
        query: String,
        /// The [`data`](crate::Button::data) of the button that was pressed.
        data: String,
    },
}

/// A photo or document that is still on Telegram's servers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attachment {
    /// Telegram's id for the file, by which it is downloaded.
    pub id: String,
    /// The file's name as the sender gave it, unchecked. A photo has none, and is called `photo.jpg`.
    pub name: String,
    /// The file's size, or zero if Telegram does not state it.
    pub bytes: u64,
}

impl Update {
    /// Reads one of the Bot API's `Update` objects. Returns `None` only if it has no id.
    pub(crate) fn from_json(update: &Value) -> Option<Self> {
        let id = update["update_id"].as_i64()?;
        if let Some(press) = update.get("callback_query") {
            return Some(Self {
                id,
                chat: id_or_zero(&press["message"]["chat"]["id"]),
                user: id_or_zero(&press["from"]["id"]),
                content: UpdateKind::Press {
                    query: string_or_empty(&press["id"]),
                    data: string_or_empty(&press["data"]),
                },
            });
        }
        let message = &update["message"];
        Some(Self {
            id,
            chat: id_or_zero(&message["chat"]["id"]),
            user: id_or_zero(&message["from"]["id"]),
            content: message_content(message),
        })
    }
}

fn message_content(message: &Value) -> UpdateKind {
    UpdateKind::Message {
        id: id_or_zero(&message["message_id"]),
        text: string_or_empty(message.get("text").unwrap_or(&message["caption"])),
        attachment: attachment_of(message),
        is_forwarded: message.get("forward_origin").is_some(),
    }
}

/// Returns a message's photo in its largest size, or else its document.
fn attachment_of(message: &Value) -> Option<Attachment> {
    // Telegram lists a photo's sizes with the largest last.
    if let Some(photo) = message["photo"].as_array().and_then(|sizes| sizes.last()) {
        return Some(Attachment::from_json(photo, "photo.jpg".to_owned()));
    }
    let document = message.get("document")?;
    Some(Attachment::from_json(document, string_or_empty(&document["file_name"])))
}

impl Attachment {
    fn from_json(file: &Value, name: String) -> Self {
        Self { id: string_or_empty(&file["file_id"]), name, bytes: file["file_size"].as_u64().unwrap_or(0) }
    }
}

fn string_or_empty(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn id_or_zero(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0)
}
