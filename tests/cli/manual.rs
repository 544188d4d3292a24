//! The manual's examples, run as they are printed.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::support::*;

/// A command of a `console` block, with the lines that the manual shows of its output.
struct Example<'p> {
    command: &'p str,
    shown: Vec<&'p str>,
}

fn examples_in(page: &str) -> Vec<Example<'_>> {
    let mut examples: Vec<Example> = Vec::new();
    let blocks = page.split("```console\n").skip(1).map(|rest| rest.split_once("\n```").unwrap().0);
    for line in blocks.flat_map(str::lines) {
        match line.strip_prefix("$ ") {
            Some(command) => examples.push(Example { command, shown: Vec::new() }),
            None => examples.last_mut().unwrap().shown.push(line),
        }
    }
    examples
}

/// Runs `command` in a shell that finds Kinglet and the test tools, and returns all that it prints.
fn output_of(project: &Project, command: &str) -> String {
    let own = [Path::new(KINGLET).parent().unwrap().to_owned(), in_target("test-tools/venv/bin")];
    let path = env::join_paths(own.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{command} 2>&1")]).current_dir(&project.root).stdin(Stdio::null());
    Ran::from(shell.envs(project.prepared_environment()).env("PATH", path).output().unwrap()).stdout
}

/// Runs the examples of one page in turn, in a fresh copy of the example project.
fn check(page: &Path, examples: &[Example]) {
    let project = Project::new(&[]);
    project.settings("mode = 'auto'");
    project.unpack("../examples/lending", ".", |bytes| bytes);
    for Example { command, shown } in examples {
        let output = output_of(&project, command);
        let mut printed = output.lines();
        for line in shown {
            let is_meant = |real: &str| line.strip_suffix("...").map_or(real == *line, |start| real.starts_with(start));
            assert!(printed.any(is_meant), "{}: `{command}` does not print\n{line}\nbut\n{output}", page.display());
        }
    }
}

#[test]
fn the_manuals_examples_print_what_it_shows() {
    let pages = files_in(&in_tests("../docs")).into_keys().chain([in_tests("../README.md")]);
    let mut total = 0;
    for page in pages {
        let text = fs::read_to_string(&page).unwrap().replace("\r\n", "\n");
        let examples = examples_in(&text);
        total += examples.len();
        check(&page, &examples);
    }
    assert!(total > 0);
}
