use kinglet_model::server::{Runtime, client_builder, root_cause};
use kinglet_model::{Cancel, Secret};
use reqwest::multipart::{Form, Part};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use std::time::Duration;

use crate::{Attachment, Post, Update};

const LARGEST_DOWNLOAD: u64 = 20_000_000;
pub const LARGEST_UPLOAD: u64 = 50_000_000;
const PATIENCE: Duration = Duration::from_secs(20);
const TRANSFER: Duration = Duration::from_secs(300);
const LONGEST_WAIT: u64 = 3600;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BotError {
    #[error("Telegram does not know that token; copy it again from @BotFather, and use `/telegram setup`")]
    BadToken,
    #[error("another program takes this bot's messages ({0}); stop it, or make a second bot")]
    Conflict(String),
    #[error("Telegram asks for a pause of {} s", .0.as_secs())]
    Busy(Duration),
    #[error("Telegram cannot be reached ({0})")]
    Unreachable(String),
    #[error("Telegram refused that ({0})")]
    Refused(String),
    #[error("that file is over {} MB, which is more than Telegram gives a bot; send a part of it", LARGEST_DOWNLOAD / 1_000_000)]
    TooLarge,
    #[error("interrupted")]
    Cancelled,
}

pub struct Button {
    pub label: String,
    /// At most 64 bytes.
    pub data: String,
}

pub struct Bot {
    api: String,
    token: Secret,
    client: Client,
    runtime: Runtime,
}

impl Bot {
    pub fn new(api: &str, token: &Secret) -> Result<Self, BotError> {
        if !token.expose().chars().all(|it| it.is_ascii_alphanumeric() || ":_-".contains(it)) {
            return Err(BotError::BadToken);
        }
        let unreachable = |error: &dyn std::error::Error| BotError::Unreachable(root_cause(error));
        let client = client_builder().redirect(reqwest::redirect::Policy::none()).build();
        Ok(Self {
            api: api.trim().trim_end_matches('/').to_owned(),
            token: token.clone(),
            client: client.map_err(|error| unreachable(&error))?,
            runtime: Runtime::new().map_err(|error| unreachable(&error))?,
        })
    }

    /// The bot's own, without the `@`.
    pub fn name(&self, cancel: &Cancel) -> Result<String, BotError> {
        Ok(self.call("getMe", json!({}), cancel)?["username"].as_str().unwrap_or_default().to_owned())
    }

    /// Drops all that was sent until now, and returns the `offset` for what comes next.
    pub fn skip_backlog(&self, cancel: &Cancel) -> Result<i64, BotError> {
        let mut offset = -1;
        self.updates(&mut offset, 0, cancel)?;
        Ok(offset.max(0))
    }

    /// Waits up to `seconds` for some, and moves `offset` past them.
    pub fn updates(&self, offset: &mut i64, seconds: u64, cancel: &Cancel) -> Result<Vec<Update>, BotError> {
        let body = json!({"offset": *offset, "timeout": seconds, "allowed_updates": ["message", "callback_query"]});
        let request = self.method("getUpdates").json(&body).timeout(PATIENCE + Duration::from_secs(seconds));
        let updates =
            Vec::from_iter(self.result(request, cancel)?.as_array().into_iter().flatten().filter_map(Update::of));
        *offset = updates.last().map_or(*offset, |last| last.id.saturating_add(1));
        Ok(updates)
    }

    /// Returns the message's id.
    pub fn send(&self, chat: i64, post: &Post, buttons: &[Button], cancel: &Cancel) -> Result<i64, BotError> {
        // A preview would have Telegram fetch whatever address a model wrote.
        let mut body = json!({"chat_id": chat, "text": post.text, "entities": post.entities, "link_preview_options": {"is_disabled": true}});
        if !buttons.is_empty() {
            let rows = buttons.iter().map(|it| json!([{"text": it.label, "callback_data": it.data}]));
            body["reply_markup"] = json!({"inline_keyboard": Vec::from_iter(rows)});
        }
        Ok(self.call("sendMessage", body, cancel)?["message_id"].as_i64().unwrap_or(0))
    }

