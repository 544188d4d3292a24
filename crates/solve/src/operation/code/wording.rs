//! Reads what the operations on code have in common: the verb of an order, and the names and places that it gives.

use kinglet_base::ProjectPath;
use kinglet_index::{Region, looks_like_code};
use kinglet_lang::{DefinitionKind, Span, WordKind, line_span, words};
use lazy_regex::{regex, regex_captures};

use crate::draft::Draft;
use crate::error::RequestResult;
use crate::operation::Step;
use crate::request::{BEHAVIOUR, Cue, Request, RequestToken, is_identifier};

/// What may come before the verb of an order.
static LEAD_IN: Cue = Cue::new(
    "please, pls, can, could, would, will, you, we, i, i'd, like, want, need, to, should, let's, lets, just, also, then, \
     now, so, ok, okay, and, go, ahead, simply, finally, maybe, time, safely, por, favor, bitte, peux-tu, puedes, pode",
);
/// The words that describe a name, and are not themselves one.
static DESCRIPTION: Cue = Cue::new(
    "the, a, an, our, my, its, both, all, every, and, also, now, old, unused, dead, deprecated, obsolete, legacy, private, \
     public, internal, local, global, static, instance, top-level, function*, func, fn, method*, helper*, class, classes, \
     struct, type, enum, interface, trait, constant*, const, variable*, var, parameter*, param, argument, arg, kwarg, \
     keyword, field, attribute, property, member, definition, alias, called, named, entirely, completely, altogether, \
     everywhere, please, too, el, la, le, les, o, die, der, das, den, de, y, e, et, und, función, função, fonction, \
     funktion, método, méthode, methode, clase, classe, klasse, variável, constante",
);
/// What turns from a name to the place where it is.
pub static PLACE: Cue =
    Cue::new("in, of, from, inside, within, on, across, throughout, out of, dans, aus, del, em, из");
static PRONOUN: Cue = Cue::new("it, this, that, them");
/// What follows the subject of a sentence that is about the thing itself, and not about a part of it.
static STATE: Cue = Cue::new("is, isn't, was, has been, seems, looks, sounds, belongs, doesn't belong, should live");
/// What adds a wish for other behaviour to an order that only rearranges code.
static FURTHER_WISH: Cue = Cue::new(
    "and it should, and should, but it should, and it must, and it needs to, that also, which also, it should also, so it also",
);
static UNCHANGED: Cue = Cue::new("still, stay, keep, remain, behave, work");

/// Finds `verb` where it gives an order. That is not so in "add a way to delete" or "don't delete", and an order that
/// goes on to ask for other behaviour is more than the verb says.
pub fn order_verb(order: &Request, verb: &Cue) -> Option<Span> {
    let behaviours = BEHAVIOUR.find_all(&order.prose).filter(|verb| order.prose[..verb.start].ends_with(" and "));
    if FURTHER_WISH.find_all(&order.prose).chain(behaviours).any(|wish| !UNCHANGED.opens(&order.prose[wish.end..])) {
        return None;
    }
    verb.find_all(&order.prose).find(|found| {
        let before = &order.prose[..found.start];
        let clause = before.rsplit([',', ';', ':', '—', '\n']).next().unwrap_or(before);
        let clause = clause.rsplit(" - ").next().unwrap_or(clause);
        let word = &order.prose[found.clone()];
        // German infinitives, Chinese and Japanese put the verb after its object.
        let is_last = !order.prose[found.end..].contains(char::is_alphanumeric);
        let may_follow_object = word.starts_with(|c: char| c >= '\u{2e80}') || (is_last && word.ends_with("en"));
        may_follow_object || clause.split_whitespace().all(|word| LEAD_IN.is_in(word))
    })
}

/// Returns the tokens within `span` that could be a name, such as `total` or `Cart.total`.
pub fn names_within<'r>(request: &'r Request, span: &Span) -> Vec<RequestToken<'r>> {
    let is_whole_word = |token: &RequestToken| {
        let is_accented = |c: char| c.is_alphabetic() && c < '\u{2e80}';
        let before = &request.brief[..token.span.start];
        let is_possessive = token.text == "s" && before.ends_with(['\'', '’']);
        !before.ends_with(is_accented) && !request.brief[token.span.end..].starts_with(is_accented) && !is_possessive
    };
    let is_argument = |token: &RequestToken| {
        let before = &request.prose[..token.span.start];
        before.trim_end_matches('_').ends_with('(') && request.prose[token.span.clone()].bytes().all(|b| b == b'_')
    };
    let tokens = request.tokens().filter(|token| span.contains(&token.span.start));
    tokens.filter(|token| is_whole_word(token) && !is_argument(token)).collect()
}

/// Whether the way in which `token` is written shows that it is code.
pub fn is_code(request: &Request, token: &RequestToken) -> bool {
    let is_quoted = request.quoted().contains(&token.text);
    token.is_called || is_quoted || looks_like_code(token.text) || token.text.contains('.')
}

pub fn is_dotted_name(text: &str) -> bool {
    text.split('.').all(is_identifier)
}

pub fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

/// Returns the words within `span` of the order, without those that only describe a name. A pronoun is replaced by the
/// name for which it stands.
pub fn objects(step: &Step, draft: &Draft, span: &Span) -> RequestResult<Vec<String>> {
    let order = step.order;
    let mut tokens = names_within(order, span);
    let is_only_word = tokens.len() == 1;
    // A last word of one letter is a name, although it may be a word in another language.
    let last_letter = tokens.last().filter(|token| token.text.len() == 1).map(|token| token.span.clone());
    tokens.retain(|token| {
        is_only_word
            || is_code(order, token)
            || !DESCRIPTION.is_in(token.text)
            || last_letter.as_ref() == Some(&token.span)
    });
    tokens.retain(|token| !order.brief[token.span.end..].starts_with("'s "));
    if tokens.len() > 1 {
        tokens.retain(|token| !PRONOUN.is_in(token.text));
    }
    match &tokens[..] {
        [only] if PRONOUN.is_in(only.text) => Ok(antecedent(step, draft, only.span.start)?.into_iter().collect()),
        _ => Ok(tokens.iter().map(|token| token.text.to_owned()).collect()),
    }
}

