//! One run of Kinglet, from opening the project to leaving it, and what came of it.
//!
//! Each run starts afresh, as a process would, so only what is on disk and the model's script carry over.

use kinglet_agent::FixRequest;
use kinglet_app::{App, Opening, StandaloneCommand, Start, run_standalone};
use kinglet_base::{Cancel, Status};
use kinglet_protocol::{Answer, Backend, Op};
use kinglet_session::Setup;
use kinglet_session::settings::Flags;
use std::fs::File;
use std::time::Duration;

use super::frontend::{Printed, ScriptedFrontend};
use super::model::MODEL_NAME;
use super::project::Project;

/// Files that are written within this time may get the same date, and conversations are ordered by theirs.
const FILE_CLOCK_TICK: Duration = Duration::from_millis(10);

/// A run that is being prepared. Its methods are named for the binary's flags and commands.
pub struct Launch<'p> {
    project: &'p Project,
    flags: Flags,
    start: Start,
    frontend: ScriptedFrontend,
}

impl<'p> Launch<'p> {
    pub(super) fn new(project: &'p Project) -> Self {
        // Flags outrank KINGLET_HOST and KINGLET_MODEL, which whoever runs the tests may have set.
        let flags = Flags { host: Some("local".to_owned()), model: Some(MODEL_NAME.to_owned()), ..Flags::default() };
        Self { project, flags, start: Start::New, frontend: ScriptedFrontend::default() }
    }

    pub fn yes(mut self) -> Self {
        self.flags.yes = true;
        self
    }

    pub fn trust(mut self) -> Self {
        self.flags.trust = true;
        self
    }

    pub fn no_verify(mut self) -> Self {
        self.flags.no_verify = true;
        self
    }

    pub fn mode(mut self, mode: &str) -> Self {
        self.flags.mode = Some(mode.to_owned());
        self
    }

    pub fn shell_mode(mut self, mode: &str) -> Self {
        self.flags.shell_mode = Some(mode.to_owned());
        self
    }

    /// Goes on with the latest conversation.
    pub fn continuing(mut self) -> Self {
        self.start = Start::Latest;
        self
    }

    /// Expects the next question to contain `question`, and answers it. After the last answer, nobody is there.
    pub fn answering(self, question: &'static str, answer: Answer) -> Self {
        self.frontend.queue(question, answer);
        self
    }

    /// Has the user's editor hold `text` for the file `name`, unsaved.
    pub fn with_unsaved(self, name: &str, text: &str) -> Self {
        self.frontend.unsaved.borrow_mut().insert(self.project.root.join(name), text.to_owned());
        self
    }

    /// Runs one prompt, as `-p` does.
    pub fn prompt(self, text: &str) -> Outcome {
        self.submit_once(Op::Prompt { text: text.to_owned(), piped: Vec::new() })
    }

    /// Runs each line in one conversation, and ends with the status of the last, as a pipe does.
    pub fn converse(self, lines: &str) -> Outcome {
        let opening = Opening { start: self.start, is_one_turn: false };
        self.with_app(opening, |app, cancel| {
            let mut status = Status::Done;
            for line in lines.lines().filter(|line| !line.trim().is_empty()) {
                let ended = app.submit(Op::Line(line.to_owned()), cancel);
                if app.has_ended() {
                    break;
                }
                status = ended;
            }
            status
        })
    }

    /// Runs a script from its start. Each of `parameters` is `key=value`.
    pub fn script(self, name: &str, parameters: &[&str]) -> Outcome {
        self.submit_once(Op::Script { name: name.to_owned(), parameters: owned(parameters), resumes: false })
    }

    /// Runs a script from where it last stopped.
    pub fn resume_script(self, name: &str, parameters: &[&str]) -> Outcome {
        self.submit_once(Op::Script { name: name.to_owned(), parameters: owned(parameters), resumes: true })
    }

    pub fn undo(self) -> Outcome {
        self.run(|setup, cancel| run_standalone(StandaloneCommand::Undo, setup, cancel))
    }

    pub fn fix(self) -> Outcome {
        self.run(|setup, cancel| run_standalone(StandaloneCommand::Fix(FixRequest::default()), setup, cancel))
    }

    fn submit_once(self, op: Op) -> Outcome {
        let opening = Opening { start: self.start, is_one_turn: true };
        self.with_app(opening, |app, cancel| app.submit(op, cancel))
    }

    fn with_app(self, opening: Opening, work: impl FnOnce(&mut dyn Backend, &Cancel) -> Status) -> Outcome {
        self.run(|setup, cancel| match App::open(setup, opening, cancel) {
            Ok(mut app) => work(&mut app, cancel),
            Err(status) => status,
        })
    }

    fn run(self, work: impl FnOnce(&Setup, &Cancel) -> Status) -> Outcome {
        let Self { project, flags, frontend, .. } = self;
        std::thread::sleep(FILE_CLOCK_TICK);
        let files_before = project.files();
        let workspace = project.open_workspace();
        let setup = Setup {
            workspace: &workspace,
            directory: project.root.clone(),
            store: Some(&project.model),
            frontend: &frontend,
            flags,
        };
        let status = work(&setup, &Cancel::new());
        wait_until_conversations_are_closed(project);

        let Printed { stdout, stderr } = frontend.printed();
        assert!(frontend.unasked().is_empty(), "never asked {:?}\n{stdout}{stderr}", frontend.unasked());
        Outcome { status, stdout, stderr, has_changed_files: project.files() != files_before }
    }
}

/// A child that another test is starting has this process's files open for a moment, and so holds their locks.
fn wait_until_conversations_are_closed(project: &Project) {
    for log in project.stored_files(".jsonl") {
        let file = File::open(log).unwrap();
        file.lock().unwrap();
        file.unlock().unwrap();
    }
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

/// How a run ended, and what the binary would have printed meanwhile.
#[derive(Debug)]
pub struct Outcome {
    status: Status,
    pub stdout: String,
    pub stderr: String,
    has_changed_files: bool,
}

impl Outcome {
    /// Asserts the status, and that `message` is among the notes, warnings and errors.
    #[track_caller]
    pub fn ends(self, status: Status, message: &str) -> Self {
        assert_eq!(self.status, status, "\n{}{}", self.stdout, self.stderr);
        self.says(message)
    }

    /// Asserts that `message` is among the notes, warnings and errors.
    #[track_caller]
    pub fn says(self, message: &str) -> Self {
        assert!(self.stderr.contains(message), "expected {message:?} in\n{}\nbeside\n{}", self.stderr, self.stdout);
        self
    }

    /// Asserts that `text` is among the results.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected {text:?} in\n{}\nafter\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that the run left the project's files as they were.
    #[track_caller]
    pub fn changes_nothing(self) -> Self {
        assert!(!self.has_changed_files, "the project has changed\n{}{}", self.stdout, self.stderr);
        self
    }
}
