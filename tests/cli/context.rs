//! What the model is sent.

use kinglet_base::estimate_tokens;
use serde_json::json;

use crate::mock::*;

#[test]
fn each_request_extends_the_last() {
    let mock = Mock::openai(8192, |number, _| Response::saying(&format!("<think>Hm.</think>\n\nReply {number}. ")));
    let project = mock.project(&[("a.py", "x = 1\n"), ("AGENTS.md", "Use tabs.")]);
    let script =
        "one\n/read a.py\n/run echo hi\ntwo @a.py\n/think include\n/status\n!true\nthree\n/format JSON\nfour\n";
    project.converse(script).ends(0, "");
    project.run(&["-c", "-p", "five"]).ends(0, "");
    let chats = mock.chats();
    assert_eq!(chats.len(), 6);
    for (earlier, later) in chats.iter().zip(&chats[1..]) {
        let [earlier, later] = [earlier, later].map(|chat| chat["messages"].as_array().unwrap());
        assert!(later.starts_with(earlier) && later.len() == earlier.len() + 2, "{earlier:#?} {later:#?}");
    }
    assert_eq!((&mock.last_seen()[1][..], &mock.last_seen()[5][..]), ("Reply 1. ", "<think>Hm.</think>\n\nReply 3. "));
}

#[test]
fn files_and_commands_reach_the_model_as_asked() {
    let mock = Mock::counting();
    let project = mock.project(&[("my file", "\u{FEFF}a\r\n```\r\nc"), ("b", "a\nz\n")]);
    for (lines, expected) in [
        ("/read \"my file\"\nq", "my file:\n````\na\n```\nc\n````\n\nq"),
        ("/readln b 2-9\nq", "b, lines 2-2:\n```\n   2: z\n```\n\nq"),
        ("see @b#1, not me@b or @nobody", "b, lines 1-1:\n```\na\n```\n\nsee @b#1, not me@b or @nobody"),
        ("/run echo $((1 + 1)); exit 3\nq", "Output of `echo $((1 + 1)); exit 3`, exit status 3:\n```\n2\n```\n\nq"),
        ("!echo $((1 + 1))\nq", "(I ran `echo $((1 + 1))`.)\n\nq"),
        ("/usr/bin/env fails \\\n  badly", "/usr/bin/env fails\n  badly"),
    ] {
        project.converse(lines).ends(0, "");
        assert_eq!(mock.last_seen(), [expected]);
    }
}

#[test]
fn diff_compares_two_files_or_asks_git() {
    let mock = Mock::counting();
    let project = mock.project(&[("a", "1\r\n2\r\n"), ("b", "1\n3\n")]);
    project.converse("/diff").ends(1, "not a git repository");
    project.converse("/diff a b -y\nq").prints("--- a/a\n+++ b/b\n@@ -1,2 +1,2 @@\n 1\n-2\n+3\n");
    assert!(mock.last_seen()[0].contains("-2\n+3"));
    let commit =
        "!git init -q && git add b && git -c user.name=t -c user.email=t@t commit -qm x && echo 4 >> b && git add b";
    project.converse(&format!("{commit}\n/diff $(touch x)\n/diff\nq")).ends(0, "git diff failed").prints(" 3\n+4\n");
    assert!(!project.root.join("x").exists() && !mock.last_seen()[0].contains("+4"));
}

#[test]
fn a_long_conversation_is_compacted_before_it_overflows_in_any_script() {
    for word in ["word ", "слово ", "单词"] {
        let mock = Mock::openai(1024, |_, chat| {
            let wants_notes = contents(chat).last().unwrap().contains("Summarise our");
            Response::saying(if wants_notes { "NOTES" } else { "Fine." })
        });
        let script =
            String::from_iter((1..=20).map(|turn| format!("task{turn} {}\n", word.repeat(60 / estimate_tokens(word)))));
        let project = mock.project(&[]);
        assert_eq!(project.converse(&script).ends(0, "Compacted").stdout, "Fine.\n".repeat(20));
        for chat in mock.chats() {
            assert!(
                estimate_tokens(&contents(&chat).concat()) + (chat["max_tokens"].as_u64().unwrap() as usize) < 1024
            );
        }
        let first = &mock.last_seen()[0];
        assert!(first.contains("I asked: task1 ") && first.contains("NOTES") && !first.contains("Fine."), "{first}");
        project.run(&["-c", "-p", "/export all.md"]).ends(0, "Wrote 40 messages");
    }
}

#[test]
fn a_servers_overflow_leads_to_compaction_which_needs_no_model() {
    let mock = Mock::openai(100_000, |_, chat| match contents(chat).concat() {
        text if text.contains("Summarise our") => Response::new(400, "not today"),
        text if text.len() > 4000 => {
            Response::new(400, json!({"error": {"message": "This model's maximum context length is small"}}))
        }
        _ => Response::saying("Fine."),
    });
    let ran = mock.project(&[]).converse(&format!("{}\n", "word ".repeat(300)).repeat(4));
    assert_eq!(ran.ends(0, "summarising without the model").stdout, "Fine.\n".repeat(4));
}

