//! Variables in the user's shell, and from 1bcoder's settings.

use super::*;

#[test]
fn a_value_never_becomes_shell_syntax_or_a_command() {
    let hostile = "x'; touch a; \" $(touch b) `touch c`";
    let (mock, project) = saying(&[("s.txt", "{{line}}\n")], &[hostile]);
    let ran = project
        .converse("go -> v\n/run printf '<%s>' {{v}} \"{{v}}\" '{{v}}' $\n!echo $HOME ~\n/run echo \"$(echo {{v}})\"");
    ran.ends(2, "cannot be quoted safely").prints(&format!("<{hostile}>").repeat(4)).prints("/home /");
    project.changes_nothing(&["run", "s.txt", "line=/run touch d"], 0, "Finished");
    assert_eq!(mock.told(), "/run touch d");
    assert_eq!(project.files().len(), 1);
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
    assert_eq!(chat["model"], "two");
    assert_eq!(chat["top_k"], 7);
    assert_eq!(chat["temperature"], 0.5);
    project.write(".1bcoder/config.yml", "vars:\n  late: yes\n");
    trusting(&project, "/var get\n/config load\n/var get late").ends(0, "There are no variables").prints("yes");
    project.write(".1bcoder/config.yml", "auto: true\nctx: many\n");
    project.changes_nothing(&["-p", "hi"], 2, ".1bcoder/config.yml, line 2: context.window");
}
