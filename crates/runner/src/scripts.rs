//! Finds the step of a package's `test` script that runs the tests, so that a candidate need not wait for the linters.

use serde_json::Value;

use crate::narrow::Framework;

const DEEPEST_CALL: usize = 4;
/// Parts of the names of scripts and programs that only read the code.
const CHECKERS: [&str; 6] = ["lint", "standard", "prettier", "typecheck", "tsd", "xo"];

/// `None` if an earlier step may build something that the tests need.
pub fn test_step(scripts: &Value) -> Option<String> {
    let steps = steps_of(scripts, "test", 0);
    let mut rest = steps.iter().skip_while(|step| only_checks(step));
    let first = rest.next()?;
    let is_runner = |step: &String| Framework::of(step).is_some() || step.contains("borp");
    let is_alone = if is_runner(first) { !rest.any(is_runner) } else { steps.len() == 1 };
    is_alone.then(|| without_coverage(first).to_owned())
}

/// With the scripts that it calls written out. A checker's script stays one step.
fn steps_of(scripts: &Value, name: &str, depth: usize) -> Vec<String> {
    let lines = [format!("pre{name}"), name.to_owned()].map(|name| scripts[name].as_str());
    let steps = lines.into_iter().flatten().flat_map(|line| line.split("&&")).map(str::trim);
    let expanded = steps.flat_map(|step| match Vec::from_iter(step.split_whitespace())[..] {
        ["npm" | "pnpm" | "yarn" | "bun", "run", called] | ["pnpm" | "yarn", called]
            if depth < DEEPEST_CALL && scripts[called].is_string() && !only_checks(step) =>
        {
            steps_of(scripts, called, depth + 1)
        }
        _ => vec![step.to_owned()],
    });
    expanded.collect()
}

fn only_checks(step: &str) -> bool {
    let mut words = step.split_whitespace();
    let program = words.find(|word| !["npm", "pnpm", "yarn", "bun", "npx", "run"].contains(word)).unwrap_or_default();
    step.contains("--noEmit")
        || CHECKERS.iter().any(|checker| program.split([':', '-']).any(|it| it.ends_with(checker)))
}

fn without_coverage(step: &str) -> &str {
    let inner = ["c8 ", "nyc "].into_iter().find_map(|wrapper| step.strip_prefix(wrapper));
    inner.filter(|inner| !inner.starts_with('-')).unwrap_or(step)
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
