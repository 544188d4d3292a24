//! Classifies a request. The model suggests a label, which is then corrected using the symbols and files that the
//! request names.

use kinglet_base::ProjectPath;
use kinglet_index::Region;
use kinglet_lang::{DefinitionKind, Language};
use kinglet_model::{ChatRequest, Reply, ScoredToken};

use super::prompting::{few_shot_messages, side_request};
use super::request::is_identifier;
use super::{Guide, GuideResult};

/// The labels that the prompt teaches the model to give.
const LABELS: [&str; 12] =
    ["question", "uses", "talk", "change", "add", "function", "file", "test", "rename", "delete", "constant", "repair"];
/// The bonus, in nats, for the label that the request's form suggests.
const EXPECTED_LABEL_BONUS: f32 = 1.5;
/// The model has this many tokens for its label and the names after it.
const LABEL_TOKENS: usize = 24;
/// A word with one of these extensions is taken for a file, although it is not code.
const DATA_EXTENSIONS: [&str; 16] = [
    "json", "yaml", "yml", "toml", "ini", "cfg", "md", "txt", "rst", "html", "css", "sql", "xml", "csv", "example",
    "conf",
];
/// A shorter word that begins with a dot, such as `.py`, is not taken for a file.
const MIN_DOTFILE_BYTES: usize = 5;
/// A shorter word in capitals, such as `I`, is not taken for the name of a constant.
const MIN_CONSTANT_NAME_BYTES: usize = 3;

/// The kind of thing that a request asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Intent {
    /// The request is not about the project.
    Talk,
    /// Asks a question that the code can answer.
    Question,
    /// Asks where the symbol with this full name is used.
    Uses(String),
    /// Asks to make the failing tests pass.
    Repair,
    /// Asks to change code that exists.
    Change,
    /// Asks for one more of something that the code has several of, such as a flag or a route.
    Addition,
    /// Asks for a new function or method, with its name if the request gives one.
    Definition(Option<String>),
    /// Asks for a file at this path, which the project does not have yet.
    NewFile(ProjectPath),
    /// Asks for new tests, with the file to put them in if the request gives one.
    Tests(Option<ProjectPath>),
    /// Asks to rename something wherever it is used.
    Rename {
        /// The name that the code has now.
        old: String,
        /// The name that it should have.
        new: String,
    },
    /// Asks to remove this definition as a whole.
    Delete(Region),
    /// Asks to give a literal value a name.
    Constant {
        /// The name of the constant to declare.
        name: String,
        /// The number or the text to replace, without quotation marks.
        value: String,
    },
}

impl Intent {
    /// Whether the user may be asked which of several places is meant.
    pub fn needs_one_place(&self) -> bool {
        matches!(self, Self::Change | Self::Addition | Self::Tests(_))
    }
}

/// What the form of a request shows, before the model is asked.
struct RequestForm {
    /// The request up to its first question mark, if it has one.
    question: Option<String>,
    /// The names in the request that the project defines.
    known_names: Vec<String>,
    /// The names in the request that the project does not define.
    unknown_names: Vec<String>,
    /// Whether it spells out the signature of a function that does not exist yet.
    gives_new_signature: bool,
}

impl RequestForm {
    fn is_question(&self) -> bool {
        self.question.is_some()
    }

    fn expected_label(&self) -> &'static str {
        if self.is_question() {
            "question"
        } else if self.known_names.len() == 1 && self.unknown_names.len() == 1 && !self.gives_new_signature {
            "rename"
        } else {
            "change"
        }
    }
}

/// What the model takes a request for.
struct ModelOpinion {
    /// The first word of its reply, in lower case. It may be none of [`LABELS`].
    label: String,
    /// The words after the label, excluding any that do not occur in the request.
    names: Vec<String>,
}

impl Guide<'_, '_> {
    /// Decides what the request asks for, from the model's label and from what the request names.
    pub fn intent(&mut self) -> GuideResult<Intent> {
        self.report_doing("Reading the request");
        let form = self.request_form()?;
        let opinion = self.model_opinion(&form)?;
        Ok(self.choose_intent(&form, &opinion))
    }

    /// Returns the symbols in code that have `name`, in this letter case.
    pub(super) fn exact_symbols(&self, name: &str) -> GuideResult<Vec<Region>> {
        let symbols = self.resources.map.symbols(name)?.into_iter();
        Ok(symbols.filter(|symbol| name.ends_with(&symbol.name) && symbol.kind != DefinitionKind::Entry).collect())
    }

