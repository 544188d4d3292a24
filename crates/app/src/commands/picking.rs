//! Chooses one of the user's scripts or prompts, by name, by number or from a list.

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result};
use kinglet_protocol::Answer;
use kinglet_session::User;

/// A message quotes at most this many bytes of an unknown name.
const MAX_QUOTED_BYTES: usize = 60;

/// A list of scripts or of prompts for the user to choose from.
pub struct Picker {
    /// The word for one item, such as `script`. It is also the name of the slash command for such items.
    noun: &'static str,
    /// Each item's name and a short description. Never empty.
    rows: Vec<(String, String)>,
}

impl Picker {
    /// Fails if there is nothing to choose from.
    pub fn new(noun: &'static str, rows: Vec<(String, String)>) -> Result<Self> {
        if rows.is_empty() {
            return Err(Error::not_achieved(format!("there is no {noun} yet; `/help {noun}` says how to make one")));
        }
        Ok(Self { noun, rows })
    }

    /// Shows the list, with numbers.
    pub fn show(&self, user: &User) {
        let rows = self.rows.iter().enumerate();
        user.table(
            ["#", "NAME", ""],
            rows.map(|(index, (name, note))| [(index + 1).to_string(), name.clone(), note.clone()]),
        );
    }

    /// Returns the index of the item that `name` selects, by name or by number.
    ///
    /// If `name` is empty, asks the user, or only shows the list when there is nobody to ask. Returns `None` if no item
    /// was chosen.
    pub fn pick(&self, user: &User, name: &str) -> Result<Option<usize>> {
        if !name.is_empty() {
            return self.find(name).map(Some);
        }
        let options = self.rows.iter().map(|(name, note)| format!("{name}  {note}")).collect();
        let answer = user.choose(&format!("Which {}?", self.noun), options);
        if answer == Err(Answer::Nobody) {
            self.show(user);
        }
        Ok(answer.ok())
    }

    fn find(&self, name: &str) -> Result<usize> {
        let noun = self.noun;
        let by_name = self.rows.iter().position(|(known, _)| known.eq_ignore_ascii_case(name.trim_end_matches(".txt")));
        let by_number = || name.parse::<usize>().ok()?.checked_sub(1).filter(|index| *index < self.rows.len());
        by_name.or_else(by_number).ok_or_else(|| {
            Error::bad_usage(format!(
                "there is no {noun} {}; `/{noun} list` shows them",
                excerpt(name, MAX_QUOTED_BYTES)
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_counts_before_a_number() {
        let rows = ["build", "1"].map(|name| (name.to_owned(), String::new()));
        let picker = Picker::new("script", rows.to_vec()).unwrap();
        for (name, index) in [("Build.txt", Some(0)), ("1", Some(1)), ("2", Some(1)), ("0", None), ("3", None)] {
            assert_eq!(picker.find(name).ok(), index, "{name}");
        }
    }
}
