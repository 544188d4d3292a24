//! Gemini's API, played by a server that rejects what Google's documentation says that it rejects.

use serde_json::{Value, json};

use crate::mock::*;
use crate::support::*;

const KEY: &str = "gemini-test-key";
/// The list of models comes in these two pages.
const PAGES: [&[&str]; 2] = [
    &["gemini-2.5-flash", "gemini-3.8-flash-image", "gemini-3.1-pro-preview"],
    &["gemini-3.8-flash", "gemini-3.5-flash-lite", "gemini-embedding-2"],
];

fn error(code: u16, message: &str, details: Value) -> Response {
    Response::new(code, json!([{"error": {"code": code, "message": message, "details": details}}]))
}

fn parts(content: &Value) -> &[Value] {
    content["parts"].as_array().unwrap()
}

/// Returns the function names in those parts of a turn that are of one kind, such as `functionCall`.
fn function_names<'v>(content: &'v Value, kind: &str) -> Vec<&'v str> {
    parts(content).iter().filter_map(|part| part[kind]["name"].as_str()).collect()
}

/// This server signs a part with the name of the model that wrote it, and no other model accepts that signature.
fn has_foreign_signature(part: &Value, model: &str) -> bool {
    let signature = part["thoughtSignature"].as_str();
    signature.is_some_and(|signature| signature != model && signature != "skip_thought_signature_validator")
}

fn is_unsigned_call(part: &Value) -> bool {
    part["functionCall"].is_object() && part["thoughtSignature"].is_null()
}

fn has_unanswered_call(contents: &[Value]) -> bool {
    contents
        .windows(2)
        .any(|pair| function_names(&pair[0], "functionCall") != function_names(&pair[1], "functionResponse"))
}

/// Returns the first of Google's rules that a request breaks.
fn broken_rule(model: &str, body: &Value) -> Option<&'static str> {
    let contents = body["contents"].as_array()?;
    let config = body["generationConfig"].as_object()?;
    let thinking = &body["generationConfig"]["thinkingConfig"];
    let is_recent = model.starts_with("gemini-3");
    let sets_sampling = ["temperature", "topP", "topK", "candidateCount"].iter().any(|name| config.contains_key(*name));
    let wrong_thinking_field = if is_recent { "thinkingBudget" } else { "thinkingLevel" };
    let rules = [
        (contents.iter().any(|content| content["role"] != "user" && content["role"] != "model"), "unknown role"),
        (contents.last()?["role"] != "user", "the last turn must be the user's"),
        (contents.iter().flat_map(parts).any(|part| has_foreign_signature(part, model)), "foreign signature"),
        (has_unanswered_call(contents), "a call without its response"),
        (contents.iter().flat_map(parts).any(is_unsigned_call), "an unsigned call"),
        (is_recent && sets_sampling, "no sampling"),
        (!thinking[wrong_thinking_field].is_null(), "wrong thinking field"),
        (thinking["thinkingLevel"] == "MINIMAL", "no such level"),
        (config["maxOutputTokens"].as_u64() > Some(8192), "too long"),
        (!body["tools"][0]["functionDeclarations"][0]["parameters"].is_null(), "use parametersJsonSchema"),
    ];
    rules.into_iter().find(|(is_broken, _)| *is_broken).map(|(_, rule)| rule)
}

/// Thinks and says `Hello from MODEL`. If it has tools and has not yet used one, it ends with a call instead.
fn reply(model: &str, body: &Value) -> Response {
    let event = |parts: Value| json!({"candidates": [{"content": {"role": "model", "parts": parts}}]});
    let should_call = body["tools"].is_array() && !body.to_string().contains("functionResponse");
    let last_parts = if should_call {
        json!([{"functionCall": {"name": "read_file", "args": {"path": "notes.txt"}}, "thoughtSignature": model}])
    } else {
        json!([{"text": model, "thoughtSignature": model}])
    };
    let mut last = event(last_parts);
    last["candidates"][0]["finishReason"] = "STOP".into();
    last["usageMetadata"] = json!({"promptTokenCount": 50, "candidatesTokenCount": 4, "thoughtsTokenCount": 7});
    Response::events([event(json!([{"text": "Pondering", "thought": true}, {"text": "Hello from "}])), json!({}), last])
}

