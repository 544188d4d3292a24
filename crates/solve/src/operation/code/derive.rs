//! Derives traits for a Rust type.

use kinglet_base::indentation;
use kinglet_index::Region;
use kinglet_lang::{DefinitionKind, Family, line_end, line_offset};
use lazy_regex::{regex, regex_is_match};

use crate::draft::Draft;
use crate::edit::Edit;
use crate::edit::names::contains_word;
use crate::error::{RequestResult, decline};
use crate::operation::{Done, Sandbox, Step};
use crate::request::Cue;

static DERIVE: Cue = Cue::new("derive, derives, deriving, deriv*, dériv*, ableit*, 派生");
pub static NEGATION: Cue = Cue::new(
    "not, don't, shouldn't, no longer, stop, remove, drop, delete, instead, replace, rename, without, manual*, by hand, \
     feature, cfg, cfg_attr, only, all, every, deprecat*, warn*",
);
/// The traits of the standard library that can be derived, each with those that it needs.
const STANDARD_TRAITS: [(&str, &[&str]); 9] = [
    ("Debug", &[]),
    ("Clone", &[]),
    ("Copy", &["Clone"]),
    ("Default", &[]),
    ("PartialEq", &[]),
    ("Eq", &["PartialEq"]),
    ("PartialOrd", &["PartialEq"]),
    ("Ord", &["PartialEq", "Eq", "PartialOrd"]),
    ("Hash", &[]),
];

/// Adds traits to the `derive` attribute of the Rust types that the step names.
pub fn derive(step: &Step, draft: &mut Draft, _: &mut dyn Sandbox) -> RequestResult<Option<Done>> {
    let order = step.order;
    // "Make Token Clone" and "Token should implement Debug" are met by a derive as well, if nothing more is said.
    let is_terse = regex_is_match!(
        r"^(?i:make|let|have)? ?\w+ (?:should |must )?(?:be |implement )?(?:[A-Z]\w+(?:,? and |, | \+ )?)+\.?$",
        &order.brief
    );
    if !(DERIVE.is_in(&order.brief) || is_terse) || order.says(&NEGATION) {
        return Ok(None);
    }
    let asked = order.brief.split(" so ").next().unwrap_or_default();
    let mut types = Vec::new();
    let mut traits = Vec::new();
    for word in regex!(r"(?:[a-z_]+::)*(?-u:\b)[A-Z][A-Za-z0-9]+").find_iter(asked) {
        let name = word.as_str();
        let is_standard = STANDARD_TRAITS.iter().any(|(standard, _)| *standard == name);
        match &rust_types(draft, name)?[..] {
            [] if is_standard || name.contains("::") || !is_terse && word.start() > 0 => traits.push(name),
            [] if word.start() == 0 => {}
            [only] => types.push(only.clone()),
            _ => return Ok(None),
        }
    }
    if types.is_empty()
        && order.has_word("it")
        && let Some(subject) = step.subject
    {
        types = rust_types(draft, &subject.name)?;
        types.retain(|found| found.path == subject.path);
    }
    if types.is_empty() || traits.is_empty() {
        return Ok(None);
    }
    let mut edits = Vec::new();
    for region in &types {
        let Some(edit) = derive_edit(&draft.source(&region.path)?.text, region, &traits)? else { return Ok(None) };
        edits.push((region.path.clone(), edit));
    }
    edits.sort_by_key(|(_, edit)| std::cmp::Reverse(edit.span.start));
    for (path, edit) in edits {
        if let Some(text) = edit.apply(&draft.source(&path)?.text) {
            draft.write(path, text);
        }
    }
    let names: Vec<_> = types.iter().map(|region| region.name.as_str()).collect();
    Ok(Some(Done { summary: format!("Derived {} for {}", traits.join(", "), names.join(", ")), ..Done::default() }))
}

