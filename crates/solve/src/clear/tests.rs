//! What the templates make of single findings. No checker runs here; `tests/cli/checks.rs` has the real ones.

use kinglet_base::ProjectPath;
use kinglet_lang::{line_number, line_start};
use kinglet_runner::{Diagnostic, Position};

use super::candidate::{Basis, Candidate, Origin, Spot};
use super::propose::by_template;
use super::screen;
use super::unfinished::UnfinishedChange;
use crate::edit::Edit;
use crate::operation::testing::with_draft;

/// A finding in `code`, whose place is marked with `‸`.
#[derive(Default)]
struct Case<'c> {
    file: &'c str,
    code: &'c str,
    rule: &'c str,
    message: &'c str,
    /// The lines that the user has removed, and those that they have added.
    unfinished: Option<(&'c str, &'c str)>,
}

impl Case<'_> {
    fn with_spot<T>(&self, work: impl FnOnce(&Spot) -> T) -> T {
        let offset = self.code.find('‸').unwrap();
        let text = self.code.replace('‸', "");
        let column = text[line_start(&text, offset)..offset].chars().count() + 1;
        let finding = Diagnostic {
            path: ProjectPath::new(self.file).unwrap(),
            start: Position { line: line_number(&text, offset), column },
            code: self.rule.to_owned(),
            message: self.message.to_owned(),
            ..Diagnostic::default()
        };
        let unfinished = UnfinishedChange::of_hunks(Vec::from_iter(
            self.unfinished.map(|(old, new)| (old.to_owned(), new.to_owned())),
        ));
        with_draft(&[(self.file, &text)], |draft| {
            let source = draft.source(&finding.path).unwrap();
            let anatomy = source.syntax().anatomy(&(0..text.len()));
            work(&Spot::new(&finding, source, &anatomy, draft, &unfinished))
        })
    }

    /// The file with the first candidate that passes the screen.
    fn mended(&self) -> Option<(String, Basis)> {
        self.with_spot(|spot| {
            by_template(spot).iter().find_map(|candidate| {
                let hunks = screen::hunks_of(spot, candidate).unwrap().ok()?;
                Some((Edit::joined(spot.text(), &hunks)?.apply(spot.text())?, candidate.basis))
            })
        })
    }
}

/// Each row has a rule, a message, the marked code and what it becomes, which is empty if it is to be left.
#[track_caller]
fn check(file: &str, rows: &[[&str; 4]]) {
    for &[rule, message, code, expected] in rows {
        let mended = Case { file, code, rule, message, unfinished: None }.mended();
        assert_eq!(mended.map_or(String::new(), |(text, _)| text), expected, "{rule} in {code}");
    }
}

#[test]
fn pythons_lint_is_mended_by_pattern() {
    check(
        "a.py",
        &[
            ["E231", "", "f('é'‸,b)\n", "f('é', b)\n"],
            ["E302", "", "x = 1\n# Why.\n‸def f(): pass\n", "x = 1\n\n\n# Why.\ndef f(): pass\n"],
            ["F401", "'a.c' imported but unused", "‸from a import b, c, d\n", "from a import b, d\n"],
            ["F401", "'os' imported but unused", "‸import os\nx = 1\n", "x = 1\n"],
            ["F841", "local variable 'x' is assigned", "def f():\n    ‸x = g()\n", "def f():\n    g()\n"],
            [
                "F841",
                "local variable 'x' is assigned",
                "async def f():\n    ‸x = await g\n",
                "async def f():\n    await g\n",
            ],
            ["W291", "", "x = '''a‸  \nb'''\n", ""],
            ["F401", "'a' imported but unused", "try:\n    ‸import a\n    b = 1\nexcept E:\n    b = 0\n", ""],
            [
                "PERF401",
                "Use a list comprehension",
                "a = []\nfor x in y:\n    ‸a.append(x + 1)\n",
                "a = [x + 1 for x in y]\n",
            ],
            [
                "PERF401",
                "Use a list comprehension",
                "a = []\nfor x in y:\n    ‸b.append(f(x))\n",
                "a = []\nb.extend(f(x) for x in y)\n",
            ],
            [
                "E722",
                "",
                "try:\n    f()\n‸except:\n    g()\n    raise\n",
                "try:\n    f()\nexcept BaseException:\n    g()\n    raise\n",
            ],
            [
                "B904",
                "",
                "try:\n    f()\nexcept A:\n    ‸raise B()\n",
                "try:\n    f()\nexcept A as err:\n    raise B() from err\n",
            ],
            ["UP031", "", "x = ‸'%s {%d}%%' % (a, b)\n", "x = f'{a} {{{int(b)}}}%'\n"],
            ["UP031", "", "x = ‸'%(a)s' % b\n", ""],
            ["E741", "", "def f(a):\n    return [l.x for ‸l in a]\n", "def f(a):\n    return [item.x for item in a]\n"],
            [
                "SIM102",
                "",
                "def g():\n  ‸if a or b:\n    # Why.\n    if c:\n      f()\n",
                "def g():\n  if (a or b) and c:\n    # Why.\n    f()\n",
            ],
            ["C413", "", "x = ‸list(sorted(f(a), key=b))\n", "x = sorted(f(a), key=b)\n"],
            ["C401", "", "x = ‸set(a[0] for a in b)\n", "x = {a[0] for a in b}\n"],
            ["C420", "", "x = ‸{a: [] for a in b}\n", ""],
            ["E741", "", "def f(‸l):\n    return l\n", ""],
        ],
    );
}

