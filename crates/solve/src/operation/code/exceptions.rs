//! Finds what an operation must leave alone: what the request excepts, and files that nobody edits by hand.

use kinglet_base::ProjectPath;
use kinglet_lang::Span;
use lazy_regex::{Lazy, Regex, lazy_regex, regex_is_match};

use crate::draft::Draft;
use crate::edit::names::contains_word;
use crate::project::SourceFile;
use crate::request::{Cue, Request};

/// A notice that a file is generated is looked for in this many lines at its top.
const HEADER_LINES: usize = 8;
/// Code with a longer line than this is minified.
const MAX_HANDWRITTEN_LINE_BYTES: usize = 2000;
const COPIED_FOLDERS: [&str; 8] =
    ["dist", "vendor", "_vendor", "vendored", "third_party", "node_modules", "generated", "__generated__"];
const DOCUMENT_EXTENSIONS: [&str; 5] = ["md", "mdx", "markdown", "rst", "adoc"];

/// What comes before the things that are excepted.
static SPARES_NEXT: Cue = Cue::new(
    "leave, leaving, keep, keeping, except, excluding, but not, not in, not the, skip, ignore, other than, apart from, \
     don't, do not, never, without, no need to, hands off, excepto, salvo, no toques, exceto, sauf, ne touche pas, außer, \
     кроме, не трогай*, 除了, 不要",
);
/// What comes after them.
static SPARES_PREVIOUS: Cue = Cue::new(
    "stay, stays, remain, remains, can stay, untouched, unchanged, off limits, is generated, is vendored, is fine, \
     must not, shouldn't, should not, bleibt, reste, queda, fica, остаётся, 保留, 以外",
);
/// What shows that a clause gives a reason or asks for something to be kept right, and not to be left alone.
static UPKEEP: Cue = Cue::new(
    "pass*, green, working, in sync, up to date, break*, forget*, miss, don't support, not support, don't use",
);
static CLAUSE_END: Lazy<Regex> =
    lazy_regex!(r"(?i)[.!?](?:\s|$)|[;\n—。]|\s-+\s|\B\)|\s\(|\b(?:alone|rename|delete|remove|update|move)\s+(?-u:\b)");
static DOCUMENTS: Cue = Cue::new("docs, documentation, documentación, doku*, документаци*, 文档");
static TESTS: Cue = Cue::new("tests, test files, test suite");
static COMMENTS: Cue = Cue::new("comments, docstrings");
static CHANGELOG: Cue = Cue::new("change*, history*, news*, release*, migrat*, upgrad*, whatsnew*");
static GENERATED_NOTICE: Lazy<Regex> = lazy_regex!(
    r"(?i)@generated|auto-?generated|automatically generated|do not (?:edit|modify)|(?:file|code|module) (?:is |was )?generated|^\W*generated (?:by|from|with|file|code)"
);

/// The parts of a request that say what to leave alone.
pub struct Exceptions {
    /// Those parts, a line each.
    text: String,
    spared_files: Vec<ProjectPath>,
    wanted_files: Vec<ProjectPath>,
}

impl Exceptions {
    pub fn of(request: &Request, draft: &Draft) -> Self {
        let clauses: Vec<_> = excepting_clauses(request).into_iter().map(|span| &request.brief[span]).collect();
        let text = clauses.join("\n");
        let spared_files: Vec<_> = draft.map.files_in_text(&text).into_iter().cloned().collect();
        let named = draft.map.files_in_text(&request.brief).into_iter();
        let wanted_files = named.filter(|path| !spared_files.contains(path)).cloned().collect();
        Self { text, spared_files, wanted_files }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn has_name(&self, name: &str) -> bool {
        contains_word(&self.text, name)
    }

    pub fn has_comments(&self) -> bool {
        COMMENTS.is_in(&self.text)
    }

    /// Says why `source` must not be edited, in words that can follow its path.
    pub fn reason_to_spare(&self, source: &SourceFile) -> Option<&'static str> {
        let path = &source.path;
        if self.has_file(path) {
            Some("which you asked to leave alone")
        } else if self.wanted_files.contains(path) {
            None
        } else if is_generated(source) {
            Some("which is generated or vendored")
        } else if !source.language.has_grammar() && path.as_str().split('/').any(|part| CHANGELOG.opens(part)) {
            Some("which records the past")
        } else {
            None
        }
    }

    pub fn has_file(&self, path: &ProjectPath) -> bool {
        let folder = path.folder();
        let is_named_folder = |name: &str| {
            let forms = [format!("{name}/ "), format!("{name} folder"), format!("{name} dir"), format!("the {name} ")];
            let text = format!("{} ", self.text.replace(['`', '\n', ','], " "));
            let forms = if name.ends_with('s') { &forms[..] } else { &forms[..3] };
            !name.is_empty() && forms.iter().any(|form| text.contains(form))
        };
        let is_readme = path.file_name().to_lowercase().starts_with("readme");
        self.spared_files.contains(path)
            || folder.as_str().split('/').any(is_named_folder)
            || (is_readme && self.text.to_lowercase().contains("readme"))
            || (is_document(path) && DOCUMENTS.is_in(&self.text))
            || (path.is_test() && TESTS.is_in(&self.text))
    }
}

/// Returns the spans of the request's brief that say what to leave alone.
pub fn excepting_clauses(request: &Request) -> Vec<Span> {
    let prose = &request.prose;
    let mut clauses = Vec::new();
    for cue in SPARES_NEXT.find_all(prose) {
        // The verb in "don't rename X" belongs to the exception, and a later one begins a new order.
        let end = CLAUSE_END.find_iter(&prose[cue.end..]).find(|end| end.start() > 1);
        clauses.push(cue.start..end.map_or(prose.len(), |end| cue.end + end.start()));
    }
    for cue in SPARES_PREVIOUS.find_all(prose) {
        let before = &prose[..cue.start];
        let ends = CLAUSE_END.find_iter(before).map(|end| end.end());
        let turns = [", ", " but "].into_iter().filter_map(|turn| Some(before.rfind(turn)? + turn.len()));
        clauses.push(ends.chain(turns).max().unwrap_or(0)..cue.end);
    }
    clauses.retain(|clause| !UPKEEP.is_in(&prose[clause.clone()]));
    clauses
}

pub fn is_document(path: &ProjectPath) -> bool {
    DOCUMENT_EXTENSIONS.contains(&path.extension().as_str())
        || path.as_str().starts_with("docs/") && path.extension() == "txt"
}

/// Whether the file is written by a tool, or copied from another project.
pub fn is_generated(source: &SourceFile) -> bool {
    let is_copied = source.path.folder().as_str().split('/').any(|folder| COPIED_FOLDERS.contains(&folder));
    let has_long_line = source.text.lines().any(|line| line.len() > MAX_HANDWRITTEN_LINE_BYTES);
    let is_minified = source.path.file_name().contains(".min.") || (source.language.has_grammar() && has_long_line);
    let is_metadata = regex_is_match!(r"^PKG-INFO$|[.-]lock(?:\.\w+)?$|^go\.sum$", source.path.file_name());
    is_copied
        || is_minified
        || is_metadata
        || source.text.lines().take(HEADER_LINES).any(|line| GENERATED_NOTICE.is_match(line))
}
