//! Adds the arm that a `match` or a `switch` lacks for a new variant.

use kinglet_base::indentation;
use kinglet_index::name_parts;
use kinglet_lang::{Family, line_start};
use kinglet_runner::Applicability;
use lazy_regex::{regex, regex_captures};

use super::model::{Asking, Question};
use super::suggestions::edits_of;
use crate::clear::candidate::{Basis, Candidate, Spot};
use crate::edit::Edit;
use crate::listing::last_lines;
use crate::operation::List;

/// Stands for the body in a [`MissingArm`], as it does in rustc's suggestion.
const BLANK: &str = "todo!()";
const MAX_BODY_TOKENS: usize = 32;
/// The model sees this much of the arms that are there.
const SHOWN_ARM_BYTES: usize = 400;

/// The ways in which an arm may spell the name of its variant.
const SPELLINGS: [fn(&str) -> String; 6] = [
    str::to_owned,
    str::to_lowercase,
    str::to_uppercase,
    |name| name_parts(name).join("_"),
    |name| name_parts(name).join("-"),
    |name| name_parts(name).join(" "),
];

struct MissingArm {
    variant: String,
    /// Adds the arm, with [`BLANK`] for its body.
    edit: Edit,
    /// The variant and the body of each arm that is there, or `None` for an arm that is more than that.
    siblings: Vec<Option<(String, String)>>,
    /// Where the arms that are there begin.
    start: usize,
}

impl MissingArm {
    fn at(spot: &Spot) -> Option<Self> {
        Self::in_rust(spot).or_else(|| Self::in_typescript(spot))
    }

    fn in_rust(spot: &Spot) -> Option<Self> {
        let (_, variant) =
            regex_captures!(r"^non-exhaustive patterns: `[&\w:]*::(\w+)[^`]*` not covered", &spot.finding.message)?;
        let suggestion =
            spot.finding.suggestions.iter().find(|found| found.applicability == Applicability::Incomplete)?;
        let opening = spot.offset + spot.text()[spot.offset..].find('{')?;
        let arms = List::of_values(&spot.source.syntax(), opening)?;
        let read = |arm: &str| {
            let (_, name, body) =
                regex_captures!(r"^(?:[&*\w:]*::)?([A-Z]\w*)(?:\([_.]+\)| \{ \.\. \})? +=> (.+)$", arm)?;
            Some((name.to_owned(), body.to_owned()))
        };
        let siblings = arms.items.iter().map(|arm| read(spot.code(arm))).collect();
        let mut edit = edits_of(spot, suggestion).pop().filter(|edit| edit.text.contains(BLANK))?;
        edit.text = in_style_of_last(&edit.text, arms.items.last().map_or("", |arm| spot.code(arm)));
        Some(Self { variant: variant.to_owned(), edit, siblings, start: line_start(spot.text(), spot.offset) })
    }

    /// TypeScript notices a missing case only where the `default` assigns the value to `never`.
    fn in_typescript(spot: &Spot) -> Option<Self> {
        let (_, label) = regex_captures!(
            r#"ype '([\w."-]+)' is not assignable to (?:parameter of )?type 'never'"#,
            &spot.finding.message
        )?;
        let start = line_start(spot.text(), spot.text()[..spot.offset].rfind("switch")?);
        let default = line_start(spot.text(), start + spot.text()[start..spot.offset].rfind("default:")?);
        let cases = &spot.text()[start..default];
        let read = |case: &str| {
            let (_, name, body) = regex_captures!(r#"^(?:\w+\.)?['"]?([-\w]+)['"]?:\s*(return .+)\s*$"#, case)?;
            Some((name.to_owned(), body.to_owned()))
        };
        let label = if cases.contains("case '") { label.replace('"', "'") } else { label.to_owned() };
        let indent = indentation(&spot.text()[default..]);
        let gap = regex!(r"case .*?:(\s+)").captures(cases)?.get(1)?.as_str();
        Some(Self {
            variant: label.rsplit('.').next()?.trim_matches(['"', '\'']).to_owned(),
            edit: Edit::insert(default, format!("{indent}case {label}:{gap}{BLANK}\n")),
            siblings: cases.split("case ").skip(1).map(read).collect(),
            start,
        })
    }

    fn with_body(&self, basis: Basis, body: &str) -> Candidate {
        Candidate::new(basis, [Edit::new(self.edit.span.clone(), self.edit.text.replace(BLANK, body))])
    }
}

/// Gives rustc's new arm the path with which `last`, the arm before it, names its own variant.
fn in_style_of_last(arm: &str, last: &str) -> String {
    let Some((_, path)) = regex_captures!(r"^((?:[&*\w:]*::)?)[A-Z]", last) else { return arm.to_owned() };
    regex!(r"[&*\w:]*::").replace(arm, regex::NoExpand(path)).into_owned()
}

/// If every arm is the same but for the name of its variant, the new one is so too.
pub fn by_analogy(spot: &Spot) -> Vec<Candidate> {
    let Some(arm) = MissingArm::at(spot) else { return Vec::new() };
    let Some(siblings) = arm.siblings.iter().map(Option::as_ref).collect::<Option<Vec<_>>>() else { return Vec::new() };
    let mut bodies = Vec::new();
    for spell in SPELLINGS {
        let analogue = |(name, body): &&(String, String)| {
            body.contains(&spell(name)).then(|| body.replace(&spell(name), &spell(&arm.variant)))
        };
        let analogues: Vec<_> = siblings.iter().map(analogue).collect();
        if let [Some(first), _, ..] = &analogues[..]
            && analogues.iter().all(|other| other.as_ref() == Some(first))
            && !bodies.contains(first)
        {
            bodies.push(first.clone());
        }
    }
    // Variants of one word do not show how the words of a longer one are joined.
    let basis = if bodies.len() == 1 { Basis::Exact } else { Basis::Guess };
    bodies.iter().map(|body| arm.with_body(basis, body)).collect()
}

/// What a new variant should do is the user's to say, so the model's body is a guess even if tests run the other arms.
pub fn by_model(spot: &Spot, asking: &mut Asking) -> Option<Vec<Candidate>> {
    let arm = MissingArm::at(spot)?;
    let (pattern, after) = arm.edit.text.split_once(BLANK)?;
    // In Rust the model writes the rest of the pattern too, since it may want to bind the variant's fields.
    let is_rust = spot.family() == Family::Rust;
    let given = if is_rust { &pattern[..pattern.find(&arm.variant)? + arm.variant.len()] } else { pattern };
    let above = last_lines(spot.text().get(arm.start..arm.edit.span.start)?, SHOWN_ARM_BYTES);
    let opening = format!("{above}{given}").trim_end().to_owned();
    let question =
        Question { code: spot.unfinished.lines_with(&arm.variant), opening, stop: "\n\n", max_tokens: MAX_BODY_TOKENS };
    let candidate = |rest: &String| {
        let rest = if is_rust { rest.as_str() } else { rest.trim_start() };
        let line = rest.lines().next()?.trim_end().trim_end_matches(',');
        Some(Candidate::new(Basis::Guess, [Edit::new(arm.edit.span.clone(), format!("{given}{line}{after}"))]))
    };
    Some(asking.complete(&question).iter().filter_map(candidate).collect())
}
