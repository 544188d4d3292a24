//! Writes a file that does not exist yet.

use kinglet_lang::{Family, Kind, Language, Syntax};
use kinglet_workspace::ProjectPath;

use super::asking::{Blank, by_agreement};
use super::places::language_name;
use super::{Guide, Guided, Offer};
use crate::edit::Patch;
use crate::verify::is_prose;

const FILE_TOKENS: usize = 320;
/// No fence ends prose, so this has room for what a model says after it.
const PROSE_TOKENS: usize = 560;
const SAMPLES: usize = 6;
const MOST_ROUNDS: u32 = 5;
const MOST_LISTED: usize = 12;

impl Guide<'_, '_> {
    pub(super) fn new_file(&mut self, path: &ProjectPath) -> Guided<Offer> {
        self.decided(format!("Writing {path}"));
        let (language, name) = (Language::of_file(path), language_name(path));
        let beside = self.means.map.files().iter().filter(|file| !file.as_str().contains('/')).take(MOST_LISTED);
        let beside = Vec::from_iter(beside.map(ProjectPath::as_str)).join(", ");
        let project = if language.has_grammar() || beside.is_empty() {
            String::new()
        } else {
            format!("The project has {beside}.\n")
        };
        let blank = Blank {
            task: format!(
                include_str!("../../prompts/new_file.txt"),
                project = project,
                request = self.request.brief,
                path = path
            ),
            language: &name,
            context: String::new(),
            // With a comment to open it, an ignore file gets written as such files are, and not as the request's list.
            opening: if path.file_name().starts_with('.') && path.file_name().ends_with("ignore") { "#" } else { "" }
                .to_owned(),
            below: None,
            is_definition: false,
            is_prose: is_prose(path),
            max_tokens: if is_prose(path) { PROSE_TOKENS } else { FILE_TOKENS },
        };
        let offer = self.rounds(MOST_ROUNDS, |guide, round| {
            guide.doing("Writing candidates");
            let mut samples = guide.fill(&blank, SAMPLES, round)?;
            samples.iter_mut().for_each(|sample| sample.text = guide.without_examples(language, &sample.text));
            for code in by_agreement(samples, |code| guide.request.coverage(code)) {
                if guide.lacks_what_is_named(language, &code) {
                    guide.means.trials.reject::<()>("did not define what was asked for");
                    continue;
                }
                let Some(text) = guide.sound(path, format!("{code}\n"))?.filter(|text| !text.trim().is_empty()) else {
                    continue;
                };
                let patch = guide.declared(Patch::from([(path.clone(), text)]), path)?;
                if let Some(offer) = guide.verified(&patch)? {
                    return Ok(Some(offer));
                }
            }
            Ok(None)
        })?;
        offer.map_or_else(|| self.gave_up(path), Ok)
    }

    /// Whether the request gives a function's name, and `code` has it only inside something that was not asked for.
    fn lacks_what_is_named(&self, language: Language, code: &str) -> bool {
        let (outline, names) = (Syntax::parse(language, code).outline(), self.request.names());
        let is_buried = |owner: &String| !self.request.has_word(owner) && language.family() != Family::Java;
        outline.iter().any(|it| names.contains(&it.name.as_str()) && it.owner.as_ref().is_some_and(is_buried))
    }

    /// Models like to show a function in use, which would run whenever its module is loaded.
    fn without_examples(&self, language: Language, code: &str) -> String {
        let outline = Syntax::parse(language, code).outline();
        let last = outline
            .iter()
            .rfind(|it| matches!(it.kind, Kind::Function | Kind::Type) || code[it.span.clone()].contains("export"));
        let is_library = outline.iter().any(|it| self.request.names().contains(&it.name.as_str()));
        last.filter(|_| is_library && language.has_grammar())
            .map_or(code, |last| &code[..last.span.end])
            .trim()
            .to_owned()
    }

    /// Rust compiles no file that its parent does not declare.
    fn declared(&self, mut patch: Patch, path: &ProjectPath) -> Guided<Patch> {
        let is_module = |name: &&str| !path.is_test() && !["mod", "lib", "main"].contains(name);
        let Some(module) = path.file_name().strip_suffix(".rs").filter(is_module) else { return Ok(patch) };
        let folder = path.folder();
        for parent in ["mod.rs", "lib.rs", "main.rs"].into_iter().filter_map(|name| folder.join(name)) {
            let text = &self.files.source(&parent)?.text;
            if let Some(last) =
                text.lines().rfind(|line| line.ends_with(';') && line.trim_start_matches("pub ").starts_with("mod "))
            {
                let keyword = if last.starts_with("pub") { "pub mod" } else { "mod" };
                patch.insert(parent, text.replacen(last, &format!("{last}\n{keyword} {module};"), 1));
                break;
            }
        }
        Ok(patch)
    }
}
