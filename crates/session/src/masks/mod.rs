//! Keeps secrets out of what is sent to another machine.
//!
//! Each secret in a request is replaced by a mask such as `[secret-3fa9c1]`, and each mask in the reply is replaced by
//! its secret again. So a model can edit a line that holds a secret, and the file still gets the real value.

mod rules;

use kinglet_base::Text;
use kinglet_model::{ChatRequest, Role};
use kinglet_workspace::{Workspace, secret_variables};
use lazy_regex::regex;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

const OPENING: &str = "[secret-";
/// A mask has this many hexadecimal digits between its opening and its closing bracket.
const MASK_DIGITS: usize = 6;
const MASK_BYTES: usize = OPENING.len() + MASK_DIGITS + 1;
/// A larger key file (a file such as `.env`, which may hold secrets) is assumed to be a certificate store, and skipped.
const MAX_KEY_FILE_BYTES: usize = 64 << 10;
/// A shorter secret would match too much ordinary text, so it is masked only where its context marks it as a secret.
const MIN_SOUGHT_BYTES: usize = 4;
/// A shorter value in a key file is a secret only if its name says so.
const MIN_UNNAMED_BYTES: usize = 12;
/// A value at least this long is peculiar (see [`is_peculiar`]), even if it is a word or a number.
const ALWAYS_PECULIAR: usize = 16;
/// A shorter value is never peculiar.
const MIN_PECULIAR_BYTES: usize = 6;

/// The secrets that have been seen since Kinglet started.
#[derive(Default)]
pub struct Masks {
    secrets: BTreeMap<String, KnownSecret>,
    /// Salts the hash in each mask. With an unsalted hash, the recipient could check guesses at a password against it.
    salt: RandomState,
}

struct KnownSecret {
    mask: String,
    scope: MaskScope,
}

/// Where a secret is masked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MaskScope {
    /// Only where the context, such as a variable's name or a URL, marks it as a secret. This is for plain words such
    /// as `test`.
    InPlace,
    /// Also anywhere in the model's replies. Once a reply has used the mask, the revealed secret may appear there with
    /// no context to mark it.
    InReplies,
    /// Wherever it appears. This is for peculiar values, which are unlikely to occur by chance.
    Anywhere,
}

impl KnownSecret {
    /// Replaces `secret` with its mask in `text`. A plain word is not replaced inside other words, or inside masks.
    fn put_in(&self, text: &str, secret: &str) -> String {
        let is_part = |character: char| character.is_alphanumeric() || "_-".contains(character);
        let stands_alone =
            |start: &usize| !text[..*start].ends_with(is_part) && !text[start + secret.len()..].starts_with(is_part);
        let starts = text.match_indices(secret).map(|(start, _)| start);
        let mut result = String::new();
        let mut copied = 0;
        for start in starts.filter(|start| self.scope == MaskScope::Anywhere || stands_alone(start)) {
            result.extend([&text[copied..start], &self.mask]);
            copied = start + secret.len();
        }
        result + &text[copied..]
    }
}

impl Masks {
    /// Learns the secrets in environment variables and in the project's key files. A program may print these with no
    /// context that the rules would recognise.
    pub fn learn_from(&mut self, workspace: &Workspace) {
        for (_, value) in secret_variables() {
            self.remember(&value);
        }
        let files = workspace.key_files().into_iter().filter_map(|path| Text::new(workspace.read(&path).ok()??));
        for file in files.filter(|file| file.bytes().len() <= MAX_KEY_FILE_BYTES) {
            self.learn(file.view());
            for value in file.view().lines().filter_map(value_in).filter(|value| may_be_secret(value)) {
                self.remember(value);
            }
        }
    }

    /// Learns the secrets that `other` knows.
    pub fn learn_all(&mut self, other: &Self) {
        for secret in other.secrets.keys() {
            self.remember(secret);
        }
    }

    /// Remembers the secrets that the rules find in `text`, so that they can be masked in other texts too.
    pub fn learn(&mut self, text: &str) {
        for span in rules::secrets_in(text) {
            self.remember(&text[span]);
        }
    }

    fn remember(&mut self, secret: &str) {
        let digest = self.salt.hash_one(secret) >> (u64::BITS as usize - 4 * MASK_DIGITS);
        let mask = format!("{OPENING}{digest:0MASK_DIGITS$x}]");
        let scope = if is_peculiar(secret) { MaskScope::Anywhere } else { MaskScope::InPlace };
        self.secrets.entry(secret.to_owned()).or_insert(KnownSecret { mask, scope });
    }

    /// Masks the secrets in a request, except those that occur in `agreed`, a text that the user has agreed to send.
    pub fn conceal_request(&mut self, request: &mut ChatRequest, agreed: &str) {
        let texts = texts_of(request);
        // Learn from every message before masking any. A later message may identify a secret that appears without
        // context in an earlier one.
        for (text, _) in &texts {
            self.learn(text);
        }
        for (text, least) in texts {
            *text = self.concealed(text, least, agreed);
        }
    }

    /// Returns `text` with masks for its secrets.
    pub fn conceal(&mut self, text: &str) -> String {
        self.learn(text);
        self.concealed(text, MaskScope::Anywhere, "")
    }

    /// Returns a model's reply with masks for the secrets that have been masked before.
    pub fn conceal_reply(&self, text: &str) -> String {
        self.concealed(text, MaskScope::InReplies, "")
    }

