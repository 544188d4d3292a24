//! Chooses one of the user's scripts or prompts, by name, by number or from a list.

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result};
use kinglet_protocol::Answer;
use kinglet_session::User;

/// A message quotes at most this many bytes of an unknown name.
const LONGEST_QUOTED: usize = 60;

/// A list of things of one kind.
pub struct Picker {
    /// What one of them is called, which is also the name of their command.
    noun: &'static str,
    /// The name of each, with a note on it. There is at least one.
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

    /// Returns the index that `name` gives. If it is empty the user is asked, and with nobody to ask the list is shown.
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
            Error::bad_usage(format!("there is no {noun} {}; `/{noun} list` shows them", excerpt(name, LONGEST_QUOTED)))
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
