//! Reads a server's error, in any of the shapes that they come in.

use lazy_regex::{Regex, regex};
use serde_json::Value;
use std::time::Duration;

use super::http::Http;
use super::json::LenientJson;
use crate::{ModelError, RetryAfter, ServerError};

/// The phrases, in lower case, by which servers say that a prompt does not fit in the window.
const OVERFLOW_PHRASES: [&str; 15] = [
    "exceeds the context length",
    "exceeds the available context size",
    "greater than the context length",
    "maximum context length",
    "contextwindowexceeded",
    "context_length_exceeded",
    "input token count",
    "context length of only",
    ">= n_ctx",
    "context length exceeded",
    "context size has been exceeded",
    "context length is only",
    "maximum model length",
    "too long to fit into the model",
    "max_tokens must be at least 1, got -",
];
const TOO_MANY_REQUESTS: u16 = 429;
const INTERNAL_SERVER_ERROR: u16 = 500;
const MINUTE: Duration = Duration::from_secs(60);

/// Turns the body of a server's error into a [`ModelError`].
///
/// `status` is `None` for an error inside a stream. An overflow's counts are zero where the server gives none.
pub fn classify(http: &Http, status: Option<u16>, retry_after: Option<Duration>, body: &Value) -> ModelError {
    let error = error_in(body);
    let explanation = explanation_of(error);
    let searchable = format!("{explanation} {}", error["code"]).to_lowercase();
    let status = status.or_else(|| u16::try_from(error["code"].as_u64()?).ok());

    // A limit on tokens a minute can be worded like an overflow.
    if status != Some(TOO_MANY_REQUESTS) && OVERFLOW_PHRASES.iter().any(|phrase| searchable.contains(phrase)) {
        return overflow(error, &searchable);
    }

    let message = match status {
        Some(status) => http.excerpt(&format!("HTTP {status} {explanation}")),
        None => http.excerpt(&explanation),
    };
    let fault = match status.unwrap_or(INTERNAL_SERVER_ERROR) {
        401 | 403 => ServerError::Unauthorised(message),
        400 if searchable.contains("api key") => ServerError::Unauthorised(message),
        404 => ServerError::NotFound(message),
        429 | 503 | 529 => ServerError::Limited { message, until: end_of_limit(&searchable, error, retry_after) },
        300..400 => ServerError::Garbled(format!("a redirect, which is not followed: {message}")),
        408 | 500.. => ServerError::Failed(message),
        _ => ServerError::Rejected(message),
    };
    http.error(fault)
}

/// Reads an overflow's counts from llama-server's fields, or from LM Studio's `message` in lower case.
fn overflow(error: &Value, message: &str) -> ModelError {
    let number_after = |pattern: &Regex| pattern.captures(message)?[1].parse().ok();
    let tokens = number_after(regex!(r"(?:keep the first |n_keep[ :(]+)([0-9]{1,8})\b"));
    let window = number_after(regex!(r"(?:length of only |n_ctx[ :(]+)([0-9]{1,8})\b"));
    ModelError::Overflow {
        tokens: error["n_prompt_tokens"].count().or(tokens).unwrap_or(0),
        window: error["n_ctx"].count().or(window).unwrap_or(0),
    }
}

/// Unwraps an error from the array, and from the `error` field, that it may come in.
fn error_in(body: &Value) -> &Value {
    let body = body.items().first().unwrap_or(body);
    body.get("error").unwrap_or(body)
}

/// Returns the words of an error, or all of its JSON if it has none.
fn explanation_of(error: &Value) -> String {
    match error["message"].as_str().or(error["detail"].as_str()).or(error.as_str()) {
        Some(text) => text.to_owned(),
        None => error.to_string(),
    }
}

