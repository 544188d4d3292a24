//! Chooses the file for new tests, and writes everything in it but the tests, as each language's convention has it.

use kinglet_base::ProjectPath;
use kinglet_index::Region;
use kinglet_lang::{Family, Language, Syntax, line_end, line_start};

use super::place::Place;
use super::static_checks::imported_name;
use super::{Guide, GuideResult, nothing_to_offer};
use crate::edit::imports::with_import;
use crate::edit::names::contains_word;

/// A test file, cut in two where new tests go.
pub struct TestFile {
    /// Where the file is, or will be.
    pub path: ProjectPath,
    /// The text above the new tests.
    pub above: String,
    /// The text below the new tests.
    below: &'static str,
    /// The blank lines before each new test.
    pub gap: &'static str,
    /// How a test begins, up to the part of its name that the model chooses.
    pub test_opening: String,
}

impl TestFile {
    /// Returns the whole text of the file with `tests` in it.
    pub fn text_with(&self, tests: &[String]) -> String {
        let tests: String = tests.iter().map(|test| format!("{}{test}", self.gap)).collect();
        format!("{}{tests}\n{}", self.above.trim_end(), self.below)
    }
}

impl Guide<'_, '_> {
    /// Returns the file that tests the module of `subject`, or a new one named as the project's others are. In a
    /// language with no such convention, it is the subject's own file.
    pub(super) fn test_path_for(&self, subject: &Region) -> ProjectPath {
        let path = &subject.path;
        let extension = path.extension();
        let stem = path.file_name().split('.').next().unwrap_or_default();
        let test_files: Vec<_> =
            self.resources.map.files().iter().filter(|file| file.is_test() && file.extension() == extension).collect();
        let existing =
            test_files.iter().copied().find(|file| file.file_name().split(['.', '_']).any(|part| part == stem));
        let test_folder = test_files.first().copied().unwrap_or(path).folder();
        let test_path = match Language::of_file(path).family() {
            Family::Go => path.folder().join(&format!("{stem}_test.go")),
            _ if existing.is_some() => existing.cloned(),
            Family::Python => test_folder.join(&format!("test_{stem}.py")),
            Family::JavaScript => test_folder.join(&format!("{stem}.test.{extension}")),
            _ => None,
        };
        test_path.unwrap_or_else(|| path.clone())
    }

    /// Reads or begins the test file at `path`, and makes it ready for tests of `subject`.
    pub(super) fn prepare_test_file(&self, path: &ProjectPath, subject: &Place) -> GuideResult<TestFile> {
        let name = &subject.region.name;
        let mut above = self.test_file_with_import(path, subject)?;
        let mut below = "";
        let test_opening = match subject.source.language.family() {
            Family::Python => format!("def test_{}_", name.trim_matches('_')),
            Family::JavaScript => {
                let function = if above.contains("it(") && !above.contains("test(") { "it" } else { "test" };
                format!("{function}('{name}")
            }
            Family::Go => {
                let (initial, rest) = name.split_at(name.ceil_char_boundary(1));
                format!("func Test{}{rest}", initial.to_uppercase())
            }
            Family::Rust if *path == subject.region.path => {
                above = with_open_test_module(&above);
                below = "}\n";
                format!("    #[test]\n    fn {name}_")
            }
            Family::Rust => format!("#[test]\nfn {name}_"),
            _ => {
                return nothing_to_offer(
                    "tests are written for Python, JavaScript, TypeScript, Rust and Go; for others, use /mode agent",
                );
            }
        };
        Ok(TestFile { path: path.clone(), above, below, gap: subject.top_level_gap(), test_opening })
    }

    /// Returns the text of the test file, or the header of a new one, with an import of `subject` if it needs one.
    fn test_file_with_import(&self, path: &ProjectPath, subject: &Place) -> GuideResult<String> {
        let mut text = self.files.source(path)?.text.clone();
        if text.is_empty() {
            text = self.test_header(subject)?;
        }
        if let Some(import) = self.import_of(&subject.region, path)?
            && !contains_word(&text, imported_name(&subject.region))
        {
            text = with_import(subject.source.language, &text, &import);
        }
        Ok(text)
    }

    /// Returns what a new test file needs in order to use the project's test framework.
    fn test_header(&self, subject: &Place) -> GuideResult<String> {
        let language = subject.source.language;
        match language.family() {
            Family::Go => {
                let package = subject.source.text.lines().find(|line| line.starts_with("package "));
                Ok(format!("{}\n\nimport \"testing\"\n", package.unwrap_or_default()))
            }
            Family::JavaScript => {
                let mut files = self.resources.map.files().iter();
                let sibling =
                    files.find(|file| file.is_test() && Language::of_file(file).family() == Family::JavaScript);
                let Some(sibling) = sibling else { return Ok(String::new()) };
                let source = self.files.source(sibling)?;
                Ok(package_imports(language, &source.text))
            }
            _ => Ok(String::new()),
        }
    }
}

/// Returns the text of a Rust file so that it ends inside its module of tests, which is begun if there is none.
fn with_open_test_module(text: &str) -> String {
    match text.trim_end().strip_suffix('}') {
        Some(reopened) if text.contains("#[cfg(test)]\nmod ") => reopened.to_owned(),
        _ => format!("{text}\n#[cfg(test)]\nmod tests {{\n    use super::*;"),
    }
}

/// Returns the lines of `text` that import packages, rather than the project's own files.
fn package_imports(language: Language, text: &str) -> String {
    let mut lines = String::new();
    for (span, imports) in Syntax::parse(language, text).imports() {
        if imports.iter().all(|import| !import.module.starts_with('.')) {
            lines.push_str(&text[line_start(text, span.start)..line_end(text, span.end)]);
            lines.push('\n');
        }
    }
    lines
}
