//! Has the model write one file, and keeps only what parses.

use kinglet_lang::{Kind, Language, Syntax};
use kinglet_model::reading::document_in;
use kinglet_model::{Finish, Message, Role, block_end, estimate_tokens};
use kinglet_solve::guided::language_name;
use kinglet_solve::verify::syntax_error;
use kinglet_solve::{Placeholder, code_in, indented, placeholders};
use kinglet_workspace::edit::indentation;
use kinglet_workspace::{ChangeSet, FileChange, ProjectPath};

use super::design;
use super::file_plan::Planned;
use super::studio::{BYTES_A_TOKEN, Studio};
use crate::chat::attach::{entry, shortened};
use crate::jobs::asking::Question;
use crate::providers::Providers;
use crate::session::Session;
use crate::stop::Stop;
use crate::tools::loses_key;

const TRIES: u32 = 4;
const TEMPERATURE: f32 = 0.5;
const MOST_FILLED: usize = 12;
const FENCE: &str = "```";

/// `None` if it was cut off. `begun` is how the file must begin, for a model that can go on from that.
pub fn code(
    session: &Session,
    providers: &mut Providers,
    question: &Question,
    path: &ProjectPath,
    begun: &str,
) -> Result<Option<String>, Stop> {
    let (mut question, can_prefill) = (question.clone(), providers.connect(session)?.info().can_prefill);
    // Prose has fences of its own.
    let is_prose = kinglet_solve::verify::is_prose(path);
    if can_prefill && !is_prose {
        question.request.prefill = format!("{FENCE}{}\n{begun}", language_name(path));
        question.request.stop = vec![format!("\n{FENCE}")];
    }
    question.request.draft_from = Some(String::new());
    let reply = question.ask(session, providers)?;
    let text = reply.text.trim_end();
    let code = if is_prose {
        document_in(text).to_owned()
    } else if question.request.prefill.is_empty() {
        code_in(text).to_owned()
    } else {
        format!("{begun}{}", text.split("\n```").next().unwrap_or(text))
    };
    Ok((reply.finish == Finish::Stop).then(|| format!("{}\n", code.trim_end())))
}

/// Why `text` cannot be the file.
pub fn fault(path: &ProjectPath, text: &str) -> Option<String> {
    let is_blank = text.trim().is_empty() && path.file_name() != "__init__.py";
    let change = FileChange { path: path.clone(), before: None, after: Some(text.into()) };
    syntax_error(&change).map(|error| error.detail).or(is_blank.then(|| "it was empty".to_owned()))
}

/// Puts the model's `text` in place of a file's, unless that loses what the model could not see.
pub fn rewritten(session: &Session, path: &ProjectPath, text: &str) -> Result<ChangeSet, Stop> {
    match design::read(session, path.as_str())? {
        Some(old) if loses_key(session, old.view(), text) => {
            Err(Stop::not_achieved(format!("{path} holds a key, which the new version would lose; edit it yourself")))
        }
        Some(old) if old.edited(text).is_none() => {
            Err(Stop::not_achieved(format!("{path} is not UTF-8, and the new version would damage it; convert it")))
        }
        _ => Ok(ChangeSet(vec![design::change(session, path.as_str(), text)?])),
    }
}

/// The first line of each function and type.
fn signatures(path: &ProjectPath, text: &str) -> String {
    let outline = Syntax::parse(Language::of_file(path), text).outline();
    let named = outline.iter().filter(|it| matches!(it.kind, Kind::Function | Kind::Type));
    named
        .filter_map(|it| Some(format!("{}\n", text[it.span.clone()].lines().find(|line| line.contains(&it.name))?)))
        .collect()
}

impl Studio<'_, '_> {
    /// What `file` follows and may use, in about half of the window.
    pub fn brief(&self, file: &Planned, all: &[Planned]) -> Result<String, Stop> {
        let is_wanted = |id: &String| file.implements.contains(id) || id == "conventions";
        let each = self.window / self.sized(7, 4) * BYTES_A_TOKEN / (file.implements.len() + 1);
        let (mut brief, mut room) = (self.background(|phase| is_wanted(&phase.id), each)?, self.window / 5);
        let listed = String::from_iter(all.iter().map(|it| format!("{}: {}\n", it.path, it.purpose)));
        brief += &format!("\nThe files:\n{}", shortened(&listed, self.window / 20).0);
        for other in all.iter().rev().filter(|other| other.is_done && other.path != file.path) {
            let Ok(Some(text)) = design::read(&self.chat.session, other.path.as_str()) else { continue };
            let fitting = [text.view().to_owned(), signatures(&other.path, text.view())]
                .into_iter()
                .find(|it| estimate_tokens(it) <= room);
            if let Some(shown) =
                fitting.filter(|it| !it.trim().is_empty() && Language::of_file(&other.path).has_grammar())
            {
                room -= estimate_tokens(&shown);
                brief += &format!("\n{}\n", entry(other.path.as_str(), &shown, false).text);
            }
        }
        Ok(brief)
    }

    pub fn coding(&self, doing: String, asked: String) -> Question {
        Question::new(
            doing,
            vec![Message::new(Role::User, asked)],
            self.sized(900, self.window / 3).min(self.window / 3),
        )
    }

