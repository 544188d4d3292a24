//! Chooses where a new test goes: beside the nearest existing test, whose imports, fixtures and style it shares.

use kinglet_base::{ProjectPath, indentation};
use kinglet_lang::{Family, Language, Syntax, line_end, line_start};
use lazy_regex::regex;
use std::cmp::Reverse;
use std::rc::Rc;

use super::framework::{Framework, test_name};
use crate::draft::Draft;
use crate::edit::names::contains_word;
use crate::error::RequestResult;
use crate::listing::indented;
use crate::project::SourceFile;
use crate::request::{Cue, Request, shared_terms};

const DEFAULT_STEP: &str = "    ";
/// A neighbour is looked for in at most this many files.
const MAX_TEST_FILES: usize = 300;
/// Tests whose lengths differ by less than this are equally good examples.
const LENGTH_STEP_BYTES: usize = 150;

static ERRORS: Cue = Cue::new("raise*, throw*, panic*, error*, exception*, reject*, fail*");

/// An existing test.
#[derive(Clone)]
pub struct Neighbour {
    pub source: Rc<SourceFile>,
    /// Its whole lines, without decorators or attributes.
    pub code: String,
    /// The Python class that it is a method of.
    pub class: Option<String>,
    /// Whether it has a decorator, which may supply its parameters.
    pub is_decorated: bool,
}

impl Neighbour {
    /// Returns its code without its docstring, its comments and its blank lines.
    pub fn without_prose(&self) -> String {
        let prose = regex!(r#"(?m)^\s*(?:"""(?s:.*?)"""|# .*|// .*)?\n"#);
        prose.replace_all(&self.code, "").into_owned()
    }
}

/// The place for new tests of one function.
#[derive(Clone)]
pub struct TestSlot {
    pub path: ProjectPath,
    pub framework: Framework,
    /// The test that shows the style. New ones go after it, if it is in their file.
    pub neighbour: Option<Neighbour>,
    /// What the file needs before its first test, if it has none yet.
    header: String,
    rust_module: RustModule,
}

/// Whether tests with no neighbour go into a `mod tests` at the end of a Rust file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RustModule {
    None,
    New,
    /// The file has one, whose tests a macro may write.
    Existing,
}

impl TestSlot {
    /// Finds the slot for tests of code in the file `home`. `names` are the functions whose tests make the best
    /// neighbours, best first. `file` is where the user wants the tests. Returns `None` for an unsupported language.
    pub fn find(
        draft: &Draft,
        home: &ProjectPath,
        names: &[&str],
        request: &Request,
        file: Option<&ProjectPath>,
    ) -> RequestResult<Option<Self>> {
        let language = Language::of_file(home);
        let usual_path = file.cloned().unwrap_or_else(|| usual_test_path(draft, home));
        let in_usual_file = likest(tests_in(draft.source(&usual_path)?), request);
        let neighbour = match test_of_any(names, home, request, draft)? {
            None if in_usual_file.is_none() => likest(tests_with_any(&request.terms, home, draft)?, request),
            named => named,
        };
        let neighbour = match neighbour {
            Some(near) if file.is_none_or(|file| *file == near.source.path) => Some(near),
            _ if in_usual_file.is_some() => in_usual_file,
            elsewhere => elsewhere,
        };
        let path = match &neighbour {
            Some(near) if file.is_none() => near.source.path.clone(),
            _ => usual_path,
        };
        let header = header_for(draft, home, &path)?;
        let is_in_class = neighbour.as_ref().is_some_and(|near| near.class.is_some() && near.source.path == path);
        let style = neighbour.as_ref().map_or(header.as_str(), |near| &near.source.text);
        let framework = Framework::of(language, style, is_in_class);
        let rust_module = match draft.source(&path)?.text.contains("mod tests {") {
            _ if language.family() != Family::Rust || path != *home => RustModule::None,
            true => RustModule::Existing,
            false => RustModule::New,
        };
        Ok(framework.map(|framework| Self { path, framework, neighbour, header, rust_module }))
    }

    /// Returns the neighbour, if new tests go right after it.
    pub fn beside(&self) -> Option<&Neighbour> {
        self.neighbour.as_ref().filter(|near| near.source.path == self.path)
    }

    /// Returns the indentation of a new test's heading.
    pub fn indent(&self) -> &str {
        match self.beside() {
            Some(near) => indentation(&near.code),
            None if self.rust_module != RustModule::None => DEFAULT_STEP,
            None => "",
        }
    }

    /// Returns how a new test of `subject` begins, for a model to continue.
    pub fn opening(&self, subject: &str) -> String {
        indented(&self.framework.opening(subject, self.sibling_heading()), self.indent())
    }

