//! Reads JUnit XML, which pytest, Maven and Gradle write. It names every test, where their output names only some.

use roxmltree::{Document, Node};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::{Status, TestId};

/// The name of pytest's report, in the temporary folder of a trial tree.
pub const PYTEST_REPORT: &str = "pytest-report.xml";
const LARGEST_REPORT: u64 = 64 << 20;
/// Deep enough for `module/module/build/test-results/test/TEST-a.xml`.
const DEEPEST_REPORT: usize = 7;

/// One `<testcase>`.
#[derive(Debug, PartialEq, Eq)]
pub struct Case {
    pub id: TestId,
    pub status: Status,
    /// What was said of its failures.
    pub detail: String,
}

/// The cases in pytest's report, which is removed so that the next run cannot be taken for this one.
pub fn take_pytest_report(temporary: &Path) -> Vec<Case> {
    let file = temporary.join(PYTEST_REPORT);
    let cases = read(&file);
    let _ = fs::remove_file(file);
    cases
}

/// The cases in the reports that Maven or Gradle has written under `folder` since `started`.
pub fn java_reports(folder: &Path, started: SystemTime) -> Vec<Case> {
    let walker =
        ignore::WalkBuilder::new(folder).standard_filters(false).hidden(true).max_depth(Some(DEEPEST_REPORT)).build();
    let is_report = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_fresh = || file.metadata().and_then(|file| file.modified()).is_ok_and(|at| at >= started);
        name.starts_with("TEST-") && name.ends_with(".xml") && is_fresh()
    };
    walker.flatten().map(ignore::DirEntry::into_path).filter(is_report).flat_map(|file| read(&file)).collect()
}

fn read(file: &Path) -> Vec<Case> {
    let is_plain = file.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_REPORT);
    let text = is_plain.then(|| fs::read_to_string(file).ok()).flatten();
    text.map_or(Vec::new(), |text| cases(&text))
}

fn cases(xml: &str) -> Vec<Case> {
    let Ok(document) = Document::parse(xml) else { return Vec::new() };
    document.descendants().filter(|node| node.has_tag_name("testcase")).filter_map(case).collect()
}

fn case(node: Node) -> Option<Case> {
    let name = node.attribute("name")?;
    let id = match node.attribute("classname").unwrap_or_default() {
        "" => name.to_owned(),
        class => format!("{class}::{name}"),
    };
    let failures = node.children().filter(|child| child.has_tag_name("failure") || child.has_tag_name("error"));
    let details: Vec<_> = failures.map(|it| it.text().or(it.attribute("message")).unwrap_or_default()).collect();
    let status = if !details.is_empty() {
        Status::Failed(details.len())
    } else if node.children().any(|child| child.has_tag_name("skipped")) {
        Status::Skipped
    } else {
        Status::Passed
    };
    Some(Case { id: TestId(id), status, detail: details.join("\n") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_case_has_its_class_and_the_number_of_its_failures() {
        let xml = r#"<testsuite><testcase classname="shop.CartTest" name="adds"/>
            <testcase classname="shop.CartTest" name="later"><skipped/></testcase>
            <testcase name="rounds"><failure message="1 &lt; 2"/><error>at Cart.java:7</error></testcase></testsuite>"#;
        let found: Vec<_> = cases(xml).into_iter().map(|case| (case.id.0, case.status, case.detail)).collect();
        let expected = [
            ("shop.CartTest::adds", Status::Passed, ""),
            ("shop.CartTest::later", Status::Skipped, ""),
            ("rounds", Status::Failed(2), "1 < 2\nat Cart.java:7"),
        ];
        assert_eq!(found, expected.map(|(id, status, detail)| (id.to_owned(), status, detail.to_owned())));
        assert_eq!(cases("<testsuite><testcase"), []);
    }
}
