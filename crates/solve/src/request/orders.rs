//! Finds the orders in a request: the clauses that tell Kinglet to do something.

use kinglet_lang::Span;
use lazy_regex::regex;

use super::{Cue, Request};

/// The verbs with which an order opens.
static ORDER_VERB: Cue = Cue::new(
    "add, allow, annotate, append, bump, cap, change, clean, convert, correct, create, declare, default, delete, \
     deprecate, derive, disable, do the same, document, downgrade, drop, enable, ensure, exclude, export, expose, extract, factor, fix, \
     get rid of, give, handle, have it, have the, hoist, ignore, implement, include, increase, inline, insert, introduce, let, \
     lift, limit, lower, make, mark, mention, move, pin, pull, put, raise, reduce, refactor, reject, remove, rename, replace, \
     require, reword, rewrite, set, simplify, sort, split, stop, strip, support, swap, switch, take, treat, turn, update, \
     upgrade, use, wrap, write, \
     añade, agrega, cambia, crea, elimina, borra, renombra, haz, corrige, arregla*, escribe, mueve, \
     adicione, adiciona, altere, crie, remova, renomeie, faz, faça, corrija, troque, muda, \
     ajoute, ajoutez, crée, supprime, renomme, remplace, déplace, modifie, écris, \
     füge, ändere, erstelle, lösche, entferne, benenne, ersetze, mach, setze, schreib, schreibe, verschiebe, \
     aggiungi, rimuovi, rinomina, dodaj, usuń, zmień, napraw, popraw, \
     добавь*, измени, поменяй*, удали, убери*, переименуй*, замени, сделай*, исправь*, создай*, напиши, вынеси, \
     додай, зміни, видали, зроби, виправ",
);
/// The orders of languages that put their verbs last, or that write no spaces.
static LATE_ORDER: Cue = Cue::new(
    "改成, 改为, 加上, 添加, 删除, 删掉, 重命名, 修复, 修改, 创建, 追加して, 変更して, 削除して, 修正して, 直して, にして, \
     作って, つけて, ekle, ekler misin, yap, sil, değiştir, kaldır, düzelt",
);
/// What may come before the verb of an order.
pub(super) static POLITE_OPENING: Cue = Cue::new(
    "can you, could you, would you, will you, can we, could we, can u, would you mind, any chance you could, please, \
     pls, let's, why don't you, how about you, would it be too much trouble to, is it possible for you to, i want you to, i'd like you to, puedes, podrías, pode, poderia, peux-tu, pourrais-tu, kannst du, \
     könntest du, bitte, puoi, можешь, можеш, пожалуйста, czy możesz, możesz, 能把, 请, 帮我",
);
/// Words that join a clause to what came before, and add nothing to it.
static FILLER: Cue = Cue::new(
    "ok, okay, hm, hmm, hey, hi, no, now, also, and, then, so, just, actually, maybe, if not, if so, oh, btw, anyway",
);
/// Opens a phrase that limits the order after it.
static QUALIFIER: Cue = Cue::new("in, inside, within, under, on, for, if, when, whenever, unless, only");
/// An order that only finishes the one before it.
static FOLLOW_THROUGH: Cue = Cue::new(
    "use it, use that, use them, make sure, default, update the callers, update its callers, update all, update the \
     references, update the imports, update the call*, update every*, update the uses, fix the callers, fix the imports, \
     fix up, replace the, replace both, replace all",
);
/// Says how something ought to be.
pub(crate) static WISH: Cue = Cue::new(
    "should, shouldn't, must, mustn't, ought to, supposed to, needs to, need to, has to, i want, i'd like, i need, \
     we need, we want, it'd be nice, it would be nice, you forgot, you missed, il faut, tem que, necesito que, debería*, debe, deve, deveria, devrait, \
     doit, soll*, muss, должн*, должен, надо, нужно, має, powin*, 应该, べき",
);
/// The verbs for what code does. They are as often nouns, so they do not show that a message is an order.
pub(crate) static BEHAVIOUR: Cue =
    Cue::new("return, accept, log, print, warn, skip, check, validate, throw, catch, cache, retry");
