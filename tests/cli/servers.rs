//! The ways in which servers differ: where their API is, how they stream and think, and what they give beyond chat.

use kinglet_base::Cancel;
use kinglet_model::server::{self, ServerConfig};
use kinglet_model::{
    ChatEvent, ChatRequest, Host, Infill, Message, Model, ModelError, Reply, Role, Sampling, ScoringInput, Thinking,
};
use serde_json::{Value, json};

use crate::mock::*;
use crate::support::*;

/// Opens the model `name` at `host`, without the rest of Kinglet.
pub fn open(host: &str, name: &str) -> Box<dyn Model> {
    let Ok(Host::Server(address)) = host.parse() else { panic!("{host}") };
    server::open(&ServerConfig { address, key: None, silence: PATIENCE }, name, None, &Cancel::new()).unwrap()
}

/// Makes a request whose reply is begun with `prefill`.
pub fn prefilled(prefill: &str) -> ChatRequest {
    let messages = vec![Message::new(Role::User, "Go")];
    ChatRequest { prefill: prefill.to_owned(), thinking: Thinking::Off, ..ChatRequest::new(messages) }
}

/// Returns the model's reply, and asserts that the streamed text adds up to it.
pub fn chat(model: &mut dyn Model, request: &ChatRequest) -> Reply {
    let mut streamed = String::new();
    let reply = model.chat(request, &Cancel::new(), &mut |event| {
        if let ChatEvent::Text(text) = event {
            streamed += &text;
        }
    });
    let reply = reply.unwrap();
    assert_eq!(streamed, reply.text);
    reply
}

fn delta(delta: Value, finish: Option<&str>) -> Value {
    json!({"choices": [{"delta": delta, "finish_reason": finish}]})
}

/// Returns the bodies of the requests for `path`.
fn sent_to(mock: &Mock, path: &str) -> Vec<Value> {
    mock.requests().into_iter().filter(|request| request.path == path).map(|request| request.body).collect()
}

/// Starts a server whose one model is owned by `owner`. `answer` gets every request but that for the list of models.
fn owned_by(owner: &'static str, mut answer: impl FnMut(&Request) -> Response + Send + 'static) -> Mock {
    Mock::start(move |request| match request.path.as_str() {
        "/v1/models" => Response::new(200, json!({"data": [{"id": "one", "owned_by": owner, "max_model_len": 8192}]})),
        _ => answer(request),
    })
}

/// Starts an Ollama whose template renders as `rendered`, and whose model always writes `written`.
fn ollama(capabilities: Value, rendered: &'static str, written: &'static str) -> Mock {
    Mock::start(move |request| {
        let answer = match request.path.as_str() {
            "/api/tags" | "/api/ps" => json!({"models": [{"name": "one"}]}),
            "/api/show" => json!({"capabilities": capabilities}),
            "/api/chat" => json!({"_debug_info": {"rendered_template": rendered}}),
            _ => json!({"response": written, "done": true}),
        };
        Response::new(200, answer)
    })
}

#[test]
fn an_api_is_found_however_its_address_is_spelled() {
    for (base, spellings) in [
        ("/v1", &["HOST", "http://HOST", "http://HOST/v1/chat/completions"][..]),
        ("/api", &["http://HOST", "http://HOST/api", "openai://HOST/api", "http://HOST/api/chat/completions"]),
        ("", &["http://HOST", "openai://HOST", "HOST/chat/completions"]),
    ] {
        let mock = Mock::start(move |request| match request.path.strip_prefix(base) {
            Some("/models") => Response::new(200, json!({"data": [{"id": "one"}]})),
            Some("/chat/completions") => Response::saying("Found."),
            _ if base == "/api" => Response::new(200, "<html>The web app</html>"),
            _ => Response::new(404, "{}"),
        });
        for spelling in spellings {
            let project = Project::new(&[]).using(&spelling.replace("HOST", &mock.address), "");
            project.run(&["-p", "hi"]).ends(0, "").prints("Found.");
        }
    }
}

