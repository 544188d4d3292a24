//! A place is a region of the project, with its code and with how likely a request is to be about it.

use kinglet_base::ProjectPath;
use kinglet_index::Region;
use kinglet_lang::{DefinitionKind, Language, Span, line_offset, line_span};
use std::rc::Rc;

use crate::draft::Draft;
use crate::error::RequestResult;
use crate::project::SourceFile;
use crate::request::shared_terms;
use crate::signature::Signature;

/// A place with this share of the best place's score is about as likely, so the user may be asked to pick one.
const RIVAL_WEIGHT: f32 = 0.9;

/// A region of a file that a request may be about.
#[derive(Clone)]
pub struct Place {
    /// The definition or the lines, as the map knows them.
    pub region: Region,
    /// Its score, as a share of the best place's score.
    pub(super) weight: f32,
    /// Whether the request names the place or one of its lines, rather than just sharing words with it.
    pub is_named: bool,
    /// The file that it is in.
    pub(super) source: Rc<SourceFile>,
    /// Where it lies in the source's text.
    pub(super) span: Span,
}

impl Place {
    /// Reads the code of `region`, and returns it as a named place with full weight.
    pub(super) fn at(region: Region, draft: &Draft) -> RequestResult<Self> {
        let source = draft.source(&region.path)?;
        Ok(Self { span: line_span(&source.text, &region.lines), region, source, weight: 1.0, is_named: true })
    }

    /// Returns the text of the place's lines, as they were when the file was first read.
    pub fn code(&self) -> &str {
        &self.source.text[self.span.clone()]
    }

    /// Marks the place as the one that the user has picked, which makes it as certain as one that they named.
    pub fn chosen(self) -> Self {
        Self { weight: 1.0, is_named: true, ..self }
    }

    /// Returns the first of `places` and those that are about as likely. It is empty if the first is named, or has no
    /// such rival.
    pub fn rivals(places: &[Self]) -> &[Self] {
        let count = places.iter().take_while(|place| place.weight >= RIVAL_WEIGHT && !place.is_named).count();
        if count > 1 { &places[..count] } else { &[] }
    }

    /// Returns the offset of the line that names it.
    pub(super) fn heading(&self) -> usize {
        line_offset(&self.source.text, self.region.heading)
    }

    /// Returns the whole of the definition, of which the place may be only one piece.
    pub(super) fn whole_definition(&self) -> Span {
        let definition = self.source.definitions.iter().rfind(|definition| definition.span.contains(&self.heading()));
        definition
            .map_or(self.span.clone(), |whole| whole.span.start.min(self.span.start)..whole.span.end.max(self.span.end))
    }

    /// Returns the definitions outside the tests that it refers to.
    pub(super) fn used(&self, project: &Draft) -> RequestResult<Vec<Self>> {
        let mut regions: Vec<_> = project.map.links_from(&self.region)?.into_iter().map(|link| link.to).collect();
        regions.dedup();
        regions.into_iter().filter(|region| !region.is_test).map(|region| Self::at(region, project)).collect()
    }

    /// Returns the functions outside the tests that it refers to, other than those that are `known`.
    pub(super) fn helpers_besides(&self, known: &[Self], project: &Draft) -> RequestResult<Vec<Self>> {
        let mut helpers = self.used(project)?;
        helpers.retain(|helper| helper.is_function() && known.iter().all(|other| other.region != helper.region));
        Ok(helpers)
    }

    /// Whether it is a function outside the tests.
    pub(super) fn is_function(&self) -> bool {
        self.region.kind == DefinitionKind::Function && !self.region.is_test
    }

    pub(super) fn signature(&self) -> Option<Signature> {
        Signature::at(&self.source, self.heading()).filter(|_| self.is_function())
    }

    /// Whether its file is in a programming language, rather than being data or prose.
    pub(super) fn is_code(&self) -> bool {
        !self.source.language.name.is_empty()
    }

    /// Returns the name of its language, as it stands after a Markdown code fence.
    pub(super) fn language_name(&self) -> String {
        language_name(&self.region.path)
    }

    /// Whether it is a definition that a web framework finds by its decorator or its path.
    pub(super) fn is_route(&self) -> bool {
        let is_route_decorator = |line: &str| line.trim_start().starts_with(['@', '#']) && line.contains("\"/");
        self.is_code() && (self.code().lines().any(is_route_decorator) || self.region.name.starts_with('/'))
    }

    /// Counts those of `terms` that its path, its name or its code has in some form.
    pub(super) fn count_terms(&self, terms: &[String]) -> usize {
        shared_terms(terms, &format!("{} {}", self.region, self.code())).len()
    }

    /// Returns the blank lines that go between it and the next definition.
    pub(super) fn gap(&self) -> &'static str {
        if self.source.language.is_python() && self.region.owner.is_empty() { "\n\n\n" } else { "\n\n" }
    }
}

/// Returns the name of a file's language or format, as it stands after a Markdown code fence.
pub fn language_name(path: &ProjectPath) -> String {
    let name = Language::of_file(path).name;
    let extension = path.extension();
    if !name.is_empty() {
        name.to_owned()
    } else if extension.is_empty() {
        path.file_name().trim_start_matches('.').to_lowercase()
    } else {
        extension.replace("yml", "yaml")
    }
}
