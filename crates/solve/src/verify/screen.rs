//! Rejects candidates without running them: those that are broken, duplicates, or would pass only by cheating.

use kinglet_lang::{Family, Syntax, WordKind, words};
use lazy_regex::regex;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::cheats::is_cheat;
use crate::edit::imports::{import_of, with_import};
use crate::edit::names::{contains_word, is_built_in, unresolved};
use crate::edit::{Edit, Patch, to_change_set};
use crate::evidence::FaultEvidence;
use crate::listing::indented;
use crate::project::Project;
use crate::site::Site;

/// How a candidate is to be run. The same edit in a different mode does not count as a duplicate.
#[derive(Clone, Copy, Hash)]
pub struct RunMode {
    pub is_experiment: bool,
    pub timeout_factor: u32,
}

/// Decides which candidates are worth running, and remembers those that it has seen.
#[derive(Default)]
pub struct CandidateScreen {
    /// Hashes of the edits seen so far and of the resulting syntax trees. Each hash also covers the base patch and
    /// mode.
    seen: HashSet<u64>,
    /// How each site parses before any edit, by the hash of its code.
    original_parses: HashMap<u64, OriginalParse>,
}

impl CandidateScreen {
    /// Returns the patch that `edit` makes on top of `base`, with the imports that it needs.
    ///
    /// Returns `None` for an edit that is not worth running because it:
    /// - has been run, or differs from one that has only in layout and comments;
    /// - singles out a test's values, or evades the tests; or
    /// - does not parse, uses a name that does not exist, or cannot be written in the file's encoding.
    pub fn admit(
        &mut self,
        site: &Site,
        edit: &Edit,
        mode: RunMode,
        base: &Patch,
        evidence: &FaultEvidence,
        project: &Project,
    ) -> Option<Patch> {
        let path = &site.source.path;
        if !self.seen.insert(hash((path, edit, base, mode))) {
            return None;
        }
        let new_code = site.edited(edit);
        if is_cheat(site, &new_code, evidence) || (is_vacuous(&new_code) && !is_vacuous(site.own_code())) {
            return None;
        }
        let new_file = with_imports(site, edit, evidence)?;
        let fingerprint = self.changed_fingerprint(site, &new_code, &new_file)?;
        if !self.seen.insert(hash((path, &site.span, fingerprint, base, mode))) {
            return None;
        }
        let mut patch = base.clone();
        patch.insert(path.clone(), new_file);
        let is_writable = to_change_set(project, &patch).is_some();
        is_writable.then_some(patch)
    }

    /// Fingerprints the edited syntax tree, or returns `None` if it has new errors or is the same as before.
    fn changed_fingerprint(&mut self, site: &Site, new_code: &str, new_file: &str) -> Option<u64> {
        let original = *self.original_parses.entry(hash(site.own_code())).or_insert_with(|| OriginalParse::of(site));
        let text = if original.stands_alone { indented(new_code, "") } else { new_file.to_owned() };
        let syntax = Syntax::parse(site.source.language, &text);
        if syntax.errors() > original.errors {
            return None;
        }
        let fingerprint = syntax.fingerprint();
        (fingerprint != original.fingerprint).then_some(fingerprint)
    }
}

/// How a site parses before any edit.
#[derive(Clone, Copy)]
struct OriginalParse {
    /// Whether it parses without the rest of its file, which is far quicker.
    stands_alone: bool,
    errors: usize,
    fingerprint: u64,
}

impl OriginalParse {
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

/// Returns the file after `edit`, with an import added for each newly used name. In Python and JavaScript, returns
/// `None` if such a name is not defined anywhere.
fn with_imports(site: &Site, edit: &Edit, evidence: &FaultEvidence) -> Option<String> {
    let language = site.source.language;
    let mut text = edit.apply(site.text())?;
    // Resolving names is slow, and most edits use only those that the file already has.
    let is_known = |name: &str| is_built_in(language, name) || contains_word(site.text(), name);
    if words(&edit.text).all(|word| word.kind != WordKind::Name || is_known(word.text)) || !language.has_grammar() {
        return Some(text);
    }
    // Only Python and JavaScript are checked for undefined names here. In other languages the compiler reports them.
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

/// Whether `code` has something like `a != a`, `a += 0` or `a ? b : b`, which only switches code off in a roundabout way.
fn is_vacuous(code: &str) -> bool {
    let comparisons = regex!(r"(?:^|[^\w.])(\w[\w.]*) (?:[=!]==?|[<>]=?|-) (\w[\w.]*)(?:[^\w.(\[]|$)");
    let does_nothing = regex!(r" (?:[-+]=? 0|[*/]=? 1)(?:[^\w.]|$)").is_match(code);
    let choices = [
        regex!(r"(?m) \? (.+?) : (.+?);?$"),
        regex!(r"(?m)(?:return|=) (.+?) if .+ else (.+)$"),
        regex!(r"(?m)\bif [^{]+\{\s*([^{}]+?)\s*\} else \{\s*([^{}]+?)\s*\}"),
    ];
    let has_equal_sides = |pattern: &regex::Regex| pattern.captures_iter(code).any(|sides| sides[1] == sides[2]);
    does_nothing || has_equal_sides(comparisons) || choices.into_iter().any(|pattern| has_equal_sides(pattern))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comparing_or_choosing_between_a_thing_and_itself_is_vacuous() {
        for (code, expected) in [
            ("if a.b != a.b:", true),
            ("if x.a == a:", false),
            ("a - a.b", false),
            ("f < f(1)", false),
            ("return a ? b || c : b || c;", true),
            ("return a ? b || c : b && c;", false),
            ("x = b if a else b", true),
            ("if a {\n  b\n} else {\n  b\n}", true),
        ] {
            assert_eq!(is_vacuous(code), expected, "{code}");
        }
    }
}
