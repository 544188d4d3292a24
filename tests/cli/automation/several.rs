//! `/parallel`, profiles and teams.

use std::sync::{Arc, Barrier};

use super::*;

/// None answers until all have been asked.
fn together<const N: usize>() -> [Mock; N] {
    let barrier = Arc::new(Barrier::new(N));
    std::array::from_fn(|index| {
        let barrier = barrier.clone();
        Mock::openai(8192, move |_, _| {
            barrier.wait();
            Response::saying(&format!("From {index}"))
        })
    })
}

#[test]
fn models_are_asked_at_once_with_as_much_context_as_is_wanted() {
    let [first, second] = together();
    let (own, project) = saying(&[("ans/a.txt", "old")], &["Noted."]);
    let workers = format!("{}|one|ans/a.txt {}|two|ctx", first.host(), second.host());
    let script = format!(
        "early\n/parallel \"review it\" {workers}\nso?\n/parallel --last {workers}\n/parallel profile create duo {workers}\n/parallel alone --no-ctx profile duo"
    );
    project.converse(&script).ends(0, "one's reply is in ans/a.txt").prints("[two]\nFrom 1");
    let asked: Vec<String> = first.chats().iter().map(|chat| contents(chat).join("|")).collect();
    assert_eq!(asked, ["early|Noted.|review it", "so?", "alone"]);
    assert_eq!(project.read("ans/a.txt"), "From 0\n");
    assert_eq!(own.last_seen()[2..], ["review it", "[two]\nFrom 1", "so?"]);
    project
        .converse("/parallel profile add duo\n/parallel profile show duo\n/parallel profile list")
        .prints(&format!("|ctx {}|one|ctx", own.host()));
}

#[test]
fn the_stock_names_use_profiles_and_a_failed_worker_spares_the_others() {
    let helper = Mock::counting();
    let hostile = "\" x:1|m|stolen.txt profile short \"";
    let (_own, project) = saying(&[], &[hostile]);
    let dead = Mock::start(|_| Response::new(401, "{}"));
    let text = format!(
        "small: {0}|one|ctx # quick\nexplain: {0}|two|ctx\nshort: {1}|one|a {0}|one|b\nbad: x|y\n",
        helper.host(),
        dead.host()
    );
    project.write(".1bcoder/profiles.txt", from_windows(&text));
    project.changes_nothing(&["-p", "/small hi"], 3, "profiles.txt is not trusted");
    trusting(&project, "why so?\n/explain \"$\" --no-ctx\nwhat then?\n/small ~").ends(0, "");
    assert_eq!(contents(&helper.chats()[0]), [hostile]);
    assert_eq!(helper.told(), "what then?");
    project.converse("/short hi").ends(1, "no reply from one");
    assert_eq!(project.read("b"), "Reply 3.\n");
    assert_eq!(project.files().len(), 2);
    project.changes_nothing(&["-p", "/parallel hi profile bad"], 2, "profiles.txt, line 4");
}

#[test]
fn a_team_works_side_by_side_and_then_in_order() {
    let servers = together::<3>();
    let (own, mut project) = saying(&[BUGGY], &[]);
    project.environment.insert("KINGLET_API_KEY", "key-of-my-own-host".into());
    let scripts = ["team-tree-worker.txt", "team-search-worker.txt", "team-map-worker.txt"];
    let workers: String = servers
        .iter()
        .zip(scripts)
        .map(|(server, script)| format!("  - host: {}\n    model: one\n    plan: {script}\n", server.host()))
        .collect();
    let last = format!(
        "  - name: sum # last\n    host: \"{}\"\n    model: two\n    script: team-summarize\n    depends_on: 1, 2, 3\n",
        own.host()
    );
    project.write(".1bcoder/teams/look.yaml", from_windows(&format!("workers:\n{workers}{last}")));
    trusting(&project, "/team list\n/team show look\n/team run look --param keyword=add")
        .ends(2, "{{task}} has no value")
        .prints("1, 2, 3");
    project.converse("/team run look --param keyword=add --param task=\"it's $(wrong)\"").ends(0, "4 workers finished");
    assert!(["From 0", "From 1", "From 2", "it's $(wrong)"].iter().all(|part| own.told().contains(part)));
    assert!(
        servers[1].told().contains("calc.py:1") && project.read(".1bcoder/team-logs/look-sum.log").contains("[3/3]")
    );
    let has_key = |mock: &Mock| mock.requests().iter().any(|request| request.headers.contains("key-of-my"));
    assert!(has_key(&own));
    assert!(!servers.iter().any(has_key));
    project.converse("/team new mine\n/team show mine").prints("team-map-worker.txt");
}

#[test]
fn writes_do_not_interleave_and_a_failure_stops_only_dependants() {
    let busy = format!("hello\n{}", "/save all.txt -ab\n".repeat(10));
    let (mock, project) = saying(&[("busy.txt", &busy), ("fail.txt", "/run false\n")], &[]);
    let worker = |name: &str, script: &str, after: &str| {
        format!(
            "- name: {name}\n  host: {}\n  model: one\n  script: {script}.txt\n  depends_on: {after}\n",
            mock.host()
        )
    };
    let team = [
        worker("a", "busy", ""),
        worker("b", "busy", ""),
        worker("c", "busy", ""),
        worker("x", "fail", ""),
        worker("y", "busy", "[x, a]"),
    ];
    project.write("t.yaml", team.concat());
    trusting(&project, "/team run t.yaml").ends(1, "kinglet: x failed, so y did not start").ends(1, "fail.txt, line 1");
    assert_eq!(project.read("all.txt"), "Done.\n".repeat(30));
    for (team, fault) in [
        ([worker("a", "busy", "b"), worker("b", "busy", "a")], "t.yaml, line 1: a, b wait for each other"),
        ([worker("a", "busy", ""), worker("b", "busy", "c")], "line 6: b depends on c"),
        ([worker("a", "busy", ""), worker("b", "absent", "")], "line 6: there is no script absent.txt"),
        ([worker("a", "busy", ""), "  hots: x\n".to_owned()], "line 6: a worker begins"),
    ] {
        project.write("t.yaml", team.concat());
        project.changes_nothing(&["--trust", "-p", "/team run t.yaml"], 2, fault);
    }
}

#[test]
fn repair_takes_its_samples_from_a_profile() {
    let [wrong, right] = ["s", "s.title()"].map(|value| {
        Mock::openai(8192, move |_, _| Response::saying(&format!("```\ndef f(s):\n    return {value}\n```")))
    });
    let files = [
        ("lib.py", "def f(s):\n    return s\n"),
        ("test_lib.py", "from lib import f\ndef test_f():\n    assert f('ab') == 'Ab'\n"),
    ];
    let (own, project) = saying(&files, &[]);
    project.write("../config/kinglet/profiles.txt", format!("farm: {}|one|ctx {}|one|ctx", wrong.host(), right.host()));
    project.run(&["fix", "--yes", "--profile", "farm"]).ends(0, "Fixed lib.py");
    assert!(project.read("lib.py").contains("s.title()") && own.chats().is_empty() && !wrong.chats().is_empty());
}
