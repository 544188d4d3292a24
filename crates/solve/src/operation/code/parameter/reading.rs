//! Reads from a request which parameter is wanted, in which functions, and where it is to go from there.

use kinglet_index::looks_like_code;
use kinglet_lang::Span;
use lazy_regex::{regex, regex_captures, regex_is_match};

use super::cues::{
    ADD, BEYOND, BORROW, CONDITION, DEFAULT, FILLER, FOLLOW_UP, HARD_CODED, KEYWORD_ONLY, NOUN, PASS, PLACE, STORE,
    THROUGH, USE,
};
use super::defaults;
use super::wish::Wish;
use crate::operation::Step;
use crate::request::{Cue, Request, quotations_in};

/// Reads a request word by word.
pub struct Reader<'r> {
    pub request: Request,
    words: Vec<Span>,
    is_function: &'r dyn Fn(&str) -> bool,
}

impl<'r> Reader<'r> {
    /// Takes the step's order, with the sentences after it that go on about the parameter.
    pub fn new(step: &Step, is_function: &'r dyn Fn(&str) -> bool) -> Self {
        let order = step.order.brief.trim().trim_end_matches('.');
        let rest = step.whole.brief.split_once(order).map_or("", |(_, rest)| rest);
        let sentences = regex!(r"[.;!](?:\s|$)|\n").split(rest).filter(|sentence| !sentence.trim().is_empty());
        let mut text = order.to_owned();
        for sentence in sentences.take_while(|sentence| FOLLOW_UP.opens(sentence.trim_start_matches(" and "))) {
            text = format!("{text}; {}", sentence.trim());
        }
        let request = Request::new(&text.replace('`', ""));
        let quotations: Vec<_> = quotations_in(&request.brief).collect();
        let found = regex!(r"[\p{Latin}_][\p{Latin}0-9_]*(?:(?:\.|::|/)[A-Za-z_][A-Za-z0-9_]*)*|\p{Cyrillic}+");
        let mut words: Vec<_> = found.find_iter(&request.brief).map(|word| word.range()).collect();
        words.retain(|word| {
            let is_prose = request.prose.get(word.clone()) == request.brief.get(word.clone());
            quotations.contains(word) || (is_prose && !request.brief[..word.start].ends_with(['\'', '’']))
        });
        Self { request, words, is_function }
    }

    /// Reads a request for a new parameter. Returns `None` for any other, and for one that is not wholly understood.
    pub fn wish(&self) -> Option<Wish> {
        let Request { brief, prose, .. } = &self.request;
        let verb = self.verb().filter(|_| !self.request.says(&BEYOND))?;
        let index = self.name_by_noun().or_else(|| self.name_by_verb(verb.end))?;
        let name = &self.words[index];
        if brief[..name.start].ends_with('-') || !regex_is_match!(r"^[A-Za-z_][A-Za-z0-9_]*$", self.word(index)) {
            return None;
        }
        let passing = PASS.find(prose).filter(|cue| cue.start > name.start);
        let mut wish = Wish {
            name: self.word(index).to_owned(),
            noun: self.noun(name),
            is_keyword_only: self.request.says(&KEYWORD_ONLY),
            is_passed: passing.is_some(),
            is_hard_coded: self.request.says(&HARD_CODED),
            is_stored: self.request.says(&STORE) && !self.request.says(&USE),
            has_conditions: self.request.says(&CONDITION),
            ..Wish::default()
        };
        self.read_head(&verb, index, &mut wish)?;
        defaults::read(&self.request, name, &mut wish)?;
        if let Some(cue) = &passing {
            (wish.targets, wish.keyword) = self.targets(cue);
        }
        let end = self.index_at(passing.map_or(brief.len(), |cue| cue.start));
        self.read_tail(index + 1..end, &mut wish)?;
        if let Some(through) = THROUGH.find(prose).filter(|_| !wish.is_passed && prose.contains(" to ")) {
            let mut later = self.targets(&through).0;
            later.retain(|target| !wish.hosts.contains(target));
            wish.targets = later;
        }
        Some(wish)
    }