    /// Masks each known secret where the rules find it. Secrets with a scope of at least `least` are also masked at
    /// their other occurrences. Secrets that occur in `agreed` are left alone.
    fn concealed(&self, text: &str, least: MaskScope, agreed: &str) -> String {
        let mut text = text.to_owned();
        for span in rules::secrets_in(&text).into_iter().rev() {
            let secret = &text[span.clone()];
            if let Some(entry) = self.secrets.get(secret).filter(|_| !agreed.contains(secret)) {
                text.replace_range(span, &entry.mask);
            }
        }
        let mut sought: Vec<_> =
            self.secrets.iter().filter(|(secret, entry)| entry.scope >= least && !agreed.contains(*secret)).collect();
        // Longest first, so that a secret that contains another is masked whole.
        sought.sort_by_key(|(secret, _)| Reverse(secret.len()));
        for (secret, entry) in sought {
            text = entry.put_in(&text, secret);
            text = entry.put_in(&text, &in_json(secret));
        }
        text
    }

    /// Whether `text` holds a known secret that is peculiar. Plain words are ignored, since they occur by chance.
    pub fn are_in(&self, text: &str) -> bool {
        self.secrets.iter().any(|(secret, entry)| entry.scope == MaskScope::Anywhere && text.contains(secret))
    }

    /// Returns `text` with the secrets that its masks stand for.
    pub fn reveal(&mut self, text: &str) -> String {
        self.revealed(text, str::to_owned)
    }

    /// Returns `json` with the secrets that its masks stand for, escaped as its strings need.
    pub fn reveal_in_json(&mut self, json: &str) -> String {
        self.revealed(json, in_json)
    }

    fn revealed(&mut self, text: &str, written: fn(&str) -> String) -> String {
        let mut text = text.to_owned();
        for (secret, entry) in &mut self.secrets {
            if text.contains(&entry.mask) {
                text = text.replace(&entry.mask, &written(secret));
                if secret.len() >= MIN_SOUGHT_BYTES {
                    entry.scope = entry.scope.max(MaskScope::InReplies);
                }
            }
        }
        text
    }

    /// Drains the buffer `streamed` and returns its text with masks revealed. A trailing part that may be the start of
    /// a mask stays in the buffer until more text arrives.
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

/// Returns each text of a request, with the minimum scope to pass to [`Masks::concealed`] for it.
fn texts_of(request: &mut ChatRequest) -> Vec<(&mut String, MaskScope)> {
    let mut texts = Vec::new();
    for message in &mut request.messages {
        let least = if message.role == Role::Assistant { MaskScope::InReplies } else { MaskScope::Anywhere };
        texts.extend(message.calls.iter_mut().map(|call| (&mut call.arguments, least)));
        texts.push((&mut message.content, least));
    }
    texts.push((&mut request.prefill, MaskScope::Anywhere));
    if let Some(infill) = &mut request.infill {
        texts.push((&mut infill.prefix, MaskScope::Anywhere));
        texts.push((&mut infill.suffix, MaskScope::Anywhere));
    }
    texts
}

/// Returns the first mask that is in `after` but not in `before`. Writing it to a file would overwrite a secret.
pub fn new_mask<'t>(before: &str, after: &'t str) -> Option<&'t str> {
    masks_in(after).map(|found| found.as_str()).find(|mask| !before.contains(mask))
}

fn masks_in(text: &str) -> impl Iterator<Item = regex::Match<'_>> {
    regex!(r"\[secret-[0-9a-f]{6}\]").find_iter(text)
}

/// Returns the value that a line of a key file assigns, or the whole line if it is one bare word. Comments, section
/// headers and PEM markers give `None`.
fn value_in(line: &str) -> Option<&str> {
    let setting = regex!(r#"^\s*(?:export +)?["']?[-\w.]+["']? *(?:=|: )"#).find(line);
    let value = line[setting.map_or(0, |name| name.end())..].trim().trim_end_matches(',').trim_matches(['"', '\'']);
    let is_set = setting.is_some() || !value.contains(' ');
    (is_set && !value.starts_with(['#', '[']) && !value.starts_with("-----")).then_some(value)
}

/// Guesses from a key file's value alone whether it is a secret. Such files also hold regions, versions and public
/// URLs.
fn may_be_secret(value: &str) -> bool {
    let is_public_address = regex!(r"^https?://[^/@?]+[a-z/]*(?:v\d/?)?$").is_match(value);
    value.len() >= MIN_UNNAMED_BYTES && is_peculiar(value) && !is_public_address
}

/// Whether a value is unlikely to occur in a text by chance, unlike a short word or number.
fn is_peculiar(value: &str) -> bool {
    let is_word = value.chars().all(char::is_alphabetic);
    let is_number = value.chars().all(|character| character.is_ascii_digit() || character == '.');
    value.len() >= ALWAYS_PECULIAR || (value.len() >= MIN_PECULIAR_BYTES && !is_word && !is_number)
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
        assert_eq!(masks_in(&concealed).count(), 3, "{concealed}");
        assert!(!concealed.contains("hunter2"), "{concealed}");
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
        assert_eq!(masks.conceal("a secret secretary"), "a secret secretary");
        assert!(masks.conceal_reply("it is secret, secretary").starts_with("it is [secret-"));
    }
}
