//! Tells what kind of message a request is, by scoring a few labels.
//!
//! The wording gives each label a score in nats (natural-log units). Unless one label is then far ahead, the model's
//! log probabilities for the labels are added.
//!
//! Invariant: a message that asks something, and neither orders nor wishes anything, is never an edit.

use kinglet_base::Cancel;
use kinglet_model::{ChatRequest, Model, ModelError, Reply};
use lazy_regex::regex;

use super::orders::{POLITE_OPENING, WISH, without_fillers, without_opening};
use super::{Cue, Request};
use crate::prompting::{few_shot_messages, side_request};

/// The score of wording that seldom means anything else.
const STRONG: f32 = 4.0;
/// The score of wording that only points one way.
const WEAK: f32 = 2.0;
/// The log probability of a label that the model does not consider at all.
const UNCONSIDERED: f32 = -5.0;
/// A host that gives no probabilities writes its label within this many tokens.
const LABEL_TOKENS: usize = 3;

/// Opens a question.
static INTERROGATIVE: Cue = Cue::new(
    "what, what's, whats, wat, where, where's, which, who, why, how, when does, when is, when would, when will, \
     when do, does, doesn't, do we, do i, do you, did, is, isn't, are, was, would it, will it, can i, can it, should i, \
     any idea, difference between, qué, cómo, dónde, cuál*, cuándo, cuánt*, quién, por qué, para qué, o que, onde, \
     qual, quais, quem, como, quanto*, por que, pourquoi, comment est*, comment fonctionne*, où, quel*, à quoi, \
     que fait, que se, qu'est*, est-ce, combien, wo, wie, warum, wieso, welche*, wer, wann, wofür, wird, gibt es, cosa, \
     dove, perché, что, где, как, почему, зачем, како*, какая, какие, кто, чем, сколько, когда, що, де, чому, як, хто, \
     gdzie, jak*, dlaczego, czy, co, kto",
);
/// Asks for an explanation, wherever it stands.
static ENQUIRY: Cue = Cue::new(
    "i'd like to know, i would like to know, i want to know, i need to know, clarify, not sure, ne olur, ne yapar, \
     explain*, tell me, telling me, show me, showing me, a tour, overview, figure out, walk me through, remind me, point me, summarize, summarise, describ*, \
     i wonder, wondering, curious, understand, don't get, what does, what happens, how does, how do, how many, \
     how long, explica*, explícame*, explique*, muéstrame, dime, erklär*, zeig*, spiega*, объясни*, расскажи*, покажи*, \
     поясни*, wyjaśnij, 解释, 什么, 怎么, 哪, 多少, 是不是, 是否, 为什么, 如何, どこ, どう, なぜ, 何, 説明, 教えて, nasıl, nere*, neden, hangi",
);
/// Opens an order to look something up, unless it is the name of a function.
static LOOKING_UP: Cue = Cue::new("find, list, locate, look for, search for, count, compare, trace, outline");
/// Opens a question that has a yes or a no for its answer, unless it is a polite order.
static AUXILIARY: Cue = Cue::new("can, could, would, will, has, do");
/// Shows that a message without a question mark may be a question all the same.
static QUESTION_WORD: Cue = Cue::new(
    "where, which, what, why, who, how, whether, is that, is it, is this, does it, does that, figure out, name the",
);
/// Makes the wish that follows it a part of a question.
static WONDERING: Cue = Cue::new(
    "whether, if i need, if i should, if we need, if we should, out if, know if, see if, check if, sure if, decide if",
);
static KNOWING: Cue = Cue::new("to know, to understand, to find out, to figure out, to see how, to see where");
static REVIEWING: Cue = Cue::new(
    "review*, read,  look over, look at, look through, go over, go through, check, once-over, anything wrong, any problems, \
     any bugs, any issues, ready to, critique, feedback, proofread, thoughts on, revis*, relis*, relire, vérifie*, \
     schau*, prüf*, überprüf*, проверь*, посмотри*, ревью, перевір*, przejrzyj, sprawdź, incele*, 审查, 检查, 看看, レビュー",
);
static OWN_CHANGES: Cue = Cue::new(
    "diff, my changes, these changes, the changes, my change, my edits, the edits, my patch, my work, uncommitted, \
     staged, working tree, what i changed, i've changed, i commit, cambios, alterações, mudanças, modifications, \
     changements, änderungen, modifiche, изменения, правки, дифф, зміни, zmiany, değişiklik*, 改动, 修改, 変更, 差分",
);
/// Is said only of changes that are waiting for a review.
static BEFORE_COMMIT: Cue = Cue::new(
    "uncommitted changes, pending changes, before i commit, before i merge, before i push, to commit?, quick review, \
     review the work, review my",
);
static TESTS: Cue = Cue::new(
    "test, tests, suite, specs, pytest, jest, vitest, mocha, ci, the build, compile, compiling, 编译, pruebas, testes, тест*, testy, testler*, 测试, テスト",
);
static FAILING: Cue = Cue::new(
    "fail*, errors, 报错, red, green, broken, broke, pass, passes, passing, fallan, falla*, pasan, falha*, passa*, échou*, passent, schlagen, \
     fehl*, rot, grün, fallisc*, пада*, упал*, красн*, почини*, проход*, przechodz*, geçmiyor, 失败, 通过, 挂了, 落ち, 失敗",
);
/// Names a test that is yet to be written, which has nothing to do with failing ones.
static NEW_TEST: Cue = Cue::new(
    "a test, a failing test, tests for, test for, tests that, test that, test showing, no test*, add one, write one",
);
static THE_PROJECT: Cue = Cue::new(
    "where is, where are, where's, where do we, where does, which file, this project, this repo*, this codebase, our",
);
static SMALL_TALK: Cue = Cue::new(
    "thanks, thank you, thx, cheers, hello, hi, hey, good morning, good evening, good night, bye, goodbye, \
     how's it going, how are you, nice work, great job, hola, gracias, buenos días, obrigad*, olá, merci, bonjour, \
     salut, danke, hallo, guten morgen, grazie, ciao, спасибо, привет, дякую, привіт, dzięk*, cześć, teşekkür*, \
     merhaba, 谢谢, 你好, ありがとう, こんにちは",
);