/// Answers with the page of models that `path` asks for.
fn list_models(path: &str) -> Response {
    let page = usize::from(path.contains("pageToken=a%2Bb"));
    let mut models = Vec::new();
    for id in PAGES[page] {
        let method = if id.contains("embedding") { "embedContent" } else { "generateContent" };
        models.push(json!({
            "name": format!("models/{id}"),
            "inputTokenLimit": 1_048_576,
            "outputTokenLimit": 8192,
            "supportedGenerationMethods": [method],
            "thinking": true,
        }));
    }
    Response::new(200, json!({"models": models, "nextPageToken": (page == 0).then_some("a+b")}))
}

/// Returns the model that `path` asks for a reply, if it asks for one.
fn model_in(path: &str) -> Option<&str> {
    path.strip_prefix("/v1beta/models/")?.strip_suffix(":streamGenerateContent?alt=sse")
}

/// Starts the server, and creates a project that uses it.
/// `refusal` gets each model that is asked, and may answer in its place.
pub fn project(mut refusal: impl FnMut(&str) -> Option<Response> + Send + 'static) -> (Mock, Project) {
    let mock = Mock::start(move |Request { path, headers, body }| {
        if !headers.contains(&format!("x-goog-api-key: {KEY}")) || path.contains(KEY) {
            return error(400, "API key not valid. Please pass a valid API key.", json!([]));
        }
        let Some(model) = model_in(path) else { return list_models(path) };
        if let Some(rule) = broken_rule(model, body) {
            return error(400, rule, json!([]));
        }
        refusal(model).unwrap_or_else(|| reply(model, body))
    });
    let mut project = Project::new(&[]).using("gemini", "");
    let address = format!("http://{}", mock.address);
    project.environment.extend([("GOOGLE_GEMINI_BASE_URL", address.into()), ("GEMINI_API_KEY", KEY.into())]);
    (mock, project)
}

/// Returns the models that have been asked so far, in order and without `gemini-`.
fn asked(mock: &Mock) -> Vec<String> {
    let model = |request: &Request| {
        let (model, _) = request.path.strip_prefix("/v1beta/models/gemini-")?.split_once(':')?;
        Some(model.to_owned())
    };
    mock.requests().iter().filter_map(model).collect()
}

/// Makes the error for a quota that is used up.
fn spent(quota: &str) -> Response {
    error(429, "Quota exceeded", json!([{"violations": [{"quotaId": quota}]}, {"retryDelay": "40s"}]))
}

#[test]
fn messages_go_to_their_tiers_with_their_thinking_and_summaries_to_the_cheapest() {
    let (mock, project) = project(|_| None);
    let ran =
        project.converse("hi\nagain\nrefactor it\n/fast debug it\n/smart\nhi\n/compact\n/tokens").ends(0, "Pondering");
    assert_eq!(
        asked(&mock),
        ["3.8-flash", "3.8-flash", "3.1-pro-preview", "3.8-flash", "3.1-pro-preview", "3.5-flash-lite"]
    );
    let chats = mock.chats();
    let levels = chats.iter().map(|chat| chat["generationConfig"]["thinkingConfig"]["thinkingLevel"].as_str().unwrap());
    assert!(levels.eq(["LOW", "LOW", "HIGH", "LOW", "HIGH", "LOW"]));
    let signed = json!([{"text": "Hello from "}, {"text": "gemini-3.8-flash", "thoughtSignature": "gemini-3.8-flash"}]);
    assert_eq!(chats[1]["contents"][1]["parts"], signed);
    assert_eq!(ran.stderr.matches("may train on your prompts").count(), 1);
    assert!(!ran.prints("3 of 20 a day").stdout.contains("Pondering"));

    let ran = project.run(&["-m", "gemini-2.5-flash", "-p", "hi"]).ends(0, "");
    assert!(
        !ran.stderr.contains("may train")
            && mock.chats()[6]["generationConfig"]["thinkingConfig"]["thinkingBudget"] == 1024
    );
}

