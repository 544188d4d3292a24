//! Gives a function a second name.

use kinglet_base::indentation;
use kinglet_index::Region;
use kinglet_lang::{Family, line_end, line_start};
use lazy_regex::{Lazy, Regex, lazy_regex, regex, regex_captures, regex_is_match};

use super::derive::NEGATION;
use super::parameter::function::Callable;
use crate::draft::Draft;
use crate::edit::Edit;
use crate::edit::names::{contains_word, word_starts};
use crate::error::RequestResult;
use crate::operation::{Done, Sandbox, Step};

/// Each matches a way of asking for an alias, with the two names in the groups `new` and `old`.
static ALIAS_FORMS: [Lazy<Regex>; 5] = [
    lazy_regex!(r"(?i)\balias (?:called |named )?(?<new>\w+) (?:for|of|para|de|pour|für) (?:the )?(?<old>[\w.]+)"),
    lazy_regex!(r"(?i)\balias (?:for|of|to) (?:the )?(?<old>[\w.]+),? (?:\w+ )?(?:called|named) (?<new>\w+)"),
    lazy_regex!(r"(?i)^alias (?<old>[\w.]+) as (?<new>\w+)"),
    lazy_regex!(r"(?i)(?<old>[\w.]+) (?:an|the) alias,? (?:called |named )(?<new>\w+)"),
    lazy_regex!(
        r"(?i)(?<new>\w+) (?:(?:method|function|as|should be|be|an|como|comme|als|как|un|um) )*(?:alias|synonym|псевдоним|алиас) (?:for|of|to|para|de|pour|für|для) (?:the )?(?:existing )?(?<old>[\w.]+)"
    ),
];

/// Gives a function or a method of Python or JavaScript a second name.
pub fn alias(step: &Step, draft: &mut Draft, _: &mut dyn Sandbox) -> RequestResult<Option<Done>> {
    let text = step.order.brief.replace(['`', '"', '\''], "").replace("()", "");
    let Some(names) = ALIAS_FORMS.iter().find_map(|form| form.captures(&text)) else { return Ok(None) };
    let new = &names["new"];
    let is_article = ["a", "an", "add", "create", "the", "make"].contains(&new.to_lowercase().as_str());
    let is_other_alias = regex_is_match!(r"(?i)\b(?:command|subcommand|cli|option|flag|unit|key)\b| --?\w", &text);
    if is_article || is_other_alias || step.order.says(&NEGATION) || !regex_is_match!(r"^[A-Za-z_][A-Za-z0-9_]*$", new)
    {
        return Ok(None);
    }
    let old = names["old"].trim_end_matches('.');
    let Some(function) = Callable::named(draft, old, step.whole)? else { return Ok(None) };
    let Region { path, owner, name, .. } = &function.region;
    let is_taken = draft.symbols(new)?.iter().any(|other| other.path == *path && other.owner == *owner);
    if is_taken || function.is_constructor() {
        return Ok(None);
    }
    let edits = if function.family() == Family::Python {
        python_alias(&function, new)
    } else {
        javascript_alias(&function, new)
    };
    let source = &function.source.text;
    let Some(text) = edits.and_then(|edits| Edit::joined(source, &edits)?.apply(source)) else { return Ok(None) };
    draft.write(path.clone(), text);
    let mut done = Done { summary: format!("Added {new} as an alias of {name}"), ..Done::default() };
    for entry in draft.containing(name).iter().filter(|other| *other != path && owner.is_empty()) {
        if regex_is_match!(r"^(?:__init__\.py|index\.(?:d\.)?[cm]?[jt]s)$", entry.file_name()) {
            done.caveats.push(format!("{entry} has {name} too, and does not export {new}"));
        }
    }
    Ok(Some(done))
}

fn python_alias(function: &Callable, new: &str) -> Option<Vec<Edit>> {
    let text = &function.source.text;
    let old = &function.region.name;
    let span = &function.function.span;
    let indent = indentation(&text[line_start(text, span.start)..]);
    let gap = if indent.is_empty() { "\n\n\n" } else { "\n\n" };
    let mut edits = vec![Edit::insert(line_end(text, span.end), format!("{gap}{indent}{new} = {old}"))];
    if let Some(exports) = regex!(r"(?m)^__all__\b[^=]*= [\[(][^\])]*").find(text).filter(|_| indent.is_empty()) {
        for quote in ['"', '\''] {
            let start = exports.as_str().find(&format!("{quote}{old}{quote}")).map(|at| exports.start() + at);
            edits.extend(start.map(|start| after_item(text, start, old.len() + 2, &format!("{quote}{new}{quote}"))));
        }
    }
    Some(edits)
}