#[test]
fn only_the_answer_is_kept_however_it_and_its_thought_come() {
    let thought = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]});
    let parts = delta(json!({"content": [thought, {"type": "text", "text": "Do not "}]}), None);
    for response in [
        Response::saying("Hm, let me see.\n</think>\n\nDo not delete it."),
        Response::saying("<thinking>Hm.</thinking>\nDo not delete it."),
        Response::events([parts, delta(json!({"content": "delete it."}), Some("stop"))]),
    ] {
        for mode in ["chat", "agent"] {
            let (mock, project) = Mock::agent(&[], [response.clone()]);
            project.settings(&format!("mode = '{mode}'"));
            project.converse("a\nb").ends(0, "").prints("Do not delete it.");
            assert_eq!(mock.last_seen()[1], "Do not delete it.");
        }
    }
}

#[test]
fn lm_studios_overflow_leads_to_compaction() {
    let overflow = "Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with \
                    context length of only 2048 tokens, which is not enough.";
    let mock = Mock::openai(8192, move |number, _| match number {
        3 => Response::new(400, json!({"error": overflow})),
        _ => Response::saying(&format!("Reply {number}.")),
    });
    let long = "some words ".repeat(400);
    let ran = mock.project(&[]).converse(&format!("{long}\n{long}\nc")).ends(0, "");
    assert!(!ran.stderr.contains("/param") && mock.last_seen().concat().len() < 2 * long.len(), "{ran:?}");
}

#[test]
fn the_switch_for_thinking_is_sent_once_it_is_chosen_and_until_it_is_rejected() {
    let mock = Mock::openai(8192, |number, _| match number {
        3 => Response::new(400, json!({"error": "unknown field"})),
        _ => Response::saying("Fine."),
    });
    mock.project(&[]).converse("a\n/param enable_thinking false\nb\nc\nd").ends(0, "rejects enable_thinking");
    let chats = mock.chats();
    let switches: Vec<_> = chats.iter().map(|chat| chat["enable_thinking"].as_bool()).collect();
    assert_eq!(switches, [None, Some(false), Some(false), None, None]);
    assert_eq!(chats[1]["chat_template_kwargs"], json!({"enable_thinking": false}));
}

#[test]
fn side_work_is_answered_by_a_model_that_cannot_stop_thinking() {
    let mock = Mock::openai(8192, |_, chat| {
        let thought = delta(json!({"reasoning_content": "Hm."}), None);
        if chat["max_tokens"].as_u64() > Some(2048) {
            return Response::events([thought, delta(json!({"content": "The notes."}), Some("stop"))]);
        }
        Response::events([thought, delta(json!({}), Some("length"))])
    });
    mock.project(&[]).converse("/param max_tokens 4000\na\nb\n/compact\nc").ends(0, "");
    let chats = mock.chats();
    let lengths: Vec<_> = chats.iter().map(|chat| chat["max_tokens"].as_u64().unwrap()).collect();
    assert_eq!((lengths.len(), lengths[3]), (5, lengths[2] + 2048), "{lengths:?}");
}

#[test]
fn ollama_gets_an_open_thought_closed_and_the_whole_prefill_if_the_model_strays() {
    let mock = ollama(json!(["thinking"]), "A:<think>\n", ", y):");
    let mut model = open(&mock.address, "one");
    assert_eq!(chat(&mut *model, &prefilled("")).text, ", y):");
    assert_eq!(chat(&mut *model, &prefilled("def f(x,")).text, " y):");
    assert_eq!(chat(&mut *model, &prefilled("def f(x):")).text, ", y):");
    let raw = sent_to(&mock, "/api/generate");
    let begun = raw.iter().map(|body| body["prompt"].as_str().unwrap().strip_prefix("A:<think>\n\n</think>\n\n"));
    assert_eq!(begun.collect::<Vec<_>>(), ["", "def f(x", "def f(x", "def f(x):"].map(Some));
    for body in [raw, sent_to(&mock, "/api/chat")].concat() {
        assert!(body["shift"] == false && body["options"]["repeat_penalty"] == 1.0, "{body}");
    }
}

