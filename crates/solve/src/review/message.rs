//! Puts the facts of a diff into a commit message.

use kinglet_base::wording::{count, excerpt, list};
use kinglet_model::reading;

use super::facts::{Action, Area, Fact, Facts};

/// A plain message grows less specific until it has at most this many bytes.
const MAX_PLAIN_BYTES: usize = 72;
const MAX_DRAFT_BYTES: usize = 100;
/// A model is told this many facts.
const MAX_LISTED_FACTS: usize = 8;

impl Facts<'_> {
    /// Whether the plain message says all that there is to say, as it does of one new value or name.
    pub fn speak_for_themselves(&self) -> bool {
        let is_exact = |action: &Action| {
            matches!(action, Action::SetValue { .. } | Action::Rename { .. } | Action::MoveFile { .. })
        };
        matches!(self.main()[..], [only] if is_exact(&only.action))
    }

    /// Lists the facts for a model, one to a line.
    pub fn listed(&self) -> String {
        let first = self.all.iter().take(MAX_LISTED_FACTS);
        let mut lines: Vec<_> = first.map(|fact| format!("- {}", sentence(&[fact], true))).collect();
        if self.all.len() > MAX_LISTED_FACTS {
            lines.push(format!("- and {} more", self.all.len() - MAX_LISTED_FACTS));
        }
        match self.all.iter().map(|fact| fact.area).min() {
            Some(Area::Tests) if !self.touches(Area::Documentation) => lines.push("- Only tests change".to_owned()),
            Some(Area::Documentation) => lines.push("- Only documentation changes".to_owned()),
            _ => {}
        }
        lines.join("\n")
    }

    /// Returns the most specific true message that fits on a line. It is `None` if the diff is empty.
    pub fn plain_message(&self) -> Option<String> {
        let main = self.main();
        let mut paths: Vec<_> = main.iter().map(|fact| &fact.path).collect();
        paths.sort();
        paths.dedup();
        let verb = match &main.first()?.action {
            action if main.iter().any(|fact| fact.action != *action) => "Update",
            Action::AddFile => "Add",
            Action::RemoveFile => "Remove",
            _ => "Update",
        };
        let by_names = format!("{verb} {}", list(paths.iter().map(|path| path.file_name())));
        let messages = [sentence(&main, paths.len() == 1), sentence(&main, false), by_names];
        let fitting = messages.into_iter().find(|message| message.len() <= MAX_PLAIN_BYTES);
        Some(fitting.unwrap_or_else(|| format!("{verb} {}", count(paths.len(), "file"))))
    }

    pub(super) fn touches(&self, area: Area) -> bool {
        self.all.iter().any(|fact| fact.area == area)
    }

    /// Returns the facts about code. If there are none, returns those about tests, or else documentation.
    pub(super) fn main(&self) -> Vec<&Fact> {
        self.all.iter().filter(|fact| fact.area == self.all[0].area).collect()
    }
}

/// Joins `facts` into one imperative. If `names_file`, they are all about one file.
fn sentence(facts: &[&Fact], names_file: bool) -> String {
    let mut clauses = Vec::new();
    let mut previous_verb = "";
    for fact in facts {
        let (verb, object) = clause(fact);
        clauses.push(if verb == previous_verb { object } else { format!("{verb} {object}") });
        previous_verb = verb;
    }
    let last = clauses.pop().unwrap_or_default();
    let mut text = if clauses.is_empty() { last } else { format!("{} and {last}", clauses.join(", ")) };
    if names_file && let Some(preposition) = facts.last().and_then(|fact| preposition(&fact.action)) {
        text += &format!(" {preposition} {}", facts[0].path.file_name());
    }
    if let Some(initial) = text.get_mut(..1) {
        initial.make_ascii_uppercase();
    }
    text
}

/// Returns a fact's verb and its object.
pub(super) fn clause(fact: &Fact) -> (&'static str, String) {
    let path = &fact.path;
    match &fact.action {
        Action::AddFile => ("add", path.to_string()),
        Action::RemoveFile => ("remove", path.to_string()),
        Action::MoveFile { from } if from.folder() == path.folder() => ("rename", format!("{from} to {path}")),
        Action::MoveFile { from } => ("move", format!("{from} to {path}")),
        Action::EditFile => ("update", path.to_string()),
        Action::Add(name) => ("add", name.clone()),
        Action::Remove(name) => ("remove", name.clone()),
        Action::Change(name) => ("change", name.clone()),
        Action::Rename { from, to } => ("rename", format!("{from} to {to}")),
        Action::SetValue { name, from, to } => ("change", format!("{name} from {from} to {to}")),
    }
}

