//! What the user must know or agree to before a request leaves the machine.

use kinglet_base::Error;
use kinglet_base::wording::list;
use kinglet_model::routing::{Purpose, Route};
use kinglet_model::{Api, ChatRequest, Locality};
use kinglet_protocol::{Answer, Ask};

use super::Models;
use super::send::SendError;
use crate::env::Env;

impl Models {
    /// Returns where a route's requests end up. A model that its server relays to a hosted service counts as hosted.
    fn reach(&self, index: usize) -> Locality {
        let is_relayed = self.info(index).is_some_and(|info| info.is_relayed);
        if is_relayed { Locality::Hosted } else { self.routes[index].host.reach() }
    }

    /// Asks someone at the computer. A yes holds until Kinglet ends.
    fn confirm(&mut self, env: &Env, question: String) -> Answer {
        if self.agreed.contains(&question) {
            return Answer::Yes;
        }
        let answer = env.user.ask_in_person(Ask::Confirm { question: question.clone(), default: false });
        if answer == Answer::Yes {
            self.agreed.insert(question);
        }
        answer
    }

    /// Whether a route may be used. Falling back from one of the user's own models to a hosted one needs consent.
    pub(super) fn may_stand_in(&mut self, env: &Env, index: usize, purpose: Purpose) -> bool {
        let purpose = if purpose == Purpose::Side { Purpose::Fast } else { purpose };
        let meant = purpose.order(&self.routes)[0];
        let replaces_own_model = self.reach(index) == Locality::Hosted && self.reach(meant) < Locality::Hosted;
        if !replaces_own_model || env.settings().privacy.hosted_fallback {
            return true;
        }
        let own = self.routes[meant].to_string();
        let hosted = self.routes[index].to_string();
        let answer =
            self.confirm(env, format!("Send the conversation to {hosted}, a hosted model, in place of {own}?"));
        if answer == Answer::Nobody {
            env.user.warn(format!("not using {hosted} in place of {own}; privacy.hosted_fallback allows that"));
        }
        answer == Answer::Yes
    }

    /// Gets consent for each of `files`, which may hold secrets, unless the route is on this machine.
    pub(super) fn approve_key_files(&mut self, env: &Env, index: usize, files: &[String]) -> Result<(), SendError> {
        if self.reach(index) == Locality::ThisMachine || env.settings().privacy.send_key_files {
            return Ok(());
        }
        let route = self.routes[index].clone();
        for file in files {
            let question = format!("{file} may hold secrets. Send it to {}, off this machine?", route.host);
            match self.confirm(env, question) {
                Answer::Yes => {}
                Answer::Nobody => {
                    return Err(SendError::Stopped(Error::needed_approval(format!(
                        "nothing was sent to {route}, because {} may hold secrets; \
                         take it out with /ctx clear, or allow it with the setting privacy.send_key_files",
                        list(files)
                    ))));
                }
                _ => return Err(SendError::Withheld(file.clone())),
            }
        }
        Ok(())
    }

    /// Masks a request that leaves the machine. Every request passes here, so no caller has to think of secrets.
    pub(super) fn mask(&self, env: &Env, index: usize, request: &mut ChatRequest, unmasked: &str) {
        if self.reach(index) != Locality::ThisMachine && env.settings().privacy.mask_secrets {
            let mut masks = env.user.masks.borrow_mut();
            masks.learn_from(env.workspace);
            masks.conceal_request(request, unmasked);
        }
    }

    /// Warns, once for each host, that a free tier may train on prompts.
    pub(super) fn warn_of_free_tier(&mut self, env: &Env, route: &Route) {
        let host = &route.host;
        let is_free_gemini = host.api() == Some(Api::Gemini) && !env.settings().routing.gemini_paid;
        let is_free = is_free_gemini || route.model.ends_with(":free");
        if is_free && self.with_ledger(env, |ledger, _| ledger.warned.insert(host.to_string())) {
            let remedy =
                if is_free_gemini { " With a paid key, set routing.gemini_paid to lift the free budgets." } else { "" };
            env.user
                .warn(format!("on a free tier, {host} may train on your prompts, and people may read them.{remedy}"));
        }
    }
}
