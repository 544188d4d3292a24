//! The design in `docs/dev/`, in aicoder's formats.
//!
//! Invariant: the files are the source of truth. Nothing is cached, and fields that Kinglet does not know are kept.

use kinglet_workspace::{ChangeSet, FileChange, Origin, ProjectPath, Text, WritePermit};
use serde_json::{Value, json};

use super::decision;
use super::phases::{self, Phase};
use crate::chat::attach::read_text_at;
use crate::session::Session;
use crate::stop::Stop;

pub const STATE: &str = "docs/dev/state.json";
/// For conventions, when the project's own instruction file is to stay as it is.
const OWN_CONVENTIONS: &str = "docs/dev/13_conventions.md";
const FORMAT_VERSION: u64 = 1;
const STORED_DIGEST: usize = 1600;

pub fn path(name: &str) -> ProjectPath {
    ProjectPath::new(name).unwrap_or_default()
}

pub fn read(session: &Session, name: &str) -> Result<Option<Text>, Stop> {
    let Some(real) = session.workspace.confine(name) else {
        return Err(Stop::bad_usage(format!("{name} leads out of the project; replace the link with a file")));
    };
    let file = real.under(session.workspace.root());
    file.exists().then(|| read_text_at(session, &file, name)).transpose()
}

pub fn read_json(session: &Session, name: &str) -> Result<Option<Value>, Stop> {
    let Some(text) = read(session, name)? else { return Ok(None) };
    match serde_json::from_str::<Value>(text.view()) {
        Ok(json) if json["version"].as_u64() > Some(FORMAT_VERSION) => {
            Err(Stop::bad_usage(format!("{name} is from a later Kinglet; upgrade to open it")))
        }
        Ok(json) if json.is_object() => Ok(Some(json)),
        Ok(_) => Err(Stop::bad_usage(format!("{name} is not a JSON object; correct it"))),
        Err(error) => {
            Err(Stop::bad_usage(format!("{name} is not valid JSON ({error}); correct it. Nothing was changed")))
        }
    }
}

/// The file keeps its line endings and BOM.
pub fn change(session: &Session, name: &str, text: &str) -> Result<FileChange, Stop> {
    let old = read(session, name)?;
    let after = old.as_ref().and_then(|old| old.edited(text)).unwrap_or_else(|| text.into());
    Ok(FileChange { path: path(name), before: old.map(|old| old.bytes().to_vec()), after: Some(after) })
}

pub fn json_change(session: &Session, name: &str, json: &Value) -> Result<FileChange, Stop> {
    change(session, name, &format!("{json:#}\n"))
}

/// The design's own files are what the user has asked for, at places that no model chose.
pub fn permit(session: &Session, changes: Vec<FileChange>) -> Result<WritePermit, Stop> {
    let changes = ChangeSet(changes.into_iter().filter(|change| change.before != change.after).collect());
    session.gate.write(Origin::User, changes, || false).ok_or_else(Stop::interrupted)
}

pub struct Design {
    pub idea: String,
    state: Value,
}

impl Design {
    pub fn find(session: &Session) -> Result<Option<Self>, Stop> {
        let Some(mut state) = read_json(session, STATE)? else { return Ok(None) };
        let idea = state["idea"].as_str().unwrap_or_default().trim().to_owned();
        for group in ["phases", "digests", "built"] {
            state[group] = if state[group].is_null() { json!({}) } else { state[group].take() };
        }
        let are_objects = |group: &Value| group.as_object().is_some_and(|phases| phases.values().all(Value::is_object));
        match !idea.is_empty()
            && are_objects(&state["phases"])
            && state["digests"].is_object()
            && state["built"].is_object()
        {
            true => Ok(Some(Self { idea, state })),
            false => Err(Stop::bad_usage(format!(
                "{STATE} needs an \"idea\" and an object for each of its \"phases\"; correct it"
            ))),
        }
    }

    pub fn open(session: &Session) -> Result<Self, Stop> {
        Self::find(session)?.ok_or_else(|| Stop::bad_usage("this project has no design; /develop IDEA starts one"))
    }

    pub fn create(session: &Session, idea: &str) -> Result<Self, Stop> {
        let idea = session.user.keys.hide(idea);
        let state =
            json!({"idea": idea, "created_at": stamp(), "updated_at": "", "phases": {}, "digests": {}, "built": {}});
        let mut design = Self { idea, state };
        phases::all().iter().for_each(|phase| design.mark(phase, "pending"));
        design.save(session, Vec::new(), "develop").map(|()| design)
    }