/// Returns the word that leads from a fact's object to its file, unless the object is that file.
fn preposition(action: &Action) -> Option<&'static str> {
    match action {
        Action::Add(_) => Some("to"),
        Action::Remove(_) => Some("from"),
        Action::Change(_) | Action::Rename { .. } | Action::SetValue { .. } => Some("in"),
        Action::AddFile | Action::RemoveFile | Action::MoveFile { .. } | Action::EditFile => None,
    }
}

/// Reads the message that a model has drafted, from JSON or from the first line that is no preamble.
pub fn read_commit_message(reply: &str) -> Option<String> {
    let json = reading::value(reply).unwrap_or_default();
    let message = json["message"].as_str().unwrap_or(reply);
    let mut lines = message.lines().map(|line| line.trim_matches(['`', '"', ' ']));
    let line = lines.find(|line| !line.is_empty() && !line.ends_with(':'))?;
    Some(excerpt(line.trim_end_matches('.'), MAX_DRAFT_BYTES))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::{ChangedFile, Diff, diff_of};

    const FEE: &str = "def fee(days):\n    return days * 2\n";

    #[test]
    fn the_plain_message_says_what_the_diff_does() {
        let more = format!("import math\n\n{FEE}\ndef due(day):\n    return math.ceil(day)\n");
        let renamed = FEE.replace("fee", "fine");
        let cases: &[(&[ChangedFile], &str)] = &[
            (&[("lib/loans.py", "LOAN_DAYS = 21\n", "LOAN_DAYS = 14\n")], "Change LOAN_DAYS from 21 to 14 in loans.py"),
            (&[("a.rs", "pub const N: u8 = 1;\n", "pub const N: u8 = 2;\n")], "Change N from 1 to 2 in a.rs"),
            (
                &[("a.json", "{\n \"on\": true\n}\n", "{\n \"on\": false\n}\n")],
                "Change on from true to false in a.json",
            ),
            (&[("a.py", "PASSWORD = 'a'\n", "PASSWORD = 'b'\n")], "Change PASSWORD in a.py"),
            (&[(".env", "A=1\n", "A=2\n")], "Update .env"),
            (&[("a.py", FEE, &more), ("tests/test_a.py", "", "x = 1\n")], "Add due to a.py"),
            (&[("a.py", &more, FEE)], "Remove due from a.py"),
            (&[("a.py", FEE, &more.replace("* 2", "* 3"))], "Change fee and add due to a.py"),
            (&[("a.py", FEE, &renamed), ("b.py", "x = fee(1)\n", "x = fine(1)\n")], "Rename fee to fine in a.py"),
            (&[("a.js", "class A {\n  f() {}\n}\n", "class Bé {\n  f() {}\n}\n")], "Rename A to Bé in a.js"),
            (&[("a.go", "package a\nfunc F() {}\n", "package a\nfunc F() { g() }\n")], "Change F in a.go"),
            (&[("a.py", FEE, &format!("\n{FEE}"))], "Update a.py"),
            (&[("README.md", "# A\nx\n", "# A\ny\n")], "Update README.md"),
            (&[("a.py", "", FEE), ("b.py", "", FEE), ("c.py", FEE, "")], "Add a.py, b.py and remove c.py"),
            (&[], ""),
        ];
        for (files, message) in cases {
            assert_eq!(Facts::of(&diff_of(files)).plain_message().unwrap_or_default(), *message);
        }
    }

    #[test]
    fn a_large_change_gets_a_short_message() {
        let names: Vec<_> = (0..12).map(|number| format!("a_rather_long_name_{number}.py")).collect();
        let diff = diff_of(&names.iter().map(|name| (name.as_str(), "", FEE)).collect::<Vec<_>>());
        assert_eq!(Facts::of(&diff).plain_message().unwrap(), "Add 12 files");
        assert!(Facts::of(&diff).listed().ends_with("_7.py\n- and 4 more"));
    }

    #[test]
    fn one_new_value_or_name_needs_no_model() {
        let moved = Diff::parse("diff --git a/a.py b/x/a.py\nrename from a.py\nrename to x/a.py\n");
        let moved = moved.with_contents(|_| Some(FEE.into()));
        assert_eq!(Facts::of(&moved).plain_message().unwrap(), "Move a.py to x/a.py");
        assert!(Facts::of(&moved).speak_for_themselves());
        assert!(Facts::of(&diff_of(&[("a.py", "N = 1\n", "N = 2\n")])).speak_for_themselves());
        assert!(!Facts::of(&diff_of(&[("a.py", FEE, &FEE.replace('2', "3"))])).speak_for_themselves());
    }

    #[test]
    fn a_draft_is_the_first_line_that_is_no_preamble() {
        for (reply, message) in [
            (r#"{"message": "Add a flag."}"#, Some("Add a flag")),
            ("Here is the message:\n```\nAdd a flag\n```", Some("Add a flag")),
            ("", None),
        ] {
            assert_eq!(read_commit_message(reply).as_deref(), message, "{reply}");
        }
    }
}
