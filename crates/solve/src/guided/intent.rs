//! Decides what a request asks for. The model gives its opinion, and what the request names in the project corrects it.

use kinglet_index::Region;
use kinglet_lang::{Kind, Language};
use kinglet_model::Passage;
use kinglet_workspace::ProjectPath;

use super::asking::after_examples;
use super::request::is_name;
use super::{Guide, Guided};

const LABELS: &str = "question uses talk change add function file test rename delete constant repair";
/// In nats.
const HUNCH: f32 = 1.5;
const LABEL_TOKENS: usize = 24;
const DATA_EXTENSIONS: &str = "json yaml yml toml ini cfg md txt rst html css sql xml csv example conf";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Intent {
    /// Not about the project.
    Talk,
    Question,
    Uses(String),
    /// Make the failing tests pass.
    Repair,
    Change,
    /// One more of something that the code has several of, such as a flag or a route.
    Addition,
    /// A new function or method, with its name if the request gives one.
    Definition(Option<String>),
    NewFile(ProjectPath),
    Tests(Option<ProjectPath>),
    Rename {
        old: String,
        new: String,
    },
    Delete(Region),
    Constant {
        name: String,
        value: String,
    },
}

impl Intent {
    /// Whether the user may be asked which of several places is meant.
    pub fn needs_one_place(&self) -> bool {
        matches!(self, Self::Change | Self::Addition | Self::Tests(_))
    }
}

impl Guide<'_, '_> {
    pub fn intent(&mut self) -> Guided<Intent> {
        self.doing("Reading the request");
        let brief = self.request.brief.clone();
        let (map, question_end) =
            (self.means.map, ["? ", "?\n", "？"].iter().filter_map(|it| format!("{brief} ").find(it)).min());
        let (asks, mut known, mut unknown) = (question_end.is_some(), Vec::new(), Vec::new());
        let names = Vec::from_iter(self.request.names().into_iter().map(str::to_owned));
        for name in &names {
            if self.exact_symbols(name)?.is_empty() { &mut unknown } else { &mut known }.push(name.as_str());
        }
        // What follows a question says how to answer it, and reads like an order.
        let asked = question_end.map_or(brief.clone(), |end| format!("{}?", &brief[..end]));
        // A name that comes with its parameters is being defined, unless the old one comes with them too.
        let has_parameters = |name: &&str| brief.split(&format!("{name}(")).skip(1).any(|rest| !rest.starts_with(')'));
        let defines = unknown.iter().any(has_parameters) && !known.iter().any(has_parameters);
        let hunch = if asks {
            "question"
        } else if (known.len(), unknown.len()) == (1, 1) && !defines {
            "rename"
        } else {
            "change"
        };
        let reply = self.labelled(&asked, hunch)?;
        let words = Vec::from_iter(reply.split(|c: char| c != '_' && !c.is_alphanumeric()).filter(|it| !it.is_empty()));
        let label = words.first().map_or(String::new(), |label| label.to_lowercase());
        let given = Vec::from_iter(words.iter().skip(1).copied().filter(|word| self.request.has_word(word)));
        let symbol = given.iter().chain(&known).find_map(|name| self.exact_symbols(name).ok()?.into_iter().next());
        let is_called =
            |name: &&str| self.request.tokens().any(|(token, is_called)| is_called && token.ends_with(name));
        let new_name = unknown.iter().copied().find(is_called).or(unknown.first().copied()).map(str::to_owned);
        let (is_traced, new_file) = (!map.frames(&self.request.text).is_empty(), self.new_path());
        let names_files = !map.files_in_text(&brief).is_empty();

        Ok(match (label.as_str(), symbol) {
            ("uses", Some(symbol)) => Intent::Uses(symbol.full_name()),
            ("talk", None) if !names_files && !is_traced && new_file.is_none() => Intent::Talk,
            ("question" | "uses" | "talk", _) if asks || !is_traced => Intent::Question,
            ("rename", _) if !defines && let Some([old, new]) = renaming(&given, &known, &unknown) => {
                Intent::Rename { old, new }
            }
            ("delete", Some(symbol)) if given.contains(&symbol.name.as_str()) && self.is_all_that_is_named(&symbol) => {
                Intent::Delete(symbol)
            }
            ("test", _) => {
                let named = map.files_in_text(&brief).into_iter().find(|path| path.is_test()).cloned();
                Intent::Tests(new_file.or(named))
            }
            (_, Some(_)) if new_file.as_ref().is_some_and(ProjectPath::is_test) => Intent::Tests(new_file),
            _ if let Some(path) = new_file
                .filter(|path| !is_traced && (label == "file" || !names_files || path.as_str().contains('/'))) =>
            {
                Intent::NewFile(path)
            }
            ("repair", None) if !is_traced => Intent::Repair,
            ("constant", _) if let Some(intent) = self.constant(&unknown) => intent,
            ("function", _) => Intent::Definition(new_name),
            ("add" | "file" | "rename", _) if unknown.iter().any(is_called) => Intent::Definition(new_name),
            ("add" | "file", _) => Intent::Addition,
            _ if !asks && self.request.marks().iter().any(|mark| mark.starts_with("--")) && label != "change" => {
                Intent::Addition
            }
            ("change" | "delete" | "repair", _) => Intent::Change,
            _ if asks => Intent::Question,
            _ => Intent::Change,
        })
    }

