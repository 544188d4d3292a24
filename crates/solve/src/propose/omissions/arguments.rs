//! An argument that was left out.

use kinglet_lang::CallExpression;
use lazy_regex::regex_captures;

use super::{MAX_OF_A_KIND, SiteScope};
use crate::propose::CandidateSet;
use crate::propose::phrases::last_name;

/// The weight of a value that is named like a parameter for which the call passes no argument.
const WANTED_WEIGHT: f32 = 10.0;
/// The weight of such a value passed by keyword, which is right in whichever place the parameter is.
const WANTED_BY_KEYWORD_WEIGHT: f32 = 12.0;
/// The weight of another variable, if it is unused or the call is known to leave a parameter unfilled.
const PLAUSIBLE_WEIGHT: f32 = 0.5;
/// The weight of any other variable.
const ARBITRARY_WEIGHT: f32 = 0.05;

impl<'s> SiteScope<'s> {
    /// Gives each call one more argument.
    pub(super) fn arguments(&self) -> CandidateSet<'s> {
        let site = self.site;
        let mut candidates = CandidateSet::new(site);
        for call in &site.anatomy.calls {
            for (argument, weight) in self.extra_arguments(call) {
                if let Some(last) = call.arguments.last() {
                    candidates.add(weight, last.end..last.end, format!(", {argument}"));
                } else if site.code(&call.span).ends_with("()") {
                    let closing_bracket = call.span.end - 1;
                    candidates.add(weight, closing_bracket..closing_bracket, argument);
                }
            }
        }
        candidates
    }

    /// Lists what a call may lack, with weights: what other calls of the function end with, a variable, or a field.
    fn extra_arguments(&self, call: &CallExpression) -> Vec<(String, f32)> {
        let site = self.site;
        let elsewhere = self.phrases.last_arguments.get(last_name(site.code(&call.callee)));
        let mut extra = elsewhere.map_or(Vec::new(), |tally| self.fitting(tally, MAX_OF_A_KIND));
        extra.extend(self.variables_for(call));
        if let Some(field) = self.next_field(call) {
            extra.push((field, WANTED_WEIGHT));
        }
        extra.retain(|(argument, _)| call.arguments.iter().all(|given| site.code(given) != argument));
        extra
    }

    /// Lists the site's variables that exist before `call`, as positional arguments and in Python also by keyword.
    fn variables_for(&self, call: &CallExpression) -> Vec<(String, f32)> {
        let site = self.site;
        let wanted = self.unfilled_parameters(call);
        let mut arguments = Vec::new();
        for (&variable, uses) in &self.variables {
            if self.is_global(variable) || uses[0].start >= call.span.start || site.is_called(uses[0]) {
                continue;
            }
            let Some(fit) = self.fit(variable) else { continue };
            let is_wanted = wanted.contains(&variable);
            let is_unused = self.is_unused(variable);
            let weight = if is_wanted {
                WANTED_WEIGHT
            } else if is_unused || !wanted.is_empty() {
                PLAUSIBLE_WEIGHT
            } else {
                ARBITRARY_WEIGHT
            };
            arguments.push((variable.to_owned(), fit * weight));
            if site.source.language.is_python() && (is_wanted || is_unused) {
                let weight = if is_wanted { WANTED_BY_KEYWORD_WEIGHT } else { 1.0 };
                arguments.push((format!("{variable}={variable}"), fit * weight));
            }
        }
        arguments
    }

    /// Returns the parameters that come after the call's arguments, if the function is the project's own.
    fn unfilled_parameters(&self, call: &CallExpression) -> Vec<&'s str> {
        let declared = self.phrases.parameters.get(last_name(self.site.code(&call.callee))).into_iter().flatten();
        declared.map(String::as_str).filter(|name| !["self", "cls"].contains(name)).skip(call.arguments.len()).collect()
    }

    /// If the last argument is a field or a key of something, returns the one that the next parameter names.
    fn next_field(&self, call: &CallExpression) -> Option<String> {
        let next = *self.unfilled_parameters(call).first()?;
        let last = self.site.code(call.arguments.last()?);
        let (_, before, after) = regex_captures!(r#"^([\w.]+(?:\.|\[["']))\w+(["']\])?$"#, last)?;
        Some(format!("{before}{next}{after}"))
    }
}
