//! Writes a file that does not exist yet.

use kinglet_base::ProjectPath;
use kinglet_lang::{Definition, DefinitionKind, Family, Language, Syntax};

use super::place::language_name;
use super::prompting::{Blank, rank_samples};
use super::{Guide, GuideResult, ProposedChange};
use crate::edit::Patch;
use crate::verify::is_prose;

/// The model has this many tokens for a file of code or data.
const FILE_TOKENS: usize = 320;
/// The token limit for a prose file. Generation cannot stop at a code fence, since prose may contain fences, so the
/// limit allows for the model's remarks after the file.
const PROSE_TOKENS: usize = 560;
/// The model writes this many files in each round.
const SAMPLES: usize = 6;
const MAX_ROUNDS: u32 = 5;
/// The model is told of at most this many files at the top of the project.
const MAX_LISTED_FILES: usize = 12;

impl Guide<'_, '_> {
    /// Samples the whole of the file at `path`, and offers the likeliest one that holds up.
    pub(super) fn new_file(&mut self, path: &ProjectPath) -> GuideResult<ProposedChange> {
        self.report_decided(format!("Writing {path}"));
        let language = language_name(path);
        let blank = self.file_blank(path, &language);
        let offer = self.run_rounds(MAX_ROUNDS, |guide, round| guide.new_file_round(path, &blank, round))?;
        offer.ok_or_else(|| self.all_rejected(path))
    }

    fn file_blank<'b>(&self, path: &ProjectPath, language: &'b str) -> Blank<'b> {
        let task = format!(
            include_str!("../../prompts/new_file.txt"),
            project = self.describe_project_for(path),
            request = self.request.brief,
            path = path
        );
        // Starting an ignore file with `#` makes the model write a conventional one, rather than copy the request's
        // list.
        let is_ignore_file = path.file_name().starts_with('.') && path.file_name().ends_with("ignore");
        Blank {
            task,
            language,
            context: String::new(),
            opening: if is_ignore_file { "#".to_owned() } else { String::new() },
            below: None,
            is_definition: false,
            is_prose: is_prose(path),
            max_tokens: if is_prose(path) { PROSE_TOKENS } else { FILE_TOKENS },
        }
    }

    /// Lists the project's top-level files, as context for a new file that is not code, such as a README.
    fn describe_project_for(&self, path: &ProjectPath) -> String {
        let top_level = self.resources.map.files().iter().map(ProjectPath::as_str).filter(|file| !file.contains('/'));
        let listed = top_level.take(MAX_LISTED_FILES).collect::<Vec<_>>().join(", ");
        if Language::of_file(path).has_grammar() || listed.is_empty() {
            return String::new();
        }
        format!("The project has {listed}.\n")
    }

    fn new_file_round(&mut self, path: &ProjectPath, blank: &Blank, round: u32) -> GuideResult<Option<ProposedChange>> {
        self.report_doing("Writing candidates");
        let language = Language::of_file(path);
        let mut samples = self.fill_blank(blank, SAMPLES, round)?;
        for sample in &mut samples {
            sample.text = self.without_usage_examples(language, &sample.text);
        }
        let candidates = rank_samples(samples, |code| self.request.coverage(code));
        for code in candidates {
            if self.buries_requested_name(language, &code) {
                self.resources.trials.reject("did not define what was asked for");
                continue;
            }
            let Some(text) = self.check_statically(path, format!("{code}\n"))? else { continue };
            if text.trim().is_empty() {
                continue;
            }
            let mut patch = Patch::from([(path.clone(), text)]);
            self.declare_rust_module(path, &mut patch)?;
            if let Some(offer) = self.verify(&patch)? {
                return Ok(Some(offer));
            }
        }
        Ok(None)
    }

    /// Whether `code` nests a definition that the request names inside a class or module that it does not name.
    fn buries_requested_name(&self, language: Language, code: &str) -> bool {
        // Java has no functions outside a class.
        if language.family() == Family::Java {
            return false;
        }
        let names = self.request.names();
        let outline = Syntax::parse(language, code).outline();
        outline.iter().any(|definition| {
            let has_unrequested_owner = definition.owner.as_ref().is_some_and(|owner| !self.request.has_word(owner));
            names.contains(&definition.name.as_str()) && has_unrequested_owner
        })
    }

    /// Truncates a library after its last definition. Models tend to append usage examples, which would run whenever
    /// the module is loaded.
    fn without_usage_examples(&self, language: Language, code: &str) -> String {
        let outline = Syntax::parse(language, code).outline();
        let names = self.request.names();
        let is_library =
            language.has_grammar() && outline.iter().any(|definition| names.contains(&definition.name.as_str()));
        let belongs_in_library = |definition: &Definition| {
            matches!(definition.kind, DefinitionKind::Function | DefinitionKind::Type)
                || code[definition.span.clone()].contains("export")
        };
        let kept = match outline.iter().rfind(|definition| belongs_in_library(definition)) {
            Some(last) if is_library => &code[..last.span.end],
            _ => code,
        };
        kept.trim().to_owned()
    }

    /// Adds a `mod` line for `path` to `patch`, since Rust compiles no file that its parent does not declare.
    fn declare_rust_module(&self, path: &ProjectPath, patch: &mut Patch) -> GuideResult<()> {
        let Some(module) = path.file_name().strip_suffix(".rs") else { return Ok(()) };
        if path.is_test() || matches!(module, "mod" | "lib" | "main") {
            return Ok(());
        }
        let folder = path.folder();
        for parent in ["mod.rs", "lib.rs", "main.rs"].into_iter().filter_map(|name| folder.join(name)) {
            let source = self.files.source(&parent)?;
            if let Some(text) = with_module_declared(&source.text, module) {
                patch.insert(parent, text);
                break;
            }
        }
        Ok(())
    }
}

/// Declares `module` after the last module in `text`, with the same visibility. Returns `None` if `text` declares none.
fn with_module_declared(text: &str, module: &str) -> Option<String> {
    let last = text.lines().rfind(|line| line.ends_with(';') && line.trim_start_matches("pub ").starts_with("mod "))?;
    let keyword = if last.starts_with("pub") { "pub mod" } else { "mod" };
    Some(text.replacen(last, &format!("{last}\n{keyword} {module};"), 1))
}
