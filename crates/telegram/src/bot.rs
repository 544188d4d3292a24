//! The methods of the Bot API that Kinglet uses, and the HTTP requests that carry them.

use kinglet_base::http::{Runtime, client_builder, root_cause};
use kinglet_base::{Cancel, Secret};
use reqwest::multipart::{Form, Part};
use reqwest::{Client, RequestBuilder, StatusCode};
use serde_json::{Value, json};
use std::time::Duration;

use crate::error::BotError;
use crate::limits::MAX_DOWNLOAD_BYTES;
use crate::pieces::Post;
use crate::update::{Attachment, Update};

/// An ordinary request may take this long.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// The upload or download of a file may take this long.
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(300);
/// The pause after a rate limit lasts this many seconds if Telegram names no time.
const DEFAULT_RETRY_SECONDS: u64 = 5;
const MAX_RETRY_SECONDS: u64 = 3600;
/// Telegram's description of an error is cut to this length.
const MAX_DESCRIPTION_BYTES: usize = 200;
/// This offset asks for only the latest update, and makes Telegram forget all those before it.
const LATEST_UPDATE_OFFSET: i64 = -1;

/// A button under a message.
pub struct Button {
    /// The text that the button shows.
    pub label: String,
    /// The text that comes back to the bot when the button is pressed. It may have at most 64 bytes.
    pub data: String,
}

/// A client that acts as one bot. Each of its methods blocks until Telegram answers or the wait is cancelled.
pub struct Bot {
    /// The base URL of the Bot API, without a closing slash.
    api: String,
    token: Secret,
    client: Client,
    runtime: Runtime,
}

impl Bot {
    /// Makes a client for the Bot API at the URL `api`. It sends nothing yet, and checks only the token's form.
    pub fn new(api: &str, token: &Secret) -> Result<Self, BotError> {
        if !token.expose().chars().all(is_token_character) {
            return Err(BotError::BadToken);
        }
        let builder = client_builder().redirect(reqwest::redirect::Policy::none());
        let client = builder.build().map_err(|error| BotError::Unreachable(root_cause(&error)))?;
        let runtime = Runtime::new().map_err(|error| BotError::Unreachable(root_cause(&error)))?;
        Ok(Self { api: api.trim().trim_end_matches('/').to_owned(), token: token.clone(), client, runtime })
    }

    /// Asks Telegram for the bot's own username, which comes without the `@`.
    pub fn name(&self, cancel: &Cancel) -> Result<String, BotError> {
        let user = self.call("getMe", json!({}), cancel)?;
        Ok(user["username"].as_str().unwrap_or_default().to_owned())
    }

    /// Drops all that was sent to the bot until now, and returns the `offset` at which later updates start.
    pub fn skip_backlog(&self, cancel: &Cancel) -> Result<i64, BotError> {
        let mut offset = LATEST_UPDATE_OFFSET;
        self.updates(&mut offset, 0, cancel)?;
        Ok(offset.max(0))
    }

    /// Waits up to `seconds` for messages and button presses from `offset` on, and moves `offset` past those that came.
    pub fn updates(&self, offset: &mut i64, seconds: u64, cancel: &Cancel) -> Result<Vec<Update>, BotError> {
        let body = json!({"offset": *offset, "timeout": seconds, "allowed_updates": ["message", "callback_query"]});
        let request = self.request("getUpdates").json(&body).timeout(REQUEST_TIMEOUT + Duration::from_secs(seconds));
        let result = self.api_result(request, cancel)?;
        let Some(items) = result.as_array() else { return Ok(Vec::new()) };
        let updates: Vec<Update> = items.iter().filter_map(Update::from_json).collect();
        if let Some(last) = updates.last() {
            *offset = last.id.saturating_add(1);
        }
        Ok(updates)
    }

    /// Sends a message with each of `buttons` on a row of its own, and returns the message's id.
    pub fn send(&self, chat: i64, post: &Post, buttons: &[Button], cancel: &Cancel) -> Result<i64, BotError> {
        let mut body = json!({
            "chat_id": chat,
            "text": post.text,
            "entities": post.entities,
            // A preview would have Telegram fetch whatever address a model wrote.
            "link_preview_options": {"is_disabled": true},
        });
        if !buttons.is_empty() {
            let rows: Vec<Value> =
                buttons.iter().map(|button| json!([{"text": button.label, "callback_data": button.data}])).collect();
            body["reply_markup"] = json!({"inline_keyboard": rows});
        }
        let message = self.call("sendMessage", body, cancel)?;
        Ok(message["message_id"].as_i64().unwrap_or(0))
    }

    /// Sends `bytes` to a chat as a document with the file name `name`.
    pub fn send_file(&self, chat: i64, name: &str, bytes: Vec<u8>, cancel: &Cancel) -> Result<(), BotError> {
        let document = Part::bytes(bytes).file_name(name.to_owned());
        let form = Form::new().text("chat_id", chat.to_string()).part("document", document);
        let request = self.request("sendDocument").multipart(form).timeout(TRANSFER_TIMEOUT);
        self.api_result(request, cancel)?;
        Ok(())
    }

