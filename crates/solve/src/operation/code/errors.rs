//! Makes an error more telling: gives it another class, or puts the values of variables into its message.

use kinglet_index::{name_parts, search_terms};
use kinglet_lang::{DefinitionKind, Family, Span, line_number, line_span};
use lazy_regex::{regex, regex_captures, regex_is_match};

use super::exceptions::Exceptions;
use super::scopes::Scopes;
use super::wording::named_functions;
use crate::draft::Draft;
use crate::edit::Edit;
use crate::error::RequestResult;
use crate::operation::{Done, Sandbox, Step, ValueChange};
use crate::raises::{Raise, raises_in};
use crate::request::{Cue, Request, shared_terms};

/// A shorter message may be in a request by chance.
const MIN_MESSAGE_BYTES: usize = 8;

static ERROR: Cue = Cue::new("message, error, exception");
static NEGATION: Cue = Cue::new("should not, shouldn't, must not, don't, do not, never, no longer, stop, without");
static CONDITION: Cue = Cue::new("if, when, whenever, unless, in case");
/// Words of "the offending key" or "the actual size" that do not tell one variable from another.
static INCIDENTAL: Cue = Cue::new(
    "bad, offending, invalid, wrong, unknown, missing, actual, given, requested, current, exact, both, name of, value of",
);

/// The statement that a request is about.
struct Meant {
    scopes: Scopes,
    raise: Raise,
    /// Whether the request quotes its message.
    is_quoted: bool,
}

pub fn improve_error(step: &Step, draft: &mut Draft, _: &mut dyn Sandbox) -> RequestResult<Option<Done>> {
    let phrases = wanted_phrases(step.order);
    let class = wanted_class(step.order);
    if (phrases.is_empty() && class.is_none()) || step.order.says(&NEGATION) {
        return Ok(None);
    }
    let Some(meant) = meant_raise(step.whole, draft)? else { return Ok(None) };
    let exceptions = Exceptions::of(step.whole, draft);
    if exceptions.reason_to_spare(&meant.scopes.source).is_some() || meant.is_spared_by(&exceptions, class.is_some()) {
        return Ok(None);
    }
    let Some(values) = phrases.iter().map(|phrase| meant.value_for(phrase)).collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };
    let old_class = meant.class();
    let class = class.filter(|class| *class != old_class);
    // Otherwise the class is wanted for some new case, and the old error is to stay.
    let replaces_class = meant.is_quoted || step.whole.has_word(old_class);
    if class.is_some() && (!replaces_class || step.order.says(&CONDITION)) {
        return Ok(None);
    }
    let Some(text) = meant.edited(class, &values) else { return Ok(None) };
    let path = meant.scopes.source.path.clone();
    let Some(text) = draft.with_imports(&path, text)? else { return Ok(None) };
    draft.write(path, text);
    Ok(Some(meant.report(class, &values, draft)))
}

/// Returns what the message is to tell, such as "the size" and "the limit" in "put the size and the limit in it".
fn wanted_phrases(order: &Request) -> Vec<&str> {
    let telling = regex!(
        r"(?i)\b(?:say|mention|include|show|tell (?:me|us|you)|report|contain) ((?:the|which|what|both) [^.?!\n]+)|\b(?:put|add) (the [^.?!\n]+ (?:in|into|to) (?:it|the (?:\w+ )?(?:message|error|exception)))"
    );
    let Some(found) = telling.captures(&order.brief).and_then(|found| found.get(1).or(found.get(2))) else {
        return Vec::new();
    };
    let destination = regex!(r" (?:in|into|to) (?:it\b|the (?:\w+ )?(?:message|error|exception)).*");
    let list = destination.split(found.as_str()).next().unwrap_or_default();
    regex!(r",? and |, ").split(list).collect()
}

fn wanted_class(order: &Request) -> Option<&str> {
    let (_, class) = regex_captures!(
        r"\b(?:make (?:it|that)|change (?:it|that) to|should be|raise|throw) (?:an? )?(?:[a-z]+ )?`?([A-Z]\w*(?:Error|Exception))\b",
        &order.brief
    )?;
    Some(class)
}

