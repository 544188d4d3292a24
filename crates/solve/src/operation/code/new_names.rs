//! Reads from a step which names are to be replaced, and by what.

use kinglet_lang::Span;
use lazy_regex::{Lazy, Regex, lazy_regex, regex_captures, regex_is_match};

use super::exceptions::excepting_clauses;
use super::wording::{PLACE, is_code, is_dotted_name, last_part, names_within, objects, order_verb};
use crate::draft::Draft;
use crate::error::RequestResult;
use crate::operation::Step;
use crate::operation::reason::reason_start;
use crate::request::{Cue, Request, RequestToken, is_identifier};

static RENAME: Cue = Cue::new(
    "rename, re-name, change the name of, change name of, renombr*, cambia el nombre de, renome*, renomm*, benenne, \
     umbenennen, переимен*, 重命名, 改名, 名前を変更, リネーム",
);
static TO: Cue = Cue::new("to, as, into, ->, =>, →");
static TO_IN_OTHER_LANGUAGES: Cue = Cue::new("a, como, por, para, en, zu, in, nach, в, на, 为, 成, を");
static FILLER: Cue = Cue::new("just, simply, be, plain, something, like");
/// What may follow a new name that is an ordinary word.
static AFTER_NAME: Cue = Cue::new(
    "in, inside, within, on, everywhere, throughout, across, and, but, except, instead, please, too, for, so, since, \
     because, as, with, without, including, while, then, um, umbenennen, partout, dans, en, em, y, e, et, und",
);
/// What stands where a new name would, and only says what kind of name is wanted.
static STYLE: Cue =
    Cue::new("snake_case, camelCase, PascalCase, UPPER_CASE, lowercase, uppercase, something, better, clearer, it");
static CREATION: Cue = Cue::new("add, create, write, implement, extract, pull, new, make, hoist");
/// These match a wish for a name that does not have the verb. Their first group is the old name, and the new follows.
static WISHES: [&Lazy<Regex>; 3] = [&BETTER_NAME, &SHOULD_BE_CALLED, &CALL_IT];
static BETTER_NAME: Lazy<Regex> = lazy_regex!(r"(?i)(?:better|clearer) name for (.+?) (?:would be|might be|is) ");
static SHOULD_BE_CALLED: Lazy<Regex> = lazy_regex!(
    r"(?i)([^,;]+?) (?:should|must|ought to|needs to) (?:really )?be (?:called|named|renamed(?: to| as)?) "
);
static CALL_IT: Lazy<Regex> = lazy_regex!(r"(?i)\b(?:call|name) (it|this|that) ");

/// One name that is to be replaced.
pub struct Renaming {
    /// The name as the request gives it, which may be `Owner.name`.
    pub old: String,
    pub new: String,
}

/// Returns the renamings that the step orders. It returns none if any of them is unclear.
pub fn renamings(step: &Step, draft: &Draft) -> RequestResult<Vec<Renaming>> {
    let order = step.order;
    if is_about_prose(order) {
        return Ok(Vec::new());
    }
    if let Some(verb) = order_verb(order, &RENAME) {
        let is_english = ["rename", "re-name", "change"]
            .iter()
            .any(|word| order.prose[verb.clone()].to_lowercase().starts_with(word));
        if !is_english && let [old, new] = order.names()[..] {
            return Ok(vec![Renaming { old: old.to_owned(), new: new.to_owned() }]);
        }
        return pairs(step, draft, verb.end, if is_english { &TO } else { &TO_IN_OTHER_LANGUAGES });
    }
    if step.whole.says(&CREATION) {
        return Ok(Vec::new());
    }
    if let Some(wish) = WISHES.iter().find_map(|pattern| pattern.captures(&order.prose)) {
        let old = wish.get(1).map_or(0..0, |old| old.range());
        let Some(new) = new_name(order, wish.get(0).map_or(0, |all| all.end())) else { return Ok(Vec::new()) };
        return Ok(pair(step, draft, old, &new)?.into_iter().collect());
    }
    let has_only_arrows =
        !order.prose.contains(['(', '\'', '"']) && ["->", "→"].iter().any(|arrow| order.prose.contains(arrow));
    let found = if has_only_arrows { pairs(step, draft, 0, &TO)? } else { Vec::new() };
    for renaming in &found {
        if draft.symbols(&renaming.old)?.is_empty() || !draft.symbols(&renaming.new)?.is_empty() {
            return Ok(Vec::new());
        }
    }
    Ok(found)
}

