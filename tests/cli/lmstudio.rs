//! LM Studio, played by a server that keeps to its documentation.

use serde_json::{Value, json};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use crate::mock::*;
use crate::support::*;

/// The name and type of each model that is installed.
const MODELS: [(&str, &str); 3] = [("text-vectors", "embedding"), ("small", "llm"), ("large", "llm")];
/// The documented fields of a chat request.
const CHAT_FIELDS: [&str; 8] =
    ["model", "messages", "stream", "stream_options", "temperature", "max_tokens", "tools", "response_format"];

/// The name and window of a loaded model.
type Instance = (Value, Value);

/// Starts a server with the models in `loaded` already loaded. An old one, version 0.3, has only the older API.
fn lm_studio(listener: TcpListener, is_old: bool, mut loaded: Vec<Instance>) -> Mock {
    Mock::on(listener, move |Request { path, body, .. }| {
        let answer = match path.as_str() {
            "/v1/models" => json!({"data": MODELS.map(|(id, _)| json!({"id": id, "owned_by": "organization_owner"}))}),
            "/api/v0/models" => older_listing(&loaded),
            "/api/v1/models" if !is_old => newer_listing(&loaded),
            "/api/v1/models/load" if windows_of(&loaded, body["model"].as_str().unwrap()).is_empty() => {
                loaded.push((body["model"].clone(), body["context_length"].clone()));
                json!({"instance_id": body["model"]})
            }
            "/api/v1/models/unload" => {
                loaded.retain(|(id, _)| *id != body["instance_id"]);
                json!({})
            }
            "/v1/chat/completions" => return chat(body, &loaded),
            // It answers an unknown path with 200.
            _ => json!({"error": "Unexpected endpoint or method"}),
        };
        Response::new(200, answer)
    })
}

/// Returns the window of each loaded instance of `model`.
fn windows_of<'i>(loaded: &'i [Instance], model: &str) -> Vec<&'i Value> {
    loaded.iter().filter(|(name, _)| name == model).map(|(_, window)| window).collect()
}

fn older_listing(loaded: &[Instance]) -> Value {
    let models = MODELS.map(|(id, kind)| {
        let window = windows_of(loaded, id).first().copied();
        let state = if window.is_some() { "loaded" } else { "not-loaded" };
        json!({"id": id, "type": kind, "state": state, "loaded_context_length": window})
    });
    json!({"data": models})
}

fn newer_listing(loaded: &[Instance]) -> Value {
    let models = MODELS.map(|(key, kind)| {
        let windows = windows_of(loaded, key);
        let instances: Vec<_> =
            windows.iter().map(|window| json!({"id": key, "config": {"context_length": window}})).collect();
        json!({
            "key": key,
            "type": kind,
            "size_bytes": 815_000_000,
            "max_context_length": 32768,
            "loaded_instances": instances,
        })
    });
    json!({"models": models})
}

/// Replies with a list of the loaded models, unless the request has something that is not documented.
fn chat(body: &Value, loaded: &[Instance]) -> Response {
    let has_extras = body.as_object().unwrap().keys().any(|name| !CHAT_FIELDS.contains(&name.as_str()));
    if has_extras || body["response_format"]["type"] == "json_object" {
        return Response::new(400, json!({"error": "undocumented field"}));
    }
    Response::saying(&format!("{loaded:?}").replace("String", "").replace("Number", ""))
}

fn listener() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").unwrap()
}

#[test]
fn a_loaded_model_is_used_as_it_is_and_only_kinglets_own_are_unloaded() {
    let mock = lm_studio(listener(), false, vec![("large".into(), 3000.into())]);
    let project = Project::new(&[]).using("", "");
    project.settings(&format!("servers.lmstudio = '{}'", mock.host()));
    let ran = project.converse("/status\n/model\n/model small\n/think off\na\n/ctx 2048\nb").ends(0, "");
    let ran = ran.prints("large [815M 3K]").prints("(LM Studio)").prints("/ 3000 tokens");
    let ran = ran
        .prints(r#"[(("large"), (3000)), (("small"), (8192))]"#)
        .prints(r#"[(("large"), (3000)), (("small"), (2048))]"#);
    assert!(!ran.stdout.contains("text-vectors"));
    project.run(&["-m", "large", "-p", "c"]).prints(r#"[(("large"), (3000))]"#);
    project.piping(&["-m", "large"], "/model unload\nd").prints(r#"[(("large"), (8192))]"#);
}

#[test]
fn the_older_api_gives_the_window_too() {
    let mock = lm_studio(listener(), true, vec![("large".into(), 3000.into())]);
    Project::new(&[]).using(&mock.host(), "").converse("/ctx\nhi").ends(0, "").prints("/ 3000 tokens").prints("large");
}

#[test]
fn its_server_is_started_when_it_is_the_host() {
    let address = listener().local_addr().unwrap();
    let mut project = Project::new(&[]).using(&format!("openai://{address}"), "small");
    project.settings(&format!("servers.lmstudio = 'openai://{address}'"));
    let home = project.outside.path().to_owned();
    let lms = "../.lmstudio/bin/lms";
    project.environment.extend([("HOME", home.clone()), ("PATH", "/usr/bin:/bin".into())]);
    project.run(&["-p", "hi"]).ends(1, "cannot be reached");

    project.write(lms, "#!/bin/sh\necho \"$@\" > ~/asked\nuntil [ -e ~/up ]; do sleep 0.05; done\n");
    std::fs::set_permissions(project.root.join(lms), std::fs::Permissions::from_mode(0o755)).unwrap();
    std::thread::spawn(move || {
        wait_until("lms ran", || home.join("asked").exists());
        lm_studio(TcpListener::bind(address).unwrap(), false, Vec::new());
        std::fs::write(home.join("up"), "").unwrap();
    });
    project.run(&["-p", "hi"]).ends(0, "").prints("small");
    assert_eq!(project.read("../asked"), format!("server start --port {}\n", address.port()));
}