#[test]
fn limits_lead_to_the_next_model_and_are_remembered_until_the_day_is_spent() {
    let (mock, project) = project(|model| match model {
        "gemini-3.1-pro-preview" => Some(error(429, "Quota exceeded, limit: 0", json!([]))),
        "gemini-3.8-flash" => Some(spent("GenerateRequestsPerDayPerProjectPerModel-FreeTier")),
        "gemini-2.5-flash" => Some(spent("GenerateRequestsPerMinutePerProjectPerModel-FreeTier")),
        _ => None,
    });
    for _ in 0..2 {
        project.run(&["-p", "/smart hi"]).ends(0, "").prints("Hello from gemini-3.5-flash-lite");
    }
    assert_eq!(asked(&mock), ["3.1-pro-preview", "3.8-flash", "2.5-flash", "3.5-flash-lite", "3.5-flash-lite"]);

    let mut command = project.command(&["-m", "gemini-3.8-flash", "-p", "hi"]);
    let ran = Ran::from(command.env("TZ", "PST8PDT,M3.2.0,M11.1.0").output().unwrap());
    ran.ends(1, "spent for the day; it resets at 20").ends(1, " 00:00 P");
    assert_eq!(asked(&mock).len(), 5);
}

#[test]
fn a_bad_key_a_blocked_prompt_and_an_empty_stream_are_told_apart() {
    let mut answers =
        vec![json!({"promptFeedback": {"blockReason": "SAFETY"}}), json!({"candidates": [{"finishReason": "STOP"}]})];
    let (mock, mut project) = project(move |_| Some(Response::events([answers.pop()?])));
    project.run(&["-m", "gemini-3.8-flash", "-p", "hi"]).ends(1, "it stopped for SAFETY");
    assert_eq!(asked(&mock).len(), 2);
    project.run(&["doctor"]).ends(0, "").prints("native calls work").prints("sandbox").prints("vector instructions");
    assert_eq!(asked(&mock).len(), 2 + 3, "a metered host gets few requests");
    project.environment.insert("GEMINI_API_KEY", "wrong".into());
    project.run(&["-p", "hi"]).ends(1, "refused the key (HTTP 400 API key not valid");
    project.environment.insert("GEMINI_API_KEY", "".into());
    project.run(&["-p", "hi"]).ends(2, "set GEMINI_API_KEY");
}

#[test]
fn calls_and_results_survive_a_change_of_model_in_mid_turn() {
    let (mock, project) = project(|_| None);
    project.write("notes.txt", "a note");
    project.run(&["--mode", "agent", "-p", "/smart look"]).ends(0, "").prints("Hello from gemini-3.8-flash");
    let response = json!({"functionResponse": {"name": "read_file", "response": {"output": "a note\n"}}});
    assert_eq!(mock.chats()[1]["contents"][2], json!({"role": "user", "parts": [response]}));
}

#[test]
fn search_grounds_replies_and_lists_their_sources() {
    let chunks = json!({"groundingChunks": [{"web": {"title": "Wren", "uri": "https://example.com/w"}}]});
    let candidate =
        json!({"content": {"parts": [{"text": "4.2"}]}, "finishReason": "STOP", "groundingMetadata": chunks});
    let (mock, project) = project(move |_| Some(Response::events([json!({"candidates": [candidate]})])));
    project
        .converse("/search\nhi\n/mode agent\nhi\n/search\nhi")
        .prints("4.2\n\nSources:\n- Wren: https://example.com/w");
    let searches = |chat: &Value| (chat["tools"].to_string().contains("googleSearch"), chat["toolConfig"].is_object());
    let searched: Vec<_> = mock.chats().iter().map(searches).collect();
    assert_eq!(searched, [(true, false), (true, true), (false, false)]);
    Mock::counting().project(&[]).converse("/search").ends(1, "only Gemini");
}
