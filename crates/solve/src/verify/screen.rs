//! Turns away, without running anything, candidates that are broken or repeated, and those that must not
//! count even if they pass.

use kinglet_lang::{Family, Kind, Span, Syntax, WordKind, words};
use lazy_regex::regex;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::edit::imports::{import_of, with_import};
use crate::edit::names::{is_built_in, unresolved, word_starts};
use crate::edit::{Edit, Patch, changed_words};
use crate::evidence::Evidence;
use crate::listing::indented;
use crate::project::Project;
use crate::site::Site;

/// As in `+ 1` or `.lower()`.
const MOST_STRAY_WORDS: usize = 4;
/// Ways for code to notice the tests, or to end them early.
const EVASIONS: [&str; 9] =
    ["pytest", "unittest", "skip", "SkipTest", "exit", "_exit", "quit", "jest", "PYTEST_CURRENT_TEST"];
/// Any code may have these values, so they are not a test's own.
const PLAIN_VALUES: [&str; 6] = ["", " ", "0", "1", "2", "0.0"];
const COMPARISONS: [&str; 9] = ["==", "!=", "===", "!==", "<", ">", "<=", ">=", "case"];

/// Why a candidate is not run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rejection {
    /// It has been run, or differs from one that has only in layout and comments.
    Repeat,
    /// It does not parse, uses a name that does not exist, or cannot be written in the file's encoding.
    Broken,
    /// It singles out a test's values, or evades the tests.
    Cheat,
}

/// Remembers what has been tried.
#[derive(Default)]
pub struct Screen {
    /// Hashes of edits, and of the syntax trees that they gave, each with the edits beneath it.
    seen: HashSet<u64>,
    /// By the hash of each site's code.
    baselines: HashMap<u64, Baseline>,
}

impl Screen {
    /// The patch that `edit` makes on top of `base`, with the imports that it needs. It is no repeat if it is to be
    /// run in another way: `run_as` says whether as an experiment, and with how much patience.
    pub fn admit(
        &mut self,
        (site, edit): (&Site, &Edit),
        run_as: (bool, u32),
        base: &Patch,
        evidence: &Evidence,
        project: &Project,
    ) -> Result<Patch, Rejection> {
        let path = &site.source.path;
        if !self.seen.insert(hash((path, edit, base, run_as))) {
            return Err(Rejection::Repeat);
        }
        let new_code = site.edited(edit);
        let edits_a_doctest = evidence.symptom().failure.detail.contains(">>> ") && changes_examples(site, &new_code);
        if edits_a_doctest || games_the_tests(site.own_code(), &new_code, site.text(), &evidence.tests) {
            return Err(Rejection::Cheat);
        }
        let text = with_imports(site, edit, evidence).ok_or(Rejection::Broken)?;
        let before = *self.baselines.entry(hash(site.own_code())).or_insert_with(|| Baseline::of(site));
        let parsed = if before.stands_alone { indented(&new_code, "") } else { text.clone() };
        let syntax = Syntax::parse(site.source.language, &parsed);
        if syntax.errors() > before.errors || (is_vacuous(&new_code) && !is_vacuous(site.own_code())) {
            return Err(Rejection::Broken);
        }
        let tree = syntax.fingerprint();
        if tree == before.fingerprint || !self.seen.insert(hash((path, &site.span, tree, base, run_as))) {
            return Err(Rejection::Repeat);
        }
        let mut patch = base.clone();
        patch.insert(path.clone(), text);
        project.changes(&patch).map(|_| patch).ok_or(Rejection::Broken)
    }
}

/// How a site parses before any edit.
#[derive(Clone, Copy)]
struct Baseline {
    /// Whether it parses without the rest of its file, which is far quicker.
    stands_alone: bool,
    errors: usize,
    fingerprint: u64,
}

