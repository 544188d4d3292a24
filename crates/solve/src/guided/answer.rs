//! Answers questions from the code. Every `file:line` in an answer comes from the map, not from the model.

use kinglet_index::Region;
use kinglet_lang::{Kind, Usage, line_span};
use regex::Regex;
use std::sync::LazyLock;

use super::asking::{after_examples, side_request};
use super::places::{Place, shared_terms};
use super::{Guide, Guided, nothing};
use crate::edit::names::word_starts;
use crate::listing::FENCE;

/// A CPU reads this much in a few seconds. The best place is shown whatever its size.
const SHOWN_BYTES: usize = 1700;
const LEAST_WEIGHT: f32 = 0.4;
const ANSWER_TOKENS: usize = 220;
const MOST_REFERENCES: usize = 3;
const MOST_USES: usize = 40;

static LINE_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\w\.[a-z]{1,4}):\d+(?:[-:]\d+)?").expect("the pattern is valid"));

impl Guide<'_, '_> {
    pub fn answer(&mut self, places: &[Place]) -> Guided<String> {
        if places.is_empty() {
            return nothing("nothing in the project matches those words; try the words that its code would use");
        }
        let (mut shown, mut bytes) = (Vec::new(), 0);
        for place in places.iter().filter(|place| place.weight >= LEAST_WEIGHT) {
            if shown.is_empty() || (bytes + place.code().len() <= SHOWN_BYTES && !place.region.is_test) {
                bytes += place.code().len();
                shown.push(place);
            }
        }
        self.decided(format!("Reading {}", Vec::from_iter(shown.iter().map(|it| it.region.to_string())).join(", ")));
        // A small model heeds most what it read last.
        let listings = shown.iter().rev().map(|place| {
            let title = format!("{}, {}", place.region.path, place.region.full_name());
            format!(
                "{}:\n{FENCE}{}\n{}\n{FENCE}\n\n",
                title.trim_end_matches([',', ' ']),
                place.language(),
                place.code()
            )
        });
        let users = self.means.map.links_to(&places[0].region)?.into_iter().map(|link| link.from);
        let mut users =
            Vec::from_iter(users.filter(|it| it.kind == Kind::Function && !it.is_test).map(|it| it.full_name()));
        users.dedup();
        let users = match &users[..users.len().min(MOST_REFERENCES * 2)] {
            users @ [_, ..] if places[0].is_named => {
                format!("{} is used by {}.\n\n", places[0].region.name, users.join(", "))
            }
            _ => String::new(),
        };
        let question = format!("{}{users}Question: {}", String::from_iter(listings), self.request.brief);
        self.doing("Answering");
        let request = side_request(after_examples(include_str!("../../prompts/answer.txt"), question), ANSWER_TOKENS);
        let reply = self.means.model.chat(&request, self.means.cancel, &mut |_| {})?.text;
        let answer = LINE_NUMBER.replace_all(reply.trim(), "$1");

        let terms = kinglet_index::search_terms(&answer);
        let support = |place: &Place| shared_terms(&terms, &format!("{} {}", place.region, place.code())).len();
        let most = shown.iter().map(|place| support(place)).max().unwrap_or(0);
        let used = shown.iter().enumerate().filter(|(index, place)| *index == 0 || support(place) * 4 >= most * 3);
        let references = used.take(MOST_REFERENCES).map(|(_, place)| {
            let lines = (*place.region.lines.start()..).zip(place.code().lines());
            let best =
                lines.max_by_key(|(number, line)| (shared_terms(&terms, line).len(), std::cmp::Reverse(*number)));
            let heading = best.map_or(place.region.heading, |(number, _)| number);
            format!("\n  {}", Region { heading, ..place.region.clone() })
        });
        Ok(format!("{answer}\n{}", String::from_iter(references)))
    }

    /// The program knows this exactly.
    pub fn uses(&self, name: &str) -> Guided<String> {
        let mut lines = Vec::new();
        for symbol in self.exact_symbols(name)? {
            let mut users =
                Vec::from_iter(self.means.map.links_to(&symbol)?.into_iter().filter(|it| it.usage != Usage::Import));
            users.dedup_by(|a, b| a.from == b.from);
            users.retain(|link| link.from.kind != Kind::Prose);
            lines
                .push(format!("{symbol} is used {}", if users.is_empty() { "nowhere in the project." } else { "in:" }));
            for user in users.iter().take(MOST_USES).map(|link| &link.from) {
                let text = &self.files.source(&user.path)?.text;
                let mut code = (*user.lines.start()..).zip(text[line_span(text, &user.lines)].lines());
                let using = code.find(|(_, line)| word_starts(line, &symbol.name).next().is_some());
                let heading = using.map_or(user.heading, |(number, _)| number);
                lines.push(format!(
                    "  {}{}",
                    Region { heading, ..user.clone() },
                    if user.is_test { " (a test)" } else { "" }
                ));
            }
            lines.extend((users.len() > MOST_USES).then(|| format!("  and {} more", users.len() - MOST_USES)));
        }
        Ok(lines.join("\n"))
    }
}
