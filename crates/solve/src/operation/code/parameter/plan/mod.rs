//! Collects the edits that take a parameter from the functions that gain it down to the calls that use it.
//!
//! Invariant: a function between those two gets the value that it uses today as its default, so that its other callers
//! see no change. Nothing is written to the draft until the whole plan stands.

mod extend;

use kinglet_base::ProjectPath;
use kinglet_index::Region;
use kinglet_lang::{Family, Syntax};
use std::collections::BTreeMap;

use super::argument::Site;
use super::body;
use super::function::{Callable, Parameter};
use super::list::List;
use super::route::{Hop, route};
use super::value::is_same;
use super::wish::Wish;
use crate::draft::Draft;
use crate::edit::names::contains_word;
use crate::edit::{Edit, Patch};
use crate::error::RequestError;

/// Python's libraries take `None` for these keywords as if they had not been given.
const NONE_IS_USUAL: [&str; 12] =
    ["timeout", "encoding", "errors", "newline", "indent", "key", "cwd", "env", "headers", "params", "tz", "ndigits"];

/// Why a plan was given up.
pub enum Abandoned {
    /// The edit is not certain enough to be made without the model.
    InDoubt,
    Failed(RequestError),
}

impl From<RequestError> for Abandoned {
    fn from(error: RequestError) -> Self {
        Self::Failed(error)
    }
}

type Planned<T> = Result<T, Abandoned>;

fn certain<T>(found: Option<T>) -> Planned<T> {
    found.ok_or(Abandoned::InDoubt)
}

fn require(condition: bool) -> Planned<()> {
    certain(condition.then_some(()))
}

fn declined<T>(why: String) -> Planned<T> {
    Err(RequestError::Declined(why).into())
}

/// The edits so far for one parameter.
pub struct Plan<'p> {
    draft: &'p Draft<'p>,
    wish: &'p Wish,
    /// The default that the request gives, as code.
    default: Option<String>,
    edits: BTreeMap<ProjectPath, Vec<Edit>>,
    /// The functions that have gained the parameter, each with its form there.
    pub extended: Vec<(Callable, Parameter)>,
    /// The file and the opening bracket of each call that passes it.
    passing: Vec<(ProjectPath, usize)>,
    /// The names of the functions that it is passed to.
    pub receivers: Vec<String>,
    pub unused: Vec<Region>,
}

impl<'p> Plan<'p> {
    pub fn new(draft: &'p Draft<'p>, wish: &'p Wish, default: Option<String>) -> Self {
        let edits = BTreeMap::new();
        Self { draft, wish, default, edits, extended: vec![], passing: vec![], receivers: vec![], unused: vec![] }
    }

    /// Gives `host` the parameter and uses it there. `request` may name the attribute that stores it.
    pub fn add(&mut self, host: &Callable, request: &str) -> Planned<()> {
        if self.form_in(host).is_some() {
            return Ok(());
        }
        let hops = route(self.draft, host, self.wish)?;
        let mut today = self.pass(host, &hops)?;
        if self.wish.is_stored
            && let Some(edit) = body::stored(host, &self.wish.name, request)
        {
            self.edit(host, [edit]);
        } else if hops.is_empty() {
            today = self.use_in_body(host)?;
        } else {
            require(!self.wish.is_stored)?;
        }
        let new = Parameter { default: self.default.clone().or(today.default.clone()), ..today };
        self.extend(host, new, &hops)
    }

    /// Passes the parameter at each of `hops`. Returns the type and the value that those calls use today.
    pub fn pass(&mut self, host: &Callable, hops: &[Hop]) -> Planned<Parameter> {
        require(hops.is_empty() || !self.wish.has_conditions)?;
        let mut forms = Vec::new();
        for hop in hops {
            forms.push(self.pass_at(host, hop)?);
        }
        let first = forms.first().cloned().unwrap_or_default();
        let value = |form: &Parameter| form.default.clone().unwrap_or_default();
        if self.default.is_none() && forms.iter().any(|form| !is_same(&value(form), &value(&first))) {
            let Wish { name, .. } = self.wish;
            return declined(format!(
                "the calls in {} use different values for {name}; say what its default is",
                host.region.name
            ));
        }
        Ok(first)
    }