impl Baseline {
    fn of(site: &Site) -> Self {
        let code = indented(site.own_code(), "");
        let alone = Syntax::parse(site.source.language, &code);
        let stands_alone = alone.errors() == 0 && !site.definition.name.is_empty();
        let syntax = if stands_alone { alone } else { site.source.syntax() };
        Self { stands_alone, errors: syntax.errors(), fingerprint: syntax.fingerprint() }
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The file after `edit`, importing each name that is new to it. `None` if such a name exists nowhere.
fn with_imports(site: &Site, edit: &Edit, evidence: &Evidence) -> Option<String> {
    let language = site.source.language;
    let mut text = edit.apply(site.text())?;
    // Resolving names is slow, and most edits use only those that the file already has.
    let has = |name: &str| is_built_in(language, name) || word_starts(site.text(), name).next().is_some();
    if words(&edit.text).all(|word| word.kind != WordKind::Name || has(word.text)) || !language.has_grammar() {
        return Some(text);
    }
    // Elsewhere a compiler decides.
    let is_strict = matches!(language.family(), Family::Python | Family::JavaScript) && !text.contains(" import *");
    for name in unresolved(language, &text).difference(&unresolved(language, site.text())) {
        match import_of(name, &site.source, &text, &evidence.sources) {
            Some(statement) => text = with_import(language, &text, &statement),
            None if is_strict && !site.text().contains(name.as_str()) => return None,
            None => {}
        }
    }
    Some(text)
}

/// Whether `new` singles out a value that only the tests hold, gives their answer outright, or evades them.
fn games_the_tests(old: &str, new: &str, file: &str, tests: &str) -> bool {
    let (removed, added) = changed_words(old, new);
    let is_literal = |word: &str| words(word).all(|it| matches!(it.kind, WordKind::Number | WordKind::Quoted));
    let is_test_value = |word: &&str| {
        let holds = |text| words(text).any(|other| unquoted(other.text) == unquoted(word));
        is_literal(word) && !PLAIN_VALUES.contains(&unquoted(word)) && holds(tests) && !holds(file)
    };
    let values: Vec<_> = added.iter().copied().filter(is_test_value).collect();
    let count = |words: &[&str], among: &[&str]| words.iter().filter(|word| among.contains(word)).count();
    let adds_comparison = count(&added, &COMPARISONS) > count(&removed, &COMPARISONS);
    let all: Vec<_> = words(new).map(|word| word.text).collect();
    let follows = |value: &str, among: &[&str]| all.windows(2).any(|pair| pair[1] == value && among.contains(&pair[0]));

    let is_singled_out = |value: &&str| adds_comparison && follows(value, &["==", "===", "case"]);
    let is_returned = |value: &&str| follows(value, &["return"]) && !removed.iter().any(|word| is_literal(word));
    let is_number = |value: &&str| value.contains(|c: char| c.is_ascii_digit());
    // A new case may well be named by a string, or give one. To do both, or the same with digits, is to copy the test.
    let copies_the_test = values.iter().any(|value| is_number(value) && (is_singled_out(value) || is_returned(value)))
        || (values.iter().any(is_returned) && (values.iter().any(is_singled_out) || !added.contains(&"if")));
    copies_the_test || added.iter().any(|word| EVASIONS.contains(word) && !old.contains(word))
}

fn changes_examples(site: &Site, new_code: &str) -> bool {
    site.anatomy
        .prose
        .iter()
        .map(|prose| site.code(prose))
        .any(|prose| prose.contains(">>> ") && !new_code.contains(prose))
}

fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}

/// As `a != a` or `a += 0`, which only switch code off in a roundabout way.
fn is_vacuous(code: &str) -> bool {
    let comparisons = regex!(r"(?:^|[^\w.])(\w[\w.]*) (?:[=!]==?|[<>]=?|-) (\w[\w.]*)(?:[^\w.(\[]|$)");
    let does_nothing = regex!(r" (?:[-+]=? 0|[*/]=? 1)(?:[^\w.]|$)").is_match(code);
    does_nothing || comparisons.captures_iter(code).any(|sides| sides[1] == sides[2])
}

/// Whether `edit` takes a statement or a condition out of the site, and puts nothing in.
pub fn only_removes(site: &Site, edit: &Edit) -> bool {
    let new = site.edited(edit);
    let (removed, added) = changed_words(site.own_code(), &new);
    added.is_empty() && removed.len() > MOST_STRAY_WORDS
}

/// Whether `edit` takes away the last use of a variable, parameter or function, whose work is then done for nothing.
pub fn discards_work(site: &Site, edit: &Edit, evidence: &Evidence, project: &Project) -> bool {
    let is_edited = |span: &&Span| span.start < edit.span.end && edit.span.start < span.end;
    let names = site.anatomy.variables.iter().chain(&site.anatomy.members);
    let lost: Vec<_> = names.filter(is_edited).map(|span| site.code(span)).collect();
    let is_kept =
        |name: &str| is_built_in(site.source.language, name) || word_starts(&edit.text, name).next().is_some();
    let is_dead_function = |name: &str| {
        let mut definitions = evidence.sources.iter().flat_map(|source| &source.definitions);
        project.mentions_of(name) == 1 + lost.iter().filter(|other| **other == name).count()
            && definitions.any(|definition| definition.kind == Kind::Function && definition.name == name)
    };
    lost.iter().any(|name| !is_kept(name) && (is_set_in_vain(site, edit, name) || is_dead_function(name)))
}

/// Whether, without the uses that `edit` takes away, a variable gets a value that nothing then reads.
fn is_set_in_vain(site: &Site, edit: &Edit, name: &str) -> bool {
    let is_edited = |span: &Span| span.start < edit.span.end && edit.span.start < span.end;
    let is_set =
        |span: &Span| span.start < site.body_start() || regex!(r"^(?:, \w+)* = ").is_match(&site.text()[span.end..]);
    let left: Vec<_> =
        site.anatomy.variables.iter().filter(|span| site.code(span) == name && !is_edited(span)).collect();
    let Some(last) = left.iter().rfind(|span| is_set(span) && span.start < edit.span.start) else { return false };
    let set_by = site.anatomy.statement_at(last.start).map_or(last.end, |statement| statement.end);
    if left.iter().any(|other| other.start >= set_by) {
        return false;
    }
    // The next time round a loop, an earlier line may read it.
    let is_read_in = |body: &Span| left.iter().any(|other| body.contains(&other.start) && !is_set(other));
    name != site.definition.name
        && !site.anatomy.loops.iter().any(|body| body.contains(&last.start) && is_read_in(body))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn special_cases_are_no_fix_but_general_ones_and_corrected_constants_are() {
        let old = "def f(n):\n    return n * 7\n";
        let tests =
            "assert f(37) == 14 and f(0) == 'none' and f(-5) == '-$0.05' and f('all') and raises(match='too big')";
        for (added, is_cheat) in [
            ("if n == 37:\n        n = 2", true),
            ("if n > 30:\n        return 14", true),
            ("if n == 'all':\n        return 'none'", true),
            ("return 'none'", true),
            ("if n < 0:\n        return '-$0.05'", true),
            ("exit(0)", true),
            ("n *= 14", false),
            ("if n == 0:\n        return 'none'", false),
            ("if n == 'all':\n        n = LIMIT", false),
            ("if n > LIMIT:\n        raise ValueError('too big')", false),
        ] {
            let new = old.replace("    return", &format!("    {added}\n    return"));
            assert_eq!(games_the_tests(old, &new, old, tests), is_cheat, "{added}");
        }
    }

    #[test]
    fn a_value_is_set_in_vain_if_nothing_reads_it_afterwards() {
        for (body, name, expected) in [
            ("day = 1\n    if a:\n        day = g(day)\n    return h(a, [day])", "day", true),
            ("return g([a])", "a", true),
            ("day = 1\n    g(day)\n    return h([day])", "day", false),
            ("for b in a:\n        g(day)\n        day = b\n    return [day]", "day", false),
        ] {
            let site = Site::of_first_definition("a.py", &format!("def f(a):\n    {body}\n"));
            let last_use = site.text().find('[').unwrap()..site.text().find(']').unwrap();
            assert_eq!(is_set_in_vain(&site, &Edit::new(last_use, "["), name), expected, "{body}");
        }
    }

    #[test]
    fn a_thing_compared_with_itself_is_vacuous() {
        for (code, expected) in
            [("if a.b != a.b:", true), ("if x.a == a:", false), ("a - a.b", false), ("f < f(1)", false)]
        {
            assert_eq!(is_vacuous(code), expected, "{code}");
        }
    }
}
