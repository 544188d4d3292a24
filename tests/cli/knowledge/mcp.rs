//! The MCP client, against the protocol's own servers from npm and one on its Python SDK.

use serde_json::json;
use std::process::Command;

use super::agent_settings;
use crate::mock::*;
use crate::real_servers::{Server, free_address};
use crate::support::*;

/// Returns the path of one of the protocol's own servers.
fn from_npm(name: &str) -> String {
    in_target(&format!("test-tools/node_modules/.bin/mcp-server-{name}")).display().to_string()
}

/// Returns the interpreter and the script of the server on the Python SDK.
fn peer() -> [String; 2] {
    [in_target("test-tools/venv/bin/python"), in_tests("peers/mcp_server.py")].map(|path| path.display().to_string())
}

#[test]
fn a_server_is_connected_called_kept_and_removed_by_hand() {
    let mock = Mock::counting();
    let project = mock.project(&[("a b.txt", "hello there")]);
    let connect = format!("/mcp connect fs \"{}\" .", from_npm("filesystem"));
    let script = format!(
        "{connect}\n/mcp tools fs\n/var set f =a b.txt\n/mcp call fs/read_text_file {{\"path\": \"{{{{f}}}}\"}}\nwell?"
    );
    project.converse(&script).ends(0, "Connected to fs").prints("fs/list_directory(path)").prints("hello there");
    assert!(mock.told().contains("hello there"));
    project.converse(&format!("{connect}\n/mcp disconnect fs\n/mcp call fs/list_directory")).ends(2, "no tool");

    project.converse(&format!("/mcp-add all \"{}\"", from_npm("everything"))).ends(0, "and saved it");
    project.converse("/mcp").prints("not started, ");
    project.converse("/mcp call all/get-sum {\"a\": 2, \"b\": \"40\"}\n/mcp").prints("42").prints("running, ");
    project.converse("/mcp call all/get-sum {a: 2}").ends(2, "no JSON object");
    project.converse("/mcp call all/get-sum {}").ends(1, "");
    project.converse("/mcp-add bad 'no such; touch owned'").ends(1, "not found");
    project.converse("/mcp-rm all").ends(0, "Removed");
    project.converse("/mcp").ends(0, "no MCP servers");
    assert_eq!(project.files().len(), 1);
}

#[test]
fn both_generations_work_over_both_transports() {
    let project = Mock::counting().project(&[]);
    let old = free_address();
    let new = free_address();
    let [python, script] = peer();
    let port = |address: &str| address.split_once(':').unwrap().1.to_owned();
    let _old = Server::start(Command::new(from_npm("everything")).arg("streamableHttp").env("PORT", port(&old)), &old);
    let _new = Server::start(Command::new(&python).args([&script, &port(&new)]), &new);
    project
        .converse(&format!("/mcp connect s http://{old}/mcp\n/mcp call s/echo {{\"message\": \"hi\"}}"))
        .prints("Echo: hi");
    for place in [format!("http://{new}/mcp"), format!("'{python}' '{script}'")] {
        project.converse(&format!("/mcp connect s {place}\n/mcp call s/generation")).prints("version 2026-07-28");
    }
    project.converse(&format!("/mcp connect s http://{}/mcp", free_address())).ends(1, "did not start");
}

#[test]
fn a_small_window_gets_the_tools_that_bear_on_the_request_under_the_gate() {
    let write = || [call("fs__write_file", json!({"path": "new.txt", "content": "x"})), Response::saying("Well.")];
    let sum = [call("mcp_all_get-sum", json!({"a": 2, "b": 3})), Response::saying("5")];
    let (mock, project) = Mock::agent(&[], [sum, write(), write(), write()].concat());
    let servers = format!(
        "[mcp.servers]\nall = {{ command = '{}', allow = ['get-sum'] }}\nfs = {{ command = '{}', args = ['.'] }}",
        from_npm("everything"),
        from_npm("filesystem")
    );
    agent_settings(&project, &servers);
    project.run(&["--json", "-p", "what is the sum of these two numbers?"]).ends(0, "").prints("Starting fs");
    let first = mock.chats()[0].clone();
    let offered = mock.last_seen().remove(0);
    assert!(
        offered.contains("all__get_sum(a, b)")
            && !offered.contains("fs__")
            && !first["tools"].to_string().contains("__"),
        "{offered}"
    );
    assert!(mock.told().contains("is 5"), "{}", mock.told());

    let refused =
        project.changes_nothing(&["--json", "-y", "-p", "go"], 3, "").prints("fs__write_file needs your approval");
    assert!(!refused.stdout.contains("Starting"));
    project.piping(&["--shell-mode", "allow"], "/plan\ngo");
    assert!(mock.told().contains("planning is on"));
    project.run(&["--shell-mode", "allow", "-p", "go"]).ends(0, "Changed new.txt");
    project.run(&["undo", "-y"]).ends(0, "");
    assert!(project.files().is_empty());
}

#[test]
fn a_server_that_hangs_or_dies_costs_one_call() {
    let variable = |name: &str| call("p__variable", json!({"name": name}));
    let calls = [call("p__hang", json!({})), variable("OWN"), call("p__die", json!({})), variable("OPENAI_API_KEY")];
    let (mock, mut project) = Mock::agent(&[], calls);
    let [python, script] = peer();
    let servers = format!(
        "p = {{ command = '{python}', args = ['{script}'], env.OWN = 'hunter2' }}\nbroken.command = 'false'\nodd.args = 3"
    );
    agent_settings(&project, &format!("mcp.seconds = 20\n[mcp.servers]\n{servers}"));
    project.environment.insert("OPENAI_API_KEY", "a-key-of-kinglets".into());
    project
        .run(&["--shell-mode", "allow", "-p", "go"])
        .ends(0, "broken did not start")
        .ends(0, "ignoring mcp.servers.odd");
    let seen = mock.last_seen();
    for (at, expected) in
        [(2, "did not answer in 20 s"), (4, "OWN is hunter2"), (6, "out of cheese"), (8, "KEY is unset")]
    {
        assert!(seen[at].contains(expected), "{seen:?}");
    }
    assert!(mock.chats()[0]["tools"].to_string().contains("p__hang"));
    assert!(!project.run(&["--config"]).prints("mcp.servers.p.env").stdout.contains("hunter2"));
}
