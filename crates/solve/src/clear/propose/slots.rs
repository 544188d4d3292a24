//! Gives a call the arguments that it lacks, and a struct or an object its missing fields.

use kinglet_index::search_terms;
use kinglet_lang::{Family, Span, line_offset, line_start};
use lazy_regex::{regex, regex_captures, regex_is_match};

use super::annotations::type_at_start;
use super::model::{Asking, Question};
use super::values::{self, Slot, Value};
use crate::clear::candidate::{Basis, Candidate, Spot};
use crate::operation::{Callable, List};

/// Go reports a call at its closing bracket, so its start is looked for this many lines above.
const LONGEST_CALL: usize = 15;

/// The words in this many lines above a call say what it is about.
const NEARBY_LINES: usize = 2;
/// The model may write this many tokens of a value.
const MAX_VALUE_TOKENS: usize = 12;

/// A place in a list where items are missing.
struct Gap {
    list: List,
    index: usize,
    slots: Vec<Slot>,
    /// Writes the item that gives a slot a value.
    item: fn(&str, &str) -> String,
}

pub fn fill(spot: &Spot) -> Vec<Candidate> {
    let with_values =
        |gap: &Gap| gap.filled(spot, &Vec::from_iter(gap.slots.iter().map(|slot| values::for_slot(spot, slot))));
    gaps(spot).iter().flat_map(|gap| [with_values(gap), gap.with_likeliest_member(spot)].concat()).collect()
}

/// Has the model write the value of a single slot, from the user's changes that name it. Returns `None` if the finding
/// is not about one.
pub fn by_model(spot: &Spot, asking: &mut Asking) -> Option<Vec<Candidate>> {
    let gap = gaps(spot).into_iter().next()?;
    let [slot] = &gap.slots[..] else { return Some(Vec::new()) };
    let edit = gap.list.insert(spot.text(), gap.index, &[(gap.item)(&slot.name, "\0")]).pop()?;
    let line = &spot.text()[line_start(spot.text(), gap.list.span.start)..edit.span.start];
    let opening = format!("{}{}", line.trim_start(), edit.text.split('\0').next()?).trim_end().to_owned();
    let question =
        Question { code: spot.unfinished.lines_with(&slot.name), opening, stop: "\n", max_tokens: MAX_VALUE_TOKENS };
    let written = asking.complete(&question);
    let values = written.iter().map(|rest| type_at_start(rest)).filter(|code| !code.is_empty());
    Some(gap.filled(spot, &[values.map(Value::made_up).collect()]))
}

fn gaps(spot: &Spot) -> Vec<Gap> {
    let lacks_arguments = regex_is_match!(
        r"takes \d+ arguments? but|^Expected [-\d]+ arguments|not enough arguments|too few arguments|^Missing (?:positional|named) argument|^Arguments? missing for",
        &spot.finding.message
    );
    if !lacks_arguments {
        return in_objects(spot);
    }
    let by_call = calls_at(spot).into_iter().map(|(name, list)| match spot.family() {
        Family::Python => Vec::from_iter(by_keyword(spot, name, list)),
        _ => by_position(spot, name, &list),
    });
    by_call.flatten().collect()
}

/// The name and the arguments of each call that the finding may be about, likeliest first.
fn calls_at<'s>(spot: &'s Spot) -> Vec<(&'s str, List)> {
    let from = line_offset(spot.text(), spot.finding.start.line.saturating_sub(LONGEST_CALL));
    let to = spot.extent().map_or(0, |extent| extent.end).max(spot.line().end);
    let syntax = spot.source.syntax();
    let mut calls = Vec::new();
    for call in regex!(r"([\w$]+)(?:(?:::)?<[^()]*>)?\(").captures_iter(&spot.text()[from..to]) {
        let (Some(name), opening) = (call.get(1), from + call.get_match().end() - 1) else { continue };
        if let Some(list) = List::of_values(&syntax, opening).filter(|list| list.span.end > spot.offset) {
            calls.push((name.as_str(), list));
        }
    }
    let start = if spot.family() == Family::Go { |span: &Span| span.end } else { |span: &Span| span.start };
    calls.sort_by_key(|(_, list)| start(&list.span).abs_diff(spot.offset));
    calls
}

