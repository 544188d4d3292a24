//! Reads and writes the design in `docs/dev/`. The file formats are those of aicoder, a tool that Kinglet replaces.
//!
//! Invariant: the files are the source of truth, since the user may edit them. No decision is cached, and fields that
//! Kinglet does not know are kept.

use kinglet_base::{Error, FileChange, Result};
use serde_json::{Value, json};

use super::decision;
use super::files::{DesignFiles, FORMAT_VERSION};
use super::phases::{self, Phase};

const STATE_FILE: &str = "docs/dev/state.json";
/// Where the decision on coding conventions goes if the user keeps the project's existing instruction file.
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
    /// The user has skipped it.
    Skipped,
    /// Its file holds a decision.
    Done,
}

impl PhaseState {
    /// Whether the phase is opened again only if the user asks for it by name.
    pub fn is_settled(self) -> bool {
        matches!(self, Self::Done | Self::Skipped)
    }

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

/// A decision, or a draft of one, with the discussion that led to it.
#[derive(Clone)]
pub struct Decision {
    /// The statements, in Markdown.
    pub text: String,
    /// What the user and the role said.
    pub transcript: String,
}

/// A project's design. Holds the contents of the state file, and reads each decision from disk when asked.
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

    /// Sets the state of `phase` in memory. The next [`Self::save`] writes it to disk.
    pub fn mark(&mut self, phase: &Phase, state: PhaseState) {
        let entry = &mut self.state["phases"][&phase.id];
        entry["title"] = phase.title.as_str().into();
        entry["status"] = state.stored().into();
    }

    fn is_marked(&self, phase: &Phase, state: PhaseState) -> bool {
        self.state["phases"][&phase.id]["status"] == state.stored()
    }

    /// Writes the state file and `changes`, all or none, as one undo step named `label`.
    pub fn save(&mut self, files: DesignFiles, mut changes: Vec<FileChange>, label: &str) -> Result<()> {
        self.state["updated_at"] = timestamp().into();
        self.state["version"] = FORMAT_VERSION.into();
        changes.push(files.json_change(STATE_FILE, &self.state)?);
        files.write(changes, label)
    }

    /// The name of the file that holds the decision of `phase`.
    pub fn file_of<'p>(&self, files: DesignFiles, phase: &'p Phase) -> &'p str {
        let is_apart = phase.is_conventions()
            && (self.state["conventions_apart"] == true || files.env.workspace.root().join(OWN_CONVENTIONS).exists());
        if is_apart { OWN_CONVENTIONS } else { &phase.file }
    }

    /// Reads the decision of `phase`. The conventions phase uses the project's instruction file, which may be older
    /// than the design, so that file counts as a decision only once the phase is marked done.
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

    /// Saves `decision`, marks `phase` as done, and returns the path of the file that holds the decision.
    pub fn capture(&mut self, files: DesignFiles, phase: &'static Phase, decision: &Decision) -> Result<&'static str> {
        let previous = self.decided_text(files, phase)?;
        let name = self.choose_file(files, phase, previous.is_none())?;
        // Remember this choice. Otherwise, if `OWN_CONVENTIONS` were deleted, the user's own instruction file would be
        // read as the decision.
        if name == OWN_CONVENTIONS {
            self.state["conventions_apart"] = true.into();
        }
        // Record a baseline, so that this change is later applied to the code. aicoder keeps no such record, so assume
        // that its code follows the previous decision. For a first decision, the baseline is empty.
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

    /// Returns the version of the decision of `phase` that the code was last built from or updated to.
    pub fn built(&self, phase: &Phase) -> Option<&str> {
        self.state["built"][&phase.id].as_str()
    }

    /// Records that the code now follows `decision`. The next [`Self::save`] writes the record to disk.
    pub fn set_built(&mut self, phase: &Phase, decision: &str) {
        self.state["built"][&phase.id] = decision.into();
    }
}

fn timestamp() -> String {
    jiff::ZonedDateTime::now().strftime("%Y-%m-%dT%H:%M:%S").to_string()
}