    /// `wish` is what the user said about an earlier try.
    pub fn write_file(&mut self, file: &Planned, all: &[Planned], wish: &str) -> Result<String, Stop> {
        let (path, brief, mut last_fault) = (&file.path, self.brief(file, all)?, String::new());
        let task = match path.is_test() {
            true => {
                "Three short tests that import the code above and call its functions as they are written. They make any file that they need"
            }
            false => {
                "Short, complete and working, with no placeholders and no tests. Keep the logic in functions that take and return values, \
                apart from input and output. Prefer the standard library"
            }
        };
        let asked = format!("{brief}\nWrite {path}: {} {wish}\n{task}. It is for: {}", file.purpose, self.design.idea);
        let (mut question, begun) = (self.coding(format!("Writing {path}"), asked), self.test_opening(path, all));
        for round in 0..TRIES {
            (question.request.temperature, question.request.seed) = (if round == 0 { 0.0 } else { TEMPERATURE }, round);
            let text = code(&self.chat.session, &mut self.chat.providers, &question, path, &begun)?;
            match text.map_or(Err("it was too long".to_owned()), |text| fault(path, &text).map_or(Ok(text), Err)) {
                Ok(text) => {
                    let text = if self.levers.reviews { self.reviewed(path, &question, text)? } else { text };
                    return self.completed(path, text);
                }
                Err(why) => last_fault = why,
            }
        }
        Err(Stop::not_achieved(format!("none of {TRIES} drafts of {path} could be used ({last_fault})")))
    }

    /// A small model guesses at Python's imports, which the program knows.
    pub fn test_opening(&self, test: &ProjectPath, all: &[Planned]) -> String {
        let is_python = |path: &ProjectPath| path.extension() == "py";
        let sources = all.iter().filter(|it| it.is_done && is_python(&it.path) && !it.path.is_test());
        let imports = sources
            .filter(|_| self.model.is_small() && is_python(test) && test.file_name().starts_with("test"))
            .filter_map(|file| {
                let text = design::read(&self.chat.session, file.path.as_str()).ok()??;
                let outline = Syntax::parse(Language::of_file(&file.path), text.view()).outline();
                let public = outline.iter().filter(|it| {
                    matches!(it.kind, Kind::Function | Kind::Type) && it.owner.is_none() && it.name != "main"
                });
                let names = Some(Vec::from_iter(public.map(|it| it.name.as_str())).join(", "))
                    .filter(|names| !names.is_empty())?;
                let module =
                    test.ancestors().nth(1).and_then(|folder| file.path.within(&folder)).unwrap_or(file.path.clone());
                Some(format!("from {} import {names}\n", module.as_str().trim_end_matches(".py").replace('/', ".")))
            });
        String::from_iter(imports)
    }

    /// A revision that is broken, much shorter or less complete is dropped.
    fn reviewed(&mut self, path: &ProjectPath, asked: &Question, draft: String) -> Result<String, Stop> {
        let shown = format!("{FENCE}{}\n{draft}{FENCE}", language_name(path));
        let question =
            asked.followed(format!("Reviewing {path}"), &shown, include_str!("../../../prompts/develop/review.txt"));
        if kinglet_model::estimate_request(&question.request) + estimate_tokens(&draft) * 5 / 4 > self.window * 3 / 4 {
            self.chat.session.user.note(format!("{path} is too long to review in this window."));
            return Ok(draft);
        }
        let revised = self.critically(|session, providers| code(session, providers, &question, path, ""))?;
        let is_no_worse = |text: &String| {
            fault(path, text).is_none()
                && text.len() * 2 >= draft.len()
                && placeholders(path, text).len() <= placeholders(path, &draft).len()
        };
        Ok(revised.filter(is_no_worse).unwrap_or(draft))
    }

    /// `text`, with as many of its placeholders written as the model manages, one function at a time.
    pub fn completed(&mut self, path: &ProjectPath, mut text: String) -> Result<String, Stop> {
        let mut given_up = 0;
        for _ in 0..MOST_FILLED {
            let Some(placeholder) = placeholders(path, &text).into_iter().nth(given_up) else { break };
            match self.filled(path, &text, &placeholder)? {
                Some(better) => text = better,
                None => given_up += 1,
            }
        }
        Ok(text)
    }

    fn filled(&mut self, path: &ProjectPath, text: &str, placeholder: &Placeholder) -> Result<Option<String>, Stop> {
        let Placeholder { name, span, body_start, .. } = placeholder;
        let (shown, indent) =
            (entry(path.as_str(), &shortened(text, self.window / 3).0, false).text, indentation(&text[span.clone()]));
        let asked = format!(
            "The idea: {}\n\n{shown}\n\nWrite the function {name} in full, with working code. Write only that function.",
            self.design.idea
        );
        let (mut question, opening) =
            (self.coding(format!("Writing {name} in {path}"), asked), &text[span.start..*body_start]);
        for round in 0..TRIES {
            (question.request.temperature, question.request.seed) = (if round == 0 { 0.0 } else { TEMPERATURE }, round);
            let Some(written) = code(&self.chat.session, &mut self.chat.providers, &question, path, opening)? else {
                continue;
            };
            let written = if written.starts_with(opening) { written } else { indented(&written, indent) + "\n" };
            let start =
                if written.starts_with(opening) { opening.len() } else { written.find(name.as_str()).unwrap_or(0) };
            let function =
                &written[..block_end(&written[start..], indent.len()).map_or(written.len(), |end| start + end)];
            let whole = format!("{}{}{}", &text[..span.start], function.trim_end(), &text[span.end..]);
            if function.contains(name.as_str())
                && fault(path, &whole).is_none()
                && placeholders(path, &whole).len() < placeholders(path, text).len()
            {
                return Ok(Some(whole));
            }
        }
        Ok(None)
    }
}
