//! An argument that was left out.

use kinglet_lang::Call;
use lazy_regex::regex_captures;

use super::{MOST_OF_A_KIND, Scope};
use crate::propose::Candidates;
use crate::propose::phrases::last_name;

/// The weight of a value that has the name of a parameter which gets none.
const WANTED: f32 = 10.0;
/// The same, passed by keyword, which is right in whichever place the parameter is.
const WANTED_BY_NAME: f32 = 12.0;

impl<'s> Scope<'s> {
    /// One more argument: what other calls of the function end with, or a variable that it has a parameter for.
    pub(super) fn arguments(&self) -> Candidates<'s> {
        let site = self.site;
        let mut found = Candidates::at(site);
        for call in &site.anatomy.calls {
            let elsewhere = self.phrases.last_arguments.get(last_name(site.code(&call.callee)));
            let mut extra = elsewhere.map_or(Vec::new(), |tally| self.fitting(tally, MOST_OF_A_KIND));
            extra.extend(self.variables_for(call));
            extra.extend(self.like_the_last(call));
            extra.retain(|(argument, _)| call.arguments.iter().all(|given| site.code(given) != argument));
            for (argument, weight) in extra {
                match call.arguments.last() {
                    Some(last) => found.add(weight, last.end..last.end, format!(", {argument}")),
                    None if site.code(&call.span).ends_with("()") => {
                        found.add(weight, call.span.end - 1..call.span.end - 1, argument);
                    }
                    None => {}
                }
            }
        }
        found
    }

    fn variables_for(&self, call: &Call) -> Vec<(String, f32)> {
        let site = self.site;
        let wanted = self.unfilled_parameters(call);
        let mut arguments = Vec::new();
        for (&variable, uses) in self.variables.iter().filter(|(name, _)| !self.is_global(name)) {
            let is_value = uses[0].start < call.span.start && !site.text()[uses[0].end..].starts_with('(');
            let Some(fit) = self.fit(variable).filter(|_| is_value) else { continue };
            let is_wanted = wanted.contains(&variable);
            let otherwise = if wanted.is_empty() && !self.is_unused(variable) { 0.05 } else { 0.5 };
            arguments.push((variable.to_owned(), fit * if is_wanted { WANTED } else { otherwise }));
            if site.source.language.is_python() && (is_wanted || self.is_unused(variable)) {
                arguments.push((format!("{variable}={variable}"), fit * if is_wanted { WANTED_BY_NAME } else { 1.0 }));
            }
        }
        arguments
    }

    /// The parameters of the project's own function that come after the call's arguments.
    fn unfilled_parameters(&self, call: &Call) -> Vec<&'s str> {
        let declared = self.phrases.parameters.get(last_name(self.site.code(&call.callee))).into_iter().flatten();
        declared.map(String::as_str).filter(|name| !["self", "cls"].contains(name)).skip(call.arguments.len()).collect()
    }

    /// If the last argument is a field or a key of something, the one that the next parameter names.
    fn like_the_last(&self, call: &Call) -> Option<(String, f32)> {
        let next = *self.unfilled_parameters(call).first()?;
        let last = self.site.code(call.arguments.last()?);
        let (_, before, after) = regex_captures!(r#"^([\w.]+(?:\.|\[["']))\w+(["']\])?$"#, last)?;
        Some((format!("{before}{next}{after}"), WANTED))
    }
}