#[test]
fn a_long_line_is_broken_only_where_that_changes_nothing() {
    let message = "Line too long (40 > 24)";
    check(
        "a.py",
        &[
            ["E501", message, "# one two three four fiv‸e six\n", "# one two three four\n# five six\n"],
            ["E501", message, "total = add(first, secon‸d_one)\n", "total = add(\n    first, second_one\n)\n"],
            [
                "E501",
                message,
                "name = 'one two three fo‸ur five six'\n",
                "name = (\n    'one two three '\n    'four five six'\n)\n",
            ],
            ["E501", message, "x = '''\none = two(three, four, f‸ive)\n'''\n", ""],
        ],
    );
}

#[test]
fn a_missing_value_is_checked_only_where_the_code_would_fail_on_it() {
    let message = "Item \"None\" of \"A | None\" has no attribute \"b\"";
    check(
        "a.py",
        &[
            ["", message, "def f(a):\n    return ‸a.b\n", "def f(a):\n    assert a is not None\n    return a.b\n"],
            ["", message, "def f(a, c):\n    return (\n        ‸a.b\n        if c\n        else 0\n    )\n", ""],
            ["", message, "def f(a, c):\n    return c and ‸a.b\n", ""],
            ["", message, "def f(a, c):\n    return ‸a.b if c else 0\n", ""],
            [
                "",
                message,
                "def f(a):\n    try:\n        return ‸a.b\n    except AttributeError:\n        return 0\n",
                "",
            ],
        ],
    );
}

#[test]
fn javascript_keeps_its_meaning() {
    check(
        "a.ts",
        &[
            ["eqeqeq", "", "if (a ‸== null) f()\n", "if ((a === null || a === undefined)) f()\n"],
            ["eqeqeq", "", "if (a ‸== 0) f()\n", ""],
            [
                "TS2532",
                "Object is possibly 'undefined'.",
                "function f() {\n  return ‸a[i] << 8\n}\n",
                "function f() {\n  return (a[i] ?? 0) << 8\n}\n",
            ],
            ["TS6133", "", "f((‸a: number, b) => b)\n", "f((_a: number, b) => b)\n"],
            [
                "TS7030",
                "Not all code paths return",
                "function ‸f(a) {\n  if (a) return 1\n}\n",
                "function f(a) {\n  if (a) return 1\n  return undefined\n}\n",
            ],
            ["TS6133", "", "import { a } from 'a'\nfunction f() {\n  const [‸b, c] = a()\n}\n", ""],
            ["TS6133", "", "const ‸a = await b\n", ""],
            [
                "TS18048",
                "'a' is possibly 'undefined'.",
                "function f() {\n  if (b) ‸a.c()\n}\n",
                "function f() {\n  if (b) a?.c()\n}\n",
            ],
            [
                "TS4114",
                "",
                "class A extends B {\n  public async ‸f() {}\n}\n",
                "class A extends B {\n  public override async f() {}\n}\n",
            ],
            [
                "no-shadow",
                "",
                "const s = 1\nf(function (‸s) { return s.s })\n",
                "const s = 1\nf(function (innerS) { return innerS.s })\n",
            ],
            ["no-shadow", "", "const s = 1\nf(function (‸s) { return { s } })\n", ""],
        ],
    );
}

