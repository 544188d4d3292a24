//! The facts that a phase is decided on: the project's code, its documents, and the web.

use kinglet_lang::{Kind, Language};
use kinglet_workspace::Origin;
use serde_json::Value;

use super::phases::Phase;
use super::studio::Studio;
use crate::chat::attach::{self, shortened};
use crate::chat::secrets;
use crate::jobs::asking::{lines_of, list_schema, object_schema, text_schema};
use crate::jobs::overview;
use crate::stop::Stop;
use crate::{Status, knowledge, map};

impl Studio<'_, '_> {
    /// In about a sixth of the window.
    pub fn grounds(&mut self, phase: &Phase, background: &str) -> Result<String, Stop> {
        let (chat, share) = (&mut *self.chat, self.window / 18);
        let topic = format!("{} {}", phase.title, self.design.idea);
        let passages = chat.knowledge.search(&chat.session, &topic, 3)?;
        let mut entries = chat.knowledge.show(passages, share);
        if phase.researches && chat.session.settings.devmode.research && !chat.developing.is_offline {
            match self.research(phase, background) {
                Ok(passages) => entries.extend(self.chat.knowledge.show(passages, share)),
                Err(stop) if stop.status == Status::Interrupted => return Err(stop),
                Err(stop) => {
                    self.chat.session.user.note(format!("Going on without web research: {}.", stop.message));
                    self.chat.developing.is_offline = true;
                }
            }
        }
        self.chat.knowledge.shown.clear();
        let passages = if entries.is_empty() { String::new() } else { format!("\n{}\n", knowledge::as_text(&entries)) };
        Ok(self.existing_code(phase.is_conventions()) + &passages)
    }

    fn research(&mut self, phase: &Phase, background: &str) -> Result<Vec<kinglet_knowledge::Passage>, Stop> {
        let asked = format!(
            "{background}\nAs the {}, write web searches for the current facts that you need for {}.",
            phase.role, phase.title
        );
        let schema = object_schema([("searches", list_schema(text_schema(100), 1, self.sized(2, 3)))]);
        let question = self.question("Choosing what to look up", &asked).shaped(schema);
        let queries = self.try_parsed(&question, |reply: &Value| Some(lines_of(&reply["searches"])))?;
        let (chat, mut passages) = (&mut *self.chat, Vec::new());
        for query in queries.unwrap_or_default().iter().take(3) {
            passages.extend(chat.knowledge.research(
                &chat.session,
                &knowledge::open(&chat.session)?,
                query,
                Origin::Model,
                1,
            )?);
        }
        Ok(passages)
    }

    /// Empty for a project with no code yet.
    pub fn existing_code(&self, with_samples: bool) -> String {
        let session = &self.chat.session;
        let samples = map::if_possible(session, |map| {
            let code = Vec::from_iter(map.files().iter().filter(|path| Language::of_file(path).has_grammar()));
            let mut samples = Vec::new();
            for wants_test in [false, true] {
                let files = code.iter().filter(|path| path.is_test() == wants_test).take(20);
                let regions = files.map(|path| map.regions_in(path)).collect::<Result<Vec<_>, _>>()?.concat();
                samples.extend(
                    regions
                        .into_iter()
                        .filter(|it| it.kind == Kind::Function)
                        .max_by_key(|it| it.lines.clone().count().min(20)),
                );
            }
            Ok((!code.is_empty()).then_some(samples))
        });
        let Some(samples) = samples else { return String::new() };
        let samples = samples
            .iter()
            .filter(|_| with_samples)
            .map(|it| attach::entry(it.path.as_str(), &map::code_of(session, it), false).text);
        let samples = String::from_iter(
            samples.filter(|it| !secrets::are_in(it)).map(|it| shortened(&it, self.window / 24).0 + "\n"),
        );
        format!(
            "\nThe project exists. Keep to its language and its ways:\n{}\n{samples}",
            overview(session, self.window / 24).trim_end()
        )
    }
}