    fn request_form(&self) -> GuideResult<RequestForm> {
        let brief = self.request.brief.as_str();
        let mut known_names = Vec::new();
        let mut unknown_names = Vec::new();
        for name in self.request.names() {
            if self.exact_symbols(name)?.is_empty() {
                unknown_names.push(name.to_owned());
            } else {
                known_names.push(name.to_owned());
            }
        }
        // An unknown name written with parameters is a new definition. If a known name has parameters too, the request
        // may be a rename instead.
        let gives_new_signature = unknown_names.iter().any(|name| comes_with_parameters(brief, name))
            && !known_names.iter().any(|name| comes_with_parameters(brief, name));
        Ok(RequestForm { question: first_question(brief), known_names, unknown_names, gives_new_signature })
    }

    fn model_opinion(&mut self, form: &RequestForm) -> GuideResult<ModelOpinion> {
        // Text after a question usually says how to answer, and the model could mistake it for a request to edit.
        let text = form.question.as_ref().unwrap_or(&self.request.brief).clone();
        let reply = self.ask_for_label(&text, form.expected_label())?;
        let mut words = reply.split(|c: char| c != '_' && !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let label = words.next().unwrap_or_default().to_lowercase();
        let names = words.filter(|word| self.request.has_word(word)).map(str::to_owned).collect();
        Ok(ModelOpinion { label, names })
    }

    /// Returns the model's reply: a label, possibly followed by names.
    ///
    /// If the label is invalid, or is `change` where `expected` is `rename`, the likeliest valid label is chosen from
    /// the token probabilities instead, with a bonus for `expected`. That needs a model that exposes its probabilities.
    fn ask_for_label(&mut self, text: &str, expected: &str) -> GuideResult<String> {
        let messages = few_shot_messages(include_str!("../../prompts/intent.txt"), text);
        let request = ChatRequest { wants_logprobs: true, ..side_request(messages, LABEL_TOKENS) };
        let Reply { text, tokens, .. } = self.ask_model(&request)?;
        let reply = text.trim().lines().next().unwrap_or_default().replacen("method", "function", 1);
        let label = reply.split(' ').next().unwrap_or_default();
        let may_be_rename = label == "change" && expected == "rename";
        if LABELS.contains(&label) && !may_be_rename {
            return Ok(reply);
        }
        let likeliest = tokens.first().and_then(|first| likeliest_label(first, &text, expected));
        Ok(likeliest.map_or(reply, str::to_owned))
    }

    /// Corrects the model's opinion by what the request names. The first rule that applies decides.
    fn choose_intent(&self, form: &RequestForm, opinion: &ModelOpinion) -> Intent {
        let label = opinion.label.as_str();
        let mut names = opinion.names.iter().chain(&form.known_names);
        let symbol = names.find_map(|name| self.exact_symbols(name).ok()?.into_iter().next());
        let has_traceback = !self.resources.map.frames(&self.request.text).is_empty();
        let missing_file = self.missing_file();
        let named_files = self.resources.map.files_in_text(&self.request.brief);
        let is_wanted = |file: &ProjectPath| {
            !has_traceback && (label == "file" || named_files.is_empty() || file.as_str().contains('/'))
        };

        match (label, symbol) {
            ("uses", Some(symbol)) => Intent::Uses(symbol.full_name()),
            ("talk", None) if named_files.is_empty() && !has_traceback && missing_file.is_none() => Intent::Talk,
            ("question" | "uses" | "talk", _) if form.is_question() || !has_traceback => Intent::Question,
            ("rename", _) if let Some(rename) = rename_intent(form, opinion) => rename,
            ("delete", Some(symbol)) if opinion.names.contains(&symbol.name) && self.names_nothing_but(&symbol) => {
                Intent::Delete(symbol)
            }
            ("test", _) => {
                let named_test_file = named_files.iter().copied().find(|path| path.is_test()).cloned();
                Intent::Tests(missing_file.or(named_test_file))
            }
            (_, Some(_)) if missing_file.as_ref().is_some_and(ProjectPath::is_test) => Intent::Tests(missing_file),
            _ if let Some(file) = missing_file.clone().filter(is_wanted) => Intent::NewFile(file),
            ("repair", None) if !has_traceback => Intent::Repair,
            _ => self.choose_kind_of_edit(form, label),
        }
    }

    /// Decides among the intents that remain once the request is known not to be about a whole symbol or file.
    fn choose_kind_of_edit(&self, form: &RequestForm, label: &str) -> Intent {
        let called_name = form.unknown_names.iter().find(|name| self.is_written_as_call(name));
        let new_name = called_name.or(form.unknown_names.first()).cloned();
        let has_flag = self.request.code_tokens().iter().any(|token| token.starts_with("--"));
        match label {
            "constant" if let Some(constant) = self.constant_intent(form) => constant,
            "function" => Intent::Definition(new_name),
            "add" | "file" | "rename" if called_name.is_some() => Intent::Definition(new_name),
            "add" | "file" => Intent::Addition,
            "change" => Intent::Change,
            _ if has_flag && !form.is_question() => Intent::Addition,
            "delete" | "repair" => Intent::Change,
            _ if form.is_question() => Intent::Question,
            _ => Intent::Change,
        }
    }

    fn is_written_as_call(&self, name: &str) -> bool {
        self.request.tokens().any(|token| token.is_called && token.text.ends_with(name))
    }

    /// Whether the request names only `symbol`. A request that names more is probably asking to remove part of it.
    fn names_nothing_but(&self, symbol: &Region) -> bool {
        let means_symbol =
            |token: &str| token.contains(&symbol.name) || token == symbol.owner || token == symbol.path.file_name();
        self.request.code_tokens().into_iter().all(means_symbol)
    }

    /// Reads the name and the value of a new constant from the request, if it has both.
    fn constant_intent(&self, form: &RequestForm) -> Option<Intent> {
        let name = match form.unknown_names.first() {
            Some(name) => name.as_str(),
            None => self.request.tokens().map(|token| token.text).find(|word| is_constant_name(word))?,
        };
        let quoted = self.request.quoted().into_iter().filter(|text| *text != name);
        let value = quoted.chain(self.request.numbers()).next()?;
        Some(Intent::Constant { name: name.to_owned(), value: value.to_owned() })
    }

    /// Returns the first file that the request names and the project lacks.
    fn missing_file(&self) -> Option<ProjectPath> {
        let mut words = self.request.tokens().filter(|token| !token.is_called).map(|token| token.text);
        let missing = words.find(|word| looks_like_file(word) && self.is_missing_from_project(word))?;
        self.files.workspace.confine(missing)
    }

    fn is_missing_from_project(&self, file: &str) -> bool {
        let is_in_another_folder = !file.contains('/') && !self.resources.map.files_named(file).is_empty();
        !file.starts_with('/') && !is_in_another_folder && !self.files.workspace.root().join(file).exists()
    }
}

/// Returns `brief` up to and with the first question mark that ends a sentence.
fn first_question(brief: &str) -> Option<String> {
    let padded = format!("{brief} ");
    let end = ["? ", "?\n", "？"].iter().filter_map(|ending| padded.find(ending)).min()?;
    Some(format!("{}?", &brief[..end]))
}

fn comes_with_parameters(brief: &str, name: &str) -> bool {
    brief.split(&format!("{name}(")).skip(1).any(|after_bracket| !after_bracket.starts_with(')'))
}

/// Picks the best of the real labels that the model began `reply` with, or might have.
fn likeliest_label(first: &ScoredToken, reply: &str, expected: &str) -> Option<&'static str> {
    let written = (reply.get(first.span.clone())?, first.logprob);
    let alternatives = first.alternatives.iter().map(|other| (other.text.as_str(), other.logprob));
    let scored = alternatives.chain([written]).filter_map(|(token, logprob)| {
        let label = label_begun_by(token.trim())?;
        Some((label, logprob + if label == expected { EXPECTED_LABEL_BONUS } else { 0.0 }))
    });
    scored.max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(label, _)| label)
}

