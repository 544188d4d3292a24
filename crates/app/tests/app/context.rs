//! What the model is sent.

use kinglet_base::estimate_tokens;

use crate::harness::*;

const NARROW_WINDOW: usize = 1024;

#[test]
fn each_request_extends_the_last() {
    let replies = (1..=6).map(|number| saying(&format!("<think>Hm.</think>\n\nReply {number}. ")));
    let project = Project::new(&[("a.py", "x = 1\n"), ("AGENTS.md", "Use tabs.")], ScriptedModel::queued(replies));
    let lines = "one\n/read a.py\n/run echo hi\ntwo @a.py\n/think include\n/status\n!true\nthree\n/format JSON\nfour\n";
    project.converse(lines).ends(Done, "");
    project.launch().continuing().prompt("five").ends(Done, "");

    let requests = project.model.requests();
    assert_eq!(requests.len(), 6);
    for pair in requests.windows(2) {
        let earlier = &pair[0].chat.messages;
        let later = &pair[1].chat.messages;
        assert!(later.starts_with(earlier) && later.len() == earlier.len() + 2, "{earlier:#?} {later:#?}");
    }
    let seen = project.model.last_seen();
    assert_eq!(seen[1], "Reply 1. ");
    assert_eq!(seen[5], "<think>Hm.</think>\n\nReply 3. ");
}

#[test]
fn files_and_commands_reach_the_model_as_asked() {
    let project = Project::counting(&[("my file", "\u{FEFF}a\r\n```\r\nc"), ("b", "a\nz\n")]);
    for (lines, expected) in [
        ("/read \"my file\"\nq", "my file:\n````\na\n```\nc\n````\n\nq"),
        ("/readln b 2-9\nq", "b, lines 2-2:\n```\n   2: z\n```\n\nq"),
        ("see @b#1, not me@b or @nobody", "b, lines 1-1:\n```\na\n```\n\nsee @b#1, not me@b or @nobody"),
        ("/run echo $((1 + 1)); exit 3\nq", "Output of `echo $((1 + 1)); exit 3`, exit status 3:\n```\n2\n```\n\nq"),
        ("!echo $((1 + 1))\nq", "(I ran `echo $((1 + 1))`.)\n\nq"),
    ] {
        project.converse(lines).ends(Done, "");
        assert_eq!(project.model.last_seen(), [expected]);
    }
}

#[test]
fn diff_compares_two_files_or_asks_git() {
    let project = Project::counting(&[("a", "1\r\n2\r\n"), ("b", "1\n3\n")]);
    project.converse("/diff").ends(NotAchieved, "not a git repository");
    project.converse("/diff a b -y\nq").prints("--- a/a\n+++ b/b\n@@ -1,2 +1,2 @@\n 1\n-2\n+3\n");
    assert!(project.model.last_seen()[0].contains("-2\n+3"));

    let commit =
        "!git init -q && git add b && git -c user.name=t -c user.email=t@t commit -qm x && echo 4 >> b && git add b";
    project.converse(&format!("{commit}\n/diff $(touch x)\n/diff\nq")).ends(Done, "git diff failed").prints(" 3\n+4\n");
    assert!(!project.has("x"));
    assert!(!project.model.last_seen()[0].contains("+4"));
}

#[test]
fn a_long_conversation_is_compacted_before_it_overflows_in_any_script() {
    for word in ["word ", "слово ", "单词"] {
        let model = ScriptedModel::new(NARROW_WINDOW, |request| {
            saying(if request.last_message().contains("Summarise our") { "NOTES" } else { "Fine." })
        });
        let project = Project::new(&[], model);
        let padding = word.repeat(60 / estimate_tokens(word));
        let lines: String = (1..=20).map(|turn| format!("task{turn} {padding}\n")).collect();
        assert_eq!(project.converse(&lines).ends(Done, "Compacted").stdout, "Fine.\n".repeat(20));
        for request in project.model.requests() {
            assert!(estimate_tokens(&request.contents().concat()) + request.chat.max_tokens < NARROW_WINDOW);
        }
        let first = &project.model.last_seen()[0];
        assert!(first.contains("I asked: task1 ") && first.contains("NOTES") && !first.contains("Fine."), "{first}");
        project.launch().continuing().prompt("/export all.md").ends(Done, "Wrote 40 messages");
    }
}

#[test]
fn the_ctx_commands_decide_what_stays() {
    let cutting = format!("{0}\n{0}\nc\n/ctx 512\n/ctx cut", "word ".repeat(300));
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
        (cutting.as_str(), "c|Reply 5.|q"),
    ] {
        let project = Project::counting(&[]);
        project.write(".1bcoder/ctx/old", from_windows("=== user ===\nx\n\n=== assistant ===\ny\n"));
        project.converse(&format!("a\nb\n{lines}\n")).ends(Done, "");
        project.launch().continuing().prompt("q").ends(Done, "");
        assert_eq!(project.model.last_seen().join("|"), expected, "{lines}");
    }
}

#[test]
fn instructions_and_the_role_make_the_system_prompt() {
    let project = Project::counting(&[
        ("agents.md", "\u{FEFF}Project.\r\n"),
        ("CLAUDE.md", "Project.\n"),
        ("../config/kinglet/AGENTS.md", "Mine."),
        ("../away", "Private."),
    ]);
    std::os::unix::fs::symlink("../away", project.root.join("AICODER.md")).unwrap();
    project.converse("/role A pirate.\n/agents\nhi").ends(Done, "ignoring AICODER.md").prints("agents.md");
    let expected = "A pirate.\n\n\
        Follow these instructions, from AGENTS.md:\nMine.\n\n\
        Follow these instructions, from agents.md:\nProject.";
    assert_eq!(project.model.requests()[0].contents()[0], expected);

    project.write("CLAUDE.md", "Another rule.\n".repeat(2000));
    project.converse("hi").ends(Done, "only the first 2048 are sent");
}

#[test]
fn a_message_that_cannot_fit_costs_none_of_the_conversation() {
    let project = Project::new(&[], ScriptedModel::new(NARROW_WINDOW, |_| saying("Fine.")));
    project.converse(&format!("a\n{}\nq", "word ".repeat(1000))).ends(Done, "taken out again");
    assert_eq!(project.model.last_seen(), ["a", "Fine.", "q"]);
}

#[test]
fn an_export_leaves_out_what_was_compacted_and_then_forgotten() {
    let project = Project::counting(&[]);
    project
        .converse("forgotten\n/compact\n/clear\n/run printf 'a\\tb'\nkept\n/compact\n/export x.md")
        .ends(Done, "Wrote 3");
    let export = project.read("x.md");
    assert!(!export.contains("forgotten") && export.contains("a\tb"), "{export}");
}
