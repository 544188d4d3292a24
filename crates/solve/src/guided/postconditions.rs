//! Postconditions: the parts of a request that can be checked in a candidate's text, before anything is run.

use kinglet_base::indentation;
use kinglet_lang::{Definition, DefinitionKind};
use lazy_regex::regex;

use super::excerpt::{is_comment, without_prose};
use super::wanted::new_flag_or_route;
use crate::draft::Draft;
use crate::edit::hunks;
use crate::edit::names::{contains_word, word_starts};
use crate::error::RequestResult;
use crate::project::SourceFile;
use crate::request::{Bound, Cue, Expectation, Request, quotations_in};
use crate::signature::Signature;

/// Says what a parameter is like, and is not its name.
static KIND_OF_PARAMETER: Cue = Cue::new(
    "new, optional, keyword, second, third, extra, single, string, boolean, bool, int, integer, list, empty, negative, missing",
);

/// Something that a candidate must do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Postcondition {
    /// Its new lines have this name, flag or message.
    Has(String),
    /// Its new lines compare with the bound, and draw the line exactly there.
    Draws(Bound),
    /// Its new lines read this parameter.
    Uses(String),
    /// It adds this definition and no other, and reads each of its parameters. An empty name stands for any.
    Defines(String),
    /// It adds, removes and renames no definition.
    KeepsDefinitions,
    /// It reads each parameter that it adds to a function.
    UsesNewParameters,
    /// It changes code, and adds none that could never run.
    ChangesCode,
    /// It changes only comments and docstrings.
    OnlyDocuments,
}

/// One file before and after a candidate.
pub struct Difference<'d> {
    pub old: &'d SourceFile,
    pub new: &'d SourceFile,
}

impl Postcondition {
    /// Says how `difference` falls short, in words that follow "it", or returns `None` if the condition holds.
    pub fn failure(&self, difference: &Difference) -> Option<String> {
        let added = difference.added_code();
        let (holds, failure) = match self {
            Self::Has(text) => (contains_word(&added, text), format!("lacked `{text}`")),
            Self::Draws(bound) => {
                (bound.is_drawn_in(&added), format!("did not test for `{} {}`", bound.operator, bound.limit))
            }
            Self::Uses(name) => (contains_word(&added, name), format!("did not use `{name}`")),
            Self::Defines(name) => match &difference.new_definitions()[..] {
                [only] if name.is_empty() || only == name => {
                    (!difference.adds_ignored_parameter(), "ignored a parameter".to_owned())
                }
                _ => (false, "did not define just what was asked for".to_owned()),
            },
            Self::KeepsDefinitions => {
                (definitions(difference.old) == definitions(difference.new), "added or renamed a definition".to_owned())
            }
            Self::UsesNewParameters => (!difference.adds_ignored_parameter(), "ignored a new parameter".to_owned()),
            Self::ChangesCode => {
                let old = code_of(difference.old);
                let new = code_of(difference.new);
                let is_sound =
                    old.split_whitespace().ne(new.split_whitespace()) && unreachable(&new) <= unreachable(&old);
                (is_sound, "changed nothing that runs".to_owned())
            }
            Self::OnlyDocuments => {
                (code_of(difference.old) == code_of(difference.new), "changed the code too".to_owned())
            }
        };
        (!holds).then_some(failure)
    }
}

/// Lists what the request dictates: the names and parameters that it introduces, its messages, its errors and its bounds.
pub fn dictated(request: &Request, draft: &Draft) -> RequestResult<Vec<Postcondition>> {
    let mut texts = messages(request);
    if let Some((Expectation::Raises { class, message }, _)) = request.wanted_error(0..request.brief.len()) {
        texts.push(class.rsplit('.').next().unwrap_or_default().to_owned());
        texts.extend(message);
    }
    texts.extend(new_flag_or_route(request).map(|added| added.trim_start_matches('-').to_owned()));
    let parameters =
        regex!(r"\b(?:give it|add|with|take|takes) an? `?([a-z_]\w*)`? (?:arg|argument|param|parameter|kwarg)\b");
    let names = parameters.captures_iter(&request.brief).map(|found| found[1].to_owned());
    texts.extend(names.filter(|name| !KIND_OF_PARAMETER.is_in(name)));
    // The names in an error that is pasted, such as "operand type(s)", are not the user's.
    let own_words = regex!(r"(?:Error|Exception): [^.\n]*").replace_all(&request.prose, "Error");
    for name in Request::new(&own_words).names() {
        let is_new =
            name.contains(char::is_alphabetic) && draft.symbols(name)?.is_empty() && draft.containing(name).is_empty();
        if is_new && !regex!(r"Error$|Exception$|^NoneType$").is_match(name) {
            texts.push(name.to_owned());
        }
    }
    let bounds = request.bounds().into_iter().map(Postcondition::Draws);
    Ok(texts.into_iter().map(Postcondition::Has).chain(bounds).collect())
}

