use serde_json::{Value, json};

use super::*;
use crate::terminal::Terminal;

/// Plans `add A`, `add B` and `add C`, and does each by adding that word to `log.txt`.
fn worker(mut special: impl FnMut(&Value) -> Option<Response> + Send + 'static) -> (Mock, Project) {
    let mock = Mock::openai(8192, move |_, chat| {
        special(chat).unwrap_or_else(|| match last(chat) {
            _ if wants(chat, "steps") => saying_json(json!({"steps": ["add A", "add B", "add C"]})),
            task if task.contains("Do only this step") && !task.ends_with("nothing") => {
                editing("log.txt", "end", &format!("{} end", task.rsplit(' ').next().unwrap()))
            }
            _ => Response::saying("Noted."),
        })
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
fn several_undone_tasks_are_done_again_in_order() {
    let (_mock, project) = worker(|chat| {
        let task = Some(last(chat)).filter(|task| task.contains("Do only this step"))?;
        Some(call("write", json!({"path": format!("{}.txt", task.rsplit(' ').next()?), "content": "made\n"})))
    });
    project.run(&["-y", "-p", "/plan go"]).ends(0, "The plan is done");
    project.run(&["undo"]).ends(0, "C.txt");
    project.run(&["undo"]).ends(0, "B.txt");
    project.run(&["-p", "/resume"]).ends(3, "task 2 is not done");
    project.run(&["-y", "-p", "/resume"]).ends(0, "The plan is done");
}

#[test]
fn the_list_is_the_users_to_edit_and_a_bad_one_runs_nothing() {
    let (_mock, project) = worker(|_| None);
    project.write("plan.txt", "add X");
    project.changes_nothing(&["-y", "-p", "/resume"], 1, "no saved conversations");
    project.changes_nothing(&["-p", "/plan go"], 3, "plan.txt exists");
    std::fs::remove_file(project.root.join("plan.txt")).unwrap();
    project.run(&["-p", "/plan go"]).ends(0, "/resume does them").prints("3. add C");
    for (text, message) in [
        ("add A\nchange ../other/a.py", "line 2: ../other/a.py is outside"),
        ("edit /etc/hosts.", "outside the project"),
        ("# nothing", "has no tasks"),
        (&"add A\n".repeat(101), "at most 100"),
    ] {
        project.write("plan.txt", text);
        project.changes_nothing(&["-y", "-p", "/resume"], 2, message);
    }
    project.write(
        "plan.txt",
        "\u{FEFF}# mine\r\n\r\n[v] add A\r\n- route /users/:id and add Z\r\ndo nothing\r\nadd C\r\n",
    );
    project.run(&["-p", "/resume"]).ends(3, "task 2 is not done");
    project.run(&["-y", "-p", "/resume"]).ends(1, "task 3 is not done: it changed nothing");
    project.run(&["-y", "-p", "/resume"]).ends(1, "task 3 is not done");
    assert_eq!(project.read("log.txt"), "Z end");
}

#[test]
fn a_plan_pauses_between_tasks_and_a_declined_one_is_not_done() {
    let (_mock, project) = worker(|_| None);
    let mut terminal = Terminal::start(&project, &[]);
    terminal.enters("/plan go").shows("Start?").types("y\r").shows("Apply this").types("y\r");
    terminal.shows("Do this step?").types("n\r").shows("paused before task 2");
    terminal.enters("/resume").shows("Apply this").types("n\r").shows("task 2 is not done");
    terminal.enters("/resume").shows("[2/3] add B");
    assert_eq!(project.read("log.txt"), "A end");
}

#[test]
fn after_a_kill_at_any_request_each_task_is_done_exactly_once() {
    for at in 1.. {
        let fuse = Fuse::new();
        let held = fuse.clone();
        let (_mock, project) = worker(move |_| held.stall());
        if !fuse.kills(&project, "/plan go", at) {
            return assert!(at > 8, "{at}");
        }
        project
            .run(&["-y", "-p", if project.root.join("plan.txt").exists() { "/resume" } else { "/plan go" }])
            .ends(0, "is done");
        assert_eq!(project.read("log.txt"), "A B C end", "{at}");
    }
}

#[test]
fn guided_mode_offers_a_plan_and_leaves_its_list_out_of_the_work() {
    let mock = Mock::openai(4096, |_, chat| match last(chat) {
        _ if wants(chat, "steps") => saying_json(json!({"steps": ["rename old_name to new_name"]})),
        request => Response::saying(&request.replace(" to ", " ")),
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

    let mock = Mock::counting();
    mock.project(&[]).changes_nothing(&["-y", "-p", "/plan go"], 1, "reply could not be read");
}
