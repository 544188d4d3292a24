//! What the manuals of the replaced tools show, typed as they show it.

use crate::harness::*;

const LEGACY_FILE: &str = ".1bcoder/config.yml";
const LEGACY_SETTINGS: &str =
    "auto: true\n# Mine.\nctx: 4096\nvars:\n  project: shop\n  db: a.db\nprocs:\n  - rude_words ua\n  - ctx_cut 80\n";

#[test]
fn a_scripts_model_does_not_become_the_default() {
    let project = Project::counting(&[("s.txt", "hi\n/model two\nhi\n")]);
    let settings = project.read(SETTINGS);
    project.launch().script("s.txt", &[]).ends(Done, "The conversation goes on; /new");
    assert_eq!(project.model.requests()[1].model, "two");
    assert_eq!(project.read(SETTINGS), settings);
}

#[test]
fn a_failing_program_stops_a_script_and_the_way_past_it_works() {
    let project = Project::counting(&[("s.txt", "/run false\n/run touch a\n")]);
    project.launch().script("s.txt", &[]).ends(NotAchieved, "end its line with `|| true`").changes_nothing();
    project.write("s.txt", "/run false || true\n/run touch a\n");
    project.launch().script("s.txt", &[]).ends(Done, "in 2 steps");
}

#[test]
fn config_shows_and_edits_the_projects_yml() {
    for saved in [str::to_owned, from_windows] {
        let project = Project::counting(&[(LEGACY_FILE, &saved(LEGACY_SETTINGS))]);
        project.launch().trust().converse("/config show").prints("ctx: 4096");
        let lines = "/config del var project\n/config del proc ctx_cut\n/config del ctx\n/var get";
        let outcome = project.converse(lines).says("Removed vars.project from .1bcoder/config.yml").prints("a.db");
        assert!(!outcome.stdout.contains("shop"), "{}", outcome.stdout);
        project.converse("/config auto off").ends(Done, "auto is off in .1bcoder/config.yml.");
        let expected = "auto: false\n# Mine.\nvars:\n  db: a.db\nprocs:\n  - rude_words ua\n";
        assert_eq!(project.read(LEGACY_FILE), saved(expected));
        assert_eq!(project.files().len(), 1);
    }
}

#[test]
fn the_grounding_check_knows_the_projects_files() {
    let files = [("shop/price_list.py", "def net_price():\n    pass\n"), ("README.md", "Shop\n")];
    let replies = ["See `shop/price_list.py`, price_list.py and `README.md`.", "See `shop/taxes.py` and tax_table.py."];
    let project = Project::saying(&files, &replies);
    project.converse("where?\n/proc run grounding-check").prints("3 of 3 identifiers");
    project.converse("where?\n/proc run grounding-check").says("unknown: shop/taxes.py");
}

#[test]
fn fix_and_patch_take_a_reply_in_their_old_formats() {
    for (command, reply) in [
        ("/fix calc.py 2-2 wrong operator", "LINE 2:     return a + b"),
        ("/fix calc.py", "LINE 2: return a + b"),
        ("/patch calc.py 1-2 add them", "<<<<<<< SEARCH\n    return a - b\n=======\n    return a + b\n>>>>>>> REPLACE"),
    ] {
        let project = Project::saying(&[BUGGY], &[reply]);
        project.launch().yes().prompt(command).ends(Done, "");
        assert_eq!(project.read("calc.py"), MENDED, "{command}");
    }
}

#[test]
fn init_says_what_the_project_is() {
    let readme = "# Shop\n\n[![CI](ci.svg)](ci)\n\nShop sells books\nby post.\n\nInstall it with pip.\n";
    for (file, text) in [
        ("README.md", from_windows(readme)),
        ("README.rst", "The book shop\n=============\n\n.. image:: ci.svg\n\nShop sells books by post.\n".to_owned()),
        ("pyproject.toml", "[project]\ndescription = 'Shop sells books by post.'\n".to_owned()),
    ] {
        let project = Project::counting(&[(file, &text)]);
        project.launch().yes().prompt("/init").ends(Done, "Wrote AGENTS.md");
        assert!(project.read("AGENTS.md").starts_with("# my project\n\nShop sells books by post.\n"), "{file}");
    }
}

#[test]
fn save_says_that_it_took_only_the_last_reply() {
    Project::counting(&[]).converse("hi\n/save talk.md").ends(Done, "the last reply as talk.md; `/export FILE` saves");
}
