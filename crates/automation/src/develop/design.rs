//! The design in `docs/dev/`, in aicoder's formats.
//!
//! Invariant: the files are the source of truth, since the user may edit them. No decision is cached, and fields that
//! Kinglet does not know are kept.

use kinglet_base::{Error, FileChange, Result};
use serde_json::{Value, json};

use super::decision;
use super::files::{DesignFiles, FORMAT_VERSION};
use super::phases::{self, Phase};

const STATE_FILE: &str = "docs/dev/state.json";
/// Where the conventions go when the project's own instruction file is to stay as it is.
const OWN_CONVENTIONS: &str = "docs/dev/13_conventions.md";
/// About how many bytes of each decision the state file repeats.
const STORED_DIGEST: usize = 1600;

/// How far a phase has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PhaseState {
    /// It has not been opened.
    Pending,
    /// It has been opened, and is not decided.
    InProgress,
    /// The user has passed it over.
    Skipped,
    /// Its file holds a decision.
    Done,
}

impl PhaseState {
    /// The words for it in `/dev status`.
    pub fn shown(self) -> &'static str {
        match self {
            Self::InProgress => "in progress",
            other => other.stored(),
        }
    }

    fn stored(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::InProgress => "in_progress",
            Self::Skipped => "skipped",
            Self::Done => "done",
        }
    }
}

/// A decision, or a draft of one, with the talk that led to it.
#[derive(Clone)]
pub struct Decision {
    /// The statements, in Markdown.
    pub text: String,
    /// What the user and the role said.
    pub transcript: String,
}

/// A project's design: the contents of its state file, and the way to each decision.
pub struct Design {
    /// What the user wants to build.
    pub idea: String,
    state: Value,
}

impl Design {
    /// Reads the project's design, if it has one.
    pub fn find(files: DesignFiles) -> Result<Option<Self>> {
        let Some(mut state) = files.read_json(STATE_FILE)? else { return Ok(None) };
        let idea = state["idea"].as_str().unwrap_or_default().trim().to_owned();
        for group in ["phases", "digests", "built"] {
            if state[group].is_null() {
                state[group] = json!({});
            }
        }
        let is_well_formed = state["phases"].as_object().is_some_and(|phases| phases.values().all(Value::is_object))
            && state["digests"].is_object()
            && state["built"].is_object();
        if idea.is_empty() || !is_well_formed {
            return Err(Error::bad_usage(format!(
                "{STATE_FILE} needs an \"idea\" and an object for each of its \"phases\"; correct it"
            )));
        }
        Ok(Some(Self { idea, state }))
    }

    /// Reads the project's design, which must exist.
    pub fn open(files: DesignFiles) -> Result<Self> {
        Self::find(files)?.ok_or_else(|| Error::bad_usage("this project has no design; /develop IDEA starts one"))
    }

    /// Writes the state file of a new design, in which every phase is pending.
    pub fn create(files: DesignFiles, idea: &str) -> Result<()> {
        let idea = files.env.user.hide_keys(idea);
        let state = json!({
            "idea": idea, "created_at": timestamp(), "updated_at": "", "phases": {}, "digests": {}, "built": {}
        });
        let mut design = Self { idea, state };
        for phase in phases::all() {
            design.mark(phase, PhaseState::Pending);
        }
        design.save(files, Vec::new(), "develop")
    }

    /// Sets the state of `phase`, which reaches the disk with the next [`Self::save`].
    pub fn mark(&mut self, phase: &Phase, state: PhaseState) {
        let entry = &mut self.state["phases"][&phase.id];
        entry["title"] = phase.title.as_str().into();
        entry["status"] = state.stored().into();
    }

    fn is_marked(&self, phase: &Phase, state: PhaseState) -> bool {
        self.state["phases"][&phase.id]["status"] == state.stored()
    }

    /// Writes the state file and `changes`, all or none, as a step of undo named `label`.
    pub fn save(&mut self, files: DesignFiles, mut changes: Vec<FileChange>, label: &str) -> Result<()> {
        self.state["updated_at"] = timestamp().into();
        self.state["version"] = FORMAT_VERSION.into();
        changes.push(files.json_change(STATE_FILE, &self.state)?);
        Ok(files.env.workspace.apply(files.permit(changes)?, label)?)
    }

