//! Small jobs of the kinds that repair and guided mode give a model. Each is judged by the text of its reply.

use kinglet_base::Result;
use kinglet_base::wording::excerpt;
use kinglet_model::ChatRequest;
use kinglet_model::reading::code_blocks;

use super::report;
use super::trial::{Trial, side_request};

const FENCE: &str = "```";
/// A reply that could not be begun for the model gets this many more tokens, for what it says before its code.
const PREAMBLE_TOKENS: usize = 100;
/// The report quotes at most this many bytes of a reply.
const MAX_QUOTED_REPLY: usize = 60;

struct Job {
    name: &'static str,
    prompt: &'static str,
    /// The start of a block of code, for a model that can continue one.
    prefill: &'static str,
    max_tokens: usize,
    is_right: fn(&str) -> bool,
    /// Whether it is worth a request on a metered host.
    is_essential: bool,
}

/// The first job is essential and short, since it shows whether the model answers at all.
const JOBS: [Job; 4] = [
    Job {
        name: "pick a label",
        prompt: include_str!("../../prompts/doctor_label.txt"),
        prefill: "",
        max_tokens: 24,
        is_right: is_right_label,
        is_essential: true,
    },
    Job {
        name: "fill a blank",
        prompt: "Write the Python function is_even(number), which says whether a number is even.",
        prefill: "```python\ndef is_even(number):\n    return",
        max_tokens: 16,
        is_right: tests_evenness,
        is_essential: false,
    },
    Job {
        name: "correct a function",
        prompt: include_str!("../../prompts/doctor_correct.txt"),
        prefill: "```python\ndef total_price(items):\n",
        max_tokens: 80,
        is_right: adds_up_prices,
        is_essential: true,
    },
    Job {
        name: "answer from code",
        prompt: include_str!("../../prompts/doctor_answer.txt"),
        prefill: "",
        max_tokens: 48,
        is_right: |reply| reply.contains("45"),
        is_essential: false,
    },
];

/// Gives the model each job, and reports how it did. Fails only if the first gets no reply, or the user interrupts.
pub fn check(trial: &mut Trial) -> Result<()> {
    let env = trial.env;
    let is_metered = trial.is_metered;
    for (index, job) in JOBS.iter().filter(|job| job.is_essential || !is_metered).enumerate() {
        env.user.waiting(format!("Asking the model to {}", job.name));
        let result = trial.send(job.request(trial));
        trial.check_cancel()?;
        let outcome = match result {
            Ok(reply) => {
                let quoted = excerpt(&reply.text, MAX_QUOTED_REPLY);
                if index == 0 {
                    report(env, "reply", format!("\"{quoted}\" after {:.1} s", reply.usage.reading_seconds));
                }
                if (job.is_right)(&reply.text) { "passed".to_owned() } else { format!("failed, with \"{quoted}\"") }
            }
            Err(error) if index == 0 => return Err(error),
            Err(error) => format!("failed ({})", error.message),
        };
        report(env, "job", format!("{}: {outcome}", job.name));
    }
    Ok(())
}

impl Job {
    fn request(&self, trial: &Trial) -> ChatRequest {
        let request = side_request(self.prompt.trim_end(), self.max_tokens);
        if self.prefill.is_empty() {
            request
        } else if trial.info.can_prefill {
            ChatRequest { prefill: self.prefill.to_owned(), stop: vec![FENCE.to_owned()], ..request }
        } else {
            ChatRequest { max_tokens: request.max_tokens + PREAMBLE_TOKENS, ..request }
        }
    }
}

/// Whether the first label that the reply names is the right one.
fn is_right_label(reply: &str) -> bool {
    let reply = reply.to_lowercase();
    let mut words = reply.split(|character: char| !character.is_alphabetic());
    words.find(|word| ["question", "talk", "change", "rename", "repair"].contains(word)) == Some("question")
}

fn tests_evenness(reply: &str) -> bool {
    has_any(reply, &["number%2==0", "number%2!=1", "notnumber%2", "number&1==0", "notnumber&1"])
}

fn adds_up_prices(reply: &str) -> bool {
    has_any(
        reply,
        &["total+=item.price*item.count", "total=total+item.price*item.count", "sumitem.price*item.countfor"],
    )
}

/// Whether the reply's code has one of `forms`, which are written without spaces or parentheses.
fn has_any(reply: &str, forms: &[&str]) -> bool {
    let blocks = code_blocks(reply);
    let code = if blocks.is_empty() { reply.to_owned() } else { blocks.concat() };
    let bare = code.replace(|character: char| character.is_whitespace() || "()".contains(character), "");
    forms.iter().any(|form| bare.contains(form))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies_are_judged_by_what_they_say_and_not_by_their_layout() {
        let [label, blank, correction, answer] = &JOBS;
        for (job, reply, is_right) in [
            (label, "**Question**.", true),
            (label, "change, or a question", false),
            (blank, " (number % 2) == 0\n", true),
            (blank, "Here:\n```python\ndef is_even(number):\n    return not number & 1\n```", true),
            (blank, " number % 2 == 1", false),
            (correction, "        total += item.price * item.count\n", true),
            (correction, "    return sum(item.price * item.count for item in items)", true),
            (correction, "Not `total += item.price * item.count`:\n```\ntotal -= item.price\n```", false),
            (answer, "After 45 minutes.", true),
            (answer, "After 12 hours.", false),
        ] {
            assert_eq!((job.is_right)(reply), is_right, "{reply}");
        }
    }

    #[test]
    fn neither_silence_nor_a_copy_of_the_faulty_code_passes() {
        assert!(JOBS.iter().all(|job| !(job.is_right)("")));
        assert!(!adds_up_prices(JOBS[2].prompt));
    }
}