#[test]
fn a_new_parameter_gets_a_namesake_then_the_constant_that_it_replaced_then_a_neutral_value() {
    let callee = "fn pad(width: usize, fill: u8, text: &str) {}\n";
    let new_signature = ("fn pad(width: usize, text: &str) {}\n", callee);
    let with_body = (
        "fn pad(width: usize, text: &str) {}\n put(32)\n",
        "fn pad(width: usize, fill: u8, text: &str) {}\n put(fill)\n",
    );
    for (caller, unfinished, value, basis) in [
        ("fn f(fill: u8) { ‸pad(3, \"a,b\") }\n", new_signature, "fill", Basis::Exact),
        ("fn f() { ‸pad(3, \"a,b\") }\n", with_body, "32", Basis::Exact),
        ("fn f() { assert!(‸pad(3, \"a,b\")) }\n", new_signature, "0", Basis::Assumed),
    ] {
        let code = format!("{callee}{caller}");
        let message = "this function takes 3 arguments but 2 arguments were supplied";
        let case = Case { file: "a.rs", code: &code, rule: "E0061", message, unfinished: Some(unfinished) };
        assert_eq!(case.mended(), Some((code.replace("‸pad(3,", &format!("pad(3, {value},")), basis)));
    }
}

#[test]
fn a_new_error_result_is_passed_on_and_never_dropped() {
    let callee = "package a\n\nfunc load() (int, error) { return 1, nil }\n\n";
    let message = "assignment mismatch: 1 variable but load returns 2 values";
    let passing = format!("{callee}func f() (string, error) {{\n\t‸n := load()\n\treturn g(n)\n}}\n");
    let checked = passing.replace("‸n := load()", "n, err := load()\n\tif err != nil {\n\t\treturn \"\", err\n\t}");
    let unable = format!("{callee}func f() int {{\n\t‸n := load()\n\treturn n\n}}\n");
    let nested = passing.replace("‸n := load()\n\treturn g(n)", "return g(‸load())");
    let hoisted = checked.replace("n, err :=", "result, err :=").replace("g(n)", "g(result)");
    check(
        "a.go",
        &[["", "multiple-value load() (value of type (int, error)) in single-value context", &nested, &hoisted]],
    );
    check("a.go", &[["", message, &passing, &checked], ["", message, &unable, ""]]);
}

#[test]
fn nothing_may_silence_a_checker() {
    for (file, code, new) in [
        ("a.py", "‸x = f()\n", "x = f()  # noqa"),
        ("a.py", "‸x = f()\n", "x: Any = f()"),
        ("a.ts", "‸f(a.b)\n", "f(a!.b)"),
        ("a.ts", "‸f(a)\n", "f(a as B)"),
        ("a.rs", "fn f() {\n‸g(a)\n}\n", "g(a.unwrap())"),
        ("a.go", "package a\nfunc f() {\n‸a := g()\n}\n", "a, _ := g()"),
    ] {
        let screened = Case { file, code, ..Case::default() }.with_spot(|spot| {
            screen::hunks_of(spot, &Candidate::tested(Edit::new(spot.line(), new)).by(Origin::Model)).unwrap()
        });
        assert_eq!(screened, Err("the edit that was found would only silence it"), "{new}");
    }
}

#[test]
fn the_model_may_rearrange_code_but_not_change_its_values_or_decisions() {
    let case = Case { file: "a.py", code: "‸x\n", message: "Use `max` instead", ..Case::default() };
    for (new, is_kept) in [
        ("y = max(f(a, 2), b < c)", true),
        ("y = max(f(a, 3), b < c)", false),
        ("y = max(f(a, 2), b <= c)", false),
        ("y = max(a, 2, b < c)", false),
    ] {
        assert_eq!(case.with_spot(|spot| screen::keeps_substance(spot, "y = [f(a, 2), b < c]", new)), is_kept, "{new}");
    }
}