    /// The model's label, and the names after it. Where it can say how sure it is, a made-up label gives way to a
    /// real one, and a close call to `hunch`, which comes from the request's form.
    fn labelled(&mut self, text: &str, hunch: &str) -> Guided<String> {
        let messages = after_examples(include_str!("../../prompts/intent.txt"), text);
        let reply = self.short_reply(messages.clone(), LABEL_TOKENS)?.replacen("method", "function", 1);
        let is_label = |word: &str| LABELS.split(' ').any(|label| label == word);
        let is_settled =
            reply.split(' ').next().is_some_and(|label| is_label(label) && (label, hunch) != ("change", "rename"));
        let Some(scorer) = self.means.model.scorer().filter(|_| !is_settled) else { return Ok(reply) };
        let scores =
            scorer.score(&Passage { messages, prefill: String::new(), text: "?".to_owned() }, self.means.cancel)?;
        let labels = scores.into_iter().take(1).flat_map(|token| token.alternatives).filter(|it| is_label(&it.text));
        let odds = labels.map(|it| (it.logprob + f32::from(it.text == hunch) * HUNCH, it.text));
        Ok(odds.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(reply, |(_, label)| label))
    }

    /// Those in code, in this letter case.
    pub(super) fn exact_symbols(&self, name: &str) -> Guided<Vec<Region>> {
        let symbols = self.means.map.symbols(name)?.into_iter();
        Ok(symbols.filter(|symbol| name.ends_with(&symbol.name) && symbol.kind != Kind::Entry).collect())
    }

    /// Not so for a request to remove something from it.
    fn is_all_that_is_named(&self, symbol: &Region) -> bool {
        let is_other =
            |mark: &&str| !mark.contains(&symbol.name) && *mark != symbol.owner && *mark != symbol.path.file_name();
        !self.request.marks().iter().any(is_other)
    }

    fn constant(&self, unknown: &[&str]) -> Option<Intent> {
        let is_capitals = |word: &&str| word.len() > 2 && is_name(word) && *word == word.to_uppercase();
        let name = unknown.first().copied().or(self.request.tokens().map(|(token, _)| token).find(is_capitals))?;
        let quoted = self.request.quoted().into_iter().filter(|text| *text != name);
        let value = quoted.chain(self.request.numbers()).next()?;
        Some(Intent::Constant { name: name.to_owned(), value: value.to_owned() })
    }

    /// A file that the request names, and the project lacks.
    fn new_path(&self) -> Option<ProjectPath> {
        let is_file = |path: &ProjectPath| {
            let (name, extension) = (path.file_name(), path.extension());
            // Node.js and the like are no files.
            let is_product = !path.as_str().contains('/') && extension == "js" && name.starts_with(char::is_uppercase);
            let is_known = Language::of(&extension).is_some() || DATA_EXTENSIONS.split(' ').any(|it| it == extension);
            let is_dotted = name.starts_with('.') && name.len() > 4 && !name.contains(char::is_uppercase);
            is_known && !is_product && !name.starts_with('.') || is_dotted || ["Dockerfile", "Makefile"].contains(&name)
        };
        let is_absent = |token: &&str| {
            let is_elsewhere = !token.contains('/') && !self.means.map.files_named(token).is_empty();
            !token.starts_with('/') && !is_elsewhere && !self.files.workspace.root().join(token).exists()
        };
        let tokens = self.request.tokens().filter(|(_, is_called)| !is_called).map(|(token, _)| token);
        let first = tokens.filter(|token| ProjectPath::new(token).is_some_and(|path| is_file(&path))).find(is_absent);
        self.files.workspace.confine(first?)
    }
}

/// The old name and the new one.
fn renaming(given: &[&str], known: &[&str], unknown: &[&str]) -> Option<[String; 2]> {
    match (given, known, unknown) {
        (_, [old], [new]) | ([old, new], ..) => {
            (old != new && is_name(new)).then(|| [old, new].map(|name| name.to_string()))
        }
        _ => None,
    }
}
