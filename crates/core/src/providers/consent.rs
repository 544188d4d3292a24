//! What the user must know or agree to before a request leaves the machine.

use kinglet_model::routing::{Purpose, Route};
use kinglet_model::{Api, ChatRequest, Reach};

use super::Providers;
use super::send::Unsent;
use crate::Answer;
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::list;

impl Providers {
    fn reach(&self, index: usize) -> Reach {
        let is_relayed = self.open.get(&index).is_some_and(|model| model.info().is_relayed);
        if is_relayed { Reach::Hosted } else { self.routes[index].host.reach() }
    }

    /// A yes holds until Kinglet ends.
    fn confirm(&mut self, session: &Session, question: String) -> Answer {
        let answer = if self.agreed.contains(&question) {
            Answer::Yes
        } else {
            session.user.ask_in_person(crate::Ask::Confirm { question: question.clone(), default: false })
        };
        self.agreed.extend((answer == Answer::Yes).then_some(question));
        answer
    }

    /// False if `index` is hosted and would stand in for one of the user's own models, unasked.
    pub(super) fn may_stand_in(&mut self, session: &Session, index: usize, purpose: Purpose) -> bool {
        let meant = if purpose == Purpose::Side { Purpose::Fast } else { purpose }.order(&self.routes)[0];
        if self.reach(index) < Reach::Hosted
            || self.reach(meant) == Reach::Hosted
            || session.settings.privacy.hosted_fallback
        {
            return true;
        }
        let (own, hosted) = (self.routes[meant].to_string(), self.routes[index].to_string());
        let answer =
            self.confirm(session, format!("Send the conversation to {hosted}, a hosted model, in place of {own}?"));
        if answer == Answer::Nobody {
            session.user.warn(format!("not using {hosted} in place of {own}; privacy.hosted_fallback allows that"));
        }
        answer == Answer::Yes
    }

    pub(super) fn clear_key_files(&mut self, session: &Session, index: usize, files: &[String]) -> Result<(), Unsent> {
        if self.reach(index) == Reach::ThisMachine || session.settings.privacy.send_key_files {
            return Ok(());
        }
        let route = self.routes[index].clone();
        for file in files {
            match self
                .confirm(session, format!("{file} may hold secrets. Send it to {}, off this machine?", route.host))
            {
                Answer::Yes => {}
                Answer::Nobody => {
                    return Err(Unsent::Stopped(Stop::needed_approval(format!(
                        "nothing was sent to {route}, because {} may hold secrets; \
                         take it out with /ctx clear, or allow it with the setting privacy.send_key_files",
                        list(files)
                    ))));
                }
                _ => return Err(Unsent::Withheld(file.clone())),
            }
        }
        Ok(())
    }

    /// Every request passes here, so no caller has to think of secrets.
    pub(super) fn mask(&self, session: &Session, index: usize, request: &mut ChatRequest, unmasked: &str) {
        if self.reach(index) != Reach::ThisMachine && session.settings.privacy.mask_secrets {
            let mut masks = session.user.masks.borrow_mut();
            masks.learn_from(session.workspace);
            masks.conceal_request(request, unmasked);
        }
    }

    pub(super) fn warn_of_free_tier(&mut self, session: &Session, route: &Route) {
        let is_gemini = route.host.api() == Some(Api::Gemini) && !session.settings.routing.gemini_paid;
        if (is_gemini || route.model.ends_with(":free"))
            && self.with_ledger(session, |ledger, _| ledger.warned.insert(route.host.to_string()))
        {
            let paid =
                if is_gemini { " With a paid key, set routing.gemini_paid to lift the free budgets." } else { "" };
            let host = &route.host;
            session
                .user
                .warn(format!("on a free tier, {host} may train on your prompts, and people may read them.{paid}"));
        }
    }
}
