use super::{Parsed, count, sections};
use lazy_regex::regex;

/// A file that fails outside any test is reported as a test of its own name.
fn node_id(file: Option<&str>, name: &str) -> String {
    match file {
        Some(file) if name.ends_with(file) => file.to_owned(),
        Some(file) => format!("{file}::{name}"),
        None => name.to_owned(),
    }
}

pub fn node_tap(output: &str) -> Option<Parsed> {
    let passed = regex!(r"(?m)^# pass +(\d+)$");
    passed.find(output)?;
    let results =
        sections(output, regex!(r"(?m)^ *(not )?ok \d+ (?:- )?(.*)$"), regex!(r"(?m)^ *(?:\.\.\.$|# |1\.\.)"));
    let failures = results.into_iter().filter_map(|(result, detail)| {
        let is_own_failure = !detail.contains("'subtestsFailed'") && !result[2].contains(" # TODO");
        result.get(1).filter(|_| is_own_failure)?;
        let location = regex!(r"(?m)^ *location: '(.+):\d+:\d+'$").captures(detail);
        let id = node_id(location.as_ref().map(|location| &location[1]), &result[2].replace("\\#", "#"));
        // What a file printed as it died comes before its result, as comments.
        let before = output[..result.get_match().start()].lines().rev().take_while(|line| line.starts_with('#'));
        let mut printed: Vec<_> = before.map(|line| line.trim_start_matches("# ")).collect();
        printed.reverse();
        // The test's own place is the outermost frame, and is printed first.
        let place = location.map_or("", |location| location.get_match().as_str());
        Some((id, format!("{}{}{place}", printed.join("\n"), detail.replacen(place, "", 1))))
    });
    Some(Parsed { passed: Some(count(output, passed)), failures: failures.collect() })
}

pub fn node_spec(output: &str) -> Option<Parsed> {
    let passed = regex!(r"(?m)^ℹ pass (\d+)$");
    passed.find(output)?;
    let (run, listed) = output.split_once("✖ failing tests:").unwrap_or_default();
    let heading = regex!(r"(?m)^test at (.+):\d+:\d+\n✖ (.+?)(?: \([\d.]+ms\))?$");
    let failures = sections(listed, heading, regex!(r"(?m)^npm ")).into_iter().map(|(heading, detail)| {
        let id = node_id(Some(&heading[1]), &heading[2]);
        let printed = if id == heading[1] { run } else { "" };
        (id, format!("{printed}{detail}"))
    });
    Some(Parsed { passed: Some(count(output, passed)), failures: failures.collect() })
}

pub fn mocha(output: &str) -> Option<Parsed> {
    let passed = regex!(r"(?m)^  (\d+) passing \(\d+\w+\)$");
    let listed = &output[passed.find(output)?.end()..];
    let heading = regex!(r"(?m)^  \d+\) ((?:.*\n {7})*.*):$");
    let failures = sections(listed, heading, regex!(r"(?m)^npm ")).into_iter().map(|(heading, detail)| {
        let mut titles = Vec::from_iter(heading[1].lines().map(str::trim));
        // A failed hook stands for the tests of its group.
        titles.pop_if(|last| heading[1].contains('\n') && regex!(r#"^"(?:before|after) \w+" hook"#).is_match(last));
        (titles.join("::"), detail.to_owned())
    });
    Some(Parsed { passed: Some(count(output, passed)), failures: failures.collect() })
}

pub fn jest(output: &str) -> Option<Parsed> {
    let summary = regex!(r"(?m)^Tests: +.*\d+ total$").find(output)?;
    let heading = regex!(r"(?m)^ ?FAIL +(?:\S+ +)??(?:\./)?(\S+\.[cm]?[jt]sx?)(?: \(.*\))?$");
    let mut failures = Vec::new();
    for (file, body) in sections(output, heading, regex!(r"(?m)^(?: ?PASS |Test Suites: )")) {
        for (test, detail) in sections(body, regex!(r"(?m)^  ● (.+)$"), regex!(r"(?m)^Summary of all")) {
            match &test[1] {
                "Console" => {}
                "Test suite failed to run" => failures.push((file[1].to_owned(), detail.to_owned())),
                name => failures.push((format!("{}::{}", &file[1], name.replace(" › ", "::")), detail.to_owned())),
            }
        }
    }
    Some(Parsed { passed: Some(count(summary.as_str(), regex!(r"(\d+) passed"))), failures })
}

pub fn vitest(output: &str) -> Option<Parsed> {
    let summary = regex!(r"(?m)^ +Tests  (?:\d+ \w+.*|no tests)$").find(output)?;
    let heading = regex!(r"(?m)^ FAIL  (?:\|\S+\| )?(.+?)(?: \[ .* \])?$");
    let mut failures = Vec::new();
    // Tests that fail alike are listed together, above one error.
    let mut error = "";
    for (test, detail) in sections(output, heading, regex!(r"(?m)^⎯")).into_iter().rev() {
        error = if detail.trim().is_empty() { error } else { detail };
        failures.insert(0, (test[1].replace(" > ", "::"), error.to_owned()));
    }
    Some(Parsed { passed: Some(count(summary.as_str(), regex!(r"(\d+) passed"))), failures })
}