/// What a message is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RequestKind {
    /// It asks about the project.
    Question,
    /// It asks for a change, or reports a fault.
    Edit,
    /// It asks for an opinion of the uncommitted changes.
    Review,
    /// It asks to make the failing tests pass.
    Repair,
    /// It is not about the project.
    Talk,
}

/// Each kind with the label that the prompt teaches the model. Of two kinds with one score, the earlier is taken.
const LABELS: [(RequestKind, &str); 5] = [
    (RequestKind::Question, "question"),
    (RequestKind::Edit, "edit"),
    (RequestKind::Review, "review"),
    (RequestKind::Repair, "tests"),
    (RequestKind::Talk, "chat"),
];

/// What the wording of a request shows.
struct Wording {
    orders: bool,
    wishes: bool,
    asks: bool,
    has_question_mark: bool,
    has_question_word: bool,
    is_polite: bool,
    reports_error: bool,
    names_code: bool,
    asks_for_review: bool,
    says_tests_fail: bool,
    is_small_talk: bool,
}

impl Wording {
    fn of(request: &Request) -> Self {
        let clauses = request.clauses();
        let asks = request.says(&ENQUIRY) || clauses.iter().any(opens_question);
        let wonders = |clause: &Request| clause.asks() || clause.says(&WONDERING) || clause.says(&KNOWING);
        let is_wish = |clause: &Request| clause.says(&WISH) && !wonders(clause);
        Self {
            orders: clauses.iter().any(|clause| clause.is_order() && !clause.asks()),
            wishes: clauses.iter().any(is_wish),
            asks,
            has_question_mark: request.prose.contains(['?', '？']),
            has_question_word: request.says(&QUESTION_WORD),
            is_polite: request.says(&POLITE_OPENING),
            reports_error: regex!(r"(?m)^\s*(?:Traceback|panic:|thread '|[\w.]*(?:Error|Exception):)")
                .is_match(&request.text),
            names_code: !request.names().is_empty(),
            asks_for_review: (request.says(&REVIEWING) && request.says(&OWN_CHANGES)) || request.says(&BEFORE_COMMIT),
            says_tests_fail: request.says(&TESTS) && request.says(&FAILING) && !request.says(&NEW_TEST),
            is_small_talk: request.says(&SMALL_TALK),
        }
    }

