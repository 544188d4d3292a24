//! Renames a local variable whose name a linter objects to, or gives it a second one.

use kinglet_lang::{Family, Function, Mention, MentionRole, Span, line_start};
use lazy_regex::{regex, regex_captures, regex_find, regex_is_match};

use crate::clear::candidate::{Basis, Candidate, Spot};
use crate::edit::Edit;
use crate::edit::names::{contains_word, is_built_in};

fn name_at<'s>(spot: &'s Spot) -> &'s str {
    regex_find!(r"^[\w$]+", &spot.text()[spot.offset..]).unwrap_or_default()
}

pub fn rename(spot: &Spot) -> Vec<Candidate> {
    let old = name_at(spot);
    let function = spot.function().map(|function| function.span.clone());
    let is_line = regex_is_match!(r"lines|\\n", spot.code(&spot.line()));
    let (scope, new_names) = match spot.finding.code.trim_start_matches("@typescript-eslint/") {
        "E741" => (function, [if is_line { "line" } else { "item" }, "value"].map(str::to_owned).to_vec()),
        "N806" => (function, vec![snake_case(old), format!("{}_value", snake_case(old))]),
        "A001" => (function, vec![format!("{old}_")]),
        "camelcase" => (function, vec![camel_case(old)]),
        "B007" => (spot.statement(), vec![format!("_{old}")]),
        "no-shadow" => (block_of_declaration(spot), vec![camel_case(&format!("inner_{old}"))]),
        _ if is_inner_loop_variable(spot) => return Vec::from_iter(renamed_inner_loop(spot)),
        _ => return Vec::new(),
    };
    let new = new_names.into_iter().find(|name| is_free(spot, name));
    Vec::from_iter(scope.zip(new).and_then(|(scope, new)| renamed(spot, old, &new, &scope)))
}

fn is_free(spot: &Spot, name: &str) -> bool {
    !contains_word(spot.code(&spot.definition()), name) && !is_built_in(spot.source.language, name)
}

/// What a JavaScript name that is declared at the finding can be seen in.
fn block_of_declaration(spot: &Spot) -> Option<Span> {
    let function = spot.function()?;
    let statement = spot.statement().filter(|statement| function.body.contains(&statement.start));
    let Some(statement) = statement.filter(|statement| !spot.code(statement).starts_with("var ")) else {
        return Some(function.span.clone());
    };
    if regex_is_match!(r"^(?:for|try)\b", spot.code(&statement)) {
        return Some(statement);
    }
    let holder =
        spot.anatomy.statements.iter().rfind(|outer| outer.start < statement.start && statement.end <= outer.end);
    let end = holder.map_or(function.body.end, |holder| holder.end.min(function.body.end));
    // Another branch of the same statement would mean the outer name.
    (!regex_is_match!(r"\} *(?:else|catch|finally)\b", spot.code(&(statement.start..end))))
        .then_some(statement.start..end)
}

fn is_inner_loop_variable(spot: &Spot) -> bool {
    regex_is_match!(
        r"(?i)loop.*variable.*(?:overrides a variable in an enclosing|overwritten by inner)",
        &spot.finding.message
    )
}

/// The old name keeps the inner loop's last value, so the tests have to show that nothing relies on that.
fn renamed_inner_loop(spot: &Spot) -> Option<Candidate> {
    let old = name_at(spot);
    let statement = spot.statement()?;
    let new = format!("inner_{old}");
    let mut candidate = renamed(spot, old, &new, &statement).filter(|_| is_free(spot, &new))?;
    let iterated = spot.anatomy.results.iter().find(|result| result.start > spot.offset)?;
    candidate.edits.retain(|edit| !iterated.contains(&edit.span.start));
    Some(Candidate { basis: Basis::Tested, ..candidate })
}