/// Finds the one statement whose message `request` quotes, or else the only one of the function that it names.
fn meant_raise(request: &Request, draft: &Draft) -> RequestResult<Option<Meant>> {
    let mut named = Vec::new();
    for function in named_functions(request, draft)? {
        let source = draft.source(&function.path)?;
        let raises = raises_in(&source, &line_span(&source.text, &function.lines));
        named.extend(raises.into_iter().map(|raise| (source.clone(), raise)));
    }
    let mut quoted = Vec::new();
    for path in quoted_texts(request).flat_map(|text| draft.containing(text)).filter(|path| !path.is_test()) {
        let source = draft.source(&path)?;
        for raise in raises_in(&source, &(0..source.text.len())) {
            let message = raise.message.clone().map_or("", |message| fixed_start(&source.text[message]));
            if message.len() >= MIN_MESSAGE_BYTES && request.text.contains(message) {
                quoted.push((source.clone(), raise));
            }
        }
    }
    quoted.sort_by_key(|(source, raise)| (source.path.clone(), raise.span.start));
    quoted.dedup_by_key(|(source, raise)| (source.path.clone(), raise.span.start));

    let is_quoted = !quoted.is_empty();
    let speaks_of_error = request.says(&ERROR) || request.reported_error().is_some();
    let mut found = if is_quoted || !speaks_of_error { quoted } else { named };
    let only = found.pop().filter(|_| found.is_empty());
    Ok(only.map(|(source, raise)| Meant { scopes: Scopes::new(source), raise, is_quoted }))
}

/// Iterates over the first two words of each quotation and each line of an error in `request`.
fn quoted_texts(request: &Request) -> impl Iterator<Item = &str> {
    let errors = regex!(r"(?:Error|Exception): (.*)").captures_iter(&request.text);
    let messages = errors.filter_map(|error| Some(error.get(1)?.as_str()));
    request.quoted().into_iter().chain(messages).filter_map(|text| lazy_regex::regex_find!(r"^\w+ \w+", text))
}