    /// Returns the functions that follow the cue for passing, and the keyword under which they get the value.
    pub fn targets(&self, cue: &Span) -> (Vec<String>, Option<String>) {
        let start = self.index_at(cue.end);
        // Japanese names the target before its verb.
        if self.request.prose[cue.clone()].starts_with('に') {
            return (vec![self.word(start.saturating_sub(1)).to_owned()], None);
        }
        let is_preposition = |index: &usize| PLACE.is_in(self.word(*index)) || self.word(*index) == "an";
        let is_in_clause = |index: &usize| !self.request.prose[cue.end..self.words[*index].start].contains([';', ',']);
        let end = (start..self.words.len()).take_while(is_in_clause).last().map_or(start, |last| last + 1);
        let after_to = (start..end).find(|&index| ["to", "into"].contains(&self.word(index)));
        let from = after_to.or((start..end).find(is_preposition)).unwrap_or(start);
        let Some(first) = (from..end).find(|&index| self.is_content(index)) else { return (Vec::new(), None) };
        let targets = self.series(first);
        let rest = &self.request.brief[self.words[first].end..];
        let keyword = regex_captures!(r"^(?:\(\))?(?: as (?:the |its )?|'s )(\w+)", rest).map(|(_, word)| word);
        (targets, keyword.filter(|word| !is_all(&FILLER, word) && !NOUN.is_in(word)).map(str::to_owned))
    }

    /// Finds the verb that asks for the parameter. A function may have the name of one, as `get` and `add` have.
    fn verb(&self) -> Option<Span> {
        let prose = &self.request.prose;
        let is_imperative = |verb: &Span| verb.start == 0 && !prose[verb.end..].starts_with(" should");
        ADD.find_all(prose)
            .find(|verb| is_imperative(verb) || !(self.is_function)(&prose[verb.clone()]))
            .or(ADD.find(prose))
    }

    fn word(&self, index: usize) -> &str {
        self.words.get(index).map_or("", |word| &self.request.brief[word.clone()])
    }

    /// Returns the index of the first word that starts at `offset` or later.
    fn index_at(&self, offset: usize) -> usize {
        self.words.partition_point(|word| word.start < offset)
    }

    fn is_content(&self, index: usize) -> bool {
        let word = self.word(index);
        word.is_ascii() && !word.is_empty() && !is_all(&FILLER, word) && !is_all(&NOUN, word)
    }

    fn is_function(&self, index: usize) -> bool {
        self.is_content(index) && (self.is_function)(self.word(index))
    }

