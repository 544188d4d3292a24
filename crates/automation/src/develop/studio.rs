//! The working state of one Developer Mode command.
//!
//! Developer Mode (`/develop`, `/dev`) turns an idea into a written design, and then builds code from that design. The
//! design is made in phases. A *phase* covers one topic, such as requirements or architecture, and ends in a *decision*
//! that is saved as a Markdown file.

use kinglet_base::{ChangeSet, FileChange, ProjectPath, Result};
use kinglet_session::{User, editing};

use super::design::{Decision, Design};
use super::designer::{Designer, Judge, Tuning};
use super::files::DesignFiles;
use super::phases::Phase;
use crate::interpreter::Interpreter;
use crate::jobs::require_writing;

/// Bundles the design, the models and the interpreter, for code that changes the design or the project.
pub struct Studio<'s, 'i, 'a> {
    /// Runs the command, and the tasks of a build.
    pub interpreter: &'s mut Interpreter<'i, 'a>,
    /// The project's design.
    pub design: Design,
    /// The prompt sizes and the optional steps that suit the current model and the settings.
    pub tuning: Tuning,
    /// A second model that checks the current model's work, if `devmode.judge_model` names one.
    judge: Option<Judge>,
}

impl<'s, 'i, 'a> Studio<'s, 'i, 'a> {
    /// Reads the design, connects to the model, and returns the studio. Fails if there is no design, or if the project
    /// may not be changed.
    pub fn open(interpreter: &'s mut Interpreter<'i, 'a>) -> Result<Self> {
        require_writing(interpreter.turn.env, interpreter.turn.authority)?;
        let design = Design::open(DesignFiles::of(interpreter))?;
        let tuning = Tuning::choose(interpreter.turn.env, interpreter.turn.models)?;
        let judge = Judge::from_settings(interpreter.turn.env, interpreter.turn.models)?;
        Ok(Self { interpreter, design, tuning, judge })
    }

    /// Returns the [`User`], for showing messages and asking questions.
    pub fn user(&self) -> &User<'a> {
        self.interpreter.user()
    }

    /// Returns a [`DesignFiles`], which reads the project's files and prepares changes to them.
    pub fn files(&self) -> DesignFiles<'_, 'a> {
        DesignFiles::of(&*self.interpreter)
    }

    /// Returns a [`Designer`], which queries the models but cannot change the [`Design`].
    pub fn designer(&mut self) -> Designer<'_, 'a> {
        let turn = &mut self.interpreter.turn;
        Designer {
            files: DesignFiles { env: &*turn.env, authority: turn.authority },
            design: &self.design,
            tuning: self.tuning,
            models: &mut *turn.models,
            judge: self.judge.as_mut(),
        }
    }

    /// Writes the design's state file and `changes`, all or none, as one undo step named `label`.
    pub fn save_design(&mut self, changes: Vec<FileChange>, label: &str) -> Result<()> {
        self.design.save(DesignFiles::of(&*self.interpreter), changes, label)
    }

    /// Saves `decision`, marks `phase` as done, and returns the path of the file that holds the decision.
    pub fn capture(&mut self, phase: &'static Phase, decision: &Decision) -> Result<&'static str> {
        self.design.capture(DesignFiles::of(&*self.interpreter), phase, decision)
    }

    /// Shows the model's `changes` to the file at `path`, and writes them if they are approved. Returns an error if
    /// they are not.
    pub fn offer(&mut self, changes: ChangeSet, path: &ProjectPath) -> Result<()> {
        let turn = &mut self.interpreter.turn;
        editing::offer(turn.env, turn.authority, changes, path.as_str()).map(drop)
    }
}
