//! The agents that files define, which act through `ACTION:` lines.

use kinglet_protocol::Answer;
use serde_json::Value;

use crate::harness::*;

const READER_FILE: &str = ".1bcoder/agents/reader.txt";
const READER: &str = "description = Reads\nauto_exec = true\non_done = /save notes.txt -w\n\n\
    system =\n    Be brief {{ok}}.\n    # dropped\n\n    {tool_list}\n\n\
    tools =\n    read\n    map find\n\n\
    aliases =\n    /look = /read {{args}}\n    /grep = /find {{args}} -c\n    /sh = /commit {{args}}\n\
    params =\n    top_k = 3\n";

fn top_k(request: &Request) -> Option<u64> {
    request.chat.params.get("top_k").and_then(Value::as_u64)
}

#[test]
fn an_agent_has_only_its_tools_and_only_the_project() {
    let tries = "ACTION: /look calc.py\nACTION: /sh touch a\nACTION: /save calc.py\nACTION: /map index\n\
        ACTION: /read ../secret\nACTION: /trust\nACTION: /grep return\nACTION: /find return";
    let project = Project::saying(&[BUGGY, ("../secret", "hunter2")], &[tries, "All read."]);
    project.write(READER_FILE, from_windows(READER));
    project.prompt("/reader go").ends(NeededApproval, "reader.txt is not trusted").changes_nothing();
    project.launch().trust().converse("/reader go\nafter\n/look calc.py").ends(BadUsage, "there is no /look");

    let requests = project.model.requests();
    let system = &requests[0].contents()[0];
    assert!(system.starts_with("Be brief {ok}.\n\n/read FILE"), "{system}");
    assert!(system.contains("/map find") && !system.contains("trace"), "{system}");
    let results = &requests[1].contents()[3];
    assert!(results.contains("a - b"), "{results}");
    assert!(results.contains("outside the project") && !results.contains("hunter2"), "{results}");
    assert!(
        results.contains("[tool result: /grep return]\n") && !results.contains("/grep return]\nError"),
        "{results}"
    );
    assert_eq!(results.matches("not one of your tools").count(), 5);
    assert_eq!(top_k(&requests[0]), Some(3));
    assert_eq!(top_k(&requests[2]), None);
    assert_eq!(project.read("notes.txt"), "All read.\n");
    assert_eq!(project.files().len(), 3);

    project.write(READER_FILE, "tools =\n    read\n    config\n");
    let fault = "reader.txt, line 3: an agent cannot have /config";
    project.launch().trust().converse("/agent reader go").ends(BadUsage, fault);
}

#[test]
fn a_models_command_and_write_go_through_the_gate() {
    let tries = "ACTION: /run ls\nACTION: /run touch a\nACTION: /save ../b\nACTION: /save .kinglet/aliases.txt\n\
        ACTION: /diff --output=c";
    let project = Project::saying(&[BUGGY], &[tries]);
    project.launch().yes().prompt("/advance go").ends(NeededApproval, "").changes_nothing();
    let told = project.model.told();
    for part in ["ls]\ncalc.py", "needs the user's approval", "outside the project", "was not written", "only files"] {
        assert!(told.contains(part), "{part} in {told}");
    }
    assert!(!project.has("../b"));
}

#[test]
fn a_plan_comes_a_step_a_turn_and_turns_are_limited() {
    let plan = ("plan.md", "1. first {{x}}\n2. second\n### Example\nlike so\n");
    let agent = (".1bcoder/agent.txt", "max_turns = 1\ntools =\n\ttree\n");
    let project = Project::saying(&[plan, agent], &["ACTION: /tree"]);
    project.launch().trust().converse("/agent -y look around").ends(NotAchieved, "not finished after 1 turn");
    project.converse("/var set x=this\n/agent do it plan plan.md").ends(Done, "");
    let expected = ["do it\n\n### Example\nlike so\n\nNext: first this", "Done.", "Next: second"];
    assert_eq!(project.model.last_seen(), expected);
    project.converse("/agent read each plan a.py, b.py").ends(Done, "");
    assert_eq!(project.model.told(), "Next: b.py");
    for task in ["write a plan for me, briefly", "explain this file: it is slow"] {
        project.converse(&format!("/agent {task}")).ends(Done, "");
        assert_eq!(project.model.told(), task);
    }
}

#[test]
fn the_built_in_agents_ask_plan_and_fill() {
    let replies = [
        "ACTION: /read big.txt",
        "It adds.",
        "1. Do it",
        "ACTION: /var get\nACTION: /var load db\nACTION: /var set user =ann",
    ];
    let project = Project::saying(&[("big.txt", &"a line\n".repeat(900)), ("db.var", "# db\nport=5\n")], &replies);
    project
        .converse("/ask what is it\n/planning tidy up\n/var def port user\n/fill\n/var get\n/agents")
        .prints("port = 5\nuser = ann")
        .prints("planning");
    assert!(project.model.requests()[1].contents()[3].contains("The rest is cut"));
    assert!(project.model.told().contains("port = NaN"));
    assert_eq!(project.read("plan.txt"), "1. Do it\n");
}

#[test]
fn approving_all_steps_does_not_approve_unseen_commands() {
    let project = Project::saying(&[BUGGY], &["ACTION: /run touch seen", "ACTION: /run touch unseen"]);
    project
        .launch()
        .answering("Always", Answer::All)
        .answering("Run this?", Answer::No)
        .answering("What of the", Answer::No)
        .converse("/advance go");
    assert!(project.has("seen"));
    assert!(!project.has("unseen"));
}
