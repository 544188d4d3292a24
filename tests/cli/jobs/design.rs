use serde_json::{Value, json};

use super::*;

fn state(project: &Project) -> Value {
    project.read("docs/dev/state.json").trim_start_matches('\u{FEFF}').parse().unwrap()
}

fn asked(mock: &Mock, key: &str) -> usize {
    mock.chats().iter().filter(|chat| wants(chat, key)).count()
}

#[test]
fn a_fast_design_writes_every_phase_offline_and_keeps_an_instruction_file() {
    let (mock, project) = designer(|_| None);
    project.write("AICODER.md", "Mine.");
    project.write("app.py", "def old_style_name():\n    return 1\n");
    project.run(&["-y", "-p", "/develop -f a doubler"]).ends(0, "Going on without web research").ends(0, "[14/14");
    let file = project.read("docs/dev/06_data_model.md");
    assert!(
        file.starts_with("# Data Model & DB Schema\n\n_Decided: 20")
            && file.contains("## Decision\n\n- **Storage**: some storage")
    );
    assert!(file.contains("- **some names**: some answer\n\n---\n\n<details><summary>Discussion"), "{file}");
    assert!(state(&project)["phases"].as_object().unwrap().values().filter(|it| it["status"] == "done").count() == 14);
    assert!(
        project.read("AICODER.md") == "Mine." && project.read("docs/dev/13_conventions.md").contains("some naming")
    );
    assert!(last(mock.chats().iter().find(|chat| wants(chat, "Naming")).unwrap()).contains("def old_style_name"));
    project.converse("/dev status").prints("design_review.md").ends(0, "Nothing is built");
    project.changes_nothing(&["-p", "/develop another idea"], 2, "holds the design of");
    std::fs::remove_file(project.root.join("docs/dev/13_conventions.md")).unwrap();
    project.converse("/dev status").prints("pending");
}

#[test]
fn profiles_and_overrides_decide_which_levers_run() {
    for (settings, expected) in [
        ("", [10, 1, 0, 3]),
        ("devmode = { profile = 'fast', decompose = false }", [13, 0, 0, 0]),
        ("devmode = { profile = 'thorough', reflect = false }", [0, 1, 0, 3]),
        ("devmode = { profile = 'thorough', judge_model = 'two', consistency_check = false }", [14, 0, 2, 3]),
    ] {
        let (mock, project) = designer(|_| None);
        project.settings(settings);
        project.run(&["-p", "/develop --fast a doubler"]).ends(0, "");
        let counts = [
            asked(&mock, "Weakness"),
            asked(&mock, "contradiction").min(1),
            asked(&mock, "best"),
            asked(&mock, "names"),
        ];
        assert_eq!(counts, expected, "{settings}");
        assert!(mock.chats().iter().all(|chat| (chat["model"] == "two") == wants(chat, "best")));
    }
}

#[test]
fn research_feeds_the_phases_that_need_it() {
    let results =
        json!({"results": [{"url": crate::hub::dead_address(), "title": "Searches", "content": "Rival 9 is popular"}]});
    let (engine, (mock, project)) = (Mock::start(move |_| Response::new(200, &results)), designer(|_| None));
    project.settings(&format!("search.searxng = 'http://{}'\nweb.confirmation = 'allow'", engine.address));
    project.converse("/develop a doubler\ndone").ends(0, "[2/14]");
    assert!(last(mock.chats().iter().find(|chat| wants(chat, "Alternatives")).unwrap()).contains("Rival 9"));
}

#[test]
fn a_discussion_takes_changes_and_its_four_words_and_survives_a_pause() {
    let (mock, project) = designer(|chat| {
        (wants(chat, "changes") && last(chat).contains("says: for cooks"))
            .then(|| saying_json(json!({"changes": [{"line": 1, "text": "Cooks"}], "answer": "Fine."})))
    });
    project.converse("/develop a doubler\nfor cooks\nnever handle fractions\nPause").ends(0, "Paused").prints("Fine.");
    project.converse("/dev status").prints("in progress");
    project.converse("/dev\ndone\nskip\nrevise\np").ends(0, "[3/14] Requirements");
    let file = project.read("docs/dev/01_product.md");
    assert!(file.contains("**Also**: never handle fractions") && file.contains("**You:** for cooks"), "{file}");
    assert_eq!((asked(&mock, "Essence"), asked(&mock, "Features")), (2, 4));
    assert_eq!(state(&project)["phases"]["competitors"]["status"], "skipped");

    project.write("docs/dev/01_product.md", file.replace("some essence", "By hand"));
    project.converse("/dev").ends(0, "[2/14]");
    assert!(contents(mock.chats().last().unwrap())[1].contains("By hand"));
}

