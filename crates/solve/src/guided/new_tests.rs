//! Writes tests for a function. The program writes the file around them, and only those that pass are kept.

use kinglet_index::Region;
use kinglet_lang::{Family, Kind, Language, Syntax};
use kinglet_workspace::ProjectPath;
use std::collections::HashSet;

use super::asking::{Blank, by_agreement};
use super::places::Place;
use super::{Guide, Guided, Offer, nothing};
use crate::edit::Patch;
use crate::edit::imports::with_import;
use crate::edit::names::word_starts;
use crate::listing::last_lines;

const SAMPLES: usize = 10;
const TEST_TOKENS: usize = 140;
const CONTEXT_BYTES: usize = 900;
const MOST_ROUNDS: u32 = 6;
const MOST_TESTS: usize = 3;

/// A test file, with a gap for new tests.
struct Frame {
    above: String,
    below: String,
    gap: &'static str,
    /// How a test begins, up to its name.
    opening: String,
}

impl Frame {
    fn with(&self, tests: &[String]) -> String {
        let tests = String::from_iter(tests.iter().map(|test| format!("{}{test}", self.gap)));
        format!("{}{tests}\n{}", self.above.trim_end(), self.below)
    }
}

impl Guide<'_, '_> {
    pub(super) fn new_tests(&mut self, file: Option<&ProjectPath>, places: &[Place]) -> Guided<Offer> {
        let subjects = places.iter().filter(|place| place.region.kind == Kind::Function && !place.region.is_test);
        let Some(subject) = subjects.min_by_key(|place| !place.is_named) else {
            return nothing("no function in the project matches those words; name the one to test");
        };
        let path = file.cloned().unwrap_or_else(|| self.test_file_for(&subject.region));
        let (frame, name) = (self.frame(&path, subject)?, &subject.region.name);
        self.decided(format!("Writing tests for {} in {path}", subject.region));
        let mut shown = Vec::new();
        for link in
            self.means.map.links_from(&subject.region)?.into_iter().filter(|link| link.to.kind == Kind::Value).take(2)
        {
            shown.extend(
                Some(self.place(link.to)?.code().to_owned())
                    .filter(|code| code.len() < CONTEXT_BYTES && !(self.means.is_secret)(code)),
            );
        }
        shown.push(subject.code().to_owned());
        let language = subject.source.language.name;
        let blank = Blank {
            task: format!(
                include_str!("../../prompts/new_tests.txt"),
                language = language,
                code = shown.join("\n\n"),
                request = self.request.brief,
                name = name
            ),
            language,
            context: format!("{}{}", last_lines(frame.above.trim_end(), CONTEXT_BYTES), frame.gap),
            opening: frame.opening.clone(),
            below: None,
            is_prose: false,
            is_definition: true,
            max_tokens: TEST_TOKENS,
        };
        let mut seen = HashSet::new();
        let offer = self.rounds(MOST_ROUNDS, |guide, round| {
            guide.doing("Writing candidates");
            let (mut kept, mut passing) = (Vec::new(), None);
            for test in by_agreement(guide.fill(&blank, SAMPLES, round)?, |_| 0.0) {
                for test in shortenings(&test) {
                    let checks = word_starts(&test, name).next().is_some() && is_assertion(&test);
                    let body = test.split_once('\n').map_or(String::new(), |(_, body)| body.to_owned());
                    let heading = test.lines().find(|line| !line.contains("#[")).unwrap_or_default().to_owned();
                    let is_taken = frame.with(&kept).contains(&heading);
                    if kept.len() == MOST_TESTS || !checks || is_taken || !seen.insert(body) {
                        continue;
                    }
                    kept.push(test);
                    match guide.passing_tests(&path, frame.with(&kept))? {
                        Some(patch) => passing = Some(patch),
                        None => drop(kept.pop()),
                    }
                }
            }
            passing.map_or(Ok(None), |patch| guide.confirmed(&patch))
        })?;
        offer.map_or_else(|| self.gave_up(&path), Ok)
    }

    fn passing_tests(&mut self, path: &ProjectPath, text: String) -> Guided<Option<Patch>> {
        let Some(text) = self.sound(path, text)? else { return Ok(None) };
        let patch = Patch::from([(path.clone(), text)]);
        let Some(screening) = self.screened(&patch)? else {
            return nothing(
                "the project's tests cannot be run, so a new one could not be tried; `kinglet fix` says why",
            );
        };
        let has_run = screening.after.passed.is_none() || screening.after.passed > screening.before.passed;
        Ok(match screening.broken() {
            None if has_run && !screening.after.found_no_tests() => Some(patch),
            None => self.means.trials.reject("was not run by the project's test command"),
            Some(_) => self.means.trials.reject("failed on the code as it is"),
        })
    }

