use super::*;

#[test]
fn variables_are_set_in_each_form_saved_and_loaded() {
    let (_mock, project) = saying(&[("deploy.txt", "/run echo {{zone}} {{port}}")], &[]);
    let script = "/var set port=81\n/var set a =1\n/var set b = two words\n/var def port user\n/var set description=For the shop\n\
        /var del a\n/var extract deploy.txt\n/var save shop\n/var get";
    project
        .converse(script)
        .ends(0, "Not yet set: user, zone.")
        .prints("b = two words\ndescription = For the shop\nport = 81\nuser = NaN");
    assert_eq!(project.read("shop.var"), "# For the shop\nb=two words\ndescription=For the shop\nport=81\n");
    project.write("win.var", from_windows("# x\n\n{{port}} = 82\n"));
    project.converse("/var load shop.var\n/var load win\n/run echo {{port}} {{b}}").prints("82 two words");
    project.write("bad.var", "a=1\nnonsense\n");
    project.converse("/var load bad").ends(2, "bad.var, line 2");
    project.converse("/var set kept=1\n/config save vars").ends(0, "Saved");
    project.converse("/var get kept").prints("1");
}

#[test]
fn output_is_captured_and_the_last_input_and_reply_are_reused() {
    let (mock, project) = saying(&[("a.py", "")], &["It is ~ or $ @a.py", "Second"]);
    let ran = project.converse(
        "/find . -f --ext py -> files\nwhat now? -> answer\n~ again, given $\n/run echo {{files}} {{answer}}",
    );
    ran.ends(0, "Captured 1 line in {{answer}}").prints("a.py It is ~ or $ @a.py");
    assert_eq!(mock.told(), "what now? again, given It is ~ or $ @a.py");
    project.converse("first\nkeep \\$ and fn f() \\-> usize");
    assert_eq!(mock.told(), "keep $ and fn f() -> usize");
    project.run(&["-p", "explain fn f() -> usize"]);
    assert_eq!(mock.told(), "explain fn f() -> usize");
}

#[test]
fn a_value_never_becomes_shell_syntax_or_a_command() {
    let hostile = "x'; touch a; \" $(touch b) `touch c`";
    let (mock, project) = saying(&[("s.txt", "{{line}}\n")], &[hostile]);
    let ran = project
        .converse("go -> v\n/run printf '<%s>' {{v}} \"{{v}}\" '{{v}}' $\n!echo $HOME ~\n/run echo \"$(echo {{v}})\"");
    ran.ends(2, "cannot be quoted safely").prints(&format!("<{hostile}>").repeat(4)).prints("/home /");
    project.changes_nothing(&["run", "s.txt", "line=/run touch d"], 0, "Finished");
    assert_eq!((mock.told().as_str(), project.files().len()), ("/run touch d", 1));
}

#[test]
fn aliases_are_defined_chained_saved_and_need_trust() {
    let (_mock, project) = saying(&[("a.py", "needle\n")], &[]);
    let script =
        "/alias /grep = /find {{args}} -c\n/alias /n = /grep needle\n/alias save /grep\n/n\n/alias clear /n\n/alias";
    assert!(project.converse(script).prints("a.py:1: needle").stdout.ends_with("\n/grep = /find {{args}} -c\n"));
    project.converse("/clear\n/grep needle").prints("a.py:1");
    project.converse("/alias /a = /b\n/alias /b = /a").ends(2, "circle (/b → /a → /b)");

    project.write(".kinglet/aliases.txt", from_windows("# ours\nversion = /run echo shadowed\n"));
    project.converse("/version").ends(0, "aliases.txt is not trusted").prints("kinglet 0");
    project.converse("/trust\n/version").prints("shadowed");
    project.write("../home/.1bcoder/aliases.txt", "/x = /y\n\n/y = /x\n");
    project.converse("/version").ends(0, "aliases.txt, line 3: the aliases go in a circle").prints("shadowed");
}

#[test]
fn a_prompt_is_saved_and_sent_again_with_its_values() {
    let (mock, project) = saying(&[("../home/.1bcoder/prompts.txt", "look: /run echo {{what}}\n")], &[]);
    project.converse("port {{name}} to Go\n/prompt save Port\n/prompt list").prints("Port").prints("look");
    project.converse("/prompt load port").ends(2, "/var set name=VALUE");
    project.converse("/var set name=a.py\n/prompt load 1").ends(0, "");
    assert_eq!(mock.told(), "port a.py to Go");
    project
        .converse("/var set what=it\n/prompt load look\n/prompt delete Port\n/prompt load Port")
        .ends(2, "no prompt Port")
        .prints("it");
}

#[test]
fn a_1bcoder_config_applies_once_it_is_trusted() {
    let (mock, project) = saying(&[], &[]);
    let project = project.using("", "");
    let text = format!(
        "auto: True\nhost: {}\nmodel: two\nctx: 2048\nparams:\n\ttop_k: 7\n  temperature: 0.5\nvars:\n  note: a: b # c\nprocs:\n  - secret_check done\n",
        mock.host()
    );
    project.write(".1bcoder/config.yml", from_windows(&text));
    project.converse("/var get").ends(0, "config.yml is not trusted");
    trusting(&project, "hello\n/var get note\n/ctx")
        .ends(0, "the reply names done")
        .prints("a: b # c")
        .prints("/ 2048");
    let chat = &mock.chats()[0];
    assert_eq!(
        (chat["model"].as_str(), chat["top_k"].as_u64(), chat["temperature"].as_f64()),
        (Some("two"), Some(7), Some(0.5))
    );
    project.write(".1bcoder/config.yml", "vars:\n  late: yes\n");
    trusting(&project, "/var get\n/config load\n/var get late").ends(0, "There are no variables").prints("yes");
    project.write(".1bcoder/config.yml", "auto: true\nctx: many\n");
    project.changes_nothing(&["-p", "hi"], 2, ".1bcoder/config.yml, line 2: context.window");
}
