//! Keys, and what may leave the machine. Gemini, moved to loopback, stands for a hosted service.

use serde_json::json;

use crate::gemini;
use crate::mock::*;
use crate::support::*;
use crate::terminal::Terminal;

const KEY: &str = "sk-0123456789abcdef";

#[test]
fn a_key_goes_to_its_own_host_and_nowhere_else() {
    let own = Mock::openai(8192, |number, _| match number {
        1 => Response::new(401, json!({"error": format!("bad key {KEY}")})),
        _ => Response::saying("Fine."),
    });
    let other = Mock::counting();
    let mut project = own.project(&[("notes", KEY)]);
    project.environment.extend([("KINGLET_API_KEY", KEY.into()), ("OPENAI_API_KEY", "sk-for-openai-only".into())]);
    let script = format!(
        "a\n/run echo $KINGLET_API_KEY\n/read notes\nb {KEY}\n/config all\n/host {}\nc\n/export x.md",
        other.host()
    );
    let ran = project.converse(&script).ends(0, "bad key [key]");
    assert!(own.requests().iter().all(|request| request.headers.contains(&format!("bearer {KEY}"))));
    assert!(other.chats().len() == 1 && other.requests().iter().all(|request| !request.headers.contains("bearer")));
    for text in [ran.stdout, ran.stderr, project.stored(), project.read("x.md"), json!(other.chats()).to_string()] {
        assert!(!text.contains(KEY) && text.contains("[key]"), "{text}");
    }

    project.write(".kinglet/config.toml", format!("host = '{}'", other.host()));
    project.using("", "one").run(&["--trust", "-p", "d"]).ends(0, "");
    assert!(other.chats().len() == 2 && other.requests().iter().all(|request| !request.headers.contains("bearer")));
}

#[test]
fn a_key_that_is_typed_is_used_and_stays_out_of_the_history() {
    let mock = Mock::counting();
    let project = mock.project(&[]);
    let mut terminal = Terminal::start(&project, &[]);
    terminal.enters(&format!("/config set keys.{} {KEY}", mock.address)).shows("= [key], saved");
    terminal.enters("/config show global").shows("\"[key]\"");
    assert_eq!(terminal.enters("hello").shows("Reply 1.").enters("/exit").status(), 0);
    assert!(mock.requests().last().unwrap().headers.contains(KEY));
    assert!(project.stored().contains("/config show") && !project.stored().contains(KEY));
}

#[test]
fn a_key_file_leaves_the_machine_only_if_the_user_agrees() {
    let (mock, project) = gemini::project(|_| None);
    project.write(".env", "PASSWORD=hunter2\n");
    for script in [
        "/read .env\nq",
        "q @.env",
        "/run cat .env\nq",
        "/run grep -r PASS .\nq",
        "/read .env\n/ctx save ../c\n/new\n/ctx load ../c\nq",
    ] {
        project.converse(script).ends(3, "may hold secrets");
    }
    project.piping(&["--yes", "-p", "q"], "PASSWORD=hunter2\n").ends(3, "may hold secrets");
    project.piping(&["-p"], "PASSWORD=hunter2\n").ends(3, "may hold secrets");
    assert!(mock.chats().is_empty());

    let mut terminal = Terminal::start(&project, &[]);
    for (answer, is_sent) in [("n", false), ("y", true)] {
        terminal.enters("q @.env").shows("Send it to gemini").types(&format!("{answer}\n")).shows("Hello from");
        assert_eq!(mock.chats().last().unwrap().to_string().contains("hunter2"), is_sent);
    }
}

#[test]
fn a_conversation_goes_to_another_machine_only_if_the_user_says_so() {
    let local = Mock::counting();
    let (hosted, project) = gemini::project(|_| None);
    let project = project.using(&local.host(), "one");
    for (switch, is_carried) in
        [("/host gemini", false), ("/host gemini -sc", true), ("/config set host gemini", false)]
    {
        project.converse(&format!("private\n{switch}\nq")).ends(0, "").prints("Hello from");
        assert_eq!(hosted.chats().last().unwrap().to_string().contains("private"), is_carried, "{switch}");
    }
}

#[test]
fn a_hosted_model_is_never_chosen_or_fallen_back_on_unasked() {
    let (hosted, project) = gemini::project(|_| None);
    let project = project.using("", "");
    project.run(&["--yes", "-p", "q"]).ends(3, "--host gemini");

    let routes = format!(
        "routes = [{{host = '{}', model = 'a'}}, {{host = 'gemini', model = 'gemini-3.8-flash'}}]",
        crate::hub::dead_address()
    );
    project.settings(&routes);
    project.run(&["--yes", "-p", "q"]).ends(1, "privacy.hosted_fallback allows that");
    assert!(hosted.chats().is_empty());
    project.settings(&format!("{routes}\nprivacy.hosted_fallback = true"));
    project.run(&["-p", "q"]).ends(0, "instead").prints("Hello from gemini-3.8-flash");
}

#[test]
fn an_ollama_cloud_model_counts_as_hosted() {
    let ollama = Mock::start(|request| match request.path.as_str() {
        "/api/tags" => {
            Response::new(200, json!({"models": [{"name": "big:cloud", "remote_host": "https://example.com"}]}))
        }
        _ => Response::new(200, "{}"),
    });
    let project = Project::new(&[(".env", "A=1")]).using("", "");
    project.settings(&format!("servers.ollama = '{}'", ollama.address));
    project.run(&["-p", "q"]).ends(3, "a download needs your approval");
    project.run(&["-m", "big:cloud", "-p", "q @.env"]).ends(3, "may hold secrets");
    assert!(ollama.chats().is_empty());
}

#[test]
fn the_key_in_the_environment_does_not_follow_a_change_of_host() {
    let own = Mock::counting();
    let other = Mock::counting();
    let mut project = Project::new(&[]).using("", "one");
    project.settings(&format!("host = '{}'", own.host()));
    project.environment.insert("KINGLET_API_KEY", KEY.into());
    project.converse(&format!("a\n/config set host {}\nb", other.host())).ends(0, "");
    assert!(own.requests()[0].headers.contains(KEY));
    assert!(other.chats().len() == 1 && other.requests().iter().all(|request| !request.headers.contains(KEY)));
}

#[test]
fn a_key_in_a_table_that_is_rejected_is_still_hidden() {
    let project = Mock::counting().project(&[]);
    project.settings(&format!("[keys]\napi.example.com = '{KEY}'"));
    project.converse("/config show global").prints("api.example.com = '[key]'");
}

#[test]
fn a_models_name_alone_does_not_carry_the_conversation_away() {
    let local = Mock::counting();
    let (hosted, project) = gemini::project(|_| None);
    let project = project.using("", "");
    project.settings(&format!("servers.llama = '{}'", local.host()));
    project.converse("private\n/config set model gemini-3.8-flash\nq").ends(0, "").prints("Hello from");
    assert!(!json!(hosted.chats()).to_string().contains("private"));
}