    fn score(&self, kind: RequestKind) -> f32 {
        let wants_change = self.orders || self.wishes;
        let is_open_question = self.has_question_mark && !self.is_polite;
        let is_statement = !self.asks && !self.has_question_mark && !self.has_question_word;
        let evidence: &[(bool, f32)] = match kind {
            RequestKind::Question => &[
                (self.asks, STRONG),
                (is_open_question, WEAK),
                (is_statement, -WEAK),
                (self.orders, -2.0 * STRONG),
                (self.wishes, -STRONG),
            ],
            RequestKind::Edit if (self.asks || is_open_question) && !wants_change && !self.reports_error => {
                return f32::NEG_INFINITY;
            }
            RequestKind::Edit => {
                &[(self.orders, STRONG), (self.wishes, STRONG), (self.is_polite, WEAK), (self.reports_error, WEAK)]
            }
            RequestKind::Review => &[(true, -WEAK), (self.asks_for_review, 3.0 * STRONG)],
            RequestKind::Repair => &[
                (true, -WEAK),
                (self.says_tests_fail, 3.0 * STRONG),
                (self.names_code, -2.0 * STRONG),
                (self.asks, -2.0 * STRONG),
            ],
            RequestKind::Talk => &[
                (true, -WEAK),
                (self.is_small_talk, STRONG + WEAK),
                (self.names_code, -STRONG),
                (self.orders, -STRONG),
            ],
        };
        evidence.iter().filter(|(is_seen, _)| *is_seen).map(|(_, score)| score).sum()
    }
}

fn opens_question(clause: &Request) -> bool {
    let words = without_fillers(&clause.prose);
    let is_inverted = AUXILIARY.opens(words) && !POLITE_OPENING.opens(words) && !clause.is_order();
    let looks_up = LOOKING_UP.opens(words) && !regex!(r"^\w+[(.]").is_match(words) && !clause.says(&WISH);
    is_inverted || looks_up || clause.is_question() || INTERROGATIVE.opens(words)
}

impl Request {
    /// Decides what the request is for. The model is asked only if the wording leaves a doubt.
    pub fn kind(&self, model: &mut dyn Model, cancel: &Cancel) -> Result<RequestKind, ModelError> {
        let wording = Wording::of(self);
        let mut scores = LABELS.map(|(kind, _)| wording.score(kind));
        if lead_of_best(&scores) < STRONG {
            let reply = self.ask_for_label(model, cancel)?;
            for (score, (_, label)) in scores.iter_mut().zip(LABELS) {
                *score += log_probability(label, &reply);
            }
        }
        Ok(LABELS[index_of_best(&scores)].0)
    }

    /// Whether the model takes the request for one that is not about the project.
    pub(crate) fn is_general(&self, model: &mut dyn Model, cancel: &Cancel) -> Result<bool, ModelError> {
        let reply = self.ask_for_label(model, cancel)?;
        let log_probabilities = LABELS.map(|(_, label)| log_probability(label, &reply));
        Ok(LABELS[index_of_best(&log_probabilities)].0 == RequestKind::Talk)
    }

    /// Whether the request quotes code, or otherwise shows that only the project can answer it.
    pub(crate) fn is_about_project(&self) -> bool {
        let has_flag = self.tokens().any(|token| token.text.starts_with("--"));
        !self.calls().is_empty() || has_flag || self.says(&THE_PROJECT)
    }

    fn ask_for_label(&self, model: &mut dyn Model, cancel: &Cancel) -> Result<Reply, ModelError> {
        let messages = few_shot_messages(include_str!("../../prompts/kind.txt"), &self.brief);
        model.chat(&ChatRequest { wants_logprobs: true, ..side_request(messages, LABEL_TOKENS) }, cancel, &mut |_| {})
    }