/// Whether the name is to change in some text, as in "rename a to b in the docs", and not in the code.
fn is_about_prose(order: &Request) -> bool {
    let place = regex_captures!(
        r"(?i)(\S+) in (?:the )?(?:docs|documentation|readme|comments?|docstrings?|(?:error )?messages?|output|help)\b(.*)",
        &order.prose
    );
    place.is_some_and(|(_, before, after)| {
        !["and", "also", "including", "even", "not", "except", "it"].contains(&before)
            && !regex_is_match!(r"^(?:\.\w+)?,? (?:too|as well|and|alone)\b", after)
    })
}

/// Reads "a to b, c to d" from `start` on.
fn pairs(step: &Step, draft: &Draft, mut start: usize, connector: &Cue) -> RequestResult<Vec<Renaming>> {
    let order = step.order;
    let exceptions = excepting_clauses(order);
    let mut found = Vec::new();
    for to in connector.find_all(&order.prose[..reason_start(order)]) {
        if to.start <= start + 1 || exceptions.iter().any(|clause| clause.contains(&to.start)) {
            continue;
        }
        let Some(new) = new_name(order, to.end) else { continue };
        if !found.is_empty() {
            let between = &order.prose[start..to.start];
            start += between.rfind(" and ").max(between.rfind([',', ';', '\n'])).unwrap_or(0);
        }
        match pair(step, draft, start..to.start, &new)? {
            Some(renaming) => found.push(renaming),
            None if found.is_empty() || is_code(order, &new) => return Ok(Vec::new()),
            None => {}
        }
        start = new.span.end;
    }
    Ok(found)
}

/// Reads the old name from `span`, which may go on to say where that is.
fn pair(step: &Step, draft: &Draft, span: Span, new: &RequestToken) -> RequestResult<Option<Renaming>> {
    let end = PLACE.find(&step.order.prose[span.clone()]).map_or(span.end, |place| span.start + place.start);
    let mut names = objects(step, draft, &(span.start..end))?;
    if names.is_empty() && step.order.prose[end..].starts_with("from ") {
        names = objects(step, draft, &(end + "from".len()..span.end))?;
    }
    let [old] = &names[..] else { return Ok(None) };
    let qualifier = |name: &str| name.rsplit_once('.').map(|(qualifier, _)| qualifier.to_owned());
    let stays_in_place = qualifier(new.text).is_none() || qualifier(new.text) == qualifier(old);
    let is_sound = is_dotted_name(old) && is_identifier(last_part(new.text)) && last_part(old) != last_part(new.text);
    Ok((is_sound && stays_in_place).then(|| Renaming { old: old.clone(), new: last_part(new.text).to_owned() }))
}

/// Reads the name that follows `start`, unless that is a description such as "something clearer".
fn new_name(order: &Request, start: usize) -> Option<RequestToken<'_>> {
    let mut tokens = names_within(order, &(start..order.brief.len())).into_iter();
    let token = tokens.find(|token| !FILLER.is_in(token.text))?;
    let rest = order.prose[token.span.end..].trim_start_matches(' ');
    let ends_there = !rest.starts_with(|c: char| c.is_ascii_alphanumeric()) || AFTER_NAME.opens(rest);
    ((is_code(order, &token) || ends_there) && !STYLE.is_in(token.text)).then_some(token)
}