/// Gives a reason for an order, although it has the words of a wish.
static NEEDLESS: Cue = Cue::new("don't need to, doesn't need to, no need to, doesn't have to, don't have to");
/// A clause that has one of these is a statement.
pub(crate) static FINITE_VERB: Cue = Cue::new(
    "is, isn't, are, aren't, was, wasn't, were, has, hasn't, have, had, get, gets, got, keeps, can't, doesn't, won't, \
     breaks, broke, fails, crashes, times out, complain, complains, stay, stays, looks, seems, takes, uses",
);
/// Says that something is to remain as it is.
static UNCHANGED: Cue = Cue::new("still, stay*, keep*, remain*, the same, unchanged, as is, alone");

impl Request {
    /// Returns the steps of the request: each order, and each wish that adds to them. A request with no
    /// order is one step.
    pub(crate) fn steps(&self) -> Vec<Self> {
        let clauses = self.clauses();
        let orders: Vec<_> = clauses.iter().filter(|clause| clause.is_order()).collect();
        if orders.is_empty() {
            return vec![self.clone()];
        }
        let is_ordered = |part: &str| orders.iter().any(|order| order.has_word(part));
        let first_order = clauses.iter().position(Self::is_order).unwrap_or(0);
        let is_step = |(index, clause): &(usize, &Self)| {
            let parts = [clause.names(), clause.numbers(), clause.quoted()].concat();
            // A wish that names nothing is the reason for the order after it, and adds to the one before it.
            let adds_more = !parts.iter().copied().all(is_ordered) || (parts.is_empty() && *index > first_order);
            let is_wish = clause.is_wish() || self.is_terse_order(clause);
            clause.is_order() || clause.describes_behaviour() || (is_wish && adds_more)
        };
        clauses.iter().enumerate().filter(is_step).map(|(_, clause)| clause.clone()).collect()
    }

    /// Whether this clause says how something ought to be, and that is not how it is already.
    fn is_wish(&self) -> bool {
        self.says(&WISH) && !self.says(&NEEDLESS) && !self.says(&UNCHANGED) && !self.asks()
    }

    /// Whether this clause tells the code what to do, as in "also return 0 for None".
    fn describes_behaviour(&self) -> bool {
        BEHAVIOUR.opens(without_opening(&self.prose)) && !self.says(&UNCHANGED) && !self.prose.ends_with('?')
    }

    /// Whether `clause` is a few words with no verb that "and" joins to an order, as in "pytest 8 and drop tox".
    fn is_terse_order(&self, clause: &Self) -> bool {
        let rest = self.brief.split_once(&clause.brief).map_or("", |(_, rest)| rest);
        regex!(r"^,? and ").is_match(rest) && !clause.says(&FINITE_VERB) && clause.calls().is_empty()
    }

    /// Cuts the brief wherever a further question begins in it.
    pub(crate) fn questions(&self) -> Vec<&str> {
        let joints = regex!(r"(?i)(?:\?(?: and)?|,? and) (how|what|which|why|is there|can i)\b");
        let mut questions = Vec::new();
        let mut start = 0;
        for joint in joints.captures_iter(&self.prose) {
            questions.push(&self.brief[start..joint.get_match().start()]);
            start = joint.get(1).map_or(start, |word| word.start());
        }
        questions.push(&self.brief[start..]);
        questions
    }

    /// Cuts the request into sentences, and a sentence again wherever a further order begins in it.
    pub(super) fn clauses(&self) -> Vec<Self> {
        let mut clauses = Vec::new();
        for sentence in self.sentences() {
            let mut start = sentence.start;
            let is_question = Self::new(&self.brief[sentence.clone()]).is_question();
            let joints = regex!(r",? (?:and|then|but) |, | - ").find_iter(&self.prose[sentence.clone()]);
            for joint in joints.filter(|_| !is_question) {
                let rest = without_opening(&self.prose[sentence.start + joint.end()..sentence.end]);
                let is_qualified =
                    joint.as_str() == ", " && is_qualifier(&self.prose[start..sentence.start + joint.start()]);
                if opens_order(rest) && !FOLLOW_THROUGH.opens(rest) && !is_qualified {
                    clauses.push(Self::new(&self.brief[start..sentence.start + joint.start()]));
                    start = sentence.start + joint.end();
                }
            }
            clauses.push(Self::new(&self.brief[start..sentence.end]));
        }
        clauses
    }

    /// Returns the span of each sentence in the brief, with its closing mark.
    pub(crate) fn sentences(&self) -> Vec<Span> {
        let ends = regex!(r"[.?!;](?:\s+|$)|[。？！]|\n").find_iter(&self.prose).map(|end| end.end());
        let mut sentences = Vec::new();
        let mut start = 0;
        for end in ends.chain([self.prose.len()]) {
            let sentence = self.prose[start..end].trim_end();
            if !sentence.is_empty() {
                sentences.push(start..start + sentence.len());
            }
            start = end;
        }
        sentences
    }

