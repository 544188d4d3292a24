//! Proposes a file that does not exist yet.

use kinglet_base::ProjectPath;
use kinglet_lang::{Definition, DefinitionKind, Language, Syntax};

use super::Proposer;
use crate::draft::Draft;
use crate::edit::Patch;
use crate::error::RequestResult;
use crate::guided::place::language_name;
use crate::guided::tools::Tools;
use crate::prompting::Blank;
use crate::request::Request;
use crate::verify::is_prose;

/// The model has this many tokens for a file of code or data.
const FILE_TOKENS: usize = 320;
/// The token limit for a prose file. Generation cannot stop at a code fence, since prose may contain fences, so the
/// limit allows for the model's remarks after the file.
const PROSE_TOKENS: usize = 560;
/// The model writes this many files in each turn.
const SAMPLES: usize = 4;
const MAX_TURNS: u32 = 3;
/// The model is told of at most this many files at the top of the project.
const MAX_LISTED_FILES: usize = 12;

pub struct Files {
    path: ProjectPath,
    /// The names in the request, which the file may be meant to define.
    names: Vec<String>,
    blank: Blank,
    turn: u32,
}

impl Files {
    pub fn new(request: &Request, path: &ProjectPath, draft: &Draft) -> Self {
        let task = format!(
            include_str!("../../../prompts/new_file.txt"),
            project = describe_project_for(path, draft),
            request = request.brief,
            path = path
        );
        let is_prose = is_prose(path);
        let max_tokens = if is_prose { PROSE_TOKENS } else { FILE_TOKENS };
        let blank = Blank { task, language: language_name(path), is_prose, max_tokens, ..Blank::default() };
        Self { path: path.clone(), names: request.names().into_iter().map(str::to_owned).collect(), blank, turn: 0 }
    }

    /// Truncates a library after its last definition. Models tend to append usage examples, which would run whenever
    /// the module is loaded.
    fn without_usage_examples<'c>(&self, code: &'c str) -> &'c str {
        let language = Language::of_file(&self.path);
        let outline = Syntax::parse(language, code).outline();
        let is_library =
            language.has_grammar() && outline.iter().any(|definition| self.names.contains(&definition.name));
        let belongs_in_library = |definition: &Definition| {
            matches!(definition.kind, DefinitionKind::Function | DefinitionKind::Type)
                || code[definition.span.clone()].contains("export")
        };
        match outline.iter().rfind(|definition| belongs_in_library(definition)) {
            Some(last) if is_library => code[..last.span.end].trim(),
            _ => code.trim(),
        }
    }
}

impl Proposer for Files {
    fn propose(&mut self, draft: &Draft, tools: &mut Tools) -> RequestResult<Option<Vec<Patch>>> {
        if self.turn == MAX_TURNS {
            return Ok(None);
        }
        tools.doing("Writing candidates");
        let samples = tools.fill(&self.blank, SAMPLES, self.turn)?;
        self.turn += 1;
        let declaration = rust_declaration(&self.path, draft)?;
        let texts = samples.iter().map(|sample| self.without_usage_examples(sample)).filter(|text| !text.is_empty());
        let files = texts.map(|text| (self.path.clone(), format!("{text}\n")));
        Ok(Some(files.map(|file| declaration.clone().into_iter().chain([file]).collect()).collect()))
    }
}

/// Lists the project's top-level files, as context for a new file that is not code, such as a README.
fn describe_project_for(path: &ProjectPath, draft: &Draft) -> String {
    let top_level = draft.map.files().iter().map(ProjectPath::as_str).filter(|file| !file.contains('/'));
    let listed = top_level.take(MAX_LISTED_FILES).collect::<Vec<_>>().join(", ");
    if Language::of_file(path).has_grammar() || listed.is_empty() {
        return String::new();
    }
    format!("The project has {listed}.\n")
}

/// Returns the parent of the module at `path` with a `mod` line for it, since Rust compiles no undeclared file.
fn rust_declaration(path: &ProjectPath, draft: &Draft) -> RequestResult<Option<(ProjectPath, String)>> {
    let Some(module) = path.file_name().strip_suffix(".rs") else { return Ok(None) };
    if path.is_test() || matches!(module, "mod" | "lib" | "main") {
        return Ok(None);
    }
    let folder = path.folder();
    for parent in ["mod.rs", "lib.rs", "main.rs"].into_iter().filter_map(|name| folder.join(name)) {
        if let Some(text) = with_module_declared(&draft.source(&parent)?.text, module) {
            return Ok(Some((parent, text)));
        }
    }
    Ok(None)
}

/// Declares `module` after the last module in `text`, with the same visibility. Returns `None` if `text` declares none.
fn with_module_declared(text: &str, module: &str) -> Option<String> {
    let last = text.lines().rfind(|line| line.ends_with(';') && line.trim_start_matches("pub ").starts_with("mod "))?;
    let keyword = if last.starts_with("pub") { "pub mod" } else { "mod" };
    Some(text.replacen(last, &format!("{last}\n{keyword} {module};"), 1))
}
