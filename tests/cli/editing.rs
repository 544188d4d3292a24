//! The commands for editing by hand.

use crate::mock::*;
use crate::support::*;

fn replying(reply: &'static str, files: &[(&str, &str)]) -> Project {
    Mock::openai(8192, move |_, _| Response::saying(reply)).project(files)
}

#[test]
fn fix_changes_one_line_and_patch_may_change_more() {
    let project = replying("```python\ndef add(a, b):\nreturn a + b\n```", &[BUGGY]);
    project.run(&["-y", "-p", "/fix calc.py 1-2 wrong operator"]).ends(0, "");
    assert_eq!(project.read("calc.py"), MENDED);

    let project = replying("```python\ndef add(a, b):\n    total = a + b\n    return total\n```", &[BUGGY]);
    project.changes_nothing(&["-y", "-p", "/fix calc.py 1-9"], 2, "calc.py has 2 lines");
    project.run(&["-y", "-p", "/patch calc.py keep the sum in total"]).ends(0, "");
    assert_eq!(project.read("calc.py"), "def add(a, b):\n    total = a + b\n    return total\n");
}
