//! Images, for models that can see them and for models that cannot.

use serde_json::{Value, json};
use std::os::unix::fs::PermissionsExt;

use super::{agent_settings, bring};
use crate::mock::*;
use crate::support::*;
use crate::terminal::Terminal;

/// Starts an Ollama whose model `eye` sees, and whose model `coder` does not.
fn ollama() -> (Mock, Project) {
    let mock = Mock::start(|request| {
        let sees = request.body["model"] == "eye";
        let reply = json!({"message": {"content": if sees { "A page about dogs." } else { "Noted." }}, "done": true});
        let body = match request.path.as_str() {
            "/api/tags" => json!({"models": [{"name": "coder"}, {"name": "eye"}]}),
            "/api/show" => json!({"capabilities": [if sees { "vision" } else { "completion" }]}),
            _ => reply,
        };
        Response::new(200, body)
    });
    let project = Project::new(&[("fake.png", "text")]).using(&mock.address, "coder");
    bring(&project, &["page.png"]);
    (mock, project)
}

/// Counts the images in a chat by PNG's signature in base 64.
fn images(chat: &Value) -> usize {
    chat.to_string().matches("iVBORw0KGgo").count()
}

/// Returns the model and the number of images of each chat so far.
fn sent(mock: &Mock) -> Vec<(String, usize)> {
    mock.chats().iter().map(|chat| (chat["model"].as_str().unwrap().to_owned(), images(chat))).collect()
}

#[test]
fn a_model_that_sees_gets_the_image_once_and_a_later_one_that_cannot_gets_none() {
    let (mock, project) = ollama();
    project.piping(&["-m", "eye"], "/vision page.png\n/vision what is in the corner?").ends(0, "");
    project.run(&["-c", "-m", "eye", "-p", "and?"]).ends(0, "");
    project.run(&["-c", "-p", "and?"]).ends(0, "");
    let image_counts: Vec<_> = sent(&mock).into_iter().map(|(_, images)| images).collect();
    assert_eq!(image_counts, [1, 1, 1, 0]);
    project.converse("/vision fake.png").ends(1, "fake.png cannot be read");
    project.converse("/vision what is it?").ends(2, "no image yet");
}

#[test]
fn a_vision_model_describes_the_image_to_one_that_cannot_see() {
    let (mock, project) = ollama();
    project.converse("what is @page.png").ends(1, "chooses one of eye");
    project.run(&["--host", "local", "-m", MODEL.to_str().unwrap(), "-p", "@page.png"]).ends(1, "set vision.host");
    project.converse("/vision model eye").ends(0, "eye now looks");
    project.converse("what is @page.png\n/vision and the corner?").ends(0, "A page about dogs.");
    let expected = [("eye", 1), ("coder", 0), ("eye", 1), ("coder", 0)];
    assert_eq!(sent(&mock), expected.map(|(model, images)| (model.to_owned(), images)));
    assert!(mock.chats()[2].to_string().contains("the corner") && mock.told().contains("A page about dogs."));
}

#[test]
fn an_image_that_the_agent_reads_follows_the_results() {
    let (mock, project) =
        Mock::agent(&[], [calling("read", &[json!({"path": "page.png"}), json!({"path": "absent"})])]);
    agent_settings(&project, "vision.model = 'one'");
    bring(&project, &["page.png"]);
    project.run(&["-p", "look"]).ends(0, "");
    let last = mock.chats()[1]["messages"].as_array().unwrap().last().unwrap().clone();
    assert!(
        last["content"][0]["image_url"]["url"].as_str().unwrap().starts_with("data:image/png;base64,iVBOR"),
        "{last}"
    );
}

#[test]
fn ctrl_v_attaches_the_clipboards_image_and_the_picker_offers_what_sees() {
    let (mock, mut project) = ollama();
    project.write("../bin/xclip", format!("#!/bin/sh\ncat '{}'\n", project.root.join("page.png").display()));
    let bin = project.outside.path().join("bin");
    std::fs::set_permissions(bin.join("xclip"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    project.environment.extend([("PATH", path.into()), ("DISPLAY", "none".into()), ("WAYLAND_DISPLAY", "".into())]);
    let mut terminal = Terminal::sized(&project, &[], 100, 24);
    terminal
        .sees("Using")
        .types("see\x16")
        .sees(".png")
        .types("\r")
        .sees("should look at images")
        .types("\r")
        .sees("Noted.");
    assert_eq!(sent(&mock)[0], ("eye".to_owned(), 1));
}
