//! The function that a request is about, as far as a test needs to know it.

use kinglet_base::ProjectPath;
use kinglet_lang::{Definition, DefinitionKind, Family, line_start};
use lazy_regex::regex;

use crate::draft::Draft;
use crate::edit::{Edit, Patch};
use crate::error::RequestResult;
use crate::guided::place::Place;
use crate::guided::wanted::NewFunction;
use crate::project::SourceFile;
use crate::signature::Signature;

/// The tests of at most this many of a function's callers are looked at, if it has none of its own.
const MAX_CALLERS: usize = 4;

/// The function that a request is about, which may not exist yet.
#[derive(Clone)]
pub struct Subject {
    pub home: ProjectPath,
    pub name: String,
    pub signature: Option<Signature>,
    pub is_new: bool,
    /// Other names whose tests show how to reach it.
    related: Vec<String>,
}

impl Subject {
    pub fn existing(place: &Place, draft: &Draft) -> RequestResult<Self> {
        let callers = draft.map.links_to(&place.region)?.into_iter().map(|link| link.from);
        let callers = callers.filter(|caller| caller.kind == DefinitionKind::Function && !caller.is_test);
        let mut related = vec![place.region.owner.clone()];
        related.extend(callers.take(MAX_CALLERS).map(|caller| caller.name));
        Ok(Self {
            home: place.region.path.clone(),
            name: place.region.name.clone(),
            signature: place.signature(),
            is_new: false,
            related,
        })
    }

    /// Describes a function that is to be added after `peer`.
    pub fn beside(peer: &Place, function: &NewFunction, draft: &Draft) -> RequestResult<Self> {
        let peer = Self::existing(peer, draft)?;
        let related = [vec![peer.name], peer.related].concat();
        Ok(Self { related, ..Self::in_new_file(&peer.home, function) })
    }

    pub fn in_new_file(path: &ProjectPath, function: &NewFunction) -> Self {
        let name = function.name.clone();
        Self { home: path.clone(), name, signature: None, is_new: true, related: Vec::new() }
    }

    /// Returns its own name, and then those whose tests show how to reach it.
    pub fn names(&self) -> Vec<&str> {
        let own = (!self.is_new).then_some(&self.name);
        own.into_iter().chain(&self.related).map(String::as_str).filter(|name| !name.is_empty()).collect()
    }

    /// Returns versions of `candidate` in which the function is wrong: one in which it returns at once, if the language
    /// allows that, and one for each of its comparisons, with the bound on the other side.
    pub fn mutants_of<'d>(&self, candidate: &Draft<'d>) -> RequestResult<Vec<Draft<'d>>> {
        let source = candidate.source(&self.home)?;
        let Some(function) = source.definitions.iter().find(|definition| definition.name == self.name) else {
            return Ok(Vec::new());
        };
        let edits = early_return(&source, function).into_iter().chain(moved_bounds(&source, function));
        let texts = edits.filter_map(|edit| edit.apply(&source.text));
        Ok(texts.map(|text| candidate.with(Patch::from([(self.home.clone(), text)]))).collect())
    }
}

fn early_return(source: &SourceFile, function: &Definition) -> Option<Edit> {
    let is_dynamic = matches!(source.language.family(), Family::Python | Family::JavaScript);
    let first = Signature::at(source, function.span.start)?.first_statement.filter(|_| is_dynamic)?;
    let indent = &source.text[line_start(&source.text, first.start)..first.start];
    Some(Edit::insert(first.start, format!("return;\n{indent}")))
}

/// Returns an edit for each comparison in `function` that turns `<` into `<=`, or the reverse.
fn moved_bounds(source: &SourceFile, function: &Definition) -> Vec<Edit> {
    let comparisons = regex!(r" [<>]=? ").find_iter(&source.text[function.span.clone()]);
    let moved = |old: &str| if old.contains('=') { old.replace('=', "") } else { format!("{}= ", old.trim_end()) };
    comparisons.map(|found| Edit::new(found.range(), moved(found.as_str())).shifted(function.span.start)).collect()
}
