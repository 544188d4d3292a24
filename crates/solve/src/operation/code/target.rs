//! Describes the thing that is renamed, deleted or moved, and what else has its name.

use kinglet_base::ProjectPath;
use kinglet_index::Region;
use kinglet_lang::Span;

/// The thing whose references are wanted.
pub enum Target {
    /// A top-level definition. `rivals` are the other files that define the name.
    Global { home: ProjectPath, rivals: Vec<ProjectPath> },
    /// A method or a field of the types `owners`. `rivals` are the unrelated types that have one of the same name.
    Member { owners: Vec<String>, rivals: Vec<String>, is_keyword: bool },
    /// A parameter or a variable of the functions that start at `starts`, which are called by the name `callee`.
    Local { home: ProjectPath, starts: Vec<usize>, callee: Option<String>, definition: Span },
}

impl Target {
    /// Makes the target for `symbol`, among `namesakes` that may include it.
    pub fn of_symbol(symbol: &Region, namesakes: &[Region]) -> Self {
        if symbol.owner.is_empty() {
            let others = namesakes.iter().filter(|other| other.owner.is_empty() && other.path != symbol.path);
            return Self::Global {
                home: symbol.path.clone(),
                rivals: others.map(|other| other.path.clone()).collect(),
            };
        }
        let others = namesakes.iter().filter(|other| !other.owner.is_empty() && other.owner != symbol.owner);
        let rivals = others.map(|other| other.owner.clone()).collect();
        Self::Member { owners: vec![symbol.owner.clone()], rivals, is_keyword: false }
    }

    pub fn has_rivals(&self) -> bool {
        match self {
            Self::Global { rivals, .. } => !rivals.is_empty(),
            Self::Member { rivals, .. } => !rivals.is_empty(),
            Self::Local { .. } => true,
        }
    }
}
