//! Reads a server's error, in any of the shapes that they come in.

use regex::Regex;
use serde_json::Value;
use std::time::Duration;

use super::Lenient;
use super::http::Http;
use crate::{Fault, ModelError, Until};

const OVERFLOWS: [&str; 7] = [
    "exceeds the context length",
    "exceeds the available context size",
    "greater than the context length",
    "maximum context length",
    "contextwindowexceeded",
    "context_length_exceeded",
    "input token count",
];

/// `status` is `None` for an error inside a stream. An overflow's counts are zero where the server gives none.
pub fn classify(http: &Http, status: Option<u16>, retry_after: Option<Duration>, body: &Value) -> ModelError {
    let body = body.items().first().unwrap_or(body);
    let error = body.get("error").unwrap_or(body);
    let said = [&error["message"], &error["detail"], error].into_iter().find_map(Value::as_str);
    let said = said.map_or_else(|| error.to_string(), str::to_owned);
    let lower = format!("{said} {}", error["code"]).to_lowercase();
    let code = status.or(error["code"].as_u64().and_then(|code| code.try_into().ok()));
    if code != Some(429) && OVERFLOWS.iter().any(|text| lower.contains(text)) {
        let [tokens, window] = ["n_prompt_tokens", "n_ctx"].map(|name| error[name].count().unwrap_or(0));
        return ModelError::Overflow { tokens, window };
    }
    let message = http.quoted(&code.map_or(said.clone(), |code| format!("HTTP {code} {said}")));
    http.fault(match code.unwrap_or(500) {
        401 | 403 => Fault::Unauthorised(message),
        400 if lower.contains("api key") => Fault::Unauthorised(message),
        404 => Fault::NotFound(message),
        429 | 503 | 529 => Fault::Limited { message, until: until(&lower, error, retry_after) },
        300..400 => Fault::Garbled(format!("a redirect, which is not followed: {message}")),
        408 | 500.. => Fault::Failed(message),
        _ => Fault::Rejected(message),
    })
}

/// A spent day also comes with a short delay, which must not be believed.
fn until(message: &str, error: &Value, retry_after: Option<Duration>) -> Until {
    let details = error["details"].items();
    let quotas = || details.iter().flat_map(|detail| detail["violations"].items()).map(|it| it["quotaId"].text());
    let delays = details.iter().map(|detail| detail["retryDelay"].text()).chain(message.split("retry in ").skip(1));
    if message.contains("limit: 0") || error["code"] == "insufficient_quota" {
        Until::Never
    } else if quotas().any(|quota| quota.contains("PerDay") || quota.contains("Daily")) {
        Until::Tomorrow
    } else if let Some(delay) = delays.filter_map(duration).chain(retry_after).next() {
        Until::After(delay)
    } else if quotas().any(|quota| quota.contains("PerMinute")) {
        Until::After(Duration::from_secs(60))
    } else {
        Until::Unknown
    }
}

fn duration(text: &str) -> Option<Duration> {
    let found = Regex::new(r"^([0-9.]+)(m?)s").ok()?.captures(text)?;
    Duration::try_from_secs_f64(found[1].parse::<f64>().ok()? / if found[2].is_empty() { 1.0 } else { 1000.0 }).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_limit_is_read_in_the_order_that_its_parts_can_be_trusted() {
        let quota = |id| json!({"violations": [{"quotaId": id}]});
        let after = |millis| Until::After(Duration::from_millis(millis));
        for (message, details, expected) in [
            ("quota exceeded, limit: 0", json!([quota("RequestsPerDay"), {"retryDelay": "1s"}]), Until::Never),
            ("", json!([quota("RequestsPerDayPerModel"), {"retryDelay": "7.5s"}]), Until::Tomorrow),
            ("", json!([quota("RequestsPerMinute"), {"retryDelay": "7.5s"}]), after(7500)),
            ("please retry in 250.0ms.", json!(null), after(250)),
            ("retry in 99999999999999999999999s", json!([quota("RequestsPerMinute")]), after(60_000)),
            ("slow down", json!(7), Until::Unknown),
        ] {
            assert_eq!(until(message, &json!({"details": details}), None), expected, "{message} {details}");
        }
    }
}
