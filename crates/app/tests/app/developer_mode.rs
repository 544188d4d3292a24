//! Developer Mode: its phases, discussions and files. Builds that end in a run of pytest are in `tests/cli`.

use kinglet_model::Reply;
use serde_json::{Value, json};

use crate::harness::*;

const STATE: &str = "docs/dev/state.json";
const PHASES: usize = 14;

fn saying_json(reply: Value) -> Reply {
    saying(&reply.to_string())
}

/// Makes a value that fits `schema`, in which each text is named after its key.
fn fitting(key: &str, schema: &Value) -> Value {
    match schema["type"].as_str().unwrap() {
        "object" => {
            let properties = schema["properties"].as_object().unwrap();
            Value::Object(properties.iter().map(|(key, schema)| (key.clone(), fitting(key, schema))).collect())
        }
        "array" => json!([fitting(key, &schema["items"])]),
        "integer" => json!(1),
        "boolean" => json!(false),
        _ => json!(format!("some {}", key.to_lowercase())),
    }
}

/// Makes a project whose model fills in every form. `special` may answer first.
fn designing(special: fn(&Request) -> Option<Reply>) -> Project {
    let model = ScriptedModel::new(WINDOW, move |request| {
        special(request).unwrap_or_else(|| match &request.chat.schema {
            Some(schema) => saying_json(fitting("", schema)),
            None => saying("Here:\n```python\ndef double(number):\n    return number * 2\n```"),
        })
    });
    Project::new(&[], model)
}

/// Writes a design as aicoder leaves it. Each of `decisions` is a file's stem, and what was decided there.
fn write_design(project: &Project, decisions: &[(&str, &str)]) {
    let state = r#"{"idea": "a doubler", "theirs": 1,
"phases": {"api": {"status": "skipped"}}, "digests": {"product": "stale"}}"#;
    project.write(STATE, from_windows(state));
    for (stem, decision) in decisions {
        let text = format!(
            "# T\n\n_Decided: 2026-05-01 09:30_\n\n## Decision\n\n{decision}\n\n---\n\n\
             <details><summary>Discussion</summary>\n\nchatter\n</details>\n"
        );
        project.write(&format!("docs/dev/{stem}.md"), text.replace('\n', "\r\n"));
    }
}

fn state(project: &Project) -> Value {
    project.read(STATE).trim_start_matches('\u{FEFF}').parse().unwrap()
}

/// Returns the requests for a form that has `key`.
fn requests_for(project: &Project, key: &str) -> Vec<Request> {
    project.model.requests().into_iter().filter(|request| request.wants(key)).collect()
}

#[test]
fn a_fast_design_writes_every_phase_offline_and_keeps_an_instruction_file() {
    let project = designing(|_| None);
    project.write("AICODER.md", "Mine.");
    project.write("app.py", "def old_style_name():\n    return 1\n");
    project.launch().yes().prompt("/develop -f a doubler").ends(Done, "Going on without web research").says("[14/14");

    let file = project.read("docs/dev/06_data_model.md");
    assert!(file.starts_with("# Data Model & DB Schema\n\n_Decided: 20"), "{file}");
    assert!(file.contains("## Decision\n\n- **Storage**: some storage"), "{file}");
    assert!(file.contains("- **some names**: some answer\n\n---\n\n<details><summary>Discussion"), "{file}");
    let state = state(&project);
    let phases = state["phases"].as_object().unwrap();
    assert_eq!(phases.values().filter(|phase| phase["status"] == "done").count(), PHASES);
    assert_eq!(project.read("AICODER.md"), "Mine.");
    assert!(project.read("docs/dev/13_conventions.md").contains("some naming"));
    assert!(requests_for(&project, "Naming")[0].last_message().contains("def old_style_name"));

    project.converse("/dev status").prints("design_review.md").ends(Done, "Nothing is built");
    project.prompt("/develop another idea").ends(BadUsage, "holds the design of").changes_nothing();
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
        let project = designing(|_| None);
        project.settings(settings);
        project.prompt("/develop --fast a doubler").ends(Done, "");
        let asked = |key: &str| requests_for(&project, key).len();
        let counts = [asked("Weakness"), asked("contradiction").min(1), asked("best"), asked("names")];
        assert_eq!(counts, expected, "{settings}");
        assert!(project.model.requests().iter().all(|request| (request.model == "two") == request.wants("best")));
    }
}

#[test]
fn a_discussion_takes_changes_and_its_four_words_and_survives_a_pause() {
    let project = designing(|request| {
        let is_for_cooks = request.wants("changes") && request.last_message().contains("says: for cooks");
        is_for_cooks.then(|| saying_json(json!({"changes": [{"line": 1, "text": "Cooks"}], "answer": "Fine."})))
    });
    let lines = "/develop a doubler\nfor cooks\nnever handle fractions\nPause";
    project.converse(lines).ends(Done, "Paused").prints("Fine.");
    project.converse("/dev status").prints("in progress");
    project.converse("/dev\ndone\nskip\nrevise\np").ends(Done, "[3/14] Requirements");
    let file = project.read("docs/dev/01_product.md");
    assert!(file.contains("**Also**: never handle fractions") && file.contains("**You:** for cooks"), "{file}");
    assert_eq!(requests_for(&project, "Essence").len(), 2);
    assert_eq!(requests_for(&project, "Features").len(), 4);
    assert_eq!(state(&project)["phases"]["competitors"]["status"], "skipped");
    project.converse("/dev").ends(Done, "[3/14]");

    project.write("docs/dev/01_product.md", file.replace("some essence", "By hand"));
    project.converse("/dev revisit competitors").ends(Done, "[2/14]");
    assert!(project.model.last_seen()[0].contains("By hand"));
}

