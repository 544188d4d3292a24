//! What people send to a bot.

use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Update {
    pub id: i64,
    pub chat: i64,
    /// Zero if Telegram names no one.
    pub user: i64,
    pub content: Content,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    Message { id: i64, text: String, attachment: Option<Attachment>, is_forwarded: bool },
    Press { query: String, data: String },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attachment {
    pub id: String,
    /// As the sender gave it.
    pub name: String,
    pub bytes: u64,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

impl Update {
    pub(crate) fn of(update: &Value) -> Option<Self> {
        let (sent, message, content) = match (update.get("callback_query"), &update["message"]) {
            (Some(press), _) => {
                (press, &press["message"], Content::Press { query: text(&press["id"]), data: text(&press["data"]) })
            }
            (None, message) => {
                let largest_photo = message["photo"].as_array().and_then(|sizes| sizes.last());
                let attachment = largest_photo.or(message.get("document")).map(|file| Attachment {
                    id: text(&file["file_id"]),
                    name: if largest_photo.is_some() { "photo.jpg".to_owned() } else { text(&file["file_name"]) },
                    bytes: file["file_size"].as_u64().unwrap_or(0),
                });
                let text = text(message.get("text").unwrap_or(&message["caption"]));
                (
                    message,
                    message,
                    Content::Message {
                        id: message["message_id"].as_i64().unwrap_or(0),
                        text,
                        attachment,
                        is_forwarded: message.get("forward_origin").is_some(),
                    },
                )
            }
        };
        let [chat, user] = [&message["chat"], &sent["from"]].map(|it| it["id"].as_i64().unwrap_or(0));
        Some(Self { id: update["update_id"].as_i64()?, chat, user, content })
    }
}
