use std::path::Path;

use super::*;

fn read(output: &str) -> Vec<Diagnostic> {
    let files = ["a.py", "my src/b.py", "a.ts", "a.js", "src/lib.rs", "a.go", "a.c", "src/A.java"];
    let files = files.into_iter().filter_map(ProjectPath::new).collect();
    read_diagnostics(output, &FrameLocator::new(Path::new("/copy"), &ProjectPath::default(), files))
}

#[test]
fn each_checkers_text_gives_the_place_the_rule_and_the_message() {
    for (output, expected, stops_build) in [
        ("./a.py:3:1: F401 'os' imported but unused", "a.py:3: 'os' imported but unused [F401]", false),
        ("my src/b.py:3:1: F401 [*] `os` is unused", "my src/b.py:3: `os` is unused [F401]", false),
        ("F401 [*] `os` is unused\n --> a.py:3:8\n  |\n", "a.py:3: `os` is unused [F401]", false),
        ("a.py:7: error: Bad \"x\"  [arg-type]\na.py:7: note: See\nFound 1", "a.py:7: Bad \"x\" [arg-type]", false),
        ("  /copy/a.py:2:5 - error: No \"x\" (reportCallIssue)", "a.py:2: No \"x\" [reportCallIssue]", false),
        ("a.ts(4,2): error TS2554: Expected 2 arguments.", "a.ts:4: Expected 2 arguments. [TS2554]", false),
        ("a.ts:4:2 - error TS2304: No name 'b'.", "a.ts:4: No name 'b'. [TS2304]", false),
        (
            "\n/copy/a.js\n  1:7  error  'b' is unused  no-unused-vars\n",
            "a.js:1: 'b' is unused [no-unused-vars]",
            false,
        ),
        ("error[E0061]: takes 2\n  --> src/lib.rs:9:5\n", "src/lib.rs:9: takes 2 [E0061]", true),
        ("# shop\nvet: ./a.go:8:2: undeclared name: b", "a.go:8: undeclared name: b", true),
        ("a.c:5:9: warning: unused 'b' [-Wunused-variable]", "a.c:5: unused 'b' [-Wunused-variable]", false),
        ("a.c:5:9: error: too few arguments\n    5 | f(1);", "a.c:5: too few arguments", true),
        ("[ERROR] /copy/src/A.java:[3,5] cannot find symbol", "src/A.java:3: cannot find symbol", true),
        ("a.py:12: say please", "a.py:12: say please", false),
    ] {
        let found: Vec<_> = read(output).iter().map(|found| (found.to_string(), found.stops_build)).collect();
        assert_eq!(found, [(expected.to_owned(), stops_build)]);
    }
}

#[test]
fn what_is_not_about_the_projects_files_is_no_finding() {
    for output in ["other.py:1: x", "/lib/python3/a.py:1: x", "a.py:99999999999999999999: x", "a.py:1: note: x", "{"] {
        assert_eq!(read(output), [], "{output}");
    }
}

#[test]
fn eslints_offsets_become_lines_and_characters() {
    let output = r#"[{"filePath": "/copy/a.js", "source": "\ufeff// 😀\r\nvar a",
        "messages": [{"ruleId": "no-var", "message": "No", "line": 2, "column": 1, "fix": {"range": [7, 10], "text": "let"}}]}]"#;
    let found = read(&output.replace('\n', " "));
    let expected = Replacement::new(Position { line: 2, column: 1 }, Position { line: 2, column: 4 }, "let");
    assert_eq!(found[0].suggestions[0].replacements, [expected]);
}

#[test]
fn a_finding_that_has_only_moved_is_not_new() {
    let before = read("a.py:3: b is on line 2\na.py:5: c");
    let after = read("a.py:4: b is on line 3\na.py:6: c\na.py:9: c");
    assert_eq!(new_diagnostics(&before, &after).len(), 1);
}
