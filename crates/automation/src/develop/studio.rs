//! What one command of Developer Mode works with.

use kinglet_base::{ChangeSet, FileChange, ProjectPath, Result};
use kinglet_session::{User, editing};

use super::design::{Decision, Design};
use super::designer::{Designer, Judge, Tuning};
use super::files::DesignFiles;
use super::phases::Phase;
use crate::interpreter::Interpreter;
use crate::jobs::require_writing;

/// The design, the models and the interpreter, for code that changes the design or the project.
pub struct Studio<'s, 'i, 'a> {
    /// Runs the command, and the tasks of a build.
    pub interpreter: &'s mut Interpreter<'i, 'a>,
    /// The project's design.
    pub design: Design,
    /// How much is asked of the model.
    pub tuning: Tuning,
    judge: Option<Judge>,
}

impl<'s, 'i, 'a> Studio<'s, 'i, 'a> {
    /// Reads the design and connects to the model, provided that the project may be changed.
    pub fn open(interpreter: &'s mut Interpreter<'i, 'a>) -> Result<Self> {
        require_writing(interpreter.turn.env, interpreter.turn.authority)?;
        let design = Design::open(DesignFiles::of(interpreter))?;
        let tuning = Tuning::choose(interpreter.turn.env, interpreter.turn.models)?;
        let judge = Judge::from_settings(interpreter.turn.env, interpreter.turn.models)?;
        Ok(Self { interpreter, design, tuning, judge })
    }

    /// The user, to tell or to ask.
    pub fn user(&self) -> &User<'a> {
        self.interpreter.user()
    }

    /// Lends the access to the project's files.
    pub fn files(&self) -> DesignFiles<'_, 'a> {
        DesignFiles::of(&*self.interpreter)
    }

    /// Lends what it takes to ask the models about the design.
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

    /// Writes the design's state file and `changes`, all or none, as a step of undo named `label`.
    pub fn save_design(&mut self, changes: Vec<FileChange>, label: &str) -> Result<()> {
        self.design.save(DesignFiles::of(&*self.interpreter), changes, label)
    }

    /// Writes the decision of `phase`, and returns the name of the file that it went to.
    pub fn capture(&mut self, phase: &'static Phase, decision: &Decision) -> Result<&'static str> {
        self.design.capture(DesignFiles::of(&*self.interpreter), phase, decision)
    }

    /// Shows the model's `changes` to the file at `path`, and writes them if they are approved.
    pub fn offer(&mut self, changes: ChangeSet, path: &ProjectPath) -> Result<()> {
        let turn = &mut self.interpreter.turn;
        editing::offer(turn.env, turn.authority, changes, path.as_str())
    }
}