    pub fn send_file(&self, chat: i64, name: &str, bytes: Vec<u8>, cancel: &Cancel) -> Result<(), BotError> {
        let form = Form::new()
            .text("chat_id", chat.to_string())
            .part("document", Part::bytes(bytes).file_name(name.to_owned()));
        self.result(self.method("sendDocument").multipart(form).timeout(TRANSFER), cancel).map(drop)
    }

    pub fn remove_buttons(&self, chat: i64, message: i64, cancel: &Cancel) -> Result<(), BotError> {
        self.call("editMessageReplyMarkup", json!({"chat_id": chat, "message_id": message}), cancel).map(drop)
    }

    pub fn acknowledge(&self, query: &str, text: &str, cancel: &Cancel) -> Result<(), BotError> {
        self.call("answerCallbackQuery", json!({"callback_query_id": query, "text": text}), cancel).map(drop)
    }

    pub fn download(&self, attachment: &Attachment, cancel: &Cancel) -> Result<Vec<u8>, BotError> {
        if attachment.bytes > LARGEST_DOWNLOAD {
            return Err(BotError::TooLarge);
        }
        let file = self.call("getFile", json!({"file_id": attachment.id}), cancel)?;
        let url =
            format!("{}/file/bot{}/{}", self.api, self.token.expose(), file["file_path"].as_str().unwrap_or_default());
        match self.exchange(self.client.get(url).timeout(TRANSFER), cancel)? {
            (200, bytes) => Ok(bytes),
            (status, _) => Err(BotError::Refused(format!("status {status}"))),
        }
    }

    fn method(&self, name: &str) -> RequestBuilder {
        self.client.post(format!("{}/bot{}/{name}", self.api, self.token.expose()))
    }

    fn call(&self, method: &str, body: Value, cancel: &Cancel) -> Result<Value, BotError> {
        self.result(self.method(method).json(&body).timeout(PATIENCE), cancel)
    }

    fn result(&self, request: RequestBuilder, cancel: &Cancel) -> Result<Value, BotError> {
        let (status, bytes) = self.exchange(request, cancel)?;
        let mut reply: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if reply["ok"] == true {
            return Ok(reply["result"].take());
        }
        let Some(said) = reply["description"].as_str().map(|said| self.token.hide_in(said.to_owned())) else {
            return Err(BotError::Unreachable(format!("status {status}, and no answer from the Bot API")));
        };
        let said = said[..said.floor_char_boundary(200)].to_owned();
        Err(match status {
            401 | 404 => BotError::BadToken,
            409 => BotError::Conflict(said),
            429 => BotError::Busy(Duration::from_secs(
                reply["parameters"]["retry_after"].as_u64().unwrap_or(5).clamp(1, LONGEST_WAIT),
            )),
            400..500 => BotError::Refused(said),
            _ => BotError::Unreachable(said),
        })
    }

    fn exchange(&self, request: RequestBuilder, cancel: &Cancel) -> Result<(u16, Vec<u8>), BotError> {
        let failed =
            |error: reqwest::Error| BotError::Unreachable(self.token.hide_in(root_cause(&error.without_url())));
        let exchange = async {
            let (mut response, mut body) = (request.send().await.map_err(failed)?, Vec::new());
            while let Some(chunk) = response.chunk().await.map_err(failed)? {
                body.extend(chunk);
                if body.len() as u64 > LARGEST_DOWNLOAD {
                    return Err(BotError::TooLarge);
                }
            }
            Ok((response.status().as_u16(), body))
        };
        self.runtime.wait(cancel, exchange).unwrap_or(Err(BotError::Cancelled))
    }

    pub fn pause(&self, time: Duration, cancel: &Cancel) {
        let _ = self.runtime.wait(cancel, async { tokio::time::sleep(time).await });
    }
}
