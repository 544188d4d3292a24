//! Distinguishes references to a definition, a member or a local from unrelated uses of the same name.

use kinglet_base::ProjectPath;
use kinglet_index::looks_like_code;
use kinglet_lang::{Family, Import, Mention, MentionRole, line_end, line_start};
use lazy_regex::regex_is_match;

use super::modules::{is_from, is_index, is_internal, stem};
use super::scopes::{Scopes, final_name, is_variable, open_bracket, receiver};
use super::target::Target;
use crate::draft::Draft;
use crate::edit::names::contains_word;

/// Members of the built-in types, which anything may have.
const COMMON_MEMBERS: &str = "add append clear close copy count extend filter find format get has index insert items \
    join keys len length map match name next open parse path pop push read remove replace search set size sort split \
    start strip test type update value values write";
const OWN_RECEIVERS: [&str; 4] = ["self", "this", "cls", "Self"];

/// Whether a mention refers to the target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Yes,
    No,
    /// It depends on a type that the text does not show.
    Unsure,
}

impl From<bool> for Verdict {
    fn from(is_reference: bool) -> Self {
        if is_reference { Self::Yes } else { Self::No }
    }
}

/// Judges the mentions of a [`Target`]'s name in one file.
pub struct References<'r> {
    draft: &'r Draft<'r>,
    pub target: &'r Target,
    pub name: &'r str,
    pub file: &'r Scopes,
    imports: Vec<Import>,
}

impl<'r> References<'r> {
    pub fn new(draft: &'r Draft<'r>, target: &'r Target, name: &'r str, file: &'r Scopes) -> Self {
        let imports = file.source.syntax().imports().into_iter().flat_map(|(_, imports)| imports).collect();
        Self { draft, target, name, file, imports }
    }

    pub fn judge(&self, mention: &Mention) -> Verdict {
        match self.target {
            Target::Global { home, rivals } => self.means_global(mention, home, rivals).into(),
            Target::Member { owners, rivals, .. } if mention.is_member => self.judge_access(mention, owners, rivals),
            Target::Member { owners, is_keyword, .. } => self.declares_member(mention, owners, *is_keyword).into(),
            Target::Local { callee, .. } if mention.role == MentionRole::Label => {
                (self.file.source.language.is_python() && Some(self.name_before_bracket(mention)) == callee.as_deref())
                    .into()
            }
            Target::Local { home, starts, .. } => {
                let is_bound = self.file.binder(mention).is_some_and(|function| starts.contains(&function.span.start));
                (*home == self.file.source.path && is_bound).into()
            }
        }
    }

    /// Whether `import` could bring in the top-level target, directly or through the package's index.
    pub fn reaches(&self, import: &Import) -> bool {
        let Target::Global { home, rivals } = self.target else { return false };
        let path = &self.file.source.path;
        if is_from(path, import, home) {
            return true;
        }
        if rivals.iter().any(|rival| is_from(path, import, rival)) {
            return false;
        }
        if rivals.is_empty() {
            return is_internal(self.draft, path, import) || self.is_own_package(import);
        }
        let mut indexes = self.draft.map.files().iter().filter(|index| is_index(index) && is_from(path, import, index));
        indexes.any(|index| {
            let imports = self.draft.source(index).map(|source| source.syntax().imports()).unwrap_or_default();
            imports.iter().flat_map(|(_, all)| all).any(|inner| inner.name == self.name && is_from(index, inner, home))
        })
    }

    /// Whether `import` names the project as its users would. Rust's and Go's are judged by the compiler afterwards.
    fn is_own_package(&self, import: &Import) -> bool {
        let root = import.module.split('/').next().unwrap_or_default();
        match self.file.source.language.family() {
            Family::Python => false,
            Family::JavaScript => {
                let manifest = ProjectPath::new("package.json").and_then(|path| self.draft.source(&path).ok());
                manifest.is_some_and(|manifest| manifest.text.contains(&format!("\"name\": \"{root}\"")))
            }
            _ => !["std", "core", "alloc"].contains(&root),
        }
    }

