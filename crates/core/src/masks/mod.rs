//! Keeps secrets out of what is sent to another machine.
//!
//! Each is replaced by a mask such as `[secret-3fa9c1]`, and a mask in the reply by its secret again. So a model
//! can edit a line that holds one, and the file still gets the real value.

mod rules;

use kinglet_model::ChatRequest;
use kinglet_workspace::{Text, Workspace, secret_variables};
use lazy_regex::regex;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

const OPENING: &str = "[secret-";
/// With six digits and a bracket.
const MASK_BYTES: usize = OPENING.len() + 7;
/// A larger key file is a store of certificates.
const LARGEST_KEY_FILE: usize = 64 << 10;
/// A shorter secret is never looked for outside the place that shows it to be one.
const SHORTEST_SOUGHT: usize = 4;

/// The secrets that have been seen since Kinglet started.
#[derive(Default)]
pub struct Masks {
    secrets: BTreeMap<String, Entry>,
    /// A mask must not be a plain digest, against which a password could be guessed.
    salt: RandomState,
}

struct Entry {
    mask: String,
    /// Whether it is masked wherever it stands. A plain word such as `test` is masked only where it is a password.
    is_sought: bool,
}

impl Masks {
    /// Learns the values in the environment and in the project's key files, which a program may print in any form.
    pub fn learn_from(&mut self, workspace: &Workspace) {
        for (_, value) in secret_variables() {
            self.entry(&value).is_sought = true;
        }
        let files = workspace.key_files().into_iter().filter_map(|path| Text::new(workspace.read(&path).ok()??));
        for file in files.filter(|file| file.bytes().len() <= LARGEST_KEY_FILE) {
            self.learn(file.view());
            for value in file.view().lines().filter_map(value_in).filter(|value| is_peculiar(value)) {
                self.entry(value);
            }
        }
    }

    fn learn(&mut self, text: &str) {
        for span in rules::secrets_in(text) {
            self.entry(&text[span]);
        }
    }

    fn entry(&mut self, secret: &str) -> &mut Entry {
        let mask = format!("{OPENING}{:06x}]", self.salt.hash_one(secret) >> 40);
        self.secrets.entry(secret.to_owned()).or_insert(Entry { mask, is_sought: is_peculiar(secret) })
    }

    /// Masks all of a request, but for the secrets in `agreed`, a text that the user has agreed to send.
    pub fn conceal_request(&mut self, request: &mut ChatRequest, agreed: &str) {
        let messages = request
            .messages
            .iter_mut()
            .flat_map(|message| message.calls.iter_mut().map(|call| &mut call.arguments).chain([&mut message.content]));
        let mut texts: Vec<_> = messages.chain([&mut request.prefill]).chain(&mut request.suffix).collect();
        // What one message shows to be a secret, an earlier one may hold without a sign.
        for text in &texts {
            self.learn(text);
        }
        for text in &mut texts {
            **text = self.concealed(text, agreed);
        }
    }

    /// `text` with masks for its secrets.
    pub fn conceal(&mut self, text: &str) -> String {
        self.learn(text);
        self.concealed(text, "")
    }

    /// The same, for those that have been masked before.
    pub fn conceal_known(&self, text: &str) -> String {
        self.concealed(text, "")
    }

    fn concealed(&self, text: &str, agreed: &str) -> String {
        let mut text = text.to_owned();
        for span in rules::secrets_in(&text).into_iter().rev() {
            let secret = &text[span.clone()];
            if let Some(entry) = self.secrets.get(secret).filter(|_| !agreed.contains(secret)) {
                text.replace_range(span, &entry.mask);
            }
        }
        let mut sought: Vec<_> =
            self.secrets.iter().filter(|(secret, entry)| entry.is_sought && !agreed.contains(*secret)).collect();
        sought.sort_by_key(|(secret, _)| Reverse(secret.len()));
        for (secret, Entry { mask, .. }) in sought {
            text = replace_outside_masks(&replace_outside_masks(&text, secret, mask), &in_json(secret), mask);
        }
        text
    }

    /// Whether `text` holds a secret that has been masked, and so must not be passed on.
    pub fn are_in(&self, text: &str) -> bool {
        self.secrets.iter().any(|(secret, entry)| entry.is_sought && text.contains(secret))
    }