    /// Writes a test of `subject` with `statements`. If `has_fixtures`, it takes the neighbour's parameters.
    pub fn test(&self, subject: &str, statements: &[String], has_fixtures: bool) -> String {
        let is_python = Language::of_file(&self.path).is_python();
        let sibling = if is_python && !has_fixtures { "" } else { self.sibling_heading() };
        let is_in_class = self.beside().is_some_and(|near| near.class.is_some());
        let mut lines = vec![self.framework.heading(subject, sibling, is_in_class)];
        let body = statements.iter().map(String::as_str).chain(self.framework.last_statement);
        lines.extend(body.flat_map(str::lines).map(|line| format!("\t{line}")));
        lines.extend(self.framework.closing().map(str::to_owned));
        indented(&lines.join("\n").replace('\t', self.step()), self.indent())
    }

    /// Gives a Python `test` the fixtures of the neighbour that it uses, and no others. A model makes fixtures up.
    pub fn with_known_fixtures(&self, test: &str) -> String {
        let parameters = regex!(r"^\s*def test\w*\((.*)\)");
        let own = parameters.captures(test).and_then(|heading| heading.get(1));
        let plain = self.beside().filter(|near| !near.is_decorated);
        let known = plain.and_then(|near| parameters.captures(&near.code)?.get(1));
        let Some((own, known)) = own.zip(known) else { return test.to_owned() };
        let body = &test[own.end()..];
        let is_used = |parameter: &&str| {
            let name = parameter.split(':').next().unwrap_or_default();
            name == "self" || contains_word(body, name)
        };
        let is_built_in = |parameter: &&str| ["tmp_path", "monkeypatch", "capsys", "caplog"].contains(parameter);
        let mut kept: Vec<_> = known.as_str().split(", ").filter(is_used).collect();
        kept.extend(own.as_str().split(", ").filter(|name| is_built_in(name) && !contains_word(known.as_str(), name)));
        format!("{}{}{body}", &test[..own.start()], kept.join(", "))
    }

    /// Returns the text of the slot's file in `draft`, with `tests` in it.
    pub fn file_with(&self, draft: &Draft, tests: &[&str]) -> RequestResult<String> {
        let source = draft.source(&self.path)?;
        let text = &source.text;
        let gap = if source.language.is_python() && self.indent().is_empty() { "\n\n\n" } else { "\n\n" };
        let tests: String = tests.iter().map(|test| format!("{gap}{test}")).collect();
        let end_of_neighbour = self.beside().and_then(|near| Some(text.rfind(&near.code)? + near.code.len()));
        if let Some(end) = end_of_neighbour {
            return Ok([&text[..end], &tests, &text[end..]].concat());
        }
        let (above, footer) = match self.rust_module {
            RustModule::None => (format!("{text}{}", self.header), ""),
            RustModule::New => (format!("{text}{}", self.header), "}\n"),
            RustModule::Existing => (text.trim_end().strip_suffix('}').unwrap_or(text).to_owned(), "}\n"),
        };
        Ok(format!("{}{tests}\n{footer}", above.trim_end()).trim_start_matches('\n').to_owned())
    }

    fn sibling_heading(&self) -> &str {
        self.neighbour.as_ref().and_then(|near| near.code.lines().next()).unwrap_or_default()
    }

    /// Returns one step of indentation, as the neighbour has it.
    fn step(&self) -> &str {
        let Some(near) = &self.neighbour else { return DEFAULT_STEP };
        let mut steps = near.code.lines().filter_map(|line| indentation(line).strip_prefix(indentation(&near.code)));
        steps.find(|step| !step.is_empty()).unwrap_or(DEFAULT_STEP)
    }
}

/// Finds a test that calls one of `names`, or else mentions it. The earlier names are preferred.
fn test_of_any(
    names: &[&str],
    home: &ProjectPath,
    request: &Request,
    draft: &Draft,
) -> RequestResult<Option<Neighbour>> {
    // Several types may have a method of one name.
    let types: Vec<_> = names.iter().filter(|name| name.starts_with(char::is_uppercase)).collect();
    let has_type = |test: &Neighbour| types.iter().any(|name| contains_word(&test.code, name));
    for name in names {
        let mut tests = tests_with_any(&[name], home, draft)?;
        if tests.iter().any(has_type) {
            tests.retain(has_type);
        }
        let is_calling = |test: &Neighbour| test.code.contains(&format!("{name}("));
        let (calling, mentioning): (Vec<_>, Vec<_>) = tests.into_iter().partition(is_calling);
        if let Some(test) = likest(calling, request).or_else(|| likest(mentioning, request)) {
            return Ok(Some(test));
        }
    }
    Ok(None)
}

