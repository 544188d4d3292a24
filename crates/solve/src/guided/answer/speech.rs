//! Passes the words of an answer on as soon as they are known to stand.

use super::AnswerPart;

/// An answer, as far as the user has seen it.
pub struct Speech<'s> {
    said: String,
    /// The opening of the current sentence, if that has been shown ahead of the rest.
    opening: Option<String>,
    on_part: &'s mut dyn FnMut(AnswerPart),
}

impl<'s> Speech<'s> {
    pub fn new(on_part: &'s mut dyn FnMut(AnswerPart)) -> Self {
        Self { said: String::new(), opening: None, on_part }
    }

    pub fn said(&self) -> &str {
        &self.said
    }

    /// Shows the `opening` of a sentence, which is true however that goes on.
    pub fn begin(&mut self, opening: &str) {
        self.say(opening);
        self.opening = Some(opening.to_owned());
    }

    /// Shows `sentence`, or what is left of it if it has been begun.
    pub fn say(&mut self, sentence: &str) {
        if let Some(rest) = self.opening.as_ref().and_then(|opening| sentence.strip_prefix(opening)) {
            self.opening = None;
            return self.show(rest.to_owned());
        }
        self.break_off();
        let gap = if self.said.is_empty() { "" } else { " " };
        self.show(format!("{gap}{sentence}"));
    }

    /// Ends a sentence that has been begun, if there is one.
    pub fn break_off(&mut self) {
        if self.opening.take().is_some() {
            self.show(".".to_owned());
        }
    }

    pub fn show(&mut self, words: String) {
        self.said += &words;
        (self.on_part)(AnswerPart::Words(words));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_opening_is_shown_once_whether_or_not_it_is_concluded() {
        let mut ignore = |_| {};
        let mut speech = Speech::new(&mut ignore);
        speech.begin("It has `a`");
        speech.say("It has `a`, so yes.");
        speech.begin("It has `b`");
        speech.say("Also this.");
        speech.begin("It has `c`");
        speech.break_off();
        assert_eq!(speech.said(), "It has `a`, so yes. It has `b`. Also this. It has `c`.");
    }
}
