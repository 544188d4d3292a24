//! A server's tool, as the model is shown it.

use kinglet_index::search_terms;
use kinglet_mcp::Tool;
use serde_json::{Map, Value};

use crate::wording::opening;

/// OpenAI's limit, less room for a number.
const LONGEST_NAME: usize = 60;
const MOST_LATE: usize = 4;

#[derive(Clone)]
pub struct Borrowed {
    /// One that every model's server accepts, and no other tool has.
    pub name: String,
    pub server: String,
    pub tool: Tool,
}

fn plain(text: &str) -> String {
    text.chars().map(|it| if it.is_ascii_alphanumeric() { it.to_ascii_lowercase() } else { '_' }).collect()
}

impl Borrowed {
    pub fn new(server: &str, tool: Tool, others: &[Self]) -> Self {
        let start = if server.starts_with(|it: char| it.is_ascii_digit()) { "_" } else { "" };
        let mut stem = plain(&format!("{start}{server}__{}", tool.name));
        stem.truncate(LONGEST_NAME);
        let mut names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}_{number}")));
        let name = names.find(|name| others.iter().all(|other| other.name != *name)).unwrap_or_default();
        Self { name, server: server.to_owned(), tool }
    }

    /// Under 1bcoder's, aicoder's and verysmolcode's spellings.
    pub fn answers_to(&self, name: &str) -> bool {
        let (bare, own) = (|text: &str| plain(text).replace('_', ""), format!("{}{}", self.server, self.tool.name));
        [bare(&own), format!("mcp{}", bare(&own))].contains(&bare(name))
    }

    pub fn signature(&self) -> String {
        let schema = &self.tool.parameters;
        let is_required = |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&name.into()));
        let names = schema["properties"].as_object().into_iter().flat_map(Map::keys);
        let names = Vec::from_iter(names.map(|name| format!("{name}{}", if is_required(name) { "" } else { "?" })));
        format!("{}({})", self.name, opening(&names.join(", "), 200))
    }

    pub fn gist(&self) -> String {
        opening(self.tool.description.split(". ").next().unwrap_or_default(), 160)
    }

    pub fn summary(&self) -> String {
        format!("{}: {}", self.signature(), self.gist())
    }

    pub fn declaration(&self) -> kinglet_model::Tool {
        let Tool { description, parameters, .. } = self.tool.clone();
        kinglet_model::Tool { name: self.name.clone(), description, parameters }
    }

    /// Small models write every value as a string.
    pub fn typed(&self, mut arguments: Map<String, Value>) -> Map<String, Value> {
        for (name, value) in &mut arguments {
            let wanted = self.tool.parameters["properties"][name]["type"].as_str();
            let meant =
                value.as_str().filter(|_| wanted.is_some_and(|kind| kind != "string")).and_then(|it| it.parse().ok());
            *value = meant.unwrap_or(value.take());
        }
        arguments
    }
}

/// Best first. A word counts for more in a name, and for less the more tools have it.
pub fn bearing_on<'t>(request: &str, tools: &'t [Borrowed]) -> Vec<&'t Borrowed> {
    let stems = |text: &str| {
        Vec::from_iter(search_terms(text).iter().map(|it| String::from_iter(it.trim_end_matches('s').chars().take(6))))
    };
    let words = Vec::from_iter(
        tools.iter().map(|it| (stems(&format!("{} {}", it.server, it.tool.name)), stems(&it.tool.description))),
    );
    let mut scores = vec![(0, 0.0); tools.len()];
    for stem in stems(request).iter().take(100) {
        let hits = Vec::from_iter(
            words.iter().map(|(name, text)| if name.contains(stem) { 2 } else { u8::from(text.contains(stem)) }),
        );
        let rarity = 1.0 / hits.iter().filter(|hit| **hit > 0).count().max(1) as f32;
        for ((evidence, score), hit) in scores.iter_mut().zip(hits) {
            (*evidence, *score) = (*evidence + u32::from(hit), *score + f32::from(hit) * rarity.sqrt());
        }
    }
    let mut ranked = Vec::from_iter(scores.into_iter().zip(tools).filter(|((evidence, _), _)| *evidence >= 2));
    ranked.sort_by(|((_, a), _), ((_, b), _)| b.total_cmp(a));
    let best = ranked.first().map_or(0.0, |((_, score), _)| *score);
    ranked.into_iter().filter(|((_, score), _)| *score >= best / 2.0).take(MOST_LATE).map(|(_, tool)| tool).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_plain_short_and_distinct() {
        let mut tools = Vec::new();
        for name in ["get.Sum", "get-sum", &"é".repeat(128)] {
            let tool = Tool {
                name: name.into(),
                description: String::new(),
                parameters: Value::Null,
                only_reads: false,
                reaches_out: false,
            };
            tools.push(Borrowed::new("1up", tool, &tools));
        }
        assert_eq!([&tools[0].name, &tools[1].name], ["_1up__get_sum", "_1up__get_sum_2"]);
        assert!(
            tools[2].name.len() <= 64 && tools[0].answers_to("mcp_1up_get.Sum") && tools[0].answers_to("1up/get.Sum")
        );
    }
}
