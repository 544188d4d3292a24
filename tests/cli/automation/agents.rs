use super::*;
use crate::terminal::Terminal;

const READER: (&str, &str) = (
    ".1bcoder/agents/reader.txt",
    "description = Reads\nauto_exec = true\non_done = /save notes.txt -w\n\nsystem =\n    Be brief {{ok}}.\n    # dropped\n\n    {tool_list}\n\n\
     tools =\n    read\n    map find\n\naliases =\n    /look = /read {{args}}\n    /sh = /run {{args}}\nparams =\n    top_k = 3\n",
);

#[test]
fn the_usual_agent_reads_edits_and_leaves_its_last_reply() {
    let edit = format!("```\n{MENDED}```\nACTION: /save calc.py code");
    let (mock, project) = saying(&[BUGGY], &["ACTION: /read calc.py", &edit, "Mended."]);
    project
        .converse("/agent -y -t 5 mend calc.py -> said\nthanks\n/run echo {{said}}")
        .ends(0, "keeps its last reply")
        .prints("Mended.\n");
    let chats = mock.chats();
    assert!(
        contents(&chats[1])[3].starts_with("[tool result: /read calc.py]\ncalc.py:")
            && project.read("calc.py") == MENDED
    );
    assert_eq!(mock.last_seen(), ["mend calc.py", "Mended.", "thanks"]);
    project.run(&["undo"]).ends(0, "");
    assert_eq!(project.read("calc.py"), BUGGY.1);
}

#[test]
fn an_agent_has_only_its_tools_and_only_the_project() {
    let tries = "ACTION: /look calc.py\nACTION: /sh touch a\nACTION: /save calc.py\nACTION: /map index\nACTION: /read ../secret\nACTION: /trust";
    let (mock, project) = saying(&[BUGGY, ("../secret", "hunter2")], &[tries, "All read."]);
    project.write(READER.0, from_windows(READER.1));
    project.changes_nothing(&["-p", "/reader go"], 3, "reader.txt is not trusted");
    trusting(&project, "/reader go\nafter\n/look calc.py").ends(2, "there is no /look");
    let chats = mock.chats();
    let (system, results) = (&contents(&chats[0])[0], &contents(&chats[1])[3]);
    assert!(
        system.starts_with("Be brief {ok}.\n\n/read FILE") && system.contains("/map find") && !system.contains("trace"),
        "{system}"
    );
    assert!(
        results.contains("a - b") && results.contains("outside the project") && !results.contains("hunter2"),
        "{results}"
    );
    assert_eq!(
        (results.matches("not one of your tools").count(), chats[0]["top_k"].as_u64(), chats[2]["top_k"].as_u64()),
        (4, Some(3), None)
    );
    assert_eq!((project.read("notes.txt").as_str(), project.files().len()), ("All read.\n", 3));

    project.write(READER.0, "tools =\n    read\n    config\n");
    trusting(&project, "/agent reader go").ends(2, "reader.txt, line 3: an agent cannot have /config");
}

#[test]
fn a_models_command_and_write_go_through_the_gate() {
    let tries = "ACTION: /run ls\nACTION: /run touch a\nACTION: /save ../b\nACTION: /save .kinglet/aliases.txt\nACTION: /diff --output=c";
    let (mock, project) = saying(&[BUGGY], &[tries]);
    project.changes_nothing(&["--yes", "-p", "/advance go"], 3, "");
    let told = mock.told();
    assert!(
        ["ls]\ncalc.py", "needs the user's approval", "outside the project", "was not written", "only files"]
            .iter()
            .all(|it| told.contains(it)),
        "{told}"
    );
    assert!(!project.root.join("../b").exists());
}

#[test]
fn a_plan_comes_a_step_a_turn_and_turns_are_limited() {
    let plan = ("plan.md", "1. first {{x}}\n2. second\n### Example\nlike so\n");
    let (mock, project) =
        saying(&[plan, (".1bcoder/agent.txt", "max_turns = 1\ntools =\n\ttree\n")], &["ACTION: /tree"]);
    trusting(&project, "/agent -y look around").ends(1, "not finished after 1 turn");
    project.converse("/var set x=this\n/agent do it plan plan.md").ends(0, "");
    assert_eq!(mock.last_seen(), ["do it\n\n### Example\nlike so\n\nNext: first this", "Done.", "Next: second"]);
    project.converse("/agent read each plan a.py, b.py").ends(0, "");
    assert_eq!(mock.told(), "Next: b.py");
    for task in ["write a plan for me, briefly", "explain this file: it is slow"] {
        project.converse(&format!("/agent {task}")).ends(0, "");
        assert_eq!(mock.told(), task);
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
    let (mock, project) = saying(&[("big.txt", &"a line\n".repeat(900)), ("db.var", "# db\nport=5\n")], &replies);
    project
        .converse("/ask what is it\n/planning tidy up\n/var def port user\n/fill\n/var get\n/agents")
        .prints("port = 5\nuser = ann")
        .prints("planning");
    assert!(contents(&mock.chats()[1])[3].contains("The rest is cut") && mock.told().contains("port = NaN"));
    assert_eq!(project.read("plan.txt"), "1. Do it\n");
}

#[test]
fn a_small_model_is_guided_when_asked() {
    let mock = Mock::start(|request| match request.path.as_str() {
        "/v1/models" => Response::new(200, r#"{"data": [{"id": "tiny-1b"}]}"#),
        "/v1/chat/completions" => Response::saying("change"),
        _ => Response::new(404, "{}"),
    });
    let project = Project::new(&[BUGGY]).using(&mock.host(), "tiny-1b");
    project.changes_nothing(&["-y", "-p", "/ask make add in calc.py add"], 0, "").prints("calc.py:1");
}

#[test]
fn a_processor_rejects_a_reply_and_the_user_steers_at_a_terminal() {
    let gate = (
        "../config/kinglet/proc/polite.py",
        "import os\nif 'rude' in input(): print('FAIL: mind', os.environ['BCODER_TASK'])",
    );
    let agent = ("../config/kinglet/agents/kind.txt", "gates =\n  polite\n");
    let (mock, project) =
        saying(&[BUGGY, gate, agent], &["rude\nACTION: /read calc.py", "ACTION: /read a", "ACTION: /read b", "Fine."]);
    let mut terminal = Terminal::sized(&project, &[], 80, 30);
    terminal
        .sees("Ready")
        .types("/kind manners\r")
        .sees("/read a")
        .sees("[f]eedback")
        .types("fnot that\r")
        .sees("/read b")
        .sees("[n]o")
        .types("n");
    terminal.sees("What of the agent's work").types("all\r").sees("keeps").types("more\r").sees("Done.");
    let seen = contents(&mock.chats()[3]).join("\n");
    assert!(
        ["rejected: mind manners", "The user says: not that", "the user skipped it"].iter().all(|it| seen.contains(it)),
        "{seen}"
    );
}

#[test]
fn approving_all_steps_does_not_approve_unseen_commands() {
    let (_mock, project) = saying(&[BUGGY], &["ACTION: /run touch seen", "ACTION: /run touch unseen"]);
    let mut terminal = Terminal::sized(&project, &[], 80, 30);
    terminal
        .sees("Ready")
        .types("/advance go\r")
        .sees("[a]lways")
        .types("a")
        .sees("Run this?")
        .types("n")
        .sees("What of the");
    assert_eq!(["seen", "unseen"].map(|name| project.root.join(name).exists()), [true, false]);
}
