//! Routes that the user lists, and servers that differ.

use serde_json::json;

use crate::mock::*;
use crate::support::*;

#[test]
fn budgets_survive_a_restart_warn_and_fall_back() {
    let mock = Mock::openai(8192, |_, chat| Response::saying(chat["model"].as_str().unwrap()));
    let project = Project::new(&[]).using("", "");
    let route = |model, rest| format!("[[routes]]\nhost = '{}'\nmodel = '{model}'\n{rest}\n", mock.host());
    project.settings(&[route("two", "tier = 'smart'\nper_day = 1"), route("one", "per_day = 2")].concat());
    for (model, warning) in [("one", "one has 1 of its 2 requests a day left"), ("one", "has 0 of its 2"), ("two", "")]
    {
        assert_eq!(project.run(&["-p", "hi"]).ends(0, warning).stdout.trim(), model);
    }
    project.converse("hi\n/tokens").ends(0, "no model is left").ends(0, "it resets at").prints("2 of 2 a day");
    assert_eq!(mock.chats().len(), 3);

    project.write("../data/kinglet/budgets.json", "{\"version\": 1, \"models\": 7");
    project.run(&["-p", "hi"]).ends(0, "budgets.json is damaged");
    // The stored format, version 1.
    let account = json!({"requests": [], "side_requests": [], "refused": [4_000_000_000u64, "day"]});
    let stored = json!({"version": 1, "warned": [], "models": {format!("one on {}", mock.host()): account}});
    project.write("../data/kinglet/budgets.json", stored.to_string());
    assert_eq!(project.run(&["-p", "hi"]).stdout, "two\n");
}

#[test]
fn summaries_are_capped() {
    let mock = Mock::counting();
    let project = Project::new(&[]).using("", "");
    project.settings(&format!(
        "routing.side_calls = 1\nroutes = [{{host = '{}', model = 'one', per_day = 99}}]",
        mock.host()
    ));
    project.converse("a\n/compact\nb\n/compact\nc").ends(0, "at its cap on summaries");
    assert_eq!(mock.chats().len(), 4);
}

#[test]
fn each_server_gives_its_window_its_own_way_and_gets_only_its_own_extras() {
    let litellm = json!({"data": [{"model_name": "m", "model_info": {"max_input_tokens": 3003}}]});
    for (model, path, extra, shown, penalty) in [
        (json!({"id": "m", "owned_by": "vllm", "max_model_len": 3001}), "", json!({}), "/ 3001", "repetition_penalty"),
        (json!({"id": "m", "top_provider": {"context_length": 3002}}), "", json!({}), "/ 3002", "repeat_penalty"),
        (json!({"id": "m"}), "/model/info", litellm, "/ 3003", "repeat_penalty"),
        (json!({"id": "m", "max_model_len": -1}), "", json!({}), "/ 8192", "repeat_penalty"),
    ] {
        let is_vllm = model["owned_by"] == "vllm";
        let mock = Mock::start(move |request| match request.path.as_str() {
            "/v1/models" => Response::new(200, json!({"data": [model]})),
            "/v1/chat/completions" => {
                let thought =
                    json!({"choices": [{"delta": {"content": null, "reasoning_content": "", "reasoning": "Hm"}}]});
                let answer = json!({"choices": [{"delta": {"content": "Yes"}, "finish_reason": "stop"}]});
                let usage = json!({"choices": [], "usage": {"prompt_tokens": 77, "completion_tokens": 2}});
                Response::new(
                    200,
                    format!(": ping\n\ndata: {thought}\n\ndata:{answer}\n\ndata: {usage}\n\ndata: [DONE]\n\n"),
                )
            }
            other if other == path => Response::new(200, &extra),
            _ => Response::new(404, "{}"),
        });
        let project = Project::new(&[]).using(&format!("http://{}/v1", mock.address), "");
        project
            .converse("/param repeat_penalty 1.5\n/think off\nhi\n/status")
            .ends(0, "Hm")
            .prints(shown)
            .prints(" 77 ");
        let chat = &mock.chats()[0];
        assert_eq!((chat[penalty].as_f64(), chat["enable_thinking"].is_null()), (Some(1.5), is_vllm), "{chat}");
    }
}