    /// Takes the buttons away from the message with the id `message`, and leaves its text.
    pub fn remove_buttons(&self, chat: i64, message: i64, cancel: &Cancel) -> Result<(), BotError> {
        self.call("editMessageReplyMarkup", json!({"chat_id": chat, "message_id": message}), cancel)?;
        Ok(())
    }

    /// Confirms the button press with the id `query`, and shows `text` as a brief notice unless it is empty.
    pub fn acknowledge(&self, query: &str, text: &str, cancel: &Cancel) -> Result<(), BotError> {
        self.call("answerCallbackQuery", json!({"callback_query_id": query, "text": text}), cancel)?;
        Ok(())
    }

    /// Fetches the contents of a file that was sent to the bot.
    pub fn download(&self, attachment: &Attachment, cancel: &Cancel) -> Result<Vec<u8>, BotError> {
        if attachment.bytes > MAX_DOWNLOAD_BYTES {
            return Err(BotError::TooLarge);
        }
        let file = self.call("getFile", json!({"file_id": attachment.id}), cancel)?;
        let path = file["file_path"].as_str().unwrap_or_default();
        let url = format!("{}/file/bot{}/{path}", self.api, self.token.expose());
        let (status, body) = self.fetch(self.client.get(url).timeout(TRANSFER_TIMEOUT), cancel)?;
        if status != StatusCode::OK {
            return Err(BotError::Refused(format!("status {}", status.as_u16())));
        }
        Ok(body)
    }

    /// Sleeps for `duration`, or until the wait is cancelled.
    pub fn pause(&self, duration: Duration, cancel: &Cancel) {
        let _ = self.runtime.wait(cancel, async { tokio::time::sleep(duration).await });
    }

    /// Starts a request for one of the Bot API's methods.
    fn request(&self, method: &str) -> RequestBuilder {
        self.client.post(format!("{}/bot{}/{method}", self.api, self.token.expose()))
    }

    /// Calls a method with a JSON body and the ordinary timeout, and returns its result.
    fn call(&self, method: &str, body: Value, cancel: &Cancel) -> Result<Value, BotError> {
        self.api_result(self.request(method).json(&body).timeout(REQUEST_TIMEOUT), cancel)
    }

    /// Sends a method's request, and takes its result out of the Bot API's envelope.
    fn api_result(&self, request: RequestBuilder, cancel: &Cancel) -> Result<Value, BotError> {
        let (status, body) = self.fetch(request, cancel)?;
        let mut envelope: Value = serde_json::from_slice(&body).unwrap_or_default();
        if envelope["ok"] == true {
            return Ok(envelope["result"].take());
        }
        Err(self.api_error(status, &envelope))
    }

    /// Classifies a response that does not report success.
    fn api_error(&self, status: StatusCode, envelope: &Value) -> BotError {
        let Some(description) = envelope["description"].as_str() else {
            return BotError::Unreachable(format!("status {}, and no answer from the Bot API", status.as_u16()));
        };
        let mut description = self.token.hide_in(description.to_owned());
        let end = description.floor_char_boundary(MAX_DESCRIPTION_BYTES);
        description.truncate(end);
        match status {
            StatusCode::UNAUTHORIZED | StatusCode::NOT_FOUND => BotError::BadToken,
            StatusCode::CONFLICT => BotError::Conflict(description),
            StatusCode::TOO_MANY_REQUESTS => BotError::Busy(retry_delay(envelope)),
            _ if status.is_client_error() => BotError::Refused(description),
            _ => BotError::Unreachable(description),
        }
    }

    /// Sends a request, and returns the status and body of its response unless the body is too large.
    fn fetch(&self, request: RequestBuilder, cancel: &Cancel) -> Result<(StatusCode, Vec<u8>), BotError> {
        let exchange = async {
            let mut response = request.send().await.map_err(|error| self.network_error(error))?;
            let mut body: Vec<u8> = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(|error| self.network_error(error))? {
                body.extend(chunk);
                if body.len() as u64 > MAX_DOWNLOAD_BYTES {
                    return Err(BotError::TooLarge);
                }
            }
            Ok((response.status(), body))
        };
        self.runtime.wait(cancel, exchange).unwrap_or(Err(BotError::Cancelled))
    }

    /// Describes a failed request without its URL, which holds the token.
    fn network_error(&self, error: reqwest::Error) -> BotError {
        let cause = root_cause(&error.without_url());
        BotError::Unreachable(self.token.hide_in(cause))
    }
}

/// Returns whether a token may have this character. Any other could change the meaning of a URL.
fn is_token_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, ':' | '_' | '-')
}

/// Reads how long Telegram wants the bot to wait after a rate limit.
fn retry_delay(envelope: &Value) -> Duration {
    let seconds = envelope["parameters"]["retry_after"].as_u64().unwrap_or(DEFAULT_RETRY_SECONDS);
    Duration::from_secs(seconds.clamp(1, MAX_RETRY_SECONDS))
}
