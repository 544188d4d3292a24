//! Variables, captured output, aliases and saved prompts.

use crate::harness::*;

#[test]
fn variables_are_set_in_each_form_saved_and_loaded() {
    let project = Project::saying(&[("deploy.txt", "/run echo {{zone}} {{port}}")], &[]);
    let lines = "/var set port=81\n/var set a =1\n/var set b = two words\n/var def port user\n\
        /var set description=For the shop\n/var del a\n/var extract deploy.txt\n/var save shop\n/var get";
    project
        .converse(lines)
        .ends(Done, "Not yet set: user, zone.")
        .prints("b = two words\ndescription = For the shop\nport = 81\nuser = NaN");
    assert_eq!(project.read("shop.var"), "# For the shop\nb=two words\ndescription=For the shop\nport=81\n");

    project.write("win.var", from_windows("# x\n\n{{port}} = 82\n"));
    project.converse("/var load shop.var\n/var load win\n/run echo {{port}} {{b}}").prints("82 two words");
    project.write("bad.var", "a=1\nnonsense\n");
    project.converse("/var load bad").ends(BadUsage, "bad.var, line 2");
    project.converse("/var set kept=1\n/config save vars").ends(Done, "Saved");
    project.converse("/var get kept").prints("1");
}

#[test]
fn output_is_captured_and_the_last_input_and_reply_are_reused() {
    let project = Project::saying(&[("a.py", "")], &["It is ~ or $ @a.py", "Second"]);
    let lines = "/find . -f --ext py -> files\nwhat now? -> answer\n~ again, given $\n/run echo {{files}} {{answer}}";
    project.converse(lines).ends(Done, "Captured 1 line in {{answer}}").prints("a.py It is ~ or $ @a.py");
    assert_eq!(project.model.told(), "what now? again, given It is ~ or $ @a.py");
    project.converse("first\nkeep \\$ and fn f() \\-> usize");
    assert_eq!(project.model.told(), "keep $ and fn f() -> usize");
    project.prompt("explain fn f() -> usize");
    assert_eq!(project.model.told(), "explain fn f() -> usize");
}

#[test]
fn aliases_are_defined_chained_saved_and_need_trust() {
    let project = Project::saying(&[("a.py", "needle\n")], &[]);
    let lines =
        "/alias /grep = /find {{args}} -c\n/alias /n = /grep needle\n/alias save /grep\n/n\n/alias clear /n\n/alias";
    assert!(project.converse(lines).prints("a.py:1: needle").stdout.ends_with("\n/grep = /find {{args}} -c\n"));
    project.converse("/clear\n/grep needle").prints("a.py:1");
    project.converse("/alias /a = /b\n/alias /b = /a").ends(BadUsage, "circle (/b → /a → /b)");

    project.write(".kinglet/aliases.txt", from_windows("# ours\nversion = /run echo shadowed\n"));
    project.converse("/version").ends(Done, "aliases.txt is not trusted").prints("kinglet 0");
    project.converse("/trust\n/version").prints("shadowed");
    project.write("../home/.1bcoder/aliases.txt", "/x = /y\n\n/y = /x\n");
    project.converse("/version").ends(Done, "aliases.txt, line 3: the aliases go in a circle").prints("shadowed");
}

#[test]
fn a_prompt_is_saved_and_sent_again_with_its_values() {
    let project = Project::saying(&[("../home/.1bcoder/prompts.txt", "look: /run echo {{what}}\n")], &[]);
    project.converse("port {{name}} to Go\n/prompt save Port\n/prompt list").prints("Port").prints("look");
    project.converse("/prompt load port").ends(BadUsage, "/var set name=VALUE");
    project.converse("/var set name=a.py\n/prompt load 1").ends(Done, "");
    assert_eq!(project.model.told(), "port a.py to Go");
    project
        .converse("/var set what=it\n/prompt load look\n/prompt delete Port\n/prompt load Port")
        .ends(BadUsage, "no prompt Port")
        .prints("it");
}