/// Python's checkers name what is missing, and any argument can be given by its name.
fn by_keyword(spot: &Spot, callee: &str, list: List) -> Option<Gap> {
    let message = &spot.finding.message;
    let names_callee = regex_captures!(r#"(?:in call to|argument "\w+" for) "(\w+)""#, message);
    if names_callee.is_some_and(|(_, name)| name != callee) {
        return None;
    }
    let missing = regex!(r#"(?:argument|parameter|,)s? "(\w+)""#).captures_iter(message);
    let slots: Vec<_> = missing.map(|name| Slot::declared(spot, &name[1])).collect();
    Some(Gap { index: list.items.len(), list, slots, item: |name, value| format!("{name}={value}") })
}

fn by_position(spot: &Spot, callee: &str, list: &List) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for function in Callable::all_named(spot.draft, callee).unwrap_or_default() {
        let slots = Slot::parameters_of(&function);
        let missing = slots.len().saturating_sub(list.items.len());
        let signature = function.source.text[function.function.span.clone()].to_owned();
        let is_new = |slot: &Slot| spot.unfinished.introduces(&slot.name, &signature);
        // Without a record of which parameter is new, it is taken to be the last.
        let index = slots.iter().position(is_new).unwrap_or(list.items.len());
        if let Some(slots) = slots.get(index..index + missing).filter(|_| missing > 0) {
            gaps.push(Gap { list: list.clone(), index, slots: slots.to_vec(), item: |_, value| value.to_owned() });
        }
    }
    gaps
}

fn in_objects(spot: &Spot) -> Vec<Gap> {
    let explanation = spot.explanation();
    let missing = regex!(
        r"missing fields? (`.+`) in initializer|Property ('[\w$]+') is missing in type|missing the following properties from type .*: ([\w$, ]+)"
    );
    let Some(found) = missing.captures(&explanation).filter(|_| !spot.has_code(&["TS2420"])) else { return Vec::new() };
    let (_, [names]) = found.extract();
    let names = regex!(r"[\w$]+").find_iter(names).map(|name| name.as_str()).filter(|&name| name != "and");
    let slots: Vec<_> = names.map(|name| Slot::declared(spot, name)).collect();
    let syntax = spot.source.syntax();
    // The first brace after the place of the finding may be that of a type.
    let openings = spot.text()[spot.offset..].match_indices('{').take(2).map(|(at, _)| spot.offset + at);
    let on_its_line = openings.filter(|&opening| opening < spot.line().end);
    let item = |name: &str, value: &str| if value == name { value.to_owned() } else { format!("{name}: {value}") };
    let lists = on_its_line.filter_map(|opening| List::of_values(&syntax, opening));
    lists.map(|list| Gap { index: list.items.len(), list, slots: slots.clone(), item }).collect()
}

impl Gap {
    /// Makes candidates from the `options` for each slot. The first has the likeliest value of each, and every other
    /// differs from it in one.
    fn filled(&self, spot: &Spot, options: &[Vec<Value>]) -> Vec<Candidate> {
        let likeliest = options.iter().map(|values| values.first()).collect::<Option<Vec<_>>>();
        let Some(likeliest) = likeliest.filter(|values| !values.is_empty()) else { return Vec::new() };
        let mut choices = vec![likeliest.clone()];
        for (position, values) in options.iter().enumerate() {
            for other in &values[1..] {
                choices.push([&likeliest[..position], &[other], &likeliest[position + 1..]].concat());
            }
        }
        choices.iter().map(|choice| self.with_values(spot, choice)).collect()
    }

    /// Gives a slot of an enumerated type the member whose name has most in common with the code around it. Tests seldom
    /// tell such members apart, so that is a guess.
    fn with_likeliest_member(&self, spot: &Spot) -> Vec<Candidate> {
        let [slot] = &self.slots[..] else { return Vec::new() };
        let near = line_offset(spot.text(), spot.finding.start.line.saturating_sub(NEARBY_LINES))..self.list.span.end;
        let nearby = search_terms(spot.code(&near));
        let shared = |member: &String| search_terms(member).iter().filter(|term| nearby.contains(term)).count();
        let likeliest = values::members(spot, slot).into_iter().rev().max_by_key(shared);
        let candidate = likeliest.map(|member| self.with_values(spot, &[&Value::made_up(&member)]));
        Vec::from_iter(candidate.map(|candidate| Candidate {
            basis: Basis::Guess,
            assumptions: Vec::new(),
            ..candidate
        }))
    }

    fn with_values(&self, spot: &Spot, values: &[&Value]) -> Candidate {
        let pairs = || self.slots.iter().zip(values);
        let items: Vec<_> = pairs().map(|(slot, value)| (self.item)(&slot.name, &value.code)).collect();
        let assumptions: Vec<_> = pairs().filter_map(|(slot, value)| value.as_assumption(slot)).collect();
        let basis = if assumptions.is_empty() { Basis::Exact } else { Basis::Assumed };
        Candidate { assumptions, ..Candidate::new(basis, self.list.insert(spot.text(), self.index, &items)) }
    }
}
