//! Renames, with no model: every mention that means the thing, and no namesake.

use kinglet_index::{Region, looks_like_code};
use kinglet_lang::{Kind, Language, Mention, Role, Span, Syntax, line_span};
use kinglet_workspace::ProjectPath;

use super::places::Place;
use super::rewrite::{Draft, Rewriting};
use super::{Guide, Guided, Offer, nothing};
use crate::edit::Patch;
use crate::edit::names::word_starts;
use crate::project::Source;

/// In nats.
const LEAST_PRIOR: f32 = -2.5;

/// What is being renamed.
enum Subject {
    /// With the regions that refer to it.
    Symbol(Region, Vec<Region>),
    /// A field, which is only ever reached through a dot or a label.
    Member,
    Local(Region),
}

impl Guide<'_, '_> {
    pub(super) fn rename(&mut self, old: &str, new: &str, places: &[Place]) -> Guided<Offer> {
        let (subject, mut patch, mut left) = (self.subject(old, places)?, Patch::new(), Vec::new());
        self.decided(format!("Renaming {old} to {new}"));
        for path in self.files.mentioning(self.means.map.files(), old) {
            let source = self.files.source(&path)?;
            let mentions = Syntax::parse(source.language, &source.text).mentions();
            let starts = self.meaning_it(&subject, old, &source, &mentions)?;
            let collides = |it: &&Mention| {
                let is_near = match &subject {
                    Subject::Local(region) => line_span(&source.text, &region.lines).contains(&it.span.start),
                    Subject::Symbol(symbol, _) if symbol.owner.is_empty() => !it.is_member && it.role != Role::Label,
                    Subject::Symbol(symbol, _) => symbol.path == path && it.role == Role::Binding,
                    Subject::Member => it.is_member,
                };
                is_near && source.text[it.span.clone()] == *new
            };
            if !starts.is_empty() && source.language.has_grammar() && mentions.iter().any(|it| collides(&it)) {
                return nothing(format!("{path} already uses the name {new}; choose another"));
            } else if starts.len() < word_starts(&source.text, old).count() && looks_like_code(old) {
                left.push(path.to_string());
            }
            let mut text = source.text.clone();
            starts.iter().rev().for_each(|&at| text.replace_range(at..at + old.len(), new));
            patch.extend((!starts.is_empty()).then_some((path, text)));
        }
        let caveats = Vec::from_iter(
            (!left.is_empty())
                .then(|| format!("{old} is still in {}, where it may mean something else", left.join(", "))),
        );
        match self.verified(&patch)? {
            Some(offer) => Ok(Offer { caveats, ..offer }),
            None => nothing(format!(
                "nothing was changed, as the rename did not hold up ({})",
                self.means.trials.rejections()
            )),
        }
    }

    /// The name that the request gives a place, if the model takes it for a rename once it sees the code.
    pub(super) fn new_name(&self, work: &Rewriting) -> Option<String> {
        let (old, code, names) = (work.place.region.name.as_str(), work.place.code(), self.request.names());
        let [first, second] = names[..] else { return None };
        let new = if first == old { second } else { (second == old).then_some(first)? };
        let is_it = |draft: &Draft| draft.prior > LEAST_PRIOR && draft.code == code.replacen(old, new, 1);
        work.drafts.iter().any(is_it).then(|| new.to_owned())
    }

    fn subject(&self, name: &str, places: &[Place]) -> Guided<Subject> {
        let (mut symbols, files) = (self.exact_symbols(name)?, self.means.map.files_in_text(&self.request.brief));
        let is_meant = |it: &Region| files.contains(&&it.path) || self.request.has_word(&it.owner);
        if symbols.iter().any(is_meant) {
            symbols.retain(is_meant);
        }
        let has_it = |place: &&Place| word_starts(place.code(), name).next().is_some();
        match (&symbols[..], places.iter().find(has_it)) {
            ([symbol], _) => {
                let users = self.means.map.links_to(symbol)?.into_iter().map(|link| link.from);
                Ok(Subject::Symbol(symbol.clone(), users.collect()))
            }
            ([first, second, ..], _) => {
                nothing(format!("{first} and {second} both have that name; say which file or class"))
            }
            (_, Some(place)) if place.region.kind == Kind::Type || place.source.text.contains(&format!(".{name}")) => {
                Ok(Subject::Member)
            }
            (_, Some(place)) => Ok(Subject::Local(place.region.clone())),
            _ => nothing(format!("nothing in the project is called {name}; check its spelling")),
        }
    }

    /// Where `name` means the subject in one file, in order.
    fn meaning_it(&self, subject: &Subject, name: &str, source: &Source, mentions: &[Mention]) -> Guided<Vec<usize>> {
        let (text, path): (_, &ProjectPath) = (&source.text, &source.path);
        let span =
            |region: &Region| if region.path == *path { line_span(text, &region.lines) } else { Span::default() };
        let own = Vec::from_iter(mentions.iter().filter(|it| text[it.span.clone()] == *name));
        let (regions, is_unique) =
            (self.means.map.regions_in(path)?, self.exact_symbols(name)?.len() == 1 && looks_like_code(name));
        let region_at = |at: usize| regions.iter().find(|region| span(region).contains(&at));
        let is_meant = |it: &Mention| {
            let (at, region) = (it.span.start, region_at(it.span.start));
            let is_bound_there = |region: &Region| {
                own.iter().any(|it| it.role == Role::Binding && span(region).contains(&it.span.start))
            };
            match subject {
                Subject::Local(home) => span(home).contains(&at) && !it.is_member && it.role != Role::Label,
                Subject::Member => {
                    it.is_member || it.role == Role::Label || region.is_some_and(|region| region.kind == Kind::Type)
                }
                Subject::Symbol(symbol, users) => {
                    let is_linked = region.is_some_and(|region| users.contains(region) || region == symbol);
                    let is_imported = symbol.path == *path || users.iter().any(|user| user.path == *path);
                    match (symbol.owner.is_empty(), it.is_member) {
                        _ if region == Some(symbol) && it.role == Role::Binding => true,
                        (_, true) => is_linked || is_unique,
                        (true, false) => {
                            let is_shadowed = region.is_some_and(|region| {
                                region != symbol && region.kind == Kind::Function && is_bound_there(region)
                            });
                            (is_imported || is_unique) && !is_shadowed && (it.role != Role::Label || is_unique)
                        }
                        (false, false) => {
                            is_linked
                                && !matches!(
                                    source.language.family(),
                                    kinglet_lang::Family::Python | kinglet_lang::Family::JavaScript
                                )
                        }
                    }
                }
            }
        };
        let is_code = Language::of(&path.extension()).is_some();
        let meant =
            word_starts(text, name).filter(|&at| match own.iter().find(|it| it.span.start == at).filter(|_| is_code) {
                Some(mention) => is_meant(mention),
                // In a comment, a text or a document, only a name that could be nothing else.
                None => {
                    is_unique
                        && matches!(subject, Subject::Symbol(..))
                        && !path.file_name().to_lowercase().starts_with("change")
                }
            });
        Ok(meant.collect())
    }
}
