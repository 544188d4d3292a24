//! No secret reaches a hosted model unasked, by whichever way it got into the conversation.

use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

use crate::mock::*;
use crate::support::*;

/// Creates a project whose agent is on another machine, as an Ollama cloud model is.
/// `answer` gets each chat and its number, from 0, and may return a tool and its arguments to call.
fn hosted(
    files: &[(&str, &str)],
    mut answer: impl FnMut(usize, &str) -> Option<(&'static str, Value)> + Send + 'static,
) -> (Mock, Project) {
    let mut chats = 0..;
    let mock = Mock::start(move |request| match request.path.as_str() {
        "/api/tags" => {
            Response::new(200, json!({"models": [{"name": "big:cloud", "remote_host": "https://example.com"}]}))
        }
        "/api/show" => Response::new(200, json!({"capabilities": ["completion", "tools"]})),
        "/api/chat" => {
            let message = match answer(chats.next().unwrap(), &request.body.to_string()) {
                Some((name, arguments)) => {
                    json!({"content": "", "tool_calls": [{"function": {"name": name, "arguments": arguments}}]})
                }
                None => json!({"content": "Done."}),
            };
            Response::new(200, format!("{}\n", json!({"message": message, "done": true})))
        }
        _ => Response::new(200, "{}"),
    });
    let project = Project::new(files).using(&format!("ollama://{}", mock.address), "big:cloud");
    project.settings("mode = 'agent'\nagent.critic = false\ncontext.window = 8192");
    (mock, project)
}

/// Returns an answer for [`hosted`] that calls a tool in the first chat, and in no other.
fn once(name: &'static str, arguments: Value) -> impl FnMut(usize, &str) -> Option<(&'static str, Value)> {
    move |number, _| (number == 0).then(|| (name, arguments.clone()))
}

/// Returns every chat that the model has received, as JSON.
fn sent(mock: &Mock) -> String {
    json!(mock.chats()).to_string()
}

#[test]
fn what_a_command_prints_of_a_key_file_is_stopped_or_masked() {
    for (command, status) in [("grep -rn DATABASE_URL .", 3), ("grep -rh DATABASE_URL . | cut -d = -f 2", 0)] {
        let files = [(".env", "DATABASE_URL=mysql+x://db7.internal/shop\n"), (".gitignore", ".env\n")];
        let (mock, project) = hosted(&files, once("bash", json!({"command": command})));
        project.run(&["-p", "go"]).ends(status, "");
        assert!(!sent(&mock).contains("db7.internal"), "{}", sent(&mock));
        assert_eq!(sent(&mock).contains("[secret-"), status == 0);
    }
}

#[test]
fn tests_see_neither_the_environments_secrets_nor_the_home_folder() {
    let test = "import os\n\ndef test_a():\n    assert os.environ['GITHUB_TOKEN'][::-1] == ''\n\n\
        def test_b():\n    assert open('../home/.aws/credentials').read() == ''\n";
    let (mock, mut project) = hosted(&[], once("run_tests", json!({})));
    let home = project.outside.path().canonicalize().unwrap().join("home");
    project.write("../home/.aws/credentials", "plain words of mine");
    project.write("test_a.py", test.replace("../home", home.to_str().unwrap()));
    project.environment.extend([("HOME", home), ("GITHUB_TOKEN", "xyzzy-plugh".into())]);
    project.run(&["-p", "go"]).ends(0, "");
    let sent = sent(&mock);
    assert!(sent.contains("2 failed") && !sent.contains("hgulp") && !sent.contains("plain words"), "{sent}");
}

#[test]
fn secrets_in_code_are_masked_and_an_edit_to_their_line_keeps_them() {
    let secrets = [format!("ghp_{}", "a1B2".repeat(9)), format!("AKIA{}", "Q7".repeat(8)), "tr0ub4dor".to_owned()];
    let settings =
        format!("GITHUB = '{}'\nAMAZON = '{}'\nDB = 'postgres://u:{}@h/db'\n", secrets[0], secrets[1], secrets[2]);
    let line = Arc::new(Mutex::new(String::new()));
    let seen = line.clone();
    let (mock, project) = hosted(&[("settings.py", &settings)], move |number, chat| match number {
        0 => Some(("read", json!({"path": "settings.py"}))),
        1 => {
            let old = format!("u:{}@h/", chat.split("postgres://u:").nth(1)?.split('@').next()?);
            seen.lock().unwrap().clone_from(&old);
            Some(("edit", json!({"path": "settings.py", "old_text": old, "new_text": old.replace("@h", "@replica")})))
        }
        2 => Some(("fetch_url", json!({"url": format!("{}/{}", crate::hub::dead_address(), seen.lock().unwrap())}))),
        _ => None,
    });
    project.run(&["-y", "-p", "go"]).ends(0, "Changed settings.py");
    assert_eq!(project.read("settings.py"), settings.replace("@h", "@replica"));
    assert!(line.lock().unwrap().starts_with("u:[secret-") && sent(&mock).contains("so it was not sent"));
    assert!(secrets.iter().all(|secret| !sent(&mock).contains(secret)), "{}", sent(&mock));
}

#[test]
fn a_mask_that_stands_for_nothing_is_not_written() {
    let (_mock, project) = Mock::agent(&[("a.py", "KEY = 1\n")], [editing("a.py", "1", "'[secret-0a1b2c]'")]);
    project.changes_nothing(&["-y", "-p", "go"], 1, "in place of a secret");
}

#[test]
fn an_ignore_file_keeps_files_from_the_model_or_else_stops_the_request() {
    let files = [("private/pay.txt", "salary 91000\n"), ("a.txt", "salary scale\n")];
    for (rules, of_git) in [("private/\n", ""), ("\u{FEFF}private/\r\n", ""), ("pay.*\n", "private/\n")] {
        let replies = [
            call("read", json!({"path": "private/pay.txt"})),
            call("grep", json!({"pattern": "salary"})),
            running("grep -r salary ."),
        ];
        let (mock, project) = Mock::agent(&files, replies);
        project.write(".kingletignore", rules);
        project.write(".gitignore", of_git);
        project.run(&["-p", "what is the salary?"]).ends(0, "");
        assert!(mock.told().contains("salary scale") && !sent(&mock).contains("91000"), "{}", sent(&mock));
    }
    let (mock, project) = Mock::agent(&files, []);
    project.write(".kingletignore", "\u{FEFF}private/\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for mode in ["agent", "guided"] {
        project.run(&["--mode", mode, "-p", "what is the salary?"]).ends(2, ".kingletignore is binary or UTF-16");
    }
    assert!(mock.chats().is_empty());
}