/// Finds the structs and enums that are called `name`.
fn rust_types(draft: &Draft, name: &str) -> RequestResult<Vec<Region>> {
    let mut types = Vec::new();
    for region in draft.symbols(name)? {
        let source = draft.source(&region.path)?;
        let heading = source.text[line_offset(&source.text, region.heading)..].trim_start();
        let is_rust_type = region.kind == DefinitionKind::Type && source.language.family() == Family::Rust;
        if is_rust_type && regex_is_match!(r"^(?:pub(?:\(.*?\))? )?(?:struct|enum) ", heading) {
            types.push(region);
        }
    }
    Ok(types)
}

/// Returns `None` if a trait is not in scope, or if an enum would need one of its variants to be marked.
fn derive_edit(text: &str, region: &Region, traits: &[&str]) -> RequestResult<Option<Edit>> {
    let start = line_offset(text, *region.lines.start());
    let heading = line_offset(text, region.heading);
    let lists: Vec<_> = regex!(r"(?m)^\s*#\[derive\(([^)]*)\)")
        .captures_iter(&text[start..heading])
        .filter_map(|groups| groups.get(1))
        .collect();
    let is_implemented = |name: &str| {
        let by_hand = format!("{name} for {}", region.name);
        lists.iter().any(|list| contains_word(list.as_str(), name)) || contains_word(text, &by_hand)
    };
    let mut missing: Vec<&str> = Vec::new();
    for name in traits {
        let standard = STANDARD_TRAITS.iter().find(|(standard, _)| standard == name);
        let is_imported = || regex!(r"\buse [^;]*;").find_iter(text).any(|import| contains_word(import.as_str(), name));
        let needs_variant = *name == "Default" && contains_word(&text[heading..line_end(text, heading)], "enum");
        if needs_variant || standard.is_none() && !name.contains("::") && !is_imported() {
            return Ok(None);
        }
        for needed in standard.map_or(&[][..], |(_, needed)| needed).iter().chain([name]) {
            if !is_implemented(needed) && !missing.contains(needed) {
                missing.push(needed);
            }
        }
    }
    if missing.is_empty() {
        return decline(format!("{} has {} already, so there is nothing to derive", region.name, traits.join(" and ")));
    }
    let missing = missing.join(", ");
    if let Some(list) = lists.first() {
        let old = list.as_str().trim_end().trim_end_matches(',');
        return Ok(Some(Edit::insert(
            start + list.start() + old.len(),
            format!("{}{missing}", if old.is_empty() { "" } else { ", " }),
        )));
    }
    // A derive has to come before the attributes that it introduces.
    let line = regex!(r"(?m)^[ \t]*#\[").find(&text[start..heading]).map_or(heading, |first| start + first.start());
    Ok(Some(Edit::insert(line, format!("{}#[derive({missing})]\n", indentation(&text[heading..])))))
}

#[cfg(test)]
mod tests {
    use crate::operation::testing::performed;

    #[test]
    fn makes_the_declaration() {
        for (request, path, before, after) in [
            (
                "Token should derive Clone and PartialEq",
                "a.rs",
                "#[derive(Debug)]\nenum Token { A }\n",
                "#[derive(Debug, Clone, PartialEq)]\nenum Token { A }\n",
            ),
            (
                "add #[derive(Copy)] to Id",
                "a.rs",
                "/// É.\n#[repr(C)]\npub struct Id(u8);\n",
                "/// É.\n#[derive(Clone, Copy)]\n#[repr(C)]\npub struct Id(u8);\n",
            ),
            ("make Id Debug", "a.rs", "struct Id;\n", "#[derive(Debug)]\nstruct Id;\n"),
        ] {
            let outcome = performed(&[(path, before)], request);
            assert_eq!(outcome.files.get(path).map(String::as_str), Some(after), "{request}: {:?}", outcome.result);
        }
    }

    #[test]
    fn leaves_other_requests_alone() {
        let files = [("a.rs", "#[derive(Debug)]\nenum Token { A }\n")];
        for request in [
            "Token should not derive Clone",
            "Token should derive Serialize",
            "Token should derive Default",
            "Token should implement Display",
            "Token should derive Debug",
        ] {
            assert!(performed(&files, request).files.is_empty(), "{request}");
        }
    }
}