    /// Finds the name beside the word "parameter".
    fn name_by_noun(&self) -> Option<usize> {
        let is_inside_word =
            |noun: &Span| self.words.iter().any(|word| word.start < noun.start && noun.start < word.end);
        let noun = NOUN.find_all(&self.request.prose).find(|noun| !is_inside_word(noun))?;
        let spelled = (0..self.index_at(noun.start)).find(|&index| self.is_spelled_out(index));
        let gap = |span: Span| self.request.brief.get(span).is_some_and(|gap| regex_is_match!(r#"^[- '":]*$"#, gap));
        let before = (0..self.index_at(noun.start)).rfind(|&index| !is_adjective(self.word(index)));
        let before = before.filter(|&index| self.is_content(index) && !is_all(&ADD, self.word(index)));
        let before = before.filter(|&index| !self.request.brief[self.words[index].end..noun.start].contains('加'));
        let next = self.index_at(noun.end);
        let is_introduced = ["called", "named", "namens", "llamado", "chamado"].contains(&self.word(next));
        let after = Some(next + usize::from(is_introduced)).filter(|&index| self.is_content(index));
        let after = after.filter(|&index| is_introduced || gap(noun.end..self.words[index].start));
        let prefers_after = is_introduced || before.is_none_or(|index| self.is_function(index));
        spelled.or(if prefers_after { after.or(before) } else { before })
    }

    /// Finds the name in "let f take encoding='utf-8'" or "expose g's timeout in f".
    fn name_by_verb(&self, verb_end: usize) -> Option<usize> {
        let mut later = self.index_at(verb_end)..self.words.len();
        let index = later.find(|&index| self.is_content(index) && !self.is_possessive(index))?;
        let takes = regex_is_match!(r"(?i)\b(?:takes?|accepts?|expose)$", &self.request.prose[..verb_end]);
        let is_optional = self.word(index.saturating_sub(1)) == "optional";
        let is_copied = self.request.says(&BORROW);
        let is_passed = self.request.says(&PASS) && (takes || is_optional || self.is_spelled_out(index));
        (is_passed || takes && (is_copied || self.is_spelled_out(index))).then_some(index)
    }

    fn is_spelled_out(&self, index: usize) -> bool {
        self.is_content(index) && regex_is_match!(r"^(?: ?=[^=]|\??: )", &self.request.brief[self.words[index].end..])
    }

    fn is_possessive(&self, index: usize) -> bool {
        regex_is_match!(r"^(?:\(\))?['’]s\b", &self.request.brief[self.words[index].end..])
    }

    fn noun(&self, name: &Span) -> String {
        let prose = &self.request.prose;
        let kinds = regex!(r"\b(?:bool|boolean|int|integer|float|str|string)\b").find_iter(prose);
        let mut kinds = kinds.map(|kind| kind.range());
        let follows = |gap: &str| regex_is_match!(r#"^['"]? ?(?:\w+ )?\(?$"#, gap);
        let is_beside = |kind: &Span| kind.end <= name.start || prose.get(name.end..kind.start).is_some_and(follows);
        if regex_is_match!(r"(?i)\b(?:when|if) (?:it is |it's |set to )?true\b", prose) {
            return "bool".to_owned();
        }
        kinds.find(is_beside).or(NOUN.find(prose)).map_or(String::new(), |noun| prose[noun].to_owned())
    }

    /// Reads the words before the name, which may only name functions, their classes and their files.
    fn read_head(&self, verb: &Span, name: usize, wish: &mut Wish) -> Option<()> {
        let is_verb = |index: usize| is_all(&ADD, self.word(index));
        for index in (0..name).filter(|&index| self.is_content(index) && self.words[index] != *verb) {
            let word = self.word(index);
            let is_quoted = self.request.brief[..self.words[index].start].ends_with(['"', '\'']);
            if self.is_possessive(index) {
                wish.model = Some(word.to_owned()).filter(|_| !(index + 1..name).any(|next| self.is_function(next)));
            } else if self.is_function(index) {
                wish.hosts.push(word.to_owned());
            } else if !(is_verb(index) || is_file(word) || is_quoted && wish.is_hard_coded) {
                return None;
            }
        }
        Some(())
    }

    /// Reads the functions that are named after the parameter, among the words at `indexes`.
    fn read_tail(&self, indexes: Span, wish: &mut Wish) -> Option<()> {
        let lead_in = |index: usize| {
            let mut earlier = (indexes.start..index).rev().map(|index| self.word(index));
            earlier.find(|word| !["the", "both", "function", "method", "la", "o"].contains(word)).unwrap_or_default()
        };
        if self.request.says(&BORROW) && wish.model.is_none() {
            let is_model = |index: &usize| ["that", "as", "like", "from", "of", "que"].contains(&lead_in(*index));
            let model = indexes.clone().filter(is_model).find(|&index| self.is_function(index));
            wish.model = model.map(|index| self.word(index).to_owned());
        }
        let mut places = indexes.clone().filter(|&index| is_all(&PLACE, lead_in(index)) && self.is_content(index));
        let is_host = |index: &usize| self.is_function(*index) && Some(self.word(*index)) != wish.model.as_deref();
        if wish.hosts.is_empty() {
            match places.clone().find(is_host) {
                Some(first) => wish.hosts = self.series(first),
                // The request names a place that is no function, so it is not about the conversation's subject.
                None if places.any(|index| {
                    (["to", "in"].contains(&lead_in(index)) || looks_like_code(self.word(index)))
                        && !self.follows_default(index)
                }) =>
                {
                    return None;
                }
                None => {}
            }
        }
        Some(())
    }

    fn follows_default(&self, index: usize) -> bool {
        DEFAULT.is_in(self.word(index.saturating_sub(2)))
    }

    /// Returns the word at `first`, and the functions that are joined to it by commas and "and".
    fn series(&self, first: usize) -> Vec<String> {
        let mut names = vec![self.word(first).to_owned()];
        let mut last = first;
        while let Some(next) = (last + 1..self.words.len()).find(|&index| self.is_content(index)) {
            let gap = &self.request.prose[self.words[last].end..self.words[next].start];
            let rest = &self.request.prose[self.words[next].end..];
            let is_joined = regex_is_match!(r"^(?:\(_*\))?(?:, |,? (?:and|y|e|et|und|и) (?:to )?)$", gap);
            let is_verb = regex_is_match!(r"^ (?:it|the|a|to)\b", rest) || DEFAULT.is_in(self.word(next));
            if !is_joined || is_verb || !(self.is_function(next) || rest.starts_with('(')) {
                break;
            }
            names.push(self.word(next).to_owned());
            last = next;
        }
        names
    }
}

fn is_all(cue: &Cue, word: &str) -> bool {
    cue.find(word) == Some(0..word.len())
}

fn is_adjective(word: &str) -> bool {
    ["keyword", "only", "optional", "bool", "boolean", "int", "integer", "float", "string", "as", "an", "a"]
        .contains(&word)
}

fn is_file(word: &str) -> bool {
    regex_is_match!(r"\.(?:py|[cm]?[jt]sx?|rs|go)$", word)
}