    /// Whether this clause is a question, or asks for an explanation.
    pub(crate) fn asks(&self) -> bool {
        let clause = without_opening(&self.prose);
        INTERROGATIVE.opens(clause) || ENQUIRY.opens(clause) || self.is_question()
    }

    /// Whether this sentence is a question from its first word to its last, so that no part of it is an order.
    pub(super) fn is_question(&self) -> bool {
        let words = without_opening(&self.prose);
        let is_tentative = regex!(r"(?i)^(?:should|shall|must|would it|could it)\b").is_match(words);
        self.prose.ends_with(['?', '？']) && (is_tentative || INTERROGATIVE.opens(words))
    }
}

fn index_of_best(scores: &[f32]) -> usize {
    (0..scores.len()).rev().max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0)
}

fn lead_of_best(scores: &[f32]) -> f32 {
    let best = index_of_best(scores);
    let others = (0..scores.len()).filter(|&index| index != best);
    scores[best] - others.map(|index| scores[index]).fold(f32::NEG_INFINITY, f32::max)
}

/// Returns how likely the model was to begin `reply` with `label`, which may be several tokens.
fn log_probability(label: &str, reply: &Reply) -> f32 {
    let Some(first) = reply.tokens.first() else {
        return if reply.text.trim().to_lowercase().starts_with(label) { 0.0 } else { UNCONSIDERED };
    };
    let written = (reply.text.get(first.span.clone()).unwrap_or_default(), first.logprob);
    let alternatives = first.alternatives.iter().map(|other| (other.text.as_str(), other.logprob));
    let begins_label = |token: &str| token.len() > 1 && label.starts_with(&token.to_lowercase());
    let matching = alternatives.chain([written]).filter(|(token, _)| begins_label(token.trim()));
    matching.map(|(_, logprob)| logprob).fold(UNCONSIDERED, f32::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scores(text: &str) -> [f32; 5] {
        let wording = Wording::of(&Request::new(text));
        LABELS.map(|(kind, _)| wording.score(kind))
    }

    #[test]
    fn plain_wording_needs_no_model() {
        for (text, kind) in [
            ("what does set_key do?", RequestKind::Question),
            ("I need to know if the cache expires", RequestKind::Question),
            ("find where the session is closed", RequestKind::Question),
            ("how would I add a flag", RequestKind::Question),
            ("can you explain why add() should fail?", RequestKind::Question),
            ("compare() should return 0 for equal versions", RequestKind::Edit),
            ("could you rename a to b?", RequestKind::Edit),
            ("is there an inverse of pack? if not add one", RequestKind::Edit),
            ("el total debería ser 0", RequestKind::Edit),
            ("add a test that login fails twice", RequestKind::Edit),
            ("give carts a field that says how many items they hold", RequestKind::Edit),
            ("give me an overview of the parser", RequestKind::Question),
            ("f_x has no tests. add one where I pass 0", RequestKind::Edit),
            ("in the readme, replace foo with bar", RequestKind::Edit),
            ("review my diff", RequestKind::Review),
            ("the tests are red, fix them", RequestKind::Repair),
            ("thanks!", RequestKind::Talk),
        ] {
            assert_eq!(LABELS[index_of_best(&scores(text))].0, kind, "{text}");
            assert!(lead_of_best(&scores(text)) >= STRONG, "{text}");
        }
    }

    #[test]
    fn no_opinion_of_the_model_can_make_a_question_an_edit() {
        for text in [
            "delete_user, does it cascade?",
            "remove() on an empty list?",
            "should I remove the lock?",
            "would you mind describing the queue?",
            "Should MAX_N be 14?",
            "Is it safe to go ahead and delete old_f?",
            "would drop_all work on a locked table",
            "before we start, I'd like to know which jobs retry",
            "can f() block? deciding if I need a thread",
        ] {
            assert_eq!(scores(text)[1], f32::NEG_INFINITY, "{text}");
        }
    }
}
