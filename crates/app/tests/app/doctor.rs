//! `/doctor`: which jobs a model passes, what it is said to be able to do, and what that costs.

use kinglet_base::Usage;
use kinglet_model::Reply;
use serde_json::json;

use crate::harness::*;

/// Makes a model that does every job, at 50 tokens read and 10 written in a second.
fn able_model() -> ScriptedModel {
    ScriptedModel::new(WINDOW, |request| {
        if !request.chat.tools.is_empty() {
            return call("read_file", json!({"path": "notes.txt"}));
        }
        let prompt = request.last_message();
        let answers = [
            ("Kind:", "question"),
            ("is_even", "```python\ndef is_even(number):\n    return number % 2 == 0\n```"),
            ("total_price", "```python\n        total += item.price * item.count\n```"),
            ("idle session", "After 45 minutes."),
        ];
        let text = answers.iter().find(|(cue, _)| prompt.contains(cue)).map_or("1, 2, 3, 4,", |(_, text)| text);
        let writing_seconds = kinglet_base::estimate_tokens(text) as f64 / 10.0;
        let usage = Usage { prompt_tokens: 100, reading_seconds: 2.0, writing_seconds, ..Usage::default() };
        Reply { usage, ..saying(text) }
    })
}

#[test]
fn an_able_model_passes_every_job_and_its_speed_gives_the_times_to_expect() {
    let outcome = Project::new(&[], able_model()).prompt("/doctor").ends(Done, "answers and calls tools");
    assert_eq!(outcome.stdout.matches(": passed").count(), 4, "{}", outcome.stdout);
    outcome
        .prints("reads 50 tokens a second, and writes 10.0")
        .prints("about 14 s for a question and 20 s for a small edit")
        .prints("prefill   no")
        .prints("samples   one for each request")
        .prints("scoring   no")
        .prints("thinking  none")
        .prints("auto mode agent");
}

#[test]
fn only_the_lack_of_a_tool_call_decides_the_status() {
    let rambling = Project::new(&[], ScriptedModel::new(WINDOW, |_| saying("<think>Hm.</think>No idea.")));
    let outcome = rambling.prompt("/doctor").ends(NotAchieved, "did not call a tool");
    outcome.prints("correct a function: failed, with \"No idea.\"").prints("thinking  cannot be turned off");

    let only_calls =
        ScriptedModel::new(WINDOW, |_| saying(r#"{"name": "read_file", "arguments": {"path": "notes.txt"}}"#));
    Project::new(&[], only_calls).prompt("/doctor").ends(Done, "calls tools as text").prints("pick a label: failed");
}
