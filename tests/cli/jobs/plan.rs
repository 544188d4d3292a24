//! Plans with a learnt document, with kills, and in guided mode at a terminal.

use serde_json::{Value, json};

use super::*;
use crate::terminal::Terminal;

/// Plans `add A`, `add B` and `add C`, and does each by adding that word to `log.txt`.
fn worker(mut special: impl FnMut(&Value) -> Option<Response> + Send + 'static) -> (Mock, Project) {
    let mock = Mock::openai(8192, move |_, chat| {
        let task = last(chat);
        if let Some(response) = special(chat) {
            response
        } else if wants(chat, "steps") {
            saying_json(json!({"steps": ["add A", "add B", "add C"]}))
        } else if task.contains("Do only this step") {
            editing("log.txt", "end", &format!("{} end", task.rsplit(' ').next().unwrap()))
        } else {
            Response::saying("Noted.")
        }
    });
    let project = mock.project(&[("log.txt", "end")]);
    project.settings("mode = 'agent'\nagent.critic = false");
    (mock, project)
}

#[test]
fn each_task_has_a_fresh_context_and_is_one_undo() {
    let (mock, project) = worker(|_| None);
    project.write("spec.md", "The letters go in order.");
    project.piping(&["-y"], "/knowledge learn spec.md\n/plan order the letters").ends(0, "The plan is done");
    assert_eq!(project.read("log.txt"), "A B C end");
    let planning = last(mock.chats().iter().find(|chat| wants(chat, "steps")).unwrap());
    assert!(
        planning.contains("go in order") && planning.contains("log.txt") && mock.last_seen().len() == 3,
        "{planning}"
    );

    project.run(&["undo"]).ends(0, "`add C` in log.txt.");
    project.piping(&["-y"], "/resume\n/todo").ends(0, "[3/3] add C").prints("3. [x] add C");
    project.piping(&["-y"], "/resume").prints("FIRST MESSAGE");
    assert_eq!(project.read("log.txt"), "A B C end");
}

#[test]
fn after_a_kill_at_any_request_each_task_is_done_exactly_once() {
    for at in 1.. {
        let fuse = Fuse::new();
        let held = fuse.clone();
        let (_mock, project) = worker(move |_| held.stall());
        if !fuse.kills(&project, "/plan go", at) {
            assert!(at > 8, "{at}");
            return;
        }
        project
            .run(&["-y", "-p", if project.root.join("plan.txt").exists() { "/resume" } else { "/plan go" }])
            .ends(0, "is done");
        assert_eq!(project.read("log.txt"), "A B C end", "{at}");
    }
}

#[test]
fn guided_mode_offers_a_plan_and_leaves_its_list_out_of_the_work() {
    let mock = Mock::openai(4096, |_, chat| {
        if wants(chat, "steps") {
            saying_json(json!({"steps": ["rename old_name to new_name"]}))
        } else {
            Response::saying(&last(chat).replace(" to ", " "))
        }
    });
    let project = mock.project(&[("a.py", "def old_name():\n    return 1\n")]);
    project.settings("mode = 'guided'");
    let mut terminal = Terminal::start(&project, &["-y"]);
    terminal
        .enters("do this one thing; do that other thing; do the last thing")
        .shows("Make a plan?")
        .types("y\r")
        .shows("plan is done");
    assert!(project.read("a.py").contains("new_name") && project.read("plan.txt").contains("old_name"));
}