#[test]
fn the_ctx_commands_decide_what_stays() {
    for (lines, expected) in [
        ("/ctx clear 2", "a|Reply 1.|q"),
        ("/clear", "q"),
        ("/ctx savepoint set\nc\n/ctx savepoint rollback", "a|Reply 1.|b|Reply 2.|q"),
        (
            "/ctx savepoint set\nc\n/ctx savepoint compact",
            "a|Reply 1.|b|Reply 2.|Summary of the earlier conversation:\n* I asked: c\nReply 4.\n\nq",
        ),
        ("/compact", "Summary of the earlier conversation:\n* I asked: a\n* I asked: b\nReply 3.\n\nq"),
        ("/ctx save kept.txt\n/new\n/ctx load kept.txt", "a|Reply 1.|b|Reply 2.|q"),
        ("/ctx load old", "a|Reply 1.|b|Reply 2.|x|y|q"),
        ("/retry", "a|Reply 1.|b|Reply 3.|q"),
        ("/format one word\n/format clear\n/ctx clear 2", "a|Reply 1.|b|Reply 2.|q"),
        (&format!("{0}\n{0}\nc\n/ctx 512\n/ctx cut", "word ".repeat(300)), "c|Reply 5.|q"),
    ] {
        let mock = Mock::counting();
        let project =
            mock.project(&[(".1bcoder/ctx/old", "\u{FEFF}=== user ===\r\nx\r\n\r\n=== assistant ===\r\ny\r\n")]);
        project.converse(&format!("a\nb\n{lines}\n")).ends(0, "");
        project.run(&["-c", "-p", "q"]).ends(0, "");
        assert_eq!(mock.last_seen().join("|"), expected, "{lines}");
    }
}

#[test]
fn instructions_and_the_role_make_the_system_prompt() {
    let mock = Mock::counting();
    let files = [
        ("agents.md", "\u{FEFF}Project.\r\n"),
        ("CLAUDE.md", "Project.\n"),
        ("../config/kinglet/AGENTS.md", "Mine."),
        ("../away", "Private."),
    ];
    let project = mock.project(&files);
    std::os::unix::fs::symlink("../away", project.root.join("AICODER.md")).unwrap();
    project.converse("/role A pirate.\n/agents\nhi").ends(0, "ignoring AICODER.md").prints("agents.md");
    let expected = "A pirate.\n\nFollow these instructions, from AGENTS.md:\nMine.\n\nFollow these instructions, from agents.md:\nProject.";
    assert_eq!(contents(&mock.chats()[0])[0], expected);

    project.write("CLAUDE.md", "Another rule.\n".repeat(2000));
    project.converse("hi").ends(0, "only the first 2048 are sent");
}

#[test]
fn parameters_go_with_each_request_until_they_are_cleared() {
    let mock = Mock::counting();
    let script = "/param temperature .5\n/param top_k 3\n/param stop END\n/param num_predict 9\n/param model x\na\n/clear all\nb\n/param temperature 7";
    mock.project(&[]).converse(script).ends(2, "a number from 0 to 2");
    let sent = |chat: usize| {
        json!(Vec::from(
            ["temperature", "top_k", "stop", "max_tokens", "model"].map(|name| mock.chats()[chat][name].clone())
        ))
    };
    assert_eq!([sent(0), sent(1)], [json!([0.5, 3, ["END"], 9, "one"]), json!([0.3, null, null, 4096, "one"])]);
}

#[test]
fn a_message_that_cannot_fit_costs_none_of_the_conversation() {
    let mock = Mock::openai(1024, |_, _| Response::saying("Fine."));
    mock.project(&[]).converse(&format!("a\n{}\nq", "word ".repeat(1000))).ends(0, "taken out again");
    assert_eq!(mock.last_seen(), ["a", "Fine.", "q"]);
}

#[test]
fn a_file_too_long_for_one_route_goes_to_another() {
    let (narrow, wide) = (Mock::openai(1024, |_, _| Response::saying("Narrow.")), Mock::counting());
    let project = narrow.project(&[("long", &"word\n".repeat(1000))]).using("", "");
    let route = |mock: &Mock| format!("{{host = '{}', model = 'one'}}", mock.host());
    project.settings(&format!("routes = [{}, {}]", route(&narrow), route(&wide)));
    assert_eq!(project.converse("q @long").ends(0, "").stdout, "Reply 1.\n");
}

#[test]
fn an_export_leaves_out_what_was_compacted_and_then_forgotten() {
    let project = Mock::counting().project(&[]);
    project
        .converse("forgotten\n/compact\n/clear\n/run printf 'a\\tb'\nkept\n/compact\n/export x.md")
        .ends(0, "Wrote 3");
    assert!(!project.read("x.md").contains("forgotten") && project.read("x.md").contains("a\tb"));
}