#[test]
fn an_objection_in_the_drafts_own_words_is_kept_when_the_model_ignores_it() {
    let (_mock, project) =
        designer(|chat| wants(chat, "changes").then(|| saying_json(json!({"changes": [], "answer": "Fine."}))));
    project.converse("/develop a doubler\nnot some essence\ndone\npause").ends(0, "Paused");
    assert!(project.read("docs/dev/01_product.md").contains("**Also**: not some essence"));
}

#[test]
fn a_design_from_aicoder_goes_on_and_a_damaged_one_is_left_alone() {
    let (mock, project) = designer(|_| None);
    with_design(&project, &[("01_product", "First.\n\n---\n\nSecond.")]);
    project.converse("/dev\ndone\npause").ends(0, "[2/14]");
    let first = last(&mock.chats()[0]);
    assert!(first.contains("First.\nSecond.") && !first.contains("stale") && !first.contains("chatter"), "{first}");
    assert_eq!(
        (&state(&project)["theirs"], &state(&project)["phases"]["competitors"]["status"]),
        (&json!(1), &json!("done"))
    );
    project.changes_nothing(&["-p", "/dev revisit ing"], 2, "is not one phase");
    for (text, message) in [
        ("{\"idea\": ", "not valid JSON"),
        ("{\"idea\": \"a\", \"phases\": {\"api\": 3}}", "correct it"),
        ("{\"version\": 2}", "later Kinglet"),
    ] {
        project.write("docs/dev/state.json", text);
        project.changes_nothing(&["-p", "/develop --fast a doubler"], 2, message);
    }
}

#[test]
fn a_reply_that_cannot_be_read_or_a_kill_at_any_request_loses_no_decision() {
    let (_mock, project) = designer(|chat| wants(chat, "Features").then(|| Response::saying("{\"Features\": \"cut")));
    project.run(&["-p", "/develop --fast a doubler"]).ends(1, "could not be read");
    assert!(project.read("docs/dev/02_competitors.md").contains("some difference"));

    let fuse = Fuse::new();
    let held = fuse.clone();
    let (mock, project) = designer(move |_| held.stall());
    project.settings("devmode.profile = 'fast'");
    let (mut at, mut decided, mut kills) = (1, 0, 0);
    while fuse.kills(&project, "/develop --fast a doubler", at) {
        let now = project.converse("/dev status").stdout.matches(" done ").count();
        assert!(now >= decided);
        (at, decided, kills) = (if now > decided { 1 } else { at + 1 }, now, kills + 1);
    }
    assert!(kills > 28 && project.converse("/dev status").stdout.matches(" done ").count() == 14, "{kills}");
    assert!(
        mock.chats().iter().rposition(|chat| wants(chat, "Users"))
            < mock.chats().iter().position(|chat| wants(chat, "Features"))
    );
}

#[test]
fn contradictions_are_noted_and_resolve_rewrites_only_the_statement_that_gives_way() {
    let (_mock, project) = designer(|chat| match last(chat) {
        pair if wants(chat, "contradiction") => {
            Some(saying_json(json!({"contradiction": pair.contains("SQLite") && pair.contains("MongoDB")})))
        }
        _ => wants(chat, "statement").then(|| saying_json(json!({"statement": "Numbers are kept in SQLite."}))),
    });
    with_design(
        &project,
        &[("04_architecture", "Numbers are kept in SQLite."), ("06_data_model", "- Each has an id.")],
    );
    project.converse("/dev revisit data\nNumbers are kept in MongoDB\ndone").ends(0, "/dev resolve settles that");
    assert!(project.read("docs/dev/consistency_notes.md").contains("## Data Model & DB Schema — 20"));
    project.changes_nothing(&["-p", "/dev resolve"], 1, "1 contradiction left");
    project.run(&["-y", "-p", "/dev resolve"]).ends(0, "Settled 1");
    let file = project.read("docs/dev/06_data_model.md");
    assert!(
        file.contains("- some text\r\n- **Also**: Numbers are kept in SQLite.") && file.contains("chatter"),
        "{file}"
    );
}