    /// Whether this clause tells Kinglet to change something.
    pub(super) fn is_order(&self) -> bool {
        let labelled = self.prose.split_once(": ").filter(|(label, _)| !label.contains(' '));
        let qualified = self.prose.split_once(", ").filter(|(phrase, _)| is_qualifier(phrase)).or(labelled);
        let mut orders = qualified.map(|(_, order)| order).into_iter().chain([self.prose.as_str()]);
        orders.any(|order| opens_order(without_opening(order))) || self.says(&LATE_ORDER)
    }

    /// Returns the text without the verb that it opens with, so that "add" does not find a function of that name.
    pub(crate) fn without_verb(&self) -> &str {
        let order = without_opening(&self.text);
        match ORDER_VERB.find(order) {
            Some(verb) if opens_order(order) => &order[verb.end..],
            _ => &self.text,
        }
    }
}

/// Whether `text` opens with a verb of order, which is not the name in a call, the subject of a question, or a
/// plea such as "give me".
fn opens_order(text: &str) -> bool {
    let Some(verb) = ORDER_VERB.find(text).filter(|verb| verb.start == 0) else { return false };
    let is_no_order = regex!(r"^(?:[(.]\S|\s*[-–:] | (?:is|does|returns|raises|throws|takes|gives|crashes|me|us)\b|')");
    !is_no_order.is_match(&text[verb.end..])
}

/// Whether `phrase` only says where or when something is to be done.
fn is_qualifier(phrase: &str) -> bool {
    QUALIFIER.opens(without_fillers(phrase)) && !phrase.contains(',')
}

/// Drops the fillers and polite words that `text` opens with.
pub(super) fn without_opening(text: &str) -> &str {
    let text = without_fillers(text);
    match POLITE_OPENING.find(text) {
        Some(polite) if polite.start == 0 => without_opening(&text[polite.end..]),
        _ => text,
    }
}

pub(super) fn without_fillers(text: &str) -> &str {
    let text = text.trim_start_matches([' ', ',', '¿', '¡']);
    match FILLER.find(text) {
        Some(filler) if filler.start == 0 => without_fillers(&text[filler.end..]),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_may_ask_several_things() {
        for (text, expected) in [
            ("how big is it, and what is it for?", &["how big is it", "what is it for?"][..]),
            ("It hangs. Is it locked? how do I tell", &["It hangs. Is it locked", "how do I tell"]),
            ("what do load and save do?", &["what do load and save do?"]),
        ] {
            assert_eq!(Request::new(text).questions(), expected);
        }
    }

    #[test]
    fn every_order_is_a_step_and_nothing_else_is() {
        for (text, expected) in [
            ("rename a to b and delete c", &["rename a to b", "delete c"][..]),
            ("It is slow. Please set LIMIT to 5, then pin lxml", &["Please set LIMIT to 5", "pin lxml"]),
            ("if it is 0, raise KeyError and delete g", &["if it is 0, raise KeyError", "delete g"]),
            ("pytest 8 and drop tox", &["pytest 8", "drop tox"]),
            ("setup.py: require lxml, and bump it", &["setup.py: require lxml", "bump it"]),
            ("g_x doesn't need to be there - delete it", &["delete it"]),
            ("rename f to g. It should also reject minus", &["rename f to g.", "It should also reject minus"]),
            ("rename f to g. Also return 0 at night", &["rename f to g.", "Also return 0 at night"]),
            ("This should be tidier. Delete f", &["Delete f"]),
            ("on reflection keep f and delete g", &["delete g"]),
            ("add a size parameter to f and pass it on", &["add a size parameter to f and pass it on"]),
            ("pull it into g(x) and use it twice", &["pull it into g(x) and use it twice"]),
            ("say \"stop and add more\" there", &["say \"stop and add more\" there"]),
            ("drop old_f. MAX_N should be 3. g() should stay", &["drop old_f.", "MAX_N should be 3."]),
            ("loans should last 28 days. Members complain", &["loans should last 28 days. Members complain"]),
        ] {
            let steps: Vec<_> = Request::new(text).steps().into_iter().map(|step| step.brief).collect();
            assert_eq!(steps, expected, "{text}");
        }
    }
}
