//! What reaches a server: joined lines, parameters, and requests that are too long for it.

use serde_json::json;

use crate::mock::*;

#[test]
fn a_backslash_joins_two_piped_lines_and_a_path_is_no_command() {
    let mock = Mock::counting();
    mock.project(&[]).converse("/usr/bin/env fails \\\n  badly").ends(0, "");
    assert_eq!(mock.last_seen(), ["/usr/bin/env fails\n  badly"]);
}

#[test]
fn a_servers_overflow_leads_to_compaction_which_needs_no_model() {
    let mock = Mock::openai(100_000, |_, chat| {
        let text = contents(chat).concat();
        if text.contains("Summarise our") {
            Response::new(400, "not today")
        } else if text.len() > 4000 {
            Response::new(400, json!({"error": {"message": "This model's maximum context length is small"}}))
        } else {
            Response::saying("Fine.")
        }
    });
    let ran = mock.project(&[]).converse(&format!("{}\n", "word ".repeat(300)).repeat(4));
    assert_eq!(ran.ends(0, "summarising without the model").stdout, "Fine.\n".repeat(4));
}

#[test]
fn parameters_go_with_each_request_until_they_are_cleared() {
    let mock = Mock::counting();
    let script = "/param temperature .5\n/param top_k 3\n/param stop END\n/param num_predict 9\n/param model x\na\n/clear all\nb\n/param temperature 7";
    mock.project(&[]).converse(script).ends(2, "a number from 0 to 2");
    let chats = mock.chats();
    let sent = |index: usize| {
        let values = ["temperature", "top_k", "stop", "max_tokens", "model"].map(|name| chats[index][name].clone());
        json!(values)
    };
    assert_eq!(sent(0), json!([0.5, 3, ["END"], 9, "one"]));
    assert_eq!(sent(1), json!([0.3, null, null, 4096, "one"]));
}

#[test]
fn a_file_too_long_for_one_route_goes_to_another() {
    let narrow = Mock::openai(1024, |_, _| Response::saying("Narrow."));
    let wide = Mock::counting();
    let project = narrow.project(&[("long", &"word\n".repeat(1000))]).using("", "");
    let route = |mock: &Mock| format!("{{host = '{}', model = 'one'}}", mock.host());
    project.settings(&format!("routes = [{}, {}]", route(&narrow), route(&wide)));
    assert_eq!(project.converse("q @long").ends(0, "").stdout, "Reply 1.\n");
}