    fn means_global(&self, mention: &Mention, home: &ProjectPath, rivals: &[ProjectPath]) -> bool {
        let source = &self.file.source;
        let family = source.language.family();
        let is_imported = self.imports.iter().any(|import| import.name == self.name && self.reaches(import));
        if mention.role == MentionRole::Imported {
            let is_module_part =
                family == Family::Python && regex_is_match!(r"^[\w.]* import\b", &source.text[mention.span.end..]);
            return is_imported && !is_module_part;
        }
        if mention.is_member {
            return self.is_member_of_home(mention, home);
        }
        let is_in_scope = source.path == *home
            || (family == Family::Go && source.path.folder() == home.folder())
            || (matches!(family, Family::C | Family::Java) && rivals.is_empty())
            || self.imports.iter().any(|import| {
                ((import.name == self.name && import.local == self.name) || import.local == "*") && self.reaches(import)
            });
        let is_member_declaration = mention.role == MentionRole::Binding
            && self.file.functions_around(&mention.span).next().is_none()
            && self.file.type_at(mention.span.start).is_some_and(|owner| owner != self.name);
        is_in_scope
            && !rivals.contains(&source.path)
            && is_variable(mention)
            && !is_member_declaration
            && self.file.binder(mention).is_none()
    }

    /// Whether `mention` is reached through the module that defines it, as in `util.load`.
    fn is_member_of_home(&self, mention: &Mention, home: &ProjectPath) -> bool {
        let source = &self.file.source;
        let before = &source.text[..mention.span.start];
        let object = receiver(&source.text, mention.span.start);
        let is_module_of_home = object == stem(home) || object == home.folder().file_name();
        match source.language.family() {
            Family::Rust => {
                let is_module = is_module_of_home || ["crate", "super", "self"].contains(&object);
                let is_distinct = looks_like_code(self.name) && !self.target.has_rivals();
                before.ends_with("::") && (is_module || (is_distinct && !object.starts_with(char::is_uppercase)))
            }
            Family::Go => is_module_of_home,
            _ if object == "exports" => source.path == *home || is_index(&source.path),
            _ if regex_is_match!(r#"require\(['"]\.[^()]*\)\.$"#, &before[line_start(before, before.len())..]) => {
                !self.target.has_rivals()
            }
            _ => self.imports.iter().any(|import| {
                let is_module =
                    import.name.is_empty() || import.name == stem(home) || import.name == home.folder().file_name();
                let is_object = import.local == object || import.module.rsplit('/').next() == Some(object);
                is_module && is_object && self.reaches(import)
            }),
        }
    }

    fn judge_access(&self, mention: &Mention, owners: &[String], rivals: &[String]) -> Verdict {
        let source = &self.file.source;
        let object = receiver(&source.text, mention.span.start);
        let is_library = |import: &Import| {
            import.local == object && import.name.is_empty() && !is_internal(self.draft, &source.path, import)
        };
        if mention.role == MentionRole::Imported || self.imports.iter().any(is_library) {
            return Verdict::No;
        }
        let enclosing = self.file.type_at(mention.span.start).filter(|_| OWN_RECEIVERS.contains(&object));
        let is_instance = |owner: &String| match enclosing {
            Some(enclosing) => enclosing == owner,
            None => self.is_instance(mention, object, owner),
        };
        let is_common = contains_word(COMMON_MEMBERS, self.name);
        match (owners.iter().any(is_instance), rivals.iter().any(is_instance)) {
            (true, false) => Verdict::Yes,
            (false, true) => Verdict::No,
            _ if rivals.is_empty() && !is_common => Verdict::Yes,
            _ => Verdict::Unsure,
        }
    }