    pub fn mark(&mut self, phase: &Phase, status: &str) {
        let entry = &mut self.state["phases"][&phase.id];
        (entry["title"], entry["status"]) = (phase.title.as_str().into(), status.into());
    }

    fn state_change(&mut self, session: &Session) -> Result<FileChange, Stop> {
        (self.state["updated_at"], self.state["version"]) = (stamp().into(), FORMAT_VERSION.into());
        json_change(session, STATE, &self.state)
    }

    /// The state and `changes`, all or none.
    pub fn save(&mut self, session: &Session, mut changes: Vec<FileChange>, label: &str) -> Result<(), Stop> {
        changes.push(self.state_change(session)?);
        Ok(session.workspace.apply(permit(session, changes)?, label)?)
    }

    pub fn file_of<'p>(&self, session: &Session, phase: &'p Phase) -> &'p str {
        let is_apart = phase.is_conventions()
            && (self.state["conventions_apart"] == true || session.workspace.root().join(OWN_CONVENTIONS).exists());
        if is_apart { OWN_CONVENTIONS } else { &phase.file }
    }

    /// With its transcript. An instruction file that the project had before is no decision.
    pub fn decided(&self, session: &Session, phase: &Phase) -> Result<Option<(String, String)>, Stop> {
        let name = self.file_of(session, phase);
        let is_foreign =
            phase.is_conventions() && name == phase.file && self.state["phases"][&phase.id]["status"] != "done";
        let text = read(session, name)?.filter(|_| !is_foreign);
        let parts =
            text.as_ref().map(|text| decision::in_file(text.view())).filter(|(decision, _)| !decision.is_empty());
        Ok(parts.map(|(decision, transcript)| (decision.to_owned(), transcript.to_owned())))
    }

    pub fn decisions(&self, session: &Session) -> Result<Vec<(&'static Phase, String)>, Stop> {
        let mut decisions = Vec::new();
        for phase in phases::all().iter().filter(|phase| !phase.is_review()) {
            decisions.extend(self.decided(session, phase)?.map(|(decision, _)| (phase, decision)));
        }
        Ok(decisions)
    }

    pub fn status(&self, session: &Session, phase: &Phase) -> Result<&'static str, Stop> {
        Ok(match self.state["phases"][&phase.id]["status"].as_str() {
            _ if self.decided(session, phase)?.is_some() => "done",
            Some("skipped") => "skipped",
            Some("in_progress") => "in progress",
            _ => "pending",
        })
    }

    /// Returns the file that it went to.
    pub fn capture(
        &mut self,
        session: &Session,
        phase: &'static Phase,
        decision: &str,
        transcript: &str,
    ) -> Result<&'static str, Stop> {
        let (mut name, old) = (self.file_of(session, phase), self.decided(session, phase)?);
        if phase.is_conventions() && old.is_none() && name == phase.file && read(session, name)?.is_some() {
            let question = format!("{name} exists. Replace it? If not, the conventions go to {OWN_CONVENTIONS}.");
            name = if session.user.agrees(question, false) { name } else { OWN_CONVENTIONS };
        }
        // Or else deleting that file would make the user's own instructions the decision.
        if name == OWN_CONVENTIONS {
            self.state["conventions_apart"] = true.into();
        }
        // A design that aicoder built has no record of what its code follows, and no code follows a first decision.
        if self.built(phase).is_none() {
            self.set_built(phase, &old.unwrap_or_default().0);
        }
        self.mark(phase, "done");
        self.state["digests"][&phase.id] = decision::digest(decision, STORED_DIGEST).trim_end().into();
        // An instruction file goes into every prompt.
        let transcript = if phase.is_conventions() { "" } else { transcript };
        let (hide, file) = (|text: &str| session.user.keys.hide(text), read(session, name)?);
        let old = file.as_ref().map_or("", Text::view);
        let text = decision::file_text(&phase.title, old, &hide(decision), &hide(transcript));
        self.save(session, vec![change(session, name, &text)?], &phase.title).map(|()| name)
    }

    /// The decision that the code follows.
    pub fn built(&self, phase: &Phase) -> Option<&str> {
        self.state["built"][&phase.id].as_str()
    }

    pub fn set_built(&mut self, phase: &Phase, decision: &str) {
        self.state["built"][&phase.id] = decision.into();
    }
}

fn stamp() -> String {
    jiff::ZonedDateTime::now().strftime("%Y-%m-%dT%H:%M:%S").to_string()
}
