use super::{Parsed, count, sections};
use lazy_regex::regex;

pub fn pytest(output: &str) -> Option<Parsed> {
    let summary =
        regex!(r"(?m)^=* ?(?:(?:\d+ \w+(?: \w+)?, )*\d+ \w+(?: \w+)?|no tests ran) in \d[\d.]*s").find_iter(output);
    let summary: Vec<_> = summary.map(|line| line.as_str()).collect();
    let (_, listed) = output.split_once(" short test summary info ").unwrap_or_default();
    if summary.is_empty() && listed.is_empty() {
        return None;
    }
    let heading = regex!(r"(?m)^_+ (?:ERROR at \w+ of |ERROR collecting )?([^_ ].*?|_\w.*?) _+$");
    let mut details = sections(output, heading, regex!(r"(?m)^={3,} "));
    let listing =
        regex!(r"(?m)^(?:FAILED|ERROR|SUBFAIL(?:ED)?(?:\[.*?\])?(?: ?\(.*?\))?) (.+?(?:\[.*?\])?)(?: - .*)?$");
    let failures = listing.captures_iter(listed).map(|line| {
        let title = line[1].split_once("::").map_or(&line[1], |(_, name)| name).replace("::", ".");
        // Tests of one name in several files are listed in the order of their sections.
        let section = details.iter().position(|(heading, _)| heading[1] == title || is_subtest(&heading[1], &title));
        (line[1].to_owned(), section.map_or(&line[0], |index| details.remove(index).1).to_owned())
    });
    let failures = failures.collect();
    let passed = (!summary.is_empty()).then(|| count(&summary.join("\n"), regex!(r"(\d+) passed")));
    Some(Parsed { passed, failures })
}

/// Its heading has its message or its parameters after the test's name.
fn is_subtest(heading: &str, test: &str) -> bool {
    heading.strip_prefix(test).is_some_and(|rest| rest.starts_with(" (") || rest.starts_with(" ["))
}

pub fn unittest(output: &str) -> Option<Parsed> {
    let ran = regex!(r"(?m)^Ran (\d+) tests? in ");
    ran.find(output)?;
    let heading = regex!(r"(?m)^={20,}\n(?:FAIL|ERROR): (\S+) \(([\w.]+)\).*$");
    let mut failures: Vec<_> = sections(output, heading, ran)
        .into_iter()
        .map(|(heading, detail)| {
            let (name, place) = (&heading[1], &heading[2]);
            // Before Python 3.11 the place is the class alone.
            let id = match name {
                _ if place.starts_with("unittest.loader.") => name.to_owned(),
                "setUpClass" | "tearDownClass" | "setUpModule" | "tearDownModule" => place.to_owned(),
                _ => format!("{}.{name}", place.strip_suffix(&format!(".{name}")).unwrap_or(place)),
            };
            (id, detail.to_owned())
        })
        .collect();
    failures.dedup_by(|a, b| a.0 == b.0);
    let not_passed = failures.len() + count(output, regex!(r"(?m)^(?:OK|FAILED) \(.*skipped=(\d+)"));
    Some(Parsed { passed: Some(count(output, ran).saturating_sub(not_passed)), failures })
}
