//! The end of a build: syntax, placeholders, tests and repair.
//!
//! Invariant: a build succeeds only if tests ran and passed, and no placeholder is left.

use kinglet_runner::{Report, Run, Suite};
use kinglet_solve::placeholders;
use kinglet_workspace::{ChangeSet, ProjectPath};
use std::num::NonZeroU32;
use std::time::Duration;

use super::design;
use super::file_plan::Planned;
use super::studio::Studio;
use super::writing::{code, fault, rewritten};
use crate::automation::Outcome;
use crate::chat::attach::{entry, shortened};
use crate::fix::{self, FixRequest, setup};
use crate::jobs::{apart, do_task};
use crate::session::Session;
use crate::settings::Mode;
use crate::stop::Stop;
use crate::wording::{count, list, tail};
use crate::{Event, Status, editing};

const ROUNDS: u32 = 3;
const TEMPERATURE: f32 = 0.6;

fn run_tests(session: &Session, suite: &Suite, changes: &ChangeSet) -> Result<Report, Stop> {
    let time = Duration::from_secs(session.settings.agent.verify_seconds);
    let mut tester = setup::tester(session, suite.clone(), session.settings.test_limits(time), false)?;
    session.user.waiting(format!("Running `{}`", tester.command()));
    Ok(tester.run(changes, Run { tests: &[], time: Some(time), quick: false }, &session.user.cancel)?)
}

fn is_green(report: &Report) -> bool {
    report.finished() && report.failures.is_empty() && !report.found_no_tests()
}

fn trouble(report: &Report) -> String {
    let failures =
        String::from_iter(report.failures.iter().take(2).map(|it| format!("{}\n{}\n", it.id, tail(&it.detail))));
    if failures.is_empty() { tail(&report.outcome.output) } else { failures }
}

fn faults_in(session: &Session, path: &ProjectPath) -> Result<Vec<String>, Stop> {
    let Some(text) = design::read(session, path.as_str())? else { return Ok(Vec::new()) };
    Ok(match fault(path, text.view()) {
        Some(why) => vec![format!("{path}: {why}")],
        None => placeholders(path, text.view())
            .iter()
            .map(|it| format!("{path}:{} {} is a placeholder", it.line, it.name))
            .collect(),
    })
}

impl Studio<'_, '_> {
    pub fn prove(&mut self, files: &[Planned]) -> Outcome {
        for Planned { path, .. } in files {
            self.write_placeholders(path)?;
        }
        let (session, built) = (&self.chat.session, format!("Built {}", count(files.len(), "file")));
        let verifies = session.settings.agent.verify;
        let mut suites = Vec::from_iter(
            files
                .iter()
                .filter(|_| verifies)
                .filter_map(|it| Suite::find(session.workspace, &it.path, &session.settings.folders)),
        );
        suites.sort_by(|a, b| (&a.folder, &a.test).cmp(&(&b.folder, &b.test)));
        suites.dedup();
        let (mut failures, mut passed) = (Vec::new(), Vec::new());
        failures.extend((verifies && suites.is_empty()).then(|| "no tests were found to run".to_owned()));
        for suite in &suites {
            let (report, command) = (self.mended(suite, files)?, suite.commands_to_read().next().unwrap_or_default());
            let passing = report.passed.map_or(String::new(), |passed| format!(" ({passed} passed)"));
            match is_green(&report) {
                true => passed.push(format!("`{command}`{passing}")),
                false if report.found_no_tests() => failures.push(format!("`{command}` finds no tests")),
                false => {
                    self.chat.session.user.show(Event::Excerpt(trouble(&report)));
                    failures.push(format!("`{command}` fails{passing}: {}", list(report.failing())));
                }
            }
        }
        // Only now, since a repair may mend a file or leave a placeholder in it.
        let mut faults = Vec::new();
        for Planned { path, .. } in files {
            faults.extend(faults_in(&self.chat.session, path)?);
        }
        faults.extend(failures);
        match faults.is_empty() {
            true if !verifies => Ok(format!("{built}. Not tested, since verification is off.")),
            true => Ok(format!(
                "{built}. Passed: syntax; {}. The model wrote those tests too, so try it yourself.",
                passed.join("; ")
            )),
            false => Err(Stop::not_achieved(format!(
                "{}, but {}. `/dev build` tries to mend that again",
                built.to_lowercase(),
                faults.join("; ")
            ))),
        }
    }