#[test]
fn the_middle_is_filled_only_by_a_model_that_can() {
    let infill = Some(Infill { prefix: "x = f(".to_owned(), suffix: ")".to_owned() });
    let request = ChatRequest { infill, ..prefilled("g(") };
    for (capabilities, prompt, suffix) in [(json!(["insert"]), "x = f", Some(")")), (json!([]), "A:g", None)] {
        let mock = ollama(capabilities, "A:", "(1");
        assert_eq!(chat(&mut *open(&mock.address, "one"), &request).text, "1");
        let body = &sent_to(&mock, "/api/generate")[0];
        assert_eq!((body["prompt"].as_str(), body["suffix"].as_str()), (Some(prompt), suffix));
    }
    for (name, can_infill, expected, tries) in
        [("a-coder", true, "1", 2), ("a-coder", false, "2", 1), ("untrained", true, "2", 0)]
    {
        let mock = owned_by("llamacpp", move |request| match request.path.as_str() {
            "/infill" if can_infill => Response::events([json!({"content": "(1", "stop": true})]),
            "/apply-template" => Response::new(200, json!({"prompt": "A:g"})),
            "/completion" => Response::events([json!({"content": "(2", "stop": true})]),
            _ => Response::new(501, json!({"error": {"message": "Infill is not supported by this model"}})),
        });
        let mut model = open(&mock.host(), name);
        assert_eq!([(); 2].map(|()| chat(&mut *model, &request).text), [expected; 2]);
        assert_eq!(sent_to(&mock, "/infill").len(), tries);
    }
}

#[test]
fn vllm_writes_the_likeliest_sample_and_then_the_rest_at_once() {
    let mock = owned_by("vllm", |request| {
        let choices = (0..request.body["n"].as_u64().unwrap_or(1)).map(|index| {
            let text = format!(":\n    return {index}\nprint(1)");
            let logprobs = json!({"content": [{"token": text, "logprob": -0.5}]});
            json!({"choices": [{"index": index, "delta": {"content": text}, "logprobs": logprobs}]})
        });
        // Each block has ended, so the rest of the stream is not waited for.
        Response { stalls: true, ..Response::events(choices) }
    });
    let request = ChatRequest { temperature: 0.5, ..prefilled("if x:") };
    let sampling = Sampling { depth: Some(0), ..Sampling::new(request, 4) };
    let samples = open(&mock.host(), "one").sample(&sampling, &Cancel::new()).unwrap();
    let found: Vec<_> = samples.into_iter().map(|sample| (sample.text, sample.logprob)).collect();
    assert_eq!(found, [0, 0, 1, 2].map(|number| (format!("\n    return {number}"), -0.5)));
    assert!(mock.chats().iter().map(|chat| chat["temperature"].as_f64()).eq([Some(0.0), Some(0.5)]));
}

#[test]
fn vllm_scores_a_text_until_it_refuses_to() {
    let mock = owned_by("vllm", |request| {
        let prefill = contents(&request.body).pop().unwrap();
        if request.body["prompt_logprobs"].is_null() || prefill.contains('!') {
            return Response::new(400, json!({"error": "not with prefix caching"}));
        }
        let tokens = prefill.chars().map(|token| json!({"1": {"decoded_token": token, "logprob": -1}}));
        Response::new(200, json!({"prompt_logprobs": tokens.collect::<Value>()}))
    });
    let mut model = open(&mock.host(), "one");
    let mut score = |text: &str| {
        let passage = ScoringInput { messages: Vec::new(), prefill: "x = ".to_owned(), text: text.to_owned() };
        model.scorer().unwrap().score(&passage, &Cancel::new())
    };
    assert!(score("1;").unwrap().into_iter().map(|token| token.span).eq([0..1, 1..2]));
    assert!(matches!(score("!"), Err(ModelError::Unsupported { .. })));
    assert!(model.scorer().is_none() && !model.info().can_branch);
}