/// Returns the tests that could reach the code in `home`, and have one of `words`.
fn tests_with_any(words: &[impl AsRef<str>], home: &ProjectPath, draft: &Draft) -> RequestResult<Vec<Neighbour>> {
    let family = Language::of_file(home).family();
    let is_test_file = |path: &&ProjectPath| path.is_test() && Language::of_file(path).family() == family;
    let mut tests = Vec::new();
    for path in draft.map.files().iter().filter(is_test_file).take(MAX_TEST_FILES).chain([home]) {
        // A test file that is not text has no tests to offer.
        tests.extend(draft.source(path).map_or(Vec::new(), tests_in));
    }
    tests.retain(|test| words.iter().any(|word| contains_word(&test.code, word.as_ref())));
    Ok(tests)
}

/// Picks the test that makes the best example: a plain and short one, with the words of the request. A small model
/// copies whatever its example does, such as expecting an error.
fn likest(tests: Vec<Neighbour>, request: &Request) -> Option<Neighbour> {
    let is_about_errors = request.says(&ERRORS);
    tests.into_iter().min_by_key(|test| {
        let code = test.without_prose();
        let expects_error = regex!(r"(?i)raises|throw|should_panic").is_match(&code);
        let shown_bytes =
            regex!(r"assert|expect\(|\bt\.\w*[eE]qual").find(&code).map_or(code.len(), |first| first.end());
        (
            test.is_decorated,
            expects_error != is_about_errors,
            shown_bytes / LENGTH_STEP_BYTES,
            Reverse(shared_terms(&request.terms, &code).len()),
            code.len(),
        )
    })
}

fn tests_in(source: Rc<SourceFile>) -> Vec<Neighbour> {
    let mut tests = Vec::new();
    for definition in source.definitions.iter().filter(|definition| source.is_test(definition)) {
        let code = &source.text[definition.span.clone()];
        let line_above = source.text[..definition.span.start].lines().next_back().unwrap_or_default().trim();
        if test_name(code).is_some() || line_above == "#[test]" {
            tests.push(Neighbour {
                source: source.clone(),
                code: code.to_owned(),
                class: definition.owner.clone().filter(|_| source.language.is_python()),
                is_decorated: source.language.is_python() && (line_above.starts_with('@') || line_above.ends_with(')')),
            });
        }
    }
    tests
}

/// Returns the file that tests the module `home`, or a new one named as the project's others are. In a language with
/// no such convention, it is `home` itself.
fn usual_test_path(draft: &Draft, home: &ProjectPath) -> ProjectPath {
    let extension = home.extension();
    let stem = home.file_name().split('.').next().unwrap_or_default();
    let test_files: Vec<_> =
        draft.map.files().iter().filter(|file| file.is_test() && file.extension() == extension).collect();
    let existing = test_files.iter().copied().find(|file| file.file_name().split(['.', '_']).any(|part| part == stem));
    let test_folder = test_files.first().copied().unwrap_or(home).folder();
    let path = match Language::of_file(home).family() {
        Family::Go => home.folder().join(&format!("{stem}_test.go")),
        _ if existing.is_some() => existing.cloned(),
        Family::Python => test_folder.join(&format!("test_{}.py", stem.trim_matches('_'))),
        Family::JavaScript => test_folder.join(&format!("{stem}.test.{extension}")),
        _ => None,
    };
    path.unwrap_or_else(|| home.clone())
}

/// Returns what the file at `path` needs in order to hold tests of `home`, if it has none yet.
fn header_for(draft: &Draft, home: &ProjectPath, path: &ProjectPath) -> RequestResult<String> {
    let file = draft.source(path)?;
    let home = draft.source(home)?;
    let header = match home.language.family() {
        Family::Rust if *path == home.path && !file.text.contains("mod tests {") => {
            "\n#[cfg(test)]\nmod tests {\n    use super::*;".to_owned()
        }
        _ if !file.text.is_empty() => String::new(),
        Family::Go => {
            let package = home.text.lines().find(|line| line.starts_with("package "));
            format!("{}\n\nimport \"testing\"\n", package.unwrap_or_default())
        }
        Family::JavaScript => {
            let is_sibling =
                |file: &&ProjectPath| file.is_test() && Language::of_file(file).family() == Family::JavaScript;
            match draft.map.files().iter().find(is_sibling) {
                Some(sibling) => package_imports(home.language, &draft.source(sibling)?.text),
                None if home.text.contains("exports") => "const test = require('node:test');\n".to_owned(),
                None => "import test from 'node:test';\n".to_owned(),
            }
        }
        _ => String::new(),
    };
    Ok(header)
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
