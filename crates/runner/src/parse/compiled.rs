use super::{Parsed, count, sections};
use crate::TestId;
use lazy_regex::regex;

pub fn cargo(output: &str) -> Option<Parsed> {
    let passed = regex!(r"(?m)^test result: \w+\. (\d+) passed");
    passed.find(output)?;
    let details = sections(output, regex!(r"(?m)^---- (.+) stdout ----$"), regex!(r"(?m)^failures:$"));
    let lists = regex!(r"(?m)^failures:\n((?:    .+\n)+)").captures_iter(output);
    let mut failures = Vec::new();
    for list in lists {
        for name in list[1].lines().map(str::trim) {
            let detail = details.iter().find(|(heading, _)| &heading[1] == name);
            // A documentation test's line moves with any edit above it.
            let id = regex!(r" \(line \d+\)$").replace(name, "");
            failures.push((id.into_owned(), detail.map_or("", |(_, detail)| detail).to_owned()));
        }
    }
    if regex!(r"process didn't exit successfully: .*\(signal").is_match(output) {
        failures.push((TestId::whole_command().0, output.to_owned()));
    }
    Some(Parsed { passed: Some(count(output, passed)), failures })
}

pub fn go(output: &str) -> Option<Parsed> {
    regex!(r"(?m)^(?:ok|FAIL) +\S+ +(?:[\d.]+s|\(cached\)|\[\w+ failed\])").find(output)?;
    let tests = sections(output, regex!(r"(?m)^--- FAIL: (\S+) .*$"), regex!(r"(?m)^(?:FAIL|=== RUN|--- PASS)"));
    let mut failures: Vec<_> = tests.iter().map(|(test, detail)| (test[1].to_owned(), (*detail).to_owned())).collect();
    if regex!(r"(?m)^(?:FAIL +\S+ +\[\w+ failed\]|fatal error: )").is_match(output) {
        failures.push((TestId::whole_command().0, output.to_owned()));
    }
    // Only `go test -v` names the tests that pass.
    Some(Parsed { passed: None, failures })
}
