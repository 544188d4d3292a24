//! Reviews uncommitted changes and drafts their commit message. The critic, which reviews an agent's turn, is here too.
//!
//! Invariant: what the program has seen for itself is kept apart from a model's opinion, and an opinion is passed on
//! only as far as the diff bears it out.

mod commit;
mod known;
mod opinion;
mod uncommitted;

use kinglet_base::wording::count;
use kinglet_base::{Error, Result};
use kinglet_model::routing::Purpose;
use kinglet_session::git::Git;
use kinglet_session::{Env, Models};
use kinglet_workspace::Authority;

pub use commit::commit_message;
pub(crate) use opinion::findings;
use uncommitted::Uncommitted;

/// Which of the uncommitted changes are meant. The default is all of them.
#[derive(Clone, Copy, Default)]
pub struct Scope<'s> {
    /// Git's pathspecs, or none for the whole project.
    pub paths: &'s [&'s str],
    /// Whether only what is staged is meant.
    pub is_staged: bool,
}

/// What a review has found.
#[derive(Default)]
pub struct Review {
    is_empty: bool,
    /// What the checks, the tests and the project map have shown.
    known: Vec<String>,
    opinions: Vec<String>,
}

impl Review {
    /// Returns the findings as they were shown, or nothing if there are none.
    pub fn text(&self) -> String {
        let mut lines = self.known.clone();
        lines.extend(self.opinions_text());
        lines.join("\n")
    }

    fn opinions_text(&self) -> Option<String> {
        (!self.opinions.is_empty()).then(|| format!("In the model's opinion:\n{}", self.opinions.join("\n")))
    }

    /// Returns the closing message, which is an error if anything was found.
    pub fn conclusion(&self) -> Result<String> {
        let total = count(self.known.len() + self.opinions.len(), "finding");
        let message = match (self.known.len(), self.opinions.len()) {
            (0, 0) if self.is_empty => return Ok("There is nothing to review.".to_owned()),
            (0, 0) => return Ok("The review found nothing wrong.".to_owned()),
            (_, 0) => total,
            (0, _) => format!("{total}, which the model may be wrong about"),
            (_, opinions) => format!("{total}, of which the model may be wrong about {opinions}"),
        };
        Err(Error::not_achieved(message))
    }
}

/// Reviews all uncommitted changes, shows the findings, and returns [`Review::conclusion`].
pub fn review_uncommitted(env: &Env, authority: Authority, models: &mut Models) -> Result<String> {
    review(env, authority, models, Scope::default())?.conclusion()
}

/// Reviews the changes in `scope`. What is known is shown at once, since the model may take minutes.
pub fn review(env: &Env, authority: Authority, models: &mut Models, scope: Scope) -> Result<Review> {
    let git = Git::for_user(env, authority)?;
    let change = Uncommitted::read(env, &git, scope)?;
    if change.text.trim().is_empty() {
        return Ok(Review { is_empty: true, ..Review::default() });
    }
    let known = known::findings(env, authority, &change)?;
    if !known.is_empty() {
        env.user.output(known.join("\n"));
    }
    let opinions = match findings(env, models, Purpose::Smart, &change.text, None) {
        Ok(opinions) => opinions,
        Err(error) if known.is_empty() || env.user.cancel.is_cancelled() => return Err(error),
        Err(error) => {
            env.user.note(format!("The model gave no opinion: {}.", error.message));
            Vec::new()
        }
    };
    let review = Review { is_empty: false, known, opinions };
    if let Some(text) = review.opinions_text() {
        env.user.output(text);
    }
    Ok(review)
}
