//! Scripts, variables, agents, processors, hooks, profiles, teams and loops, with scripted servers.

mod agents;
mod hooks;
mod loops;
mod page;
mod processors;
mod scripts;
mod several;
mod variables;

use std::collections::VecDeque;

use crate::mock::*;
use crate::support::*;

/// A server that gives `replies` in turn and then `Done.`, and a project with a home folder of its own.
fn saying(files: &[(&str, &str)], replies: &[&str]) -> (Mock, Project) {
    let mut replies: VecDeque<Response> = replies.iter().copied().map(Response::saying).collect();
    let mock = Mock::openai(8192, move |_, _| replies.pop_front().unwrap_or_else(|| Response::saying("Done.")));
    let mut project = mock.project(files);
    project.environment.insert("HOME", project.root.with_file_name("home"));
    (mock, project)
}

fn trusting(project: &Project, lines: &str) -> Ran {
    project.piping(&["--trust"], lines)
}

fn from_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}
