//! Reads JUnit XML, which pytest, Maven, Gradle, CTest and nextest write. The XML names every test, whereas their console output names
//! only some.

use roxmltree::{Document, Node};
use std::fs;
use std::path::Path;

use crate::{TestId, TestStatus};

/// A report of more bytes than this is not read.
const MAX_REPORT_BYTES: u64 = 64 << 20;

/// One `<testcase>` of a report.
#[derive(Debug, PartialEq, Eq)]
pub struct TestCase {
    /// The test's class and name, as `class::name`.
    pub id: TestId,
    pub status: TestStatus,
    /// The text of all of its failures.
    pub detail: String,
}

/// The cases in the report at `file`. There are none if it is missing, malformed, too large or not a regular file.
pub fn read(file: &Path) -> Vec<TestCase> {
    let is_readable =
        file.symlink_metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_REPORT_BYTES);
    if !is_readable {
        return Vec::new();
    }
    fs::read_to_string(file).map_or(Vec::new(), |xml| cases(&xml))
}

fn cases(xml: &str) -> Vec<TestCase> {
    let Ok(document) = Document::parse(xml) else { return Vec::new() };
    document.descendants().filter(|node| node.has_tag_name("testcase")).filter_map(case).collect()
}

fn case<'a>(node: Node<'a, 'a>) -> Option<TestCase> {
    let name = node.attribute("name")?;
    let id = match node.attribute("classname").unwrap_or_default() {
        class if class.is_empty() || class == name => name.to_owned(),
        class => format!("{class}::{name}"),
    };
    // CTest lists a test whose program was not built as skipped, and has a failure's text in the test's output.
    let is_unbuilt = |child: &Node| child.attribute("message") == Some("Unable to find executable");
    let printed = node.children().find(|child| child.has_tag_name("system-out")).and_then(|output| output.text());
    let failures = node
        .children()
        .filter(|child| child.has_tag_name("failure") || child.has_tag_name("error") || is_unbuilt(child));
    let message_of =
        |failure: Node<'a, 'a>| failure.attribute("message").filter(|message| !["", "Failed"].contains(message));
    let details: Vec<_> =
        failures.map(|failure| failure.text().or(message_of(failure)).or(printed).unwrap_or_default()).collect();
    let status = if !details.is_empty() {
        TestStatus::Failed(details.len())
    } else if node.children().any(|child| child.has_tag_name("skipped")) {
        TestStatus::Skipped
    } else {
        TestStatus::Passed
    };
    Some(TestCase { id: TestId(id), status, detail: details.join("\n") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_case_has_its_class_and_the_number_of_its_failures() {
        let xml = r#"<testsuite><testcase classname="shop.CartTest" name="adds"/>
            <testcase classname="shop.CartTest" name="later"><skipped/></testcase>
            <testcase name="rounds"><failure message="1 &lt; 2"/><error>at Cart.java:7</error></testcase>
            <testcase classname="ships" name="ships"><failure message=""/><system-out>a.c:3: no</system-out></testcase></testsuite>"#;
        let found: Vec<_> = cases(xml).into_iter().map(|case| (case.id.0, case.status, case.detail)).collect();
        let expected = [
            ("shop.CartTest::adds", TestStatus::Passed, ""),
            ("shop.CartTest::later", TestStatus::Skipped, ""),
            ("rounds", TestStatus::Failed(2), "1 < 2\nat Cart.java:7"),
            ("ships", TestStatus::Failed(1), "a.c:3: no"),
        ];
        assert_eq!(found, expected.map(|(id, status, detail)| (id.to_owned(), status, detail.to_owned())));
        assert_eq!(cases("<testsuite><testcase"), []);
    }
}