    /// The file that tests the function's module, or one named as the project's others are.
    fn test_file_for(&self, subject: &Region) -> ProjectPath {
        let (path, extension) = (&subject.path, subject.path.extension());
        let stem = path.file_name().split('.').next().unwrap_or_default();
        let others = Vec::from_iter(
            self.means.map.files().iter().filter(|file| file.is_test() && file.extension() == extension),
        );
        let own = others.iter().find(|file| file.file_name().split(['.', '_']).any(|part| part == stem));
        let beside = |file: &ProjectPath, name: String| file.folder().join(&name);
        let found = match Language::of_file(path).family() {
            Family::Go => beside(path, format!("{stem}_test.go")),
            _ if own.is_some() => own.map(|file| (*file).clone()),
            Family::Python => beside(others.first().unwrap_or(&path), format!("test_{stem}.py")),
            Family::JavaScript => beside(others.first().unwrap_or(&path), format!("{stem}.test.{extension}")),
            _ => None,
        };
        found.unwrap_or_else(|| path.clone())
    }

    fn frame(&self, path: &ProjectPath, subject: &Place) -> Guided<Frame> {
        let (Region { name, owner, .. }, language) = (&subject.region, subject.source.language);
        let (mut above, is_inline) = (self.files.source(path)?.text.clone(), *path == subject.region.path);
        if above.is_empty() {
            above = self.test_header(subject)?;
        }
        let needed = if owner.is_empty() { name } else { owner };
        if let Some(line) =
            self.import_of(&subject.region, path)?.filter(|_| word_starts(&above, needed).next().is_none())
        {
            above = with_import(language, &above, &line);
        }
        let (gap, mut below) = (if language.is_python() { "\n\n\n" } else { "\n\n" }, String::new());
        let opening = match language.family() {
            Family::Python => format!("def test_{}_", name.trim_matches('_')),
            Family::JavaScript => {
                format!("{}('{name}", if above.contains("it(") && !above.contains("test(") { "it" } else { "test" })
            }
            Family::Go => format!(
                "func Test{}{}",
                name[..name.ceil_char_boundary(1)].to_uppercase(),
                &name[name.ceil_char_boundary(1)..]
            ),
            Family::Rust if is_inline => {
                above = match above.trim_end().strip_suffix('}').filter(|_| above.contains("#[cfg(test)]\nmod ")) {
                    Some(open) => open.to_owned(),
                    None => format!("{above}\n#[cfg(test)]\nmod tests {{\n    use super::*;"),
                };
                below = "}\n".to_owned();
                format!("    #[test]\n    fn {name}_")
            }
            Family::Rust => format!("#[test]\nfn {name}_"),
            _ => {
                return nothing(
                    "tests are written for Python, JavaScript, TypeScript, Rust and Go; for others, use /mode agent",
                );
            }
        };
        Ok(Frame { above, below, gap, opening })
    }

    /// What a new test file needs in order to use the project's test framework.
    fn test_header(&self, subject: &Place) -> Guided<String> {
        let language = subject.source.language;
        let sibling = self
            .means
            .map
            .files()
            .iter()
            .find(|file| file.is_test() && Language::of_file(file).family() == Family::JavaScript);
        Ok(match (language.family(), sibling) {
            (Family::Go, _) => {
                let package = subject.source.text.lines().find(|line| line.starts_with("package "));
                format!("{}\n\nimport \"testing\"\n", package.unwrap_or_default())
            }
            (Family::JavaScript, Some(sibling)) => {
                let text = &self.files.source(sibling)?.text;
                let imports = Syntax::parse(language, text).imports().into_iter();
                let foreign = imports.filter(|(_, imports)| imports.iter().all(|it| !it.module.starts_with('.')));
                let lines = foreign.map(|(span, _)| {
                    &text[kinglet_lang::line_start(text, span.start)..kinglet_lang::line_end(text, span.end)]
                });
                String::from_iter(lines.map(|line| format!("{line}\n")))
            }
            _ => String::new(),
        })
    }
}

fn is_assertion(code: &str) -> bool {
    ["assert", "expect(", "raises(", "t.Error", "t.Fatal"].iter().any(|it| code.contains(it))
}

/// `test`, and then `test` with its first assertion only: a small model seldom gets them all right.
fn shortenings(test: &str) -> Vec<String> {
    let lines = Vec::from_iter(test.lines());
    let first = lines.iter().position(|line| is_assertion(line) && !line.ends_with([':', '{', '(']));
    let closing = lines.last().filter(|line| line.trim_start().starts_with('}'));
    let short = first.map(|first| Vec::from_iter(lines[..=first].iter().chain(closing).copied()).join("\n"));
    [Some(test.to_owned()), short.filter(|short| short != test)].into_iter().flatten().collect()
}