#[test]
fn an_objection_in_the_drafts_own_words_is_kept_when_the_model_ignores_it() {
    let project =
        designing(|request| request.wants("changes").then(|| saying_json(json!({"changes": [], "answer": "Fine."}))));
    project.converse("/develop a doubler\nnot some essence\ndone\npause").ends(Done, "Paused");
    assert!(project.read("docs/dev/01_product.md").contains("**Also**: not some essence"));
}

#[test]
fn a_design_from_aicoder_goes_on_and_a_damaged_one_is_left_alone() {
    let project = designing(|_| None);
    write_design(&project, &[("01_product", "First.\n\n---\n\nSecond.")]);
    project.converse("/dev\ndone\npause").ends(Done, "[2/14]");
    let first = project.model.requests()[0].last_message();
    assert!(first.contains("First.\nSecond.") && !first.contains("stale") && !first.contains("chatter"), "{first}");
    assert_eq!(state(&project)["theirs"], 1);
    assert_eq!(state(&project)["phases"]["competitors"]["status"], "done");

    project.prompt("/dev revisit ing").ends(BadUsage, "is not one phase").changes_nothing();
    for (text, message) in [
        ("{\"idea\": ", "not valid JSON"),
        ("{\"idea\": \"a\", \"phases\": {\"api\": 3}}", "correct it"),
        ("{\"version\": 2}", "later Kinglet"),
    ] {
        project.write(STATE, text);
        project.prompt("/develop --fast a doubler").ends(BadUsage, message).changes_nothing();
    }
}

#[test]
fn a_reply_that_cannot_be_read_loses_no_decision() {
    let project = designing(|request| request.wants("Features").then(|| saying("{\"Features\": \"cut")));
    project.prompt("/develop --fast a doubler").ends(NotAchieved, "could not be read");
    assert!(project.read("docs/dev/02_competitors.md").contains("some difference"));
}

#[test]
fn contradictions_are_noted_and_resolve_rewrites_only_the_statement_that_gives_way() {
    let project = designing(|request| {
        if request.wants("contradiction") {
            let pair = request.last_message();
            Some(saying_json(json!({"contradiction": pair.contains("SQLite") && pair.contains("MongoDB")})))
        } else {
            request.wants("statement").then(|| saying_json(json!({"statement": "Numbers are kept in SQLite."})))
        }
    });
    let decisions = [("04_architecture", "Numbers are kept in SQLite."), ("06_data_model", "- Each has an id.")];
    write_design(&project, &decisions);
    project.converse("/dev revisit data\nNumbers are kept in MongoDB\ndone").ends(Done, "/dev resolve settles that");
    assert!(project.read("docs/dev/consistency_notes.md").contains("## Data Model & DB Schema — 20"));
    project.prompt("/dev resolve").ends(NotAchieved, "1 contradiction left").changes_nothing();
    project.launch().yes().prompt("/dev resolve").ends(Done, "Settled 1");
    let file = project.read("docs/dev/06_data_model.md");
    assert!(file.contains("- some text\r\n- **Also**: Numbers are kept in SQLite."), "{file}");
    assert!(file.contains("chatter"), "{file}");
}

#[test]
fn an_existing_file_that_the_model_leaves_alone_is_not_built() {
    let project = designing(|_| Some(saying("Noted.")));
    write_design(&project, &[("03_requirements", "- It doubles a number."), ("10_testing", "pytest")]);
    project.settings("mode = 'agent'");
    project.write("tool.py", "def double(number):\n    return number * 2\n");
    let plan = json!({"files": [{"path": "tool.py", "purpose": "Triples too."}]});
    project.write("docs/dev/build_plan.json", plan.to_string());
    project.launch().yes().prompt("/dev build").ends(NotAchieved, "it changed nothing");
    project.converse("/dev status").ends(Done, "0 of 1 files");
}

#[test]
fn a_new_file_is_written_as_any_change_is_with_backups_and_unsaved_text_kept() {
    let plan_file = "docs/dev/build_plan.json";
    let plan = |purpose: &str| json!({"files": [{"path": "tool.py", "purpose": purpose}]}).to_string();
    let project = designing(|_| None);
    write_design(&project, &[("03_requirements", "- It doubles a number.")]);
    project.settings("files.backup = true");
    project.write(plan_file, plan("Doubles."));
    let launch = project.launch().yes().no_verify().with_unsaved(plan_file, &plan("Doubles, as I say."));
    launch.prompt("/dev build").ends(Done, "Built 1 file");
    assert!(project.read("tool.py").contains("def double") && project.read(plan_file).contains("as I say"));
    assert!(project.has(&format!("{plan_file}.bak")));
}