    /// The name of the file that holds the decision of `phase`.
    pub fn file_of<'p>(&self, files: DesignFiles, phase: &'p Phase) -> &'p str {
        let is_apart = phase.is_conventions()
            && (self.state["conventions_apart"] == true || files.env.workspace.root().join(OWN_CONVENTIONS).exists());
        if is_apart { OWN_CONVENTIONS } else { &phase.file }
    }

    /// Reads the decision of `phase`. An instruction file that the project had before is no decision.
    pub fn decided(&self, files: DesignFiles, phase: &Phase) -> Result<Option<Decision>> {
        let name = self.file_of(files, phase);
        let Some(file) = files.read(name)? else { return Ok(None) };
        let is_foreign = phase.is_conventions() && name == phase.file && !self.is_marked(phase, PhaseState::Done);
        let (text, transcript) = decision::in_file(file.view());
        if is_foreign || text.is_empty() {
            return Ok(None);
        }
        Ok(Some(Decision { text: text.to_owned(), transcript: transcript.to_owned() }))
    }

    /// Reads the decision of `phase`, without its transcript.
    pub fn decided_text(&self, files: DesignFiles, phase: &Phase) -> Result<Option<String>> {
        Ok(self.decided(files, phase)?.map(|decision| decision.text))
    }

    /// Each decided phase other than the review, with the text of its decision.
    pub fn decisions(&self, files: DesignFiles) -> Result<Vec<(&'static Phase, String)>> {
        let mut decisions = Vec::new();
        for phase in phases::all().iter().filter(|phase| !phase.is_review()) {
            if let Some(text) = self.decided_text(files, phase)? {
                decisions.push((phase, text));
            }
        }
        Ok(decisions)
    }

    /// How far `phase` has come. It is done only if its file holds a decision, whatever the state file says.
    pub fn state_of(&self, files: DesignFiles, phase: &Phase) -> Result<PhaseState> {
        if self.decided(files, phase)?.is_some() {
            return Ok(PhaseState::Done);
        }
        let marked =
            [PhaseState::Skipped, PhaseState::InProgress].into_iter().find(|state| self.is_marked(phase, *state));
        Ok(marked.unwrap_or(PhaseState::Pending))
    }

    /// Writes the decision of `phase`, and returns the name of the file that it went to.
    pub fn capture(&mut self, files: DesignFiles, phase: &'static Phase, decision: &Decision) -> Result<&'static str> {
        let previous = self.decided_text(files, phase)?;
        let name = self.choose_file(files, phase, previous.is_none())?;
        // Or else deleting that file would make the user's own instructions the decision.
        if name == OWN_CONVENTIONS {
            self.state["conventions_apart"] = true.into();
        }
        // A design that aicoder built has no record of what its code follows, and no code follows a first decision.
        if self.built(phase).is_none() {
            self.set_built(phase, &previous.unwrap_or_default());
        }
        self.mark(phase, PhaseState::Done);
        self.state["digests"][&phase.id] = decision::digest(&decision.text, STORED_DIGEST).trim_end().into();

        // An instruction file goes into every prompt, so it is kept short.
        let transcript = if phase.is_conventions() { "" } else { &decision.transcript };
        let user = &files.env.user;
        let old = files.text_or_empty(name)?;
        let text =
            decision::file_text(&phase.title, &old, &user.hide_keys(&decision.text), &user.hide_keys(transcript));
        self.save(files, vec![files.change(name, &text)?], &phase.title)?;
        Ok(name)
    }

    /// The file for a new decision. The user is asked before the first conventions replace their instruction file.
    fn choose_file(&self, files: DesignFiles, phase: &'static Phase, is_first: bool) -> Result<&'static str> {
        let name = self.file_of(files, phase);
        if phase.is_conventions() && is_first && name == phase.file && files.read(name)?.is_some() {
            let question = format!("{name} exists. Replace it? If not, the conventions go to {OWN_CONVENTIONS}.");
            if !files.env.user.agrees(question, false) {
                return Ok(OWN_CONVENTIONS);
            }
        }
        Ok(name)
    }

    /// The decision of `phase` that the code follows.
    pub fn built(&self, phase: &Phase) -> Option<&str> {
        self.state["built"][&phase.id].as_str()
    }

    /// Notes that the code follows `decision`, which reaches the disk with the next [`Self::save`].
    pub fn set_built(&mut self, phase: &Phase, decision: &str) {
        self.state["built"][&phase.id] = decision.into();
    }
}

fn timestamp() -> String {
    jiff::ZonedDateTime::now().strftime("%Y-%m-%dT%H:%M:%S").to_string()
}