    /// Whether the text shows that `object`, whose member `mention` is, has the type `owner`.
    fn is_instance(&self, mention: &Mention, object: &str, owner: &str) -> bool {
        let text = &self.file.source.text;
        if object.is_empty() {
            let call = mention.span.start.checked_sub(").".len()).and_then(|closing| open_bracket(text, closing));
            return call.is_some_and(|opening| final_name(&text[..opening]) == owner);
        }
        let around =
            self.file.definition_at(mention.span.start).map_or("", |definition| self.file.text(&definition.span));
        let declarations =
            [" = ", " = new ", ": ", ": &", ": &mut ", " *", " "].map(|joint| format!("{object}{joint}{owner}"));
        object.replace('_', "").eq_ignore_ascii_case(owner)
            || declarations.iter().any(|form| contains_word(around, form))
    }

    /// Whether `mention`, which follows no dot, declares the member or gives it a value in a constructor.
    fn declares_member(&self, mention: &Mention, owners: &[String], is_keyword: bool) -> bool {
        let is_owner = |name: &str| owners.iter().any(|owner| owner == name);
        let is_in_owner = self.file.type_at(mention.span.start).is_some_and(is_owner);
        if is_in_owner && self.file.functions_around(&mention.span).next().is_none() {
            return mention.role != MentionRole::Label || !self.file.source.language.is_python();
        }
        let constructed = self.name_before_bracket(mention);
        let is_constructed = is_owner(constructed) || (is_in_owner && ["Self", "cls"].contains(&constructed));
        let is_label =
            mention.role == MentionRole::Label || self.file.source.text[mention.span.end..].starts_with(": ");
        is_keyword && is_constructed && (is_label || self.is_shorthand(mention))
    }

    fn name_before_bracket(&self, mention: &Mention) -> &str {
        let text = &self.file.source.text;
        open_bracket(text, mention.span.start).map_or("", |opening| final_name(text[..opening].trim_end()))
    }

    /// Whether `mention` is both a key and a variable, as in `{ name }`.
    pub fn is_shorthand(&self, mention: &Mention) -> bool {
        let text = &self.file.source.text;
        let after = text[mention.span.end..].trim_start();
        let has_default = mention.role == MentionRole::Binding && after.starts_with("= ");
        let is_item = text[..mention.span.start].trim_end().ends_with(['{', ','])
            && (after.starts_with(['}', ',']) || has_default);
        let opening =
            open_bracket(text, mention.span.start).filter(|&opening| is_item && text[opening..].starts_with('{'));
        let Some(opening) = opening else { return false };
        let line = &text[line_start(text, opening)..opening];
        match self.file.source.language.family() {
            Family::JavaScript => {
                regex_is_match!(r"(?:[(\[]|[,:?|=] |\b(?:return|const|let|var|default) |^\s*)$", line)
            }
            Family::Rust => {
                final_name(line.trim_end()).starts_with(char::is_uppercase)
                    && !regex_is_match!(r"\b(?:fn|if|enum) ", line)
            }
            _ => false,
        }
    }

    /// Whether the name at `start`, inside a string, is looked up by the program.
    pub fn is_looked_up(&self, start: usize) -> bool {
        let text = &self.file.source.text;
        let line = &text[line_start(text, start)..line_end(text, start)];
        let is_whole =
            text[..start].ends_with(['"', '\'', '.']) && text[start + self.name.len()..].starts_with(['"', '\'']);
        let is_reflection = regex_is_match!(r"attr\(|patch(?:\.object)?\(|__slots__|spyOn\(|stub\(", line);
        let is_annotation = self.name.starts_with(char::is_uppercase)
            && self.name.contains(char::is_lowercase)
            && self.file.source.language.is_python()
            && regex_is_match!(r#"(?:-> |\w: |[A-Z]\w+\[)["']$"#, &text[line_start(text, start)..start]);
        is_whole && (is_reflection || is_annotation) && !self.target.has_rivals()
    }
}