/// Renames `old` throughout `scope`, if nothing outside that can know the name.
fn renamed(spot: &Spot, old: &str, new: &str, scope: &Span) -> Option<Candidate> {
    let code = spot.code(scope);
    let may_leak = regex_is_match!(r"\b(?:locals|vars|eval|exec)\(|\b(?:global|nonlocal) |=\}", code);
    // Python can give a parameter by its name, and JavaScript's `{ name }` makes a key of one.
    let has_parameter = |function: &Function| {
        scope.contains(&function.span.start) && function.parameter_names.iter().any(|name| spot.code(name) == old)
    };
    let is_known_outside = match spot.family() {
        Family::JavaScript => regex!(r"(?:^|[^$])\{([^{}()]*)[}(]")
            .captures_iter(code)
            .any(|braces| braces[1].split(',').any(|item| item.trim() == old)),
        _ => spot.anatomy.functions.iter().any(has_parameter),
    };
    if may_leak || is_known_outside {
        return None;
    }
    let is_variable = |mention: &Mention| !mention.is_member && mention.role != MentionRole::Label;
    let mut mentions = spot.source.syntax().mentions();
    mentions.retain(|mention| is_variable(mention) && spot.code(&mention.span) == old);
    let (inside, outside): (Vec<_>, Vec<_>) =
        mentions.into_iter().partition(|mention| scope.contains(&mention.span.start));
    // Where the name means something else too, as a built-in one does, some of its uses here may mean that.
    let is_near = |mention: &Mention| !is_in_function(spot, mention) || spot.definition().contains(&mention.span.start);
    let is_shared = is_built_in(spot.source.language, old) || outside.iter().any(is_near);
    let is_parameter = spot.function().is_some_and(|function| function.parameters.contains(&spot.offset));
    let basis = if is_shared && !is_parameter { Basis::Tested } else { Basis::Exact };
    Some(Candidate::new(basis, inside.into_iter().map(|mention| Edit::new(mention.span, new))))
}

fn is_in_function(spot: &Spot, mention: &Mention) -> bool {
    spot.anatomy.functions.iter().any(|function| function.span.contains(&mention.span.start))
}

/// Copies a JavaScript parameter that is assigned to into a variable, which takes over its name.
pub fn copy_parameter(spot: &Spot) -> Vec<Candidate> {
    let assigned = regex_captures!(r"^Assignment to function parameter '([\w$]+)'", &spot.finding.message);
    Vec::from_iter(assigned.and_then(|(_, name)| copied(spot, name)))
}

fn copied(spot: &Spot, name: &str) -> Option<Candidate> {
    let parameter_of =
        |function: &Function| function.parameter_names.iter().find(|own| spot.code(own) == name).cloned();
    let mut around = spot.anatomy.functions.iter().rev().filter(|function| function.body.contains(&spot.offset));
    let (function, parameter) = around.find_map(|function| Some((function, parameter_of(function)?)))?;
    let is_directive = |statement: &Span| spot.code(statement).starts_with(['\'', '"']);
    let first = spot
        .anatomy
        .statements
        .iter()
        .find(|statement| function.body.contains(&statement.start) && !is_directive(statement))?;
    let list = spot.code(&function.parameters);
    let is_plain = !list.contains('{') && crate::edit::names::word_starts(list, name).count() == 1;
    let reads_arguments =
        spot.anatomy.variables.iter().any(|used| function.body.contains(&used.start) && spot.code(used) == "arguments");
    let given = camel_case(&format!("given_{name}"));
    let line = line_start(spot.text(), first.start);
    if !is_plain || line <= function.body.start || reads_arguments || !is_free(spot, &given) {
        return None;
    }
    let keyword = if regex_is_match!(r"\b(?:let|const) ", spot.text()) { "let" } else { "var" };
    let end = spot.terminator();
    let copy = format!("{}{keyword} {name} = {given}{end}\n", spot.indentation_at(first.start));
    Some(Candidate::new(Basis::Exact, [Edit::new(parameter, given), Edit::insert(line, copy)]))
}

fn snake_case(name: &str) -> String {
    regex!(r"([a-z\d])([A-Z])").replace_all(name, "${1}_$2").to_lowercase()
}

fn camel_case(name: &str) -> String {
    match regex_captures!(r"^(.*[^_])_(\w)(.*)$", name) {
        Some((_, start, initial, rest)) => camel_case(&format!("{start}{}{rest}", initial.to_uppercase())),
        None => name.to_owned(),
    }
}
