//! Finds the calls by which a parameter gets from a function to its targets.

use kinglet_lang::CallExpression;
use std::collections::HashSet;

use super::function::Callable;
use super::wish::Wish;
use crate::draft::Draft;
use crate::error::{RequestResult, decline};

/// A parameter is threaded through at most this many functions between the named one and its target.
const MAX_INTERMEDIATES: usize = 3;

/// The functions from which no way of some length leads to the target, each with that length.
type DeadEnds = HashSet<(String, usize)>;

/// A call at which the parameter is passed.
pub struct Hop {
    pub call: CallExpression,
    /// The function that is called, if it is the project's.
    pub callee: Option<Callable>,
    /// The calls at which that function passes it further. There is none if it is a target.
    pub onward: Vec<Hop>,
}

/// Finds the shortest ways from `host` to each of the targets. There is none if the parameter is not passed on.
pub fn route(draft: &Draft, host: &Callable, wish: &Wish) -> RequestResult<Vec<Hop>> {
    let mut hops = Vec::new();
    for target in &wish.targets {
        let found = shortest(draft, host, target)?;
        if found.is_empty() && (wish.targets.len() > 1 || !Callable::all_named(draft, target)?.is_empty()) {
            return decline(format!(
                "{} does not call {target}; name the call that should get {}",
                host.region.name, wish.name
            ));
        }
        hops.extend(found);
    }
    match &wish.model {
        _ if !wish.targets.is_empty() => Ok(hops),
        Some(model) => shortest(draft, host, model),
        None if wish.is_passed => takers(draft, host, &wish.name),
        None => Ok(hops),
    }
}

fn shortest(draft: &Draft, host: &Callable, target: &str) -> RequestResult<Vec<Hop>> {
    let mut dead_ends = DeadEnds::new();
    for intermediates in 0..=MAX_INTERMEDIATES {
        let hops = through(draft, host, target, intermediates, &mut dead_ends)?;
        if !hops.is_empty() {
            return Ok(hops);
        }
    }
    Ok(Vec::new())
}

/// Finds the ways to `target` that lead through just so many other functions.
fn through(
    draft: &Draft,
    host: &Callable,
    target: &str,
    intermediates: usize,
    dead_ends: &mut DeadEnds,
) -> RequestResult<Vec<Hop>> {
    if intermediates == 0 {
        return direct(draft, host, target);
    }
    let mut hops = Vec::new();
    for call in host.body().calls {
        let Some(callee) = host.resolve(draft, &call)? else { continue };
        let attempt = (callee.id(), intermediates);
        if dead_ends.contains(&attempt) {
            continue;
        }
        let onward = through(draft, &callee, target, intermediates - 1, dead_ends)?;
        if onward.is_empty() {
            dead_ends.insert(attempt);
        } else {
            hops.push(Hop { call, callee: Some(callee), onward });
        }
    }
    Ok(hops)
}

/// Finds the calls of `target` in `host` itself.
fn direct(draft: &Draft, host: &Callable, target: &str) -> RequestResult<Vec<Hop>> {
    let (qualifier, name) = target.rsplit_once(['.', ':']).unwrap_or(("", target));
    let mut hops = Vec::new();
    for call in host.body().calls.into_iter().filter(|call| host.callee_of(call).1 == name) {
        let callee = host.resolve(draft, &call)?;
        let is_owned = callee.as_ref().is_some_and(|callee| callee.region.owner == qualifier);
        if is_owned
            || host.callee_of(&call).0.ends_with(qualifier.trim_end_matches(':'))
            || callee.is_some() && host.callee_of(&call).0.is_empty()
        {
            hops.push(Hop { call, callee, onward: Vec::new() });
        }
    }
    // Beside a call of the project's `get`, one such as `headers.get` is not meant.
    if hops.iter().any(|hop| hop.callee.is_some()) {
        hops.retain(|hop| hop.callee.is_some());
    } else if let Some(pair) =
        hops.windows(2).find(|pair| host.callee_of(&pair[0].call) != host.callee_of(&pair[1].call))
    {
        let calls = format!("{} and {}", host.text(&pair[0].call.callee), host.text(&pair[1].call.callee));
        return decline(format!("{} calls both {calls}; name the one that you mean in full", host.region.name));
    } else if let [method] = &Callable::all_named(draft, name)?[..] {
        for hop in hops.iter_mut().filter(|hop| may_call_method(host, &hop.call, method)) {
            hop.callee = Some(method.clone());
        }
    }
    Ok(hops)
}

/// Whether `call` is made on an object that may have `method`, and not on an imported module.
fn may_call_method(host: &Callable, call: &CallExpression, method: &Callable) -> bool {
    let (receiver, _) = host.callee_of(call);
    let root = receiver.split('.').next();
    let mut imports = host.source.syntax().imports().into_iter().flat_map(|(_, imports)| imports);
    let is_imported = imports.any(|import| Some(import.local.as_str()) == root);
    !receiver.is_empty() && !is_imported && !method.region.owner.is_empty() && method.id() != host.id()
}

/// Finds the calls in `host` of the project's functions that have a parameter called `name`.
fn takers(draft: &Draft, host: &Callable, name: &str) -> RequestResult<Vec<Hop>> {
    let mut hops = Vec::new();
    for call in host.body().calls {
        let callee = host.resolve(draft, &call)?;
        if callee.as_ref().is_some_and(|callee| callee.parameter(name).is_some() && callee.id() != host.id()) {
            hops.push(Hop { call, callee, onward: Vec::new() });
        }
    }
    Ok(hops)
}
