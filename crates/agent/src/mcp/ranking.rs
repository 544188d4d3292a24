//! Picks the few MCP tools that a request is about, for a window that has no room to declare them all.

use kinglet_index::search_terms;

use super::tool::McpTool;

const MAX_PICKED: usize = 4;
const MAX_REQUEST_WORDS: usize = 100;
/// Two words count as the same if they share this many letters at the start.
const STEM_LETTERS: usize = 6;
/// A word in a tool's name counts this much, and one in its description counts 1.
const NAME_WEIGHT: u8 = 2;
/// A tool needs one word in its name, or two in its description.
const MIN_EVIDENCE: u32 = 2;

struct RankedTool<'t> {
    tool: &'t McpTool,
    name_stems: Vec<String>,
    description_stems: Vec<String>,
    /// The sum of the weights of the words that it shares with the request.
    evidence: u32,
    /// The same sum, with each word counting for less the more tools have it.
    score: f32,
}

impl<'t> RankedTool<'t> {
    fn new(tool: &'t McpTool) -> Self {
        Self {
            tool,
            name_stems: stems(&format!("{} {}", tool.server, tool.tool.name)),
            description_stems: stems(&tool.tool.description),
            evidence: 0,
            score: 0.0,
        }
    }

    fn weight_of(&self, stem: &String) -> u8 {
        if self.name_stems.contains(stem) { NAME_WEIGHT } else { u8::from(self.description_stems.contains(stem)) }
    }
}

fn stems(text: &str) -> Vec<String> {
    search_terms(text).iter().map(|term| term.trim_end_matches('s').chars().take(STEM_LETTERS).collect()).collect()
}

/// Returns the tools that bear on `request`, best first.
pub fn bearing_on<'t>(request: &str, tools: &'t [McpTool]) -> Vec<&'t McpTool> {
    let mut ranked: Vec<_> = tools.iter().map(RankedTool::new).collect();
    for stem in stems(request).iter().take(MAX_REQUEST_WORDS) {
        let holders = ranked.iter().filter(|tool| tool.weight_of(stem) > 0).count();
        let rarity = 1.0 / holders.max(1) as f32;
        for tool in &mut ranked {
            let weight = tool.weight_of(stem);
            tool.evidence += u32::from(weight);
            tool.score += f32::from(weight) * rarity.sqrt();
        }
    }
    ranked.retain(|tool| tool.evidence >= MIN_EVIDENCE);
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    let best = ranked.first().map_or(0.0, |tool| tool.score);
    ranked.into_iter().filter(|tool| tool.score >= best / 2.0).take(MAX_PICKED).map(|ranked| ranked.tool).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mcp::tool::tests::listed;

    #[test]
    fn a_word_of_the_name_is_enough_and_one_of_the_description_is_not() {
        let tools = [listed("forecast", "Tells the weather"), listed("invoice", "Bills a customer")];
        let tools = tools.map(|tool| McpTool::new("acme", tool, &[]));
        for (request, expected) in [("tomorrow's forecast", vec!["acme__forecast"]), ("a customer", vec![])] {
            let names: Vec<_> = bearing_on(request, &tools).iter().map(|tool| tool.name.as_str()).collect();
            assert_eq!(names, expected, "{request}");
        }
    }
}
