//! Reports for CI: GitHub's workflow commands, and SARIF 2.1.
//!
//! Lines are those of the files before the patch, since that is the commit on which CI shows them.

use kinglet_base::{ChangeSet, ProjectPath, differences};
use kinglet_runner::Diagnostic;
use serde_json::{Value, json};
use similar::DiffTag;

/// The rule under which SARIF lists the parts of the patch.
const PATCH_RULE: &str = "kinglet-patch";

/// A form in which CI can show what `fix` has found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReportFormat {
    /// Annotations in a GitHub Actions run.
    Github,
    /// The format that code scanning tools exchange.
    Sarif,
}

/// What a run has found, and what it proposes.
#[derive(Default)]
pub struct CiReport {
    pub changes: ChangeSet,
    /// Each finding, with a sentence on what has come of it.
    pub findings: Vec<(Diagnostic, String)>,
}

/// One run of lines that the patch replaces.
struct Hunk<'h> {
    path: &'h ProjectPath,
    /// The first line that is replaced, and the one after the last.
    lines: [usize; 2],
    text: String,
}

impl Hunk<'_> {
    fn message(&self) -> String {
        match self.lines {
            _ if self.text.is_empty() => "Remove this.".to_owned(),
            [first, end] if first == end => format!("Insert above this line:\n{}", self.text),
            _ => format!("Replace this with:\n{}", self.text),
        }
    }

    fn last_line(&self) -> usize {
        self.lines[0].max(self.lines[1] - 1)
    }
}

impl CiReport {
    pub fn render(&self, format: ReportFormat) -> String {
        match format {
            ReportFormat::Github => self.github(),
            ReportFormat::Sarif => format!("{:#}", self.sarif()),
        }
    }

    fn hunks(&self) -> Vec<Hunk<'_>> {
        let mut hunks = Vec::new();
        for change in &self.changes.0 {
            let [before, after] = change.views();
            let [old, new] = [&before, &after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
            for op in differences(&old, &new).into_iter().filter(|op| op.tag() != DiffTag::Equal) {
                let lines = [op.old_range().start + 1, op.old_range().end + 1];
                hunks.push(Hunk { path: &change.path, lines, text: new[op.new_range()].concat() });
            }
        }
        hunks
    }

    fn github(&self) -> String {
        let findings = self.findings.iter().map(|(finding, outcome)| {
            let line = finding.start.line;
            workflow_command(
                "warning",
                &finding.path,
                [line, line],
                &finding.code,
                &format!("{}\n{outcome}", finding.message),
            )
        });
        let hunks = self.hunks().into_iter().map(|hunk| {
            workflow_command("notice", hunk.path, [hunk.lines[0], hunk.last_line()], "Kinglet's patch", &hunk.message())
        });
        findings.chain(hunks).collect()
    }

    fn sarif(&self) -> Value {
        let findings = self.findings.iter().map(|(finding, outcome)| {
            let rule = if finding.code.is_empty() { "finding" } else { &finding.code };
            let line = finding.start.line;
            sarif_result(rule, "warning", &finding.path, [line, line], &format!("{}\n{outcome}", finding.message))
        });
        let hunks = self.hunks().into_iter().map(|hunk| {
            let [first, end] = hunk.lines;
            let mut result = sarif_result(PATCH_RULE, "note", hunk.path, [first, hunk.last_line()], &hunk.message());
            let replacement = json!({
                "deletedRegion": {"startLine": first, "startColumn": 1, "endLine": end, "endColumn": 1},
                "insertedContent": {"text": hunk.text},
            });
            result["fixes"] = json!([{"artifactChanges": [{"artifactLocation": artifact(hunk.path), "replacements": [replacement]}]}]);
            result
        });
        let tool = json!({"driver": {"name": "Kinglet", "version": env!("CARGO_PKG_VERSION")}});
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{"tool": tool, "results": Vec::from_iter(findings.chain(hunks))}],
        })
    }
}

/// Escapes each part, so that no file name or message can end the command or start another.
fn workflow_command(level: &str, path: &ProjectPath, [first, last]: [usize; 2], title: &str, message: &str) -> String {
    let data = |text: &str| text.trim_end().replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let (file, title) = (property(path.as_str()), property(title));
    format!("::{level} file={file},line={first},endLine={last},title={title}::{}\n", data(message))
}

fn sarif_result(rule: &str, level: &str, path: &ProjectPath, [first, last]: [usize; 2], message: &str) -> Value {
    let place =
        json!({"artifactLocation": artifact(path), "region": {"startLine": first.max(1), "endLine": last.max(1)}});
    json!({"ruleId": rule, "level": level, "message": {"text": message}, "locations": [{"physicalLocation": place}]})
}

fn artifact(path: &ProjectPath) -> Value {
    const RESERVED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-');
    json!({"uri": percent_encoding::utf8_percent_encode(path.as_str(), RESERVED).to_string()})
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinglet_base::FileChange;

    fn report() -> CiReport {
        let path = ProjectPath::new("a b,c.py").unwrap();
        let change =
            FileChange { path, before: Some(b"a\r\nb\r\n".to_vec()), after: Some(b"a\r\n::x 5%\r\n".to_vec()) };
        CiReport { changes: ChangeSet(vec![change]), findings: Vec::new() }
    }

    #[test]
    fn names_and_code_stay_text_in_a_workflow_command() {
        let expected =
            "::notice file=a b%2Cc.py,line=2,endLine=2,title=Kinglet's patch::Replace this with:%0A::x 5%25\n";
        assert_eq!(report().render(ReportFormat::Github), expected);
    }

    #[test]
    fn sarif_holds_the_patch_as_a_fix() {
        let sarif = report().sarif();
        let change = &sarif["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0];
        assert_eq!(change["artifactLocation"]["uri"], "a%20b%2Cc.py");
        let region = json!({"startLine": 2, "startColumn": 1, "endLine": 3, "endColumn": 1});
        assert_eq!(change["replacements"], json!([{"deletedRegion": region, "insertedContent": {"text": "::x 5%\n"}}]));
    }
}
