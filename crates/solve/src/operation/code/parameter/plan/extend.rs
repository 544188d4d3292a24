//! The part of a plan that changes a function's signature, and all that has to change with it.

use kinglet_lang::{CallExpression, Family};

use super::{Plan, Planned, certain, require};
use crate::operation::code::parameter::argument::Site;
use crate::operation::code::parameter::function::{Callable, Parameter};
use crate::operation::code::parameter::route::Hop;
use crate::operation::code::parameter::value::type_called;
use crate::operation::code::parameter::{body, documentation, signature};

impl Plan<'_> {
    /// Adds the parameter to the signature, the stubs, the documentation and the recursive calls of `host`.
    pub(super) fn extend(&mut self, host: &Callable, mut new: Parameter, hops: &[Hop]) -> Planned<()> {
        let wish = self.wish;
        let family = host.family();
        let replaces_local =
            hops.is_empty() && !wish.has_conditions && body::local_constant(host, &wish.name).is_some();
        let is_free = host.uses_of(&wish.name).is_empty() || replaces_local;
        require(is_free && !host.function.parameter_names.iter().any(|name| host.text(name) == wish.name))?;
        let stubs = host.overloads(self.draft)?;
        let namesakes = self.draft.symbols(&host.region.full_name())?;
        require(
            family == Family::Python || namesakes.iter().filter(|other| other.path == host.region.path).count() == 1,
        )?;

        let described = type_called(&wish.noun, family).map(str::to_owned);
        let is_flag = described.as_deref().is_some_and(|kind| kind.starts_with("bool"));
        let is_typed = family != Family::Python || signature::is_annotated(host);
        new.name = wish.name.clone();
        new.annotation = wish.annotation.clone().or(new.annotation.or(described).filter(|_| is_typed));
        new.default = new.default.or(match family {
            Family::Python => Some(if is_flag { "False" } else { "None" }.to_owned()),
            Family::JavaScript if is_flag => Some("false".to_owned()),
            _ => None,
        });
        self.edit(host, certain(signature::extended(host, &new, wish.is_keyword_only))?);
        for stub in stubs {
            let elides = stub.parameters.iter().any(|parameter| parameter.default.as_deref() == Some("..."));
            let default = if elides { Some("...".to_owned()) } else { new.default.clone() };
            let annotation = signature::annotation_in(host, &new);
            let form = Parameter { default, annotation, ..new.clone() };
            self.edit(host, certain(signature::extended(&stub, &form, wish.is_keyword_only))?);
        }
        let description = match (hops.first(), &new.default) {
            (Some(hop), _) => Some(format!("Passed on to `{}`.", host.callee_of(&hop.call).1)),
            (None, default) => default.as_ref().map(|default| format!("Defaults to `{default}`.")),
        };
        self.edit(host, description.and_then(|description| documentation::entry(host, &new, &description)));
        self.pass_recursively(host, &new)?;
        self.extended.push((host.clone(), new));
        Ok(())
    }

    fn pass_recursively(&mut self, host: &Callable, new: &Parameter) -> Planned<()> {
        let parameters = [host.explicit_parameters(), std::slice::from_ref(new)].concat();
        let is_namesake = |call: &CallExpression| host.callee_of(call).1 == host.region.name;
        for call in host.body().calls.into_iter().filter(is_namesake) {
            let is_passing = self.passing.contains(&(host.region.path.clone(), call.callee.end));
            if !is_passing && host.resolve(self.draft, &call)?.is_some_and(|callee| callee.id() == host.id()) {
                let name = &new.name;
                let site = Site {
                    host,
                    call: &call,
                    parameters: Some(&parameters),
                    keyword: name,
                    variable: name,
                    default: None,
                };
                self.edit(host, certain(site.argument())?.edits);
                self.passing.push((host.region.path.clone(), call.callee.end));
            }
        }
        Ok(())
    }

    /// Gives the default to every other call, in the languages whose signatures cannot hold it.
    pub(super) fn update_callers(&mut self) -> Planned<()> {
        for (function, new) in
            self.extended.iter().filter(|(function, _)| matches!(function.family(), Family::Rust | Family::Go))
        {
            let value = [certain(new.default.clone())?];
            for (path, list) in certain(signature::calls_of(self.draft, function)?)? {
                if !self.passing.contains(&(path.clone(), list.span.start)) {
                    let edits = list.insert(&self.draft.source(&path)?.text, list.items.len(), &value);
                    self.edits.entry(path).or_default().extend(edits);
                }
            }
        }
        Ok(())
    }
}
