//! Distinguishes references to the thing being renamed from unrelated uses of the same name.

use kinglet_index::Region;
use kinglet_lang::{DefinitionKind, Family, Language, Mention, MentionRole, line_span};

use crate::edit::names::word_starts;
use crate::project::SourceFile;

/// The thing that is being renamed.
pub enum RenameTarget {
    /// A definition that the map knows.
    Symbol {
        /// The definition itself.
        symbol: Region,
        /// The regions that refer to it.
        users: Vec<Region>,
    },
    /// A field, which is only ever reached through a dot or a label.
    Field,
    /// A variable or a parameter that exists only in this region.
    Local(Region),
}

/// Finds the references to a [`RenameTarget`] in one file.
pub struct ReferenceFinder<'f> {
    /// The thing whose references are wanted.
    pub target: &'f RenameTarget,
    /// The name that it has now.
    pub name: &'f str,
    /// The file to search.
    pub source: &'f SourceFile,
    /// Every mention of any name in the file's code.
    pub mentions: Vec<Mention>,
    /// The file's regions, as the map knows them.
    pub regions: Vec<Region>,
    /// Whether the name is unambiguous: exactly one symbol has it, and it is not an ordinary word.
    pub is_unique: bool,
}

impl ReferenceFinder<'_> {
    /// Returns each offset at which the name means the target, in order.
    pub fn references(&self) -> Vec<usize> {
        let is_code = Language::of(&self.source.path.extension()).is_some();
        let own_mentions = self.mentions_of(self.name);
        let is_reference = |start: usize| match own_mentions.iter().find(|mention| mention.span.start == start) {
            Some(mention) if is_code => self.means_target(mention),
            _ => self.is_meant_in_prose(),
        };
        word_starts(&self.source.text, self.name).filter(|&start| is_reference(start)).collect()
    }

    /// Whether the file already uses `new_name` where the target would clash with it.
    pub fn is_taken(&self, new_name: &str) -> bool {
        let would_clash = |mention: &Mention| match self.target {
            RenameTarget::Local(home) => line_span(&self.source.text, &home.lines).contains(&mention.span.start),
            RenameTarget::Field => mention.is_member,
            RenameTarget::Symbol { symbol, .. } if symbol.owner.is_empty() => is_plain_name(mention),
            RenameTarget::Symbol { symbol, .. } => {
                symbol.path == self.source.path && mention.role == MentionRole::Binding
            }
        };
        self.source.language.has_grammar() && self.mentions_of(new_name).into_iter().any(would_clash)
    }

    fn mentions_of(&self, name: &str) -> Vec<&Mention> {
        self.mentions.iter().filter(|mention| self.source.text[mention.span.clone()] == *name).collect()
    }

    /// Whether to rename occurrences in this file's comments, strings and prose. That is done only for a symbol with an
    /// unambiguous name, and never in a changelog.
    fn is_meant_in_prose(&self) -> bool {
        let is_changelog = self.source.path.file_name().to_lowercase().starts_with("change");
        self.is_unique && matches!(self.target, RenameTarget::Symbol { .. }) && !is_changelog
    }

    fn means_target(&self, mention: &Mention) -> bool {
        match self.target {
            RenameTarget::Local(home) => self.is_inside(mention, home) && is_plain_name(mention),
            RenameTarget::Field => {
                let is_in_type = self.region_around(mention).is_some_and(|region| region.kind == DefinitionKind::Type);
                mention.is_member || mention.role == MentionRole::Label || is_in_type
            }
            RenameTarget::Symbol { symbol, users } => self.means_symbol(mention, symbol, users),
        }
    }

    fn means_symbol(&self, mention: &Mention, symbol: &Region, users: &[Region]) -> bool {
        let region = self.region_around(mention);
        if region == Some(symbol) && mention.role == MentionRole::Binding {
            return true;
        }
        let is_linked = region.is_some_and(|region| users.contains(region) || region == symbol);
        if mention.is_member {
            return is_linked || self.is_unique;
        }
        if !symbol.owner.is_empty() {
            // These languages reach a method only through a dot, so a bare name is something else.
            let needs_dot = matches!(self.source.language.family(), Family::Python | Family::JavaScript);
            return is_linked && !needs_dot;
        }
        let is_shadowed = region.is_some_and(|region| {
            region != symbol && region.kind == DefinitionKind::Function && self.binds_name(region)
        });
        let path = &self.source.path;
        let is_in_scope = symbol.path == *path || users.iter().any(|user| user.path == *path);
        !is_shadowed && (self.is_unique || (is_in_scope && mention.role != MentionRole::Label))
    }

    /// Whether `region` has a parameter, a variable or a definition of its own with the name.
    fn binds_name(&self, region: &Region) -> bool {
        self.mentions_of(self.name)
            .iter()
            .any(|mention| mention.role == MentionRole::Binding && self.is_inside(mention, region))
    }

    fn region_around(&self, mention: &Mention) -> Option<&Region> {
        self.regions.iter().find(|region| self.is_inside(mention, region))
    }

    fn is_inside(&self, mention: &Mention, region: &Region) -> bool {
        region.path == self.source.path && line_span(&self.source.text, &region.lines).contains(&mention.span.start)
    }
}

/// Whether `mention` stands by itself, rather than after a dot or as a label.
fn is_plain_name(mention: &Mention) -> bool {
    !mention.is_member && mention.role != MentionRole::Label
}