/// Returns `None` for another language, and for a way of defining or exporting the function that is not known here.
fn javascript_alias(function: &Callable, new: &str) -> Option<Vec<Edit>> {
    let text = &function.source.text;
    let Region { name: old, owner, path, .. } = &function.region;
    let span = &function.function.span;
    let start = line_start(text, span.start);
    let indent = indentation(&text[start..]);
    let heading = text[start..function.list.span.start].trim_start();
    let end = line_end(text, span.end);
    let semicolon = if text.contains(";\n") { ";" } else { "" };
    if function.family() != Family::JavaScript {
        return None;
    }
    if !owner.is_empty() {
        let (_, modifier, _) = regex_captures!(r"^(static )?(?:async )?(\w+) ?$", heading)?;
        let inner = indentation(&text[line_start(text, function.statements().first()?.start)..]);
        let inner = if inner.len() > indent.len() { inner.to_owned() } else { indent.repeat(2) };
        let holder = if modifier.is_empty() { owner.clone() } else { format!("(typeof {owner})") };
        let annotation =
            if path.as_str().ends_with("js") { String::new() } else { format!(": Parameters<{holder}['{old}']>") };
        let call = format!("return this.{old}(...args){semicolon}");
        return Some(vec![Edit::insert(
            end,
            format!("\n\n{indent}{modifier}{new}(...args{annotation}) {{\n{inner}{call}\n{indent}}}"),
        )]);
    }
    if let Some((_, object)) = regex_captures!(r"^([\w$.]+)\.\w+ = ", heading) {
        return Some(vec![Edit::insert(end, format!("\n\n{indent}{object}.{new} = {object}.{old}{semicolon}"))]);
    }
    let (_, export) = regex_captures!(r"^(export )?(?:async function|function|const|let|var)\b", heading)?;
    let keyword = if contains_word(text, "var") && !contains_word(text, "const") { "var" } else { "const" };
    let mut edits = vec![Edit::insert(end, format!("\n\n{indent}{export}{keyword} {new} = {old}{semicolon}"))];
    if export.is_empty() {
        let exports =
            regex!(r"(?m)^(?:module\.exports = |export )\{[^}]*\}").find(text).filter(|found| found.start() > end)?;
        let is_item = |at: &usize| regex_is_match!(r"^\s*[,}]", &exports.as_str()[at + old.len()..]);
        let item = word_starts(exports.as_str(), old).find(is_item)?;
        edits.push(after_item(text, exports.start() + item, old.len(), new));
    }
    Some(edits)
}

/// Returns the edit that lists `new` after the item at `start`, on a line of its own if that has one.
fn after_item(text: &str, start: usize, length: usize, new: &str) -> Edit {
    let before = &text[line_start(text, start)..start];
    let separator = if before.trim().is_empty() { format!(",\n{before}") } else { ", ".to_owned() };
    Edit::insert(start + length, separator + new)
}

#[cfg(test)]
mod tests {
    use crate::operation::testing::performed;

    #[test]
    fn makes_the_declaration() {
        for (request, path, before, after) in [
            (
                "add lower as an alias for downcase",
                "a.py",
                "__all__ = ['downcase']\ndef downcase(s):\n    return s\n",
                "__all__ = ['downcase', 'lower']\ndef downcase(s):\n    return s\n\n\nlower = downcase\n",
            ),
            (
                "add an alias `size` for Bag.count()",
                "a.py",
                "class Bag:\n\tdef count(self):\n\t\treturn 1\n",
                "class Bag:\n\tdef count(self):\n\t\treturn 1\n\n\tsize = count\n",
            ),
            (
                "alias trim as strip",
                "a.js",
                "function trim(s) {}\nmodule.exports = { trim };\n",
                "function trim(s) {}\n\nconst strip = trim;\nmodule.exports = { trim, strip };\n",
            ),
            (
                "make off an alias of stop_all",
                "a.js",
                "class A {\n  stop_all() {\n    go()\n  }\n}\n",
                "class A {\n  stop_all() {\n    go()\n  }\n\n  off(...args) {\n    return this.stop_all(...args)\n  }\n}\n",
            ),
        ] {
            let outcome = performed(&[(path, before)], request);
            assert_eq!(outcome.files.get(path).map(String::as_str), Some(after), "{request}: {:?}", outcome.result);
        }
    }

    #[test]
    fn leaves_other_requests_alone() {
        let files = [("a.py", "def run(): pass\ndef go(): pass\n")];
        for request in [
            "add an alias for run",
            "add go as an alias for run",
            "add r as an alias for the run command",
            "add start as a deprecated alias for run",
        ] {
            assert!(performed(&files, request).files.is_empty(), "{request}");
        }
    }
}