    fn write_placeholders(&mut self, path: &ProjectPath) -> Result<(), Stop> {
        let old = design::read(&self.chat.session, path.as_str())?;
        let Some(old) = old.filter(|old| fault(path, old.view()).is_none()) else { return Ok(()) };
        let text = self.completed(path, old.view().to_owned())?;
        if text != old.view() {
            let changes = rewritten(&self.chat.session, path, &text)?;
            editing::offer(&mut self.chat.session, changes, path.as_str())?;
        }
        Ok(())
    }

    /// The last run of the suite.
    fn mended(&mut self, suite: &Suite, files: &[Planned]) -> Result<Report, Stop> {
        let (mut report, mut has_searched) = (run_tests(&self.chat.session, suite, &ChangeSet::default())?, false);
        for round in 0..ROUNDS {
            if is_green(&report) {
                break;
            }
            self.chat.session.user.note(format!("The tests do not pass; repair {} of {ROUNDS}.", round + 1));
            // The search mends slips, so it waits for code that mostly works.
            let tried = if report.passed >= Some(report.failures.len().max(1))
                && !std::mem::replace(&mut has_searched, true)
            {
                let targets =
                    Vec::from_iter(Some(suite.folder.under(self.chat.session.workspace.root()).display().to_string()));
                let seconds = u32::try_from(self.chat.session.settings.guided.seconds).ok().and_then(NonZeroU32::new);
                fix::run(
                    &self.chat.session,
                    &mut self.chat.providers,
                    &FixRequest { targets, seconds, ..FixRequest::default() },
                )
            } else if apart(self.chat, |chat| Ok(chat.session.mode()))? == Mode::Agent {
                do_task(
                    self.chat,
                    &format!("Make the tests pass.\n{}", trouble(&report)),
                    &format!("(The program is: {})", self.design.idea),
                )
            } else {
                self.rewrite(suite, files, &report, round)
            };
            match tried {
                Ok(message) => self.chat.session.user.note(message),
                Err(stop) if stop.status == Status::NotAchieved && !self.chat.session.user.cancel.is_cancelled() => {
                    self.chat.session.user.note(format!("That did not help: {}.", stop.message));
                }
                Err(stop) => return Err(stop),
            }
            report = run_tests(&self.chat.session, suite, &ChangeSet::default())?;
        }
        Ok(report)
    }

    /// Writes a file of Kinglet's own again, with the failure in view. Tests are rewritten only while none passes.
    fn rewrite(&mut self, suite: &Suite, files: &[Planned], before: &Report, round: u32) -> Outcome {
        let created = self.chat.session.workspace.created()?;
        let is_suspect = |file: &&Planned| {
            let is_code = kinglet_lang::Language::of_file(&file.path).has_grammar();
            is_code && created.contains(&file.path) && (!file.path.is_test() || before.passed.unwrap_or(0) == 0)
        };
        let mut suspects = Vec::from_iter(files.iter().filter(is_suspect));
        let innermost = before.failures.first().and_then(|failure| failure.frames.last());
        suspects.sort_by_key(|file| innermost.is_none_or(|frame| frame.path != file.path));
        for file in suspects.into_iter().take(2) {
            let (path, old) = (&file.path, design::read(&self.chat.session, file.path.as_str())?);
            let old =
                entry(path.as_str(), &shortened(old.as_ref().map_or("", |it| it.view()), self.window / 6).0, false)
                    .text;
            let bare = Planned { implements: Vec::new(), ..file.clone() };
            let asked = format!(
                "{}\n{old}\n\nThe tests say:\n{}\nWrite {path} again, corrected.",
                self.brief(&bare, files)?,
                trouble(before)
            );
            let mut question = self.coding(format!("Rewriting {path}"), asked);
            (question.request.temperature, question.request.seed) = (TEMPERATURE, round + 1);
            let begun = self.test_opening(path, files);
            let new = code(&self.chat.session, &mut self.chat.providers, &question, path, &begun)?;
            let Some(new) = new.filter(|new| fault(path, new).is_none() && placeholders(path, new).is_empty()) else {
                continue;
            };
            let changes = rewritten(&self.chat.session, path, &new)?;
            let after = run_tests(&self.chat.session, suite, &changes)?;
            if after.finished() && after.passed.unwrap_or(0) > before.passed.unwrap_or(0) {
                return editing::offer(&mut self.chat.session, changes, path.as_str())
                    .map(|()| format!("Rewrote {path}."));
            }
        }
        Err(Stop::not_achieved("no new version passed more tests"))
    }
}