/// Works out when a limit lifts, from the error's `message` in lower case and from its details.
///
/// The order of the checks matters: a spent day also comes with a short delay, which must not be believed.
fn end_of_limit(message: &str, error: &Value, retry_after: Option<Duration>) -> RetryAfter {
    let details = error["details"].items();
    if message.contains("limit: 0") || error["code"] == "insufficient_quota" {
        RetryAfter::Never
    } else if violates_quota(details, "PerDay") || violates_quota(details, "Daily") {
        RetryAfter::Tomorrow
    } else if let Some(delay) = stated_delay(message, details).or(retry_after) {
        RetryAfter::After(delay)
    } else if violates_quota(details, "PerMinute") {
        RetryAfter::After(MINUTE)
    } else {
        RetryAfter::Unknown
    }
}

/// Whether the details name an exceeded quota that has `period` in its id.
fn violates_quota(details: &[Value], period: &str) -> bool {
    let mut violations = details.iter().flat_map(|detail| detail["violations"].items());
    violations.any(|violation| violation["quotaId"].text().contains(period))
}

/// Returns the delay that the details of an error ask for, or else the one that its message does.
fn stated_delay(message: &str, details: &[Value]) -> Option<Duration> {
    let in_details = details.iter().find_map(|detail| parse_duration(detail["retryDelay"].text()));
    in_details.or_else(|| message.split("retry in ").skip(1).find_map(parse_duration))
}

/// Reads a duration such as `7.5s` or `250ms` from the start of `text`.
fn parse_duration(text: &str) -> Option<Duration> {
    let captures = regex!(r"^([0-9.]+)(m?)s").captures(text)?;
    let number: f64 = captures[1].parse().ok()?;
    let is_milliseconds = !captures[2].is_empty();
    let seconds = if is_milliseconds { number / 1000.0 } else { number };
    Duration::try_from_secs_f64(seconds).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Host;
    use crate::server::ServerConfig;
    use serde_json::json;

    #[test]
    fn an_overflow_is_known_in_each_servers_words() {
        let Ok(Host::Server(address)) = "127.0.0.1:1".parse() else { panic!("that is an address") };
        let http = Http::new(&ServerConfig { address, key: None, silence: MINUTE }).unwrap();
        for (message, tokens, window) in [
            (
                "Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with \
                 context length of only 4096 tokens, which is not enough.",
                9000,
                4096,
            ),
            ("Cannot truncate prompt with n_keep (9000) >= n_ctx (4096)", 9000, 4096),
            ("... is greater than the context length (n_keep: 9000>= n_ctx: 4096).", 9000, 4096),
            ("Context size has been exceeded.", 0, 0),
            ("The decoder prompt (length 9000) is longer than the maximum model length of 4096.", 0, 0),
            ("You passed 9000 input tokens. However, the model's context length is only 4096 tokens", 0, 0),
            ("The prompt (total length 9000) is too long to fit into the model (context length 4096).", 0, 0),
            // Some versions of vLLM give a wrong window here.
            ("This model's maximum context length is 3 tokens. However, your request has 8 input tokens.", 0, 0),
        ] {
            let error = classify(&http, Some(400), None, &json!({"error": message}));
            assert_eq!(error, ModelError::Overflow { tokens, window }, "{message}");
        }
    }

    #[test]
    fn a_limit_is_read_in_the_order_that_its_parts_can_be_trusted() {
        let quota = |id| json!({"violations": [{"quotaId": id}]});
        let after = |millis| RetryAfter::After(Duration::from_millis(millis));
        for (message, details, expected) in [
            ("quota exceeded, limit: 0", json!([quota("RequestsPerDay"), {"retryDelay": "1s"}]), RetryAfter::Never),
            ("", json!([quota("RequestsPerDayPerModel"), {"retryDelay": "7.5s"}]), RetryAfter::Tomorrow),
            ("", json!([quota("RequestsPerMinute"), {"retryDelay": "7.5s"}]), after(7500)),
            ("please retry in 250.0ms.", json!(null), after(250)),
            ("retry in 99999999999999999999999s", json!([quota("RequestsPerMinute")]), after(60_000)),
            ("slow down", json!(7), RetryAfter::Unknown),
        ] {
            let error = json!({"details": details});
            assert_eq!(end_of_limit(message, &error, None), expected, "{message} {details}");
        }
    }
}