/// In some vocabularies a label is several tokens, and then its first counts if it begins no other label.
fn label_begun_by(token: &str) -> Option<&'static str> {
    let mut labels = LABELS.into_iter().filter(|label| token.len() > 1 && label.starts_with(token));
    labels.next().filter(|_| labels.next().is_none())
}

/// Reads the old name and the new one from the request's own names, or else from those that the model gave.
fn rename_intent(form: &RequestForm, opinion: &ModelOpinion) -> Option<Intent> {
    if form.gives_new_signature {
        return None;
    }
    let (old, new) = match (&form.known_names[..], &form.unknown_names[..], &opinion.names[..]) {
        ([old], [new], _) | (_, _, [old, new]) => (old, new),
        _ => return None,
    };
    (old != new && is_identifier(new)).then(|| Intent::Rename { old: old.clone(), new: new.clone() })
}

fn is_constant_name(word: &str) -> bool {
    word.len() >= MIN_CONSTANT_NAME_BYTES && is_identifier(word) && word == word.to_uppercase()
}

fn looks_like_file(word: &str) -> bool {
    let Some(path) = ProjectPath::new(word) else { return false };
    let name = path.file_name();
    if name.starts_with('.') {
        return name.len() >= MIN_DOTFILE_BYTES && !name.contains(char::is_uppercase);
    }
    let extension = path.extension();
    let has_known_extension = Language::of(&extension).is_some() || DATA_EXTENSIONS.contains(&extension.as_str());
    // Product names such as Node.js are not files.
    let is_product = !path.as_str().contains('/') && extension == "js" && name.starts_with(char::is_uppercase);
    (has_known_extension && !is_product) || matches!(name, "Dockerfile" | "Makefile")
}