    /// `text` with the secrets that its masks stand for.
    pub fn reveal(&mut self, text: &str) -> String {
        self.revealed(text, str::to_owned)
    }

    /// The same, for masks inside the strings of JSON.
    pub fn reveal_in_json(&mut self, json: &str) -> String {
        self.revealed(json, in_json)
    }

    fn revealed(&mut self, text: &str, written: fn(&str) -> String) -> String {
        let mut text = text.to_owned();
        for (secret, entry) in &mut self.secrets {
            if text.contains(&entry.mask) {
                text = text.replace(&entry.mask, &written(secret));
                // The reply will be sent back, and there it may stand with no sign of being a secret.
                entry.is_sought |= secret.len() >= SHORTEST_SOUGHT;
            }
        }
        text
    }

    /// Takes from `streamed` all that is known not to end in the middle of a mask, and reveals it.
    pub fn reveal_whole(&mut self, streamed: &mut String) -> String {
        let may_open = |start: &usize| {
            let rest = &streamed[*start..];
            rest.len() < MASK_BYTES && (OPENING.starts_with(rest) || rest.starts_with(OPENING))
        };
        let unfinished = streamed.rfind('[').filter(|_| !self.secrets.is_empty()).filter(may_open);
        let rest = streamed.split_off(unfinished.unwrap_or(streamed.len()));
        self.reveal(&std::mem::replace(streamed, rest))
    }
}

/// The first mask that `after` has and `before` has not. Written to a file, it would take a secret's place.
pub fn new_mask<'t>(before: &str, after: &'t str) -> Option<&'t str> {
    masks_in(after).map(|found| found.as_str()).find(|mask| !before.contains(mask))
}

fn masks_in(text: &str) -> impl Iterator<Item = regex::Match<'_>> {
    regex!(r"\[secret-[0-9a-f]{6}\]").find_iter(text)
}

/// A password may well be `secret`, or a few digits.
fn replace_outside_masks(text: &str, secret: &str, mask: &str) -> String {
    let mut result = String::new();
    let mut copied = 0;
    for other in masks_in(text) {
        result += &text[copied..other.start()].replace(secret, mask);
        result += other.as_str();
        copied = other.end();
    }
    result + &text[copied..].replace(secret, mask)
}

/// What a line of a key file sets, or all of a line that sets nothing.
fn value_in(line: &str) -> Option<&str> {
    let setting = regex!(r#"^\s*(?:export +)?["']?[-\w.]+["']? *(?:=|: )"#).find(line);
    let value = line[setting.map_or(0, |name| name.end())..].trim().trim_end_matches(',').trim_matches(['"', '\'']);
    (!value.starts_with(['#', '[']) && !value.starts_with("-----")).then_some(value)
}

/// Whether a value is unlikely to stand in a text by chance, as a word or a number may.
fn is_peculiar(value: &str) -> bool {
    let is_word = value.chars().all(char::is_alphabetic);
    let is_number = value.chars().all(|character| character.is_ascii_digit() || character == '.');
    value.len() >= 16 || (value.len() >= 6 && !is_word && !is_number)
}

fn in_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_concealed_comes_back_whole_however_the_reply_is_cut() {
        let text = "a[0] = 'postgres://me:secret@h'  # a secret\nPASSWORD = \"hunter2\"\nlog(\"hunter2 é\")\n[";
        let mut masks = Masks::default();
        let concealed = masks.conceal(text);
        assert_eq!((masks_in(&concealed).count(), concealed.contains("hunter2")), (3, false), "{concealed}");
        for length in 1..20 {
            let characters: Vec<_> = concealed.chars().collect();
            let mut streamed = String::new();
            let mut shown = String::new();
            for piece in characters.chunks(length) {
                streamed.extend(piece);
                shown += &masks.reveal_whole(&mut streamed);
            }
            assert_eq!(shown + &streamed, text);
        }
        let again = masks.conceal(text);
        assert_eq!(masks.reveal(&again), text);
        assert!(!masks.conceal("the password is secret").contains("is secret"));
    }
}