/// Returns the quotations that the request wants the code to say, up to any placeholder in them.
fn messages(request: &Request) -> Vec<String> {
    let introduction = regex!(
        r"(?i)\b(?:message|say|saying|print|log|warn|warning|text|read)\b(?: (?:to|be|is|of|as|should))*[ :(]*.$"
    );
    let dictated = quotations_in(&request.brief).filter(|inside| introduction.is_match(&request.brief[..inside.start]));
    let fixed_parts =
        dictated.filter_map(|inside| request.brief[inside].split(['{', '<', '%', '$']).next().map(str::trim));
    fixed_parts.filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

impl Difference<'_> {
    fn added_code(&self) -> String {
        let added: String = hunks(&self.old.text, &self.new.text).into_iter().map(|hunk| hunk.text).collect();
        let is_code = !self.new.language.name.is_empty();
        added.split_inclusive('\n').filter(|line| !(is_code && is_comment(line))).collect()
    }

    /// Whether a function never reads a parameter that is new, and so ignores a part of the request.
    fn adds_ignored_parameter(&self) -> bool {
        let functions = self.new.definitions.iter().filter(|definition| definition.kind == DefinitionKind::Function);
        let mut changed = functions.filter(|function| !self.old.text.contains(&self.new.text[function.span.clone()]));
        changed.any(|function| {
            let namesakes = self.old.definitions.iter().filter(|old| old.name == function.name);
            let known: Vec<_> = namesakes.flat_map(|old| parameters(self.old, old)).collect();
            let code = without_prose(self.new, &function.span);
            let is_ignored = |name: &String| !known.contains(name) && word_starts(&code, name).count() == 1;
            parameters(self.new, function).iter().any(is_ignored)
        })
    }

    fn new_definitions(&self) -> Vec<String> {
        let old = definitions(self.old);
        definitions(self.new).into_iter().filter(|definition| !old.contains(definition)).map(|(_, name)| name).collect()
    }
}

/// Returns the owner and the name of each function and type in `source`, in order.
fn definitions(source: &SourceFile) -> Vec<(Option<String>, String)> {
    let outline = source.syntax().outline().into_iter();
    let named = outline.filter(|definition| matches!(definition.kind, DefinitionKind::Function | DefinitionKind::Type));
    named.map(|definition| (definition.owner, definition.name)).collect()
}

fn code_of(source: &SourceFile) -> String {
    without_prose(source, &(0..source.text.len()))
}

/// Returns the names of the parameters of `function`.
fn parameters(source: &SourceFile, function: &Definition) -> Vec<String> {
    let parameters = Signature::at(source, function.span.start).into_iter().flat_map(|found| found.parameters);
    parameters.map(|parameter| parameter.name).collect()
}

/// Counts the statements that follow one which leaves the function, in the same block.
fn unreachable(code: &str) -> usize {
    let follows_exit = |pair: &&[&str]| {
        let leaves = regex!(r"^\s*(?:return|raise|throw)\b").is_match(pair[0]);
        leaves && indentation(pair[0]) == indentation(pair[1]) && !pair[1].trim_start().starts_with(['}', ')', ']'])
    };
    code.lines().collect::<Vec<_>>().windows(2).filter(follows_exit).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operation::testing::with_draft;

    #[test]
    fn a_parameter_that_is_named_in_plain_words_is_dictated() {
        with_draft(&[("a.py", "")], |draft| {
            let dictated = |text: &str| dictated(&Request::new(text), draft).unwrap();
            assert_eq!(dictated("give it a width argument"), [Postcondition::Has("width".to_owned())]);
            assert_eq!(dictated("add an optional argument"), []);
        });
    }

    #[test]
    fn a_route_is_dictated_but_an_example_that_looks_like_one_is_not() {
        with_draft(&[("a.py", "def join(path):\n    return path\n")], |draft| {
            let dictated = |text: &str| dictated(&Request::new(text), draft).unwrap();
            assert!(dictated("add a `/health` route").contains(&Postcondition::Has("/health".to_owned())));
            assert_eq!(dictated("add support for join('/tmp')"), []);
            assert_eq!(dictated("add <b>bold</b> to the output"), []);
        });
    }

    #[test]
    fn a_new_parameter_must_be_read() {
        let source = |text: &str| SourceFile::new(kinglet_base::ProjectPath::new("a.py").unwrap(), text.to_owned());
        let old = source("class A:\n    def f(self, spare):\n        return 1\n");
        for (function, holds) in [
            ("f(self, spare, step=1):\n        return step", true),
            ("f(self, spare):\n        return 2", true),
            ("f(self, spare, step=1):\n        # Uses step.\n        return 1", false),
        ] {
            let new = source(&format!("class A:\n    def {function}\n"));
            let failure = Postcondition::UsesNewParameters.failure(&Difference { old: &old, new: &new });
            assert_eq!(failure.is_none(), holds, "{function}");
        }
    }

    #[test]
    fn a_candidate_must_do_all_that_is_dictated() {
        let old = "def take(count):\n    return count\n";
        let request = "raise ValueError with the message \"too few\" if count is zero or less";
        with_draft(&[("a.py", old)], |draft| {
            let mut conditions = dictated(&Request::new(request), draft).unwrap();
            conditions.push(Postcondition::ChangesCode);
            let old = draft.source(&kinglet_base::ProjectPath::new("a.py").unwrap()).unwrap();
            for (guard, failure) in [
                ("if count <= 0: raise ValueError('too few')", None),
                ("if count == 0: raise ValueError('too few')", Some("did not test for `<= 0`")),
                ("if count <= 0: raise ValueError('bad count')", Some("lacked `too few`")),
                ("raise ValueError('too few', count <= 0)", Some("changed nothing that runs")),
            ] {
                let new =
                    SourceFile::new(old.path.clone(), old.text.replace("return", &format!("{guard}\n    return")));
                let found =
                    conditions.iter().find_map(|condition| condition.failure(&Difference { old: &old, new: &new }));
                assert_eq!(found.as_deref(), failure, "{guard}");
            }
        });
    }
}