/// Returns the text of a string literal, up to its first placeholder.
fn fixed_start(literal: &str) -> &str {
    regex_captures!(r#"^\w?["'`]([^{%$"'`\\]*)"#, literal)
        .map_or("", |(_, text)| text.trim_end_matches([' ', '.', ':']))
}

impl Meant {
    fn class(&self) -> &str {
        self.raise.class.as_ref().map_or("", |class| self.scopes.text(class))
    }

    /// Whether the request excepts its message, or its class if that is what would change.
    fn is_spared_by(&self, exceptions: &Exceptions, changes_class: bool) -> bool {
        let message = self.raise.message.as_ref().map_or("", |message| fixed_start(self.scopes.text(message)));
        exceptions.has_name(message) || (changes_class && exceptions.has_name(self.class()))
    }

    /// Returns the variable that `phrase` stands for, if there is no doubt about that.
    fn value_for(&self, phrase: &str) -> Option<String> {
        // What follows the noun only says where the value came from, as in "the path that I passed".
        let noun = regex!(r" (?:that|which|it|I|we|you|they|was|is)\b").split(phrase).next()?;
        let noun = regex!(r"\w+['’]s ").replace(noun, "");
        let terms: Vec<_> = search_terms(&noun).into_iter().filter(|term| !INCIDENTAL.is_in(term)).collect();
        let is_called_so = |variable: &&str| {
            let parts = name_parts(variable.rsplit('.').next().unwrap_or_default());
            parts.concat() == terms.concat()
                || (parts.len() == terms.len() && shared_terms(&terms, variable).len() == terms.len())
        };
        let checked = self.checked_variables();
        let is_about_check = matches!(terms.concat().as_str(), "value" | "input" | "argument") && checked.len() == 1;
        let named = self.variables().into_iter().find(is_called_so);
        named.or(checked.first().copied().filter(|_| is_about_check)).map(str::to_owned)
    }

    /// Lists the local variables that the condition of the statement reads.
    fn checked_variables(&self) -> Vec<&str> {
        let mentions = self.raise.condition.iter().flat_map(|condition| self.scopes.variables_in(condition));
        let locals = mentions.filter(|mention| self.scopes.binder(mention).is_some());
        let mut names: Vec<_> = locals.map(|mention| self.scopes.text(&mention.span)).collect();
        names.retain(|name| *name != "self");
        names.dedup();
        names
    }

    /// Lists what is sure to have a value at the statement: the parameters, and what its condition reads.
    fn variables(&self) -> Vec<&str> {
        let functions = self.scopes.functions_around(&self.raise.span);
        let parameters = functions.flat_map(|function| &function.parameter_names).map(|name| self.scopes.text(name));
        let condition = self.raise.condition.as_ref().map_or("", |condition| self.scopes.text(condition));
        let members = regex!(r"\b(?:self|this)\.\w+\b\(?").find_iter(condition).map(|member| member.as_str());
        self.checked_variables()
            .into_iter()
            .chain(parameters)
            .chain(members.filter(|name| !name.ends_with('(')))
            .collect()
    }

    /// Returns the text of the file with the new `class` and with `values` in the message.
    fn edited(&self, class: Option<&str>, values: &[String]) -> Option<String> {
        let mut edits = Vec::new();
        if let Some(class) = class {
            edits.push(Edit::new(self.raise.class.clone()?, class));
        }
        if !values.is_empty() {
            edits.push(self.with_values(self.raise.message.clone()?, values)?);
        }
        let text = &self.scopes.source.text;
        Edit::joined(text, &edits)?.apply(text)
    }

    /// Returns the edit that lists `values` at the end of a `message`, which must be one plain string.
    fn with_values(&self, message: Span, values: &[String]) -> Option<Edit> {
        let (_, prefix, quote, words) =
            regex_captures!(r#"^(f?)(["'`])([^"'`].*?)\.?["'`]$"#, self.scopes.text(&message))?;
        let is_whole = regex_is_match!(r"^\s*,?\s*\)", &self.scopes.source.text[message.end..]);
        let has_braces = prefix.is_empty() && quote != "`" && words.contains(['{', '}', '`']);
        let listed = |placeholder: fn(&str) -> String| {
            let label = |value: &str| value.rsplit('.').next().unwrap_or_default().trim_start_matches('_').to_owned();
            let pairs: Vec<_> = values.iter().map(|value| format!("{}={}", label(value), placeholder(value))).collect();
            format!("{words} ({})", pairs.join(", "))
        };
        let literal = match self.scopes.source.language.family() {
            Family::Python => format!("f{quote}{}{quote}", listed(|value| format!("{{{value}!r}}"))),
            Family::JavaScript => format!("`{}`", listed(|value| format!("${{{value}}}"))),
            _ => return None,
        };
        (is_whole && !has_braces).then(|| Edit::new(message, literal))
    }

    fn report(&self, class: Option<&str>, values: &[String], draft: &Draft) -> Done {
        let source = &self.scopes.source;
        let function =
            self.scopes.definition_at(self.raise.span.start).filter(|found| found.kind == DefinitionKind::Function);
        let place = match function {
            Some(function) => function.name.clone(),
            None => format!("{}:{}", source.path, line_number(&source.text, self.raise.span.start)),
        };
        let mut changes = Vec::new();
        changes.extend(class.map(|class| format!("is now {class}")));
        changes.extend((!values.is_empty()).then(|| format!("shows {}", kinglet_base::wording::list(values))));
        let old = self.class();
        let catchers = class.map_or(Vec::new(), |_| draft.containing(&format!("except {old}")));
        Done {
            summary: format!("The error in {place} {}", changes.join(", and ")),
            caveats: catchers.iter().map(|path| format!("{path} still catches {old}")).collect(),
            replaced: class.map(|new| ValueChange { old: old.to_owned(), new: new.to_owned() }),
            ..Done::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::operation::testing::performed;

    const FILES: &[(&str, &str)] = &[
        (
            "pool.py",
            "class Pool:\n    def take(self, count, owner_id):\n        if count > self.limit:\n            \
             raise RuntimeError(\"Too many seats.\")\n        spare = 1\n",
        ),
        ("mode.js", "function setMode(mode) {\n  if (!MODES[mode]) {\n    throw new Error('unknown mode');\n  }\n}\n"),
    ];

    #[test]
    fn an_error_gets_the_class_and_the_values_that_are_asked_for() {
        for (request, expected) in [
            (
                "\"Too many seats\" is vague, put the count and the pool's limit in the message",
                "RuntimeError(f\"Too many seats (count={count!r}, limit={self.limit!r})\")",
            ),
            ("take() should say which owner id it was in its error", "(owner_id={owner_id!r})"),
            ("take() should raise ValueError instead of RuntimeError", "ValueError(\"Too many seats.\")"),
            (
                "'unknown mode' should be a RangeError and include the bad value",
                "throw new RangeError(`unknown mode (mode=${mode})`);",
            ),
        ] {
            let files = performed(FILES, request).files;
            assert!(files.values().any(|text| text.contains(expected)), "{request}: {files:?}");
        }
    }

    #[test]
    fn any_other_wish_about_an_error_is_passed_on() {
        for request in [
            "take() should raise ValueError for an unknown owner",
            "\"Too many seats\" is right, but raise ValueError if count is less than 1",
            "the error of take() should include the spare seats",
            "the error of take() should include the count and the time of day",
            "take() should show the count",
            "the error of take() should not include the count",
            "take() should raise TypeError for None, and keep the \"Too many seats\" error",
        ] {
            assert!(performed(FILES, request).files.is_empty(), "{request}");
        }
    }
}
