//! Plans: their list, their pauses, and going on with them.

use kinglet_model::Reply;
use kinglet_protocol::Answer;
use serde_json::json;

use crate::harness::*;

/// Makes a project whose model plans `add A`, `add B` and `add C`. `add` gets the last word of each task.
fn planning(add: fn(&str) -> Reply) -> Project {
    let model = ScriptedModel::new(WINDOW, move |request| {
        let task = request.last_message();
        if request.wants("steps") {
            saying(&json!({"steps": ["add A", "add B", "add C"]}).to_string())
        } else if task.contains("Do only this step") && !task.ends_with("nothing") {
            add(task.rsplit(' ').next().unwrap())
        } else {
            saying("Noted.")
        }
    });
    let project = Project::new(&[("log.txt", "end")], model);
    project.settings("mode = 'agent'\nagent.critic = false");
    project
}

fn add_to_the_log(word: &str) -> Reply {
    editing("log.txt", "end", &format!("{word} end"))
}

#[test]
fn rewinding_a_plan_takes_back_all_of_its_tasks() {
    let project = planning(add_to_the_log);
    project.launch().yes().converse("/plan go\n/rewind 1").ends(Done, "Put back log.txt");
    assert_eq!(project.read("log.txt"), "end");
}

#[test]
fn several_undone_tasks_are_done_again_in_order() {
    let project = planning(|word| call("write", json!({"path": format!("{word}.txt"), "content": "made\n"})));
    project.launch().yes().prompt("/plan go").ends(Done, "The plan is done");
    project.launch().undo().ends(Done, "C.txt");
    project.launch().undo().ends(Done, "B.txt");
    project.prompt("/resume").ends(NeededApproval, "task 2 is not done");
    project.launch().yes().prompt("/resume").ends(Done, "The plan is done");
}

#[test]
fn the_list_is_the_users_to_edit_and_a_bad_one_runs_nothing() {
    let project = planning(add_to_the_log);
    let resume = || project.launch().yes().prompt("/resume");
    project.write("plan.txt", "add X");
    resume().ends(NotAchieved, "no saved conversations").changes_nothing();
    project.prompt("/plan go").ends(NeededApproval, "plan.txt exists").changes_nothing();
    std::fs::remove_file(project.root.join("plan.txt")).unwrap();
    project.prompt("/plan go").ends(Done, "/resume does them").prints("3. add C");

    let too_long = "add A\n".repeat(101);
    for (text, message) in [
        ("add A\nchange ../other/a.py", "line 2: ../other/a.py is outside"),
        ("edit /etc/hosts.", "outside the project"),
        ("# nothing", "has no tasks"),
        (too_long.as_str(), "at most 100"),
    ] {
        project.write("plan.txt", text);
        resume().ends(BadUsage, message).changes_nothing();
    }

    project.write("plan.txt", from_windows("# mine\n\n[v] add A\n- route /users/:id and add Z\ndo nothing\nadd C\n"));
    project.prompt("/resume").ends(NeededApproval, "task 2 is not done");
    resume().ends(NotAchieved, "task 3 is not done: it changed nothing");
    resume().ends(NotAchieved, "task 3 is not done");
    assert_eq!(project.read("log.txt"), "Z end");
}

#[test]
fn a_plan_pauses_between_tasks_and_a_declined_one_is_not_done() {
    let project = planning(add_to_the_log);
    let outcome = project
        .launch()
        .answering("Start?", Answer::Yes)
        .answering("Apply this", Answer::Yes)
        .answering("Do this step?", Answer::No)
        .answering("Apply this", Answer::No)
        .converse("/plan go\n/resume\n/resume");
    let mut rest = outcome.stderr.as_str();
    for part in ["paused before task 2", "Apply this", "task 2 is not done", "[2/3] add B"] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("expected {part:?} next in\n{}", outcome.stderr)).1;
    }
    assert_eq!(project.read("log.txt"), "A end");
}

#[test]
fn a_plan_that_cannot_be_read_changes_nothing() {
    let project = Project::counting(&[]);
    project.launch().yes().prompt("/plan go").ends(NotAchieved, "reply could not be read").changes_nothing();
}
