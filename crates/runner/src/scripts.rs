//! Finds the step of a package's `test` script that runs the tests, so that a candidate need not wait for the linters.

use serde_json::Value;

use crate::runners;

/// Calls between scripts are expanded only to this depth, so that a cycle terminates.
const DEEPEST_CALL: usize = 4;
/// Parts of the names of scripts and programs that only read the code.
const CHECKER_NAMES: [&str; 6] = ["lint", "standard", "prettier", "typecheck", "tsd", "xo"];
/// The words that come before the name of a script or a program.
const LAUNCHERS: [&str; 6] = ["npm", "pnpm", "yarn", "bun", "npx", "run"];
/// The programs that measure the coverage of the command after them.
const COVERAGE_WRAPPERS: [&str; 2] = ["c8 ", "nyc "];

/// The step of the `test` script in `scripts` that runs the tests. Returns `None` if an earlier step may build
/// something that the tests need, or if a later one runs further tests.
pub fn test_step(scripts: &Value) -> Option<String> {
    let steps = steps_of(scripts, "test", 0);
    let mut rest = steps.iter().skip_while(|step| only_checks(step));
    let first = rest.next()?;
    let is_alone = if runs_tests(first) { !rest.any(|step| runs_tests(step)) } else { steps.len() == 1 };
    is_alone.then(|| without_coverage(first).to_owned())
}

/// The `&&`-separated steps of the script `name` and of its `pre` script. Calls to other scripts are expanded, except
/// for calls to linters and type checkers.
fn steps_of(scripts: &Value, name: &str, depth: usize) -> Vec<String> {
    let mut steps = Vec::new();
    for script in [format!("pre{name}"), name.to_owned()] {
        let Some(line) = scripts[script.as_str()].as_str() else { continue };
        for step in line.split("&&").map(str::trim) {
            if let Some(called) = called_script(step)
                && depth < DEEPEST_CALL
                && scripts[called].is_string()
                && !only_checks(step)
            {
                steps.extend(steps_of(scripts, called, depth + 1));
            } else {
                steps.push(step.to_owned());
            }
        }
    }
    steps
}

/// The name in a step such as `npm run name` or `yarn name`.
fn called_script(step: &str) -> Option<&str> {
    let words: Vec<_> = step.split_whitespace().collect();
    match words[..] {
        ["npm" | "pnpm" | "yarn" | "bun", "run", called] | ["pnpm" | "yarn", called] => Some(called),
        _ => None,
    }
}

fn runs_tests(step: &str) -> bool {
    runners::recognise(step).is_some() || step.contains("borp")
}

/// Whether `step` is a linter or a type checker, which builds nothing.
fn only_checks(step: &str) -> bool {
    let program = step.split_whitespace().find(|word| !LAUNCHERS.contains(word)).unwrap_or_default();
    let names_checker = |part: &str| CHECKER_NAMES.iter().any(|checker| part.ends_with(checker));
    step.contains("--noEmit") || program.split([':', '-']).any(names_checker)
}

/// Takes a coverage wrapper off `step`, unless the wrapper has options of its own.
fn without_coverage(step: &str) -> &str {
    let wrapped = COVERAGE_WRAPPERS.into_iter().find_map(|wrapper| step.strip_prefix(wrapper));
    wrapped.filter(|command| !command.starts_with('-')).unwrap_or(step)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn linters_are_passed_over_and_builds_are_not() {
        for (scripts, expected) in [
            (json!({"test": "./run"}), Some("./run")),
            (json!({"test": "eslint . && tsc --noEmit && c8 mocha test && tsd"}), Some("mocha test")),
            (json!({"test": "npm run lint && npm run unit", "lint": "a && b", "unit": "borp"}), Some("borp")),
            (json!({"test": "jest", "pretest": "yarn lint:js"}), Some("jest")),
            (json!({"test": "jest", "pretest": "tsc"}), None),
            (json!({"test": "yarn unit", "preunit": "make", "unit": "jest"}), None),
            (json!({"test": "cd web && jest"}), None),
            (json!({"test": "jest && mocha"}), None),
            (json!({"test": "npm run test"}), Some("npm run test")),
            (json!({}), None),
        ] {
            assert_eq!(test_step(&scripts).as_deref(), expected, "{scripts}");
        }
    }
}