    fn pass_at(&mut self, host: &Callable, hop: &Hop) -> Planned<Parameter> {
        let wish = self.wish;
        let keyword = wish.keyword.as_ref().filter(|_| hop.onward.is_empty()).unwrap_or(&wish.name);
        let default = self.default.clone();
        let mut parameters = hop.callee.as_ref().map(|callee| callee.explicit_parameters().to_vec());
        let mut today = Parameter::default();
        let site = Site {
            host,
            call: &hop.call,
            parameters: None,
            keyword,
            variable: &wish.name,
            default: default.as_deref(),
        };
        if let (Some(callee), Some(parameters)) = (&hop.callee, &mut parameters) {
            let list = certain(List::of_values(&host.source.syntax(), hop.call.callee.end))?;
            let is_given = Site { parameters: Some(parameters), ..site }.current_value(&list).is_some();
            if let Some(existing) = callee.parameter(keyword).cloned().or_else(|| option_of(callee, keyword)) {
                today = existing;
            } else if !hop.onward.is_empty() || !(is_given || takes_any_keyword(callee)) {
                require(wish.keyword.is_none() || !hop.onward.is_empty())?;
                today = self.thread(callee, &hop.onward)?;
                let place = parameters.iter().position(|parameter| parameter.marker == "**");
                parameters.insert(place.unwrap_or(parameters.len()), today.clone());
            }
        }
        let argument = certain(Site { parameters: parameters.as_deref(), ..site }.argument())?;
        today.default = argument.replaced.or(today.default);
        let callee = host.callee_of(&hop.call).1;
        let takes_none = NONE_IS_USUAL.contains(&keyword.as_str()) && !callee.ends_with("code");
        let needs_default = host.family() == Family::Python && host.parameter(&wish.name).is_none();
        if needs_default && today.default.is_none() && default.is_none() && !takes_none {
            return declined(format!("the default of {keyword} in {callee} is not known; say what it should be"));
        }
        self.edit(host, argument.edits);
        self.passing.push((host.region.path.clone(), hop.call.callee.end));
        if hop.onward.is_empty() && !self.receivers.iter().any(|known| known == callee) {
            self.receivers.push(callee.to_owned());
        }
        Ok(today)
    }

    /// Gives the parameter to a function on its way, which passes it on at `onward` or else has to use it.
    fn thread(&mut self, function: &Callable, onward: &[Hop]) -> Planned<Parameter> {
        if self.form_in(function).is_none() {
            // A method of the same name may override it, and would then be given an argument that it does not take.
            let is_method = !function.region.owner.is_empty() && !function.is_constructor();
            require(!is_method || Callable::all_named(self.draft, &function.region.name)?.len() == 1)?;
            let today = if onward.is_empty() { self.use_in_body(function)? } else { self.pass(function, onward)? };
            let new = Parameter { default: today.default.clone().or(self.default.clone()), ..today };
            self.extend(function, new, onward)?;
        }
        certain(self.form_in(function))
    }

    fn form_in(&self, function: &Callable) -> Option<Parameter> {
        self.extended.iter().find(|(done, _)| done.id() == function.id()).map(|(_, form)| form.clone())
    }

    /// Uses the parameter where its value is hard-coded, or else notes that it is unused.
    fn use_in_body(&mut self, host: &Callable) -> Planned<Parameter> {
        let name = &self.wish.name;
        let mut today = Parameter::default();
        if let Some(model) = &self.wish.model {
            let models = Callable::all_named(self.draft, model)?;
            today = certain(models.iter().find_map(|model| model.parameter(name)))?.clone();
        }
        let default = self.default.as_deref().or(today.default.as_deref());
        let in_place = body::hard_coded(host, self.wish, default);
        let in_place = in_place.map(|span| (Edit::new(span.clone(), name), host.text(&span).to_owned()));
        match body::local_constant(host, name).or(in_place).filter(|_| !self.wish.has_conditions) {
            Some((edit, value)) => {
                self.edit(host, [edit]);
                today.default = Some(value);
            }
            None => self.unused.push(host.region.clone()),
        }
        Ok(today)
    }

    fn edit(&mut self, function: &Callable, edits: impl IntoIterator<Item = Edit>) {
        self.edits.entry(function.region.path.clone()).or_default().extend(edits);
    }

    /// Returns the new text of each file, with the imports that a copied type or default needs.
    pub fn patch(&mut self) -> Planned<Patch> {
        self.update_callers()?;
        let mut patch = Patch::new();
        for (path, edits) in &self.edits {
            let old = self.draft.source(path)?;
            let Some(edit) = Edit::joined(&old.text, edits) else { continue };
            let text = certain(self.draft.with_imports(path, certain(edit.apply(&old.text))?)?)?;
            require(Syntax::parse(old.language, &text).errors() <= old.syntax().errors())?;
            patch.insert(path.clone(), text);
        }
        require(!patch.is_empty())?;
        Ok(patch)
    }
}

/// Finds `name` in a JavaScript parameter that takes an object apart.
fn option_of(function: &Callable, name: &str) -> Option<Parameter> {
    let syntax = function.source.syntax();
    let patterns = function.list.items.iter().filter_map(|item| List::of_values(&syntax, item.start));
    let mut members = patterns
        .flat_map(|pattern| pattern.items)
        .map(|member| Parameter::read(function.text(&member), function.family()));
    members.find(|member| member.name == name)
}

/// Whether a function has `**kwargs` or an object of options.
fn takes_any_keyword(function: &Callable) -> bool {
    let is_options = |name: &str| function.family() == Family::JavaScript && contains_word("opts options config", name);
    function.parameters.iter().any(|parameter| parameter.marker == "**" || is_options(&parameter.name))
}
