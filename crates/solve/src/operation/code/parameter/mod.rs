//! Adds a parameter to a function and passes it on, or passes on one that the function has left unused.

mod argument;
mod body;
mod cues;
mod defaults;
mod documentation;
pub mod function;
pub mod list;
mod plan;
mod reading;
mod route;
mod signature;
#[cfg(test)]
mod tests;
pub mod value;
mod wish;

use kinglet_lang::Family;
use lazy_regex::regex_captures;

use super::layout::declaration_keyword;
use crate::draft::Draft;
use crate::edit::Patch;
use crate::error::RequestResult;
use crate::operation::{Done, Sandbox, Step};
use crate::request::Cue;
use cues::PASS;
use function::Callable;
use plan::{Abandoned, Plan};
use reading::Reader;
use wish::Wish;

static OMISSION: Cue = Cue::new(
    "forgot, forgotten, never, didn't, did not, doesn't, does not, isn't, is not, not being, still, aren't, olvid*, \
     esquec*, oubli*, vergessen, забыл*, 忘*",
);

/// Adds the parameter that the step asks for.
pub fn add(step: &Step, draft: &mut Draft, _: &mut dyn Sandbox) -> RequestResult<Option<Done>> {
    let is_function = |name: &str| Callable::all_named(draft, name).is_ok_and(|found| !found.is_empty());
    let reader = Reader::new(step, &is_function);
    let Some(wish) = reader.wish() else { return Ok(None) };
    let hosts: Option<Vec<_>> = if wish.hosts.is_empty() {
        Callable::of_subject(draft, step.subject)?.map(|subject| vec![subject])
    } else {
        wish.hosts.iter().map(|name| Callable::named(draft, name, step.whole)).collect::<RequestResult<_>>()?
    };
    let Some(hosts) = hosts.filter(|hosts| hosts.iter().all(|host| can_gain(host, &wish))) else { return Ok(None) };
    let models = Callable::all_named(draft, wish.model.as_deref().unwrap_or_default())?;
    if !models.is_empty() && models.iter().all(|model| model.parameter(&wish.name).is_none()) {
        return Ok(None);
    }
    let planned = plan_addition(draft, &wish, &hosts, &reader.request.brief);
    let Some(mut done) = carry_out(draft, planned)? else { return Ok(None) };
    let source = &hosts[0].source;
    if wish.default.is_some() && hosts[0].family() == Family::JavaScript && declaration_keyword(&source.text) == "var" {
        done.caveats.push(format!("a default value needs ES2015, and {} may be meant for older engines", source.path));
    }
    // The edits may have moved the function.
    if let Some((region, _)) = &mut done.unused_parameter
        && let Some(moved) = Callable::of_subject(draft, Some(region))?
    {
        *region = moved.region;
    }
    Ok(Some(done))
}

/// Whether `host` lacks the parameter, and has no object of options to which an "option" would belong.
fn can_gain(host: &Callable, wish: &Wish) -> bool {
    let is_options = |name: &str| {
        ["opts", "options", "config"].contains(&name) || name.is_empty() && host.family() == Family::JavaScript
    };
    let has_options = host.parameters.iter().any(|parameter| is_options(&parameter.name));
    host.parameter(&wish.name).is_none() && !(has_options && ["option", "flag"].contains(&wish.noun.as_str()))
}

fn plan_addition(draft: &Draft, wish: &Wish, hosts: &[Callable], request: &str) -> Result<(Patch, Done), Abandoned> {
    let default = wish.default.as_ref().map(|given| value::as_code(given, &hosts[0].source).ok_or(Abandoned::InDoubt));
    let mut plan = Plan::new(draft, wish, default.transpose()?);
    for host in hosts {
        plan.add(host, request)?;
    }
    let names: Vec<_> = plan.extended.iter().rev().map(|(function, _)| function.region.full_name()).collect();
    let mut summary = format!("Added the parameter {} to {}", wish.name, names.join(", "));
    if !plan.receivers.is_empty() {
        summary += &format!(", and passed it on to {}", plan.receivers.join(", "));
    }
    finish(plan, wish, summary)
}

/// Passes on a parameter that the conversation's subject has but does not use, as in "you forgot to pass it on".
pub fn pass_on(step: &Step, draft: &mut Draft, _: &mut dyn Sandbox) -> RequestResult<Option<Done>> {
    let is_function = |name: &str| Callable::all_named(draft, name).is_ok_and(|found| !found.is_empty());
    let reader = Reader::new(step, &is_function);
    let request = &reader.request;
    let Some(cue) = PASS.find(&request.prose).filter(|cue| cue.start == 0 || request.says(&OMISSION)) else {
        return Ok(None);
    };
    let Some(host) = Callable::of_subject(draft, step.subject)? else { return Ok(None) };
    let object =
        regex_captures!(r"^ (?:the |that )?(?:new )?(\w+)", &request.brief[cue.end..]).map_or("it", |(_, word)| word);
    let is_pronoun = ["it", "on", "to", "along", "through", "parameter", "argument", "param", "arg"].contains(&object);
    let parameters = host.explicit_parameters().iter().filter(|parameter| parameter.marker.is_empty());
    let names = parameters.map(|parameter| parameter.name.as_str());
    let unused: Vec<_> =
        names.filter(|name| (is_pronoun || *name == object) && host.uses_of(name).is_empty()).collect();
    let [name] = unused[..] else { return Ok(None) };
    let (mut targets, keyword) = reader.targets(&cue);
    targets.retain(|target| target != name);
    let wish = Wish { name: name.to_owned(), targets, keyword, is_passed: true, ..Wish::default() };
    let planned = plan_passing(draft, &wish, &host);
    carry_out(draft, planned)
}

fn plan_passing(draft: &Draft, wish: &Wish, host: &Callable) -> Result<(Patch, Done), Abandoned> {
    let default = host.parameter(&wish.name).and_then(|parameter| parameter.default.clone());
    let mut plan = Plan::new(draft, wish, default);
    plan.pass(host, &route::route(draft, host, wish)?)?;
    let summary = format!("Passed {} on from {} to {}", wish.name, host.region.full_name(), plan.receivers.join(", "));
    finish(plan, wish, summary)
}

fn finish(mut plan: Plan, wish: &Wish, summary: String) -> Result<(Patch, Done), Abandoned> {
    let patch = plan.patch()?;
    let unused_parameter = plan.unused.pop().map(|region| (region, wish.name.clone()));
    // The model finishes only one function.
    if !plan.unused.is_empty() {
        return Err(Abandoned::InDoubt);
    }
    Ok((patch, Done { summary, unused_parameter, ..Done::default() }))
}

fn carry_out(draft: &mut Draft, planned: Result<(Patch, Done), Abandoned>) -> RequestResult<Option<Done>> {
    match planned {
        Ok((patch, done)) => {
            for (path, text) in patch {
                draft.write(path, text);
            }
            Ok(Some(done))
        }
        Err(Abandoned::InDoubt) => Ok(None),
        Err(Abandoned::Failed(error)) => Err(error),
    }
}