/// Finds the name for which the pronoun at `offset` of the order stands.
fn antecedent(step: &Step, draft: &Draft, offset: usize) -> RequestResult<Option<String>> {
    let whole = step.whole;
    let end = whole.brief.find(&step.order.brief).map_or(whole.brief.len(), |start| start + offset);
    let earlier = names_within(whole, &(0..end));
    let disused = regex_captures!(
        r"(?i)^(?:nobody|no one|nothing|we don't|we no longer|we never) (?:use|call|need|import)s? (?:the )?`?([\w.]*\w)(?:\(\))?`?(?: function| class| helper| method)?(?:[,.;] | any ?(?:more|where)| since| now)",
        &whole.brief[..end]
    );
    if let Some((_, name)) = disused {
        let has_rival = earlier.iter().any(|other| other.text != name && is_code(whole, other));
        return Ok((!has_rival).then(|| name.to_owned()));
    }
    // Only the subject of the sentence will do: in "the check in f is useless, drop it" it is not f that goes.
    let subject = earlier.iter().find(|token| !DESCRIPTION.is_in(token.text) && !LEAD_IN.is_in(token.text));
    match subject {
        Some(token) if !whole.brief[token.span.end..].starts_with("'s ") => {
            let is_known = !definitions_named(draft, token.text)?.is_empty();
            let has_rival = earlier.iter().any(|other| other.text != token.text && is_code(whole, other));
            let after = regex!(r"^[`()_]*(?: (?:function|helper|class|type|method|constant))?");
            let says_verb = STATE.opens(&after.replace(&whole.prose[token.span.end..], ""));
            let is_alone = earlier.len() <= 2 || criticises_name(step, draft, token.text, &earlier)?;
            let is_meant = says_verb || (!has_rival && is_code(whole, token) && is_alone);
            Ok((is_known && is_meant).then(|| token.text.to_owned()))
        }
        Some(_) => Ok(None),
        None => Ok(step.subject.map(Region::full_name)),
    }
}

/// Whether the order is to rename, and the `earlier` words speak of nothing inside `name` that could be meant instead.
fn criticises_name(step: &Step, draft: &Draft, name: &str, earlier: &[RequestToken]) -> RequestResult<bool> {
    let [definition] = &definitions_named(draft, name)?[..] else { return Ok(false) };
    let source = draft.source(&definition.path)?;
    let code = &source.text[line_span(&source.text, &definition.lines)];
    let is_inside = |token: &RequestToken| {
        DESCRIPTION.is_in(token.text) || words(code).any(|word| word.kind == WordKind::Name && word.text == token.text)
    };
    let mut others = earlier.iter().filter(|token| token.text != name && !["a", "an", "the"].contains(&token.text));
    Ok(step.order.has_word("rename")
        && step.whole.brief.trim_start_matches('`').starts_with(name)
        && !others.any(is_inside))
}

/// Finds the definitions called `name`, `Owner.name` or `module.name`.
pub fn definitions_named(draft: &Draft, name: &str) -> RequestResult<Vec<Region>> {
    let mut symbols = draft.symbols(name)?;
    if symbols.is_empty()
        && let Some((module, name)) = name.rsplit_once('.')
    {
        symbols = draft.symbols(name)?;
        symbols.retain(|symbol| symbol.path.as_str().split(['/', '.']).any(|part| part == last_part(module)));
    }
    Ok(symbols)
}

/// Finds the functions outside the tests that `request` names.
pub fn named_functions(request: &Request, draft: &Draft) -> RequestResult<Vec<Region>> {
    let mut functions = Vec::new();
    for token in names_within(request, &(0..request.brief.len())) {
        let before = request.prose[..token.span.start].split_whitespace().next_back();
        let is_singled_out = before.is_none_or(|word| PLACE.is_in(word) || word == "and");
        let is_described = request.prose[token.span.end..].starts_with(" function");
        if is_code(request, &token) || is_singled_out || is_described {
            functions.extend(definitions_named(draft, token.text)?);
        }
    }
    functions.retain(|symbol| symbol.kind == DefinitionKind::Function && !symbol.is_test);
    functions.dedup();
    let files = named_files(request, draft);
    if functions.iter().any(|function| files.contains(&function.path)) {
        functions.retain(|function| files.contains(&function.path));
    }
    Ok(functions)
}

pub fn named_files(request: &Request, draft: &Draft) -> Vec<ProjectPath> {
    draft.map.files_in_text(&request.brief).into_iter().cloned().collect()
}

/// Keeps the items that `is_preferred` accepts, unless it accepts none.
pub fn prefer<T>(items: &mut Vec<T>, is_preferred: impl Fn(&T) -> bool) {
    if items.iter().any(&is_preferred) {
        items.retain(is_preferred);
    }
}

/// Returns the only item, or the one whose score is at least `margin` above every other's.
pub fn clear_winner<T>(mut items: Vec<T>, margin: usize, score: impl Fn(&T) -> usize) -> Option<T> {
    items.sort_by_cached_key(&score);
    let best = items.pop()?;
    items.last().is_none_or(|second| score(&best) >= score(second) + margin).then_some(best)
}

/// Writes "1 file" or "3 files".
pub fn counted(count: usize, noun: &str) -> String {
    if count == 1 { format!("1 {noun}") } else { format!("{count} {noun}s") }
}
