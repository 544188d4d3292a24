//! Each kind of fault that real packages ship is mended from evidence alone, with no model.

use crate::support::{Project, path};
use crate::{mended, node, project, python};

/// Checks that `from` in the code becomes `to`, and that nothing else changes.
#[track_caller]
fn mends(make: fn(&str, &[&str]) -> Project, code: &str, checks: &[&str], from: &str, to: &str) {
    assert_eq!(mended(&make(code, checks)), code.replace(from, to));
}

#[test]
fn a_missing_early_return() {
    let code = "def f(items):\n    return sum(items) / len(items)\n";
    let checks = ["assert f([2, 4]) == 3", "assert f([5]) == 5", "assert f([]) is None"];
    mends(python, code, &checks, "    return", "    if not items:\n        return None\n    return");
}

#[test]
fn a_missing_validation_with_the_message_that_the_test_demands() {
    let code = "def f(width):\n    return \"-\" * width\n";
    let demand = "with pytest.raises(ValueError, match='negative width'):\n        f(-3)";
    let guard = "    if width < 0:\n        raise ValueError(\"negative width\")\n    return";
    mends(python, code, &["assert f(2) == '--'", "assert f(0) == ''", demand], "    return", guard);
}

#[test]
fn a_missing_warning_brings_its_import() {
    let code = "import os\n\ndef f(name, mode):\n    return os.path.join(name, mode or \"r\")\n";
    let checks = [
        "assert f('a', 'w') == 'a/w'",
        "with pytest.warns(DeprecationWarning, match='no mode'):\n        f('a', None)",
    ];
    let guard =
        "    if mode is None:\n        warnings.warn(\"no mode\", DeprecationWarning, stacklevel=2)\n    return";
    let expected = code.replace("    return", guard).replace("import os\n", "import os\nimport warnings\n");
    assert_eq!(mended(&python(code, &checks)), expected);
}

#[test]
fn an_exception_that_is_not_converted() {
    let code = "class Malformed(Exception):\n    pass\n\ndef f(text):\n    return int(text)\n";
    let checks = ["assert f('3') == 3", "with pytest.raises(Malformed, match='not a number'):\n        f('x')"];
    let handler = "    try:\n        return int(text)\n    except ValueError:\n        raise Malformed(\"not a number\") from None\n";
    mends(python, code, &checks, "    return int(text)\n", handler);
}

#[test]
fn a_parameter_that_is_neither_taken_nor_passed_on() {
    let code = "def cut(text, strict=False):\n    return [part for part in text.split(',') if part or strict]\n\n\
        def f(text):\n    return cut(text.lower())\n";
    let fixed =
        mended(&python(code, &["assert f('A,,b') == ['a', 'b']", "assert f('A,,b', strict=True) == ['a', '', 'b']"]));
    assert!(fixed.contains("def f(text, strict=") && fixed.contains("return cut(text.lower(), strict"), "{fixed}");
}

#[test]
fn truthiness_where_a_test_for_nothing_was_meant() {
    let code = "def f(items, limit=None):\n    if limit:\n        return items[:limit]\n    return items\n";
    let checks = ["assert f([1, 2]) == [1, 2]", "assert f([1, 2], 1) == [1]", "assert f([1, 2], 0) == []"];
    mends(python, code, &checks, "if limit:", "if limit is not None:");
}

#[test]
fn a_condition_that_lacks_a_clause() {
    let code = "def f(value):\n    if isinstance(value, int):\n        return 'whole'\n    return 'other'\n";
    let checks =
        ["assert f(3) == f(0) == f(1) == 'whole'", "assert f('a') == 'other'", "assert f(True) == f(False) == 'other'"];
    let fixed = mended(&python(code, &checks));
    assert!(fixed.contains("isinstance(value, bool)") || fixed.contains("type(value) is int"), "{fixed}");
}

#[test]
fn a_table_that_lacks_a_row() {
    let code = "SHORT = {\n    'cm': 'cm',\n    'km': 'km',\n}\n\ndef f(unit):\n    return SHORT[unit] * 2\n";
    mends(
        python,
        code,
        &["assert f('cm') == 'cmcm'", "assert f('mm') == 'mmmm'"],
        "'km',\n",
        "'km',\n    'mm': 'mm',\n",
    );
}

#[test]
fn one_mistake_in_two_functions() {
    let code = "def f(a):\n    return a.strip().upper()\n\ndef g(b):\n    return [b.upper(), b]\n";
    mends(python, code, &["assert f(' Ab') == 'ab'", "assert g('Cd') == ['cd', 'Cd']"], "upper", "lower");
}

#[test]
fn a_missing_guard_in_javascript() {
    let code = "function f(user) {\n  return user.name.trim();\n}\nmodule.exports = { f };\n";
    let checks = ["assert.equal(f({ name: ' a' }), 'a')", "assert.throws(() => f({ name: '' }), RangeError)"];
    let fixed = mended(&node(code, &checks));
    assert!(fixed.contains("  if (!user.name) {\n    throw new RangeError("), "{fixed}");
}

#[test]
fn a_missing_guard_in_typescript() {
    let code = "export function mean(items: number[]): number {\n  return items.reduce((a, b) => a + b, 0) / items.length;\n}\n";
    let tests = "import { mean } from './lib';\nit('averages', () => {\n  expect(mean([2, 4])).toBe(3);\n});\n\
        it('takes none', () => {\n  expect(mean([])).toBe(0);\n});\n";
    let project = project(&[
        ("lib.ts", code),
        ("lib.test.ts", tests),
        ("package.json", r#"{"scripts": {"test": "vitest --globals"}}"#),
    ]);
    assert_eq!(
        mended(&project),
        code.replace("  return items", "  if (!items.length) {\n    return 0;\n  }\n  return items")
    );
    assert_eq!(project.workspace.read(&path("lib.ts")).unwrap().unwrap(), code.as_bytes());
}
