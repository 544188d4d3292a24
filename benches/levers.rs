//! What Developer Mode's levers are worth, through the real binary and the model in `KINGLET_HOST` and `KINGLET_MODEL`.
//! With the argument `programs`, how many of its builds work.
#![allow(clippy::disallowed_methods, reason = "this code stands in for the user")]

use kinglet_base::{Cancel, quote};
use kinglet_workspace::platform::Sandbox;
use kinglet_workspace::{Authority, ExitReason, Gate, Limits, Places, Workspace};
use serde_json::{Value, json};
use std::error::Error;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

type BenchResult<T = ()> = Result<T, Box<dyn Error>>;

/// A temporary folder that holds a project in Developer Mode, and Kinglet's own files beside it.
struct Project(TempDir);

impl Project {
    fn new(idea: &str, settings: &str) -> BenchResult<Self> {
        let project = Self(tempfile::tempdir()?);
        project.write("docs/dev/state.json", &json!({"idea": idea}).to_string())?;
        project.write("../kinglet/config.toml", &format!("[devmode]\nresearch = false\n{settings}"))?;
        Ok(project)
    }

    fn write(&self, name: &str, text: &str) -> BenchResult {
        let file = self.0.path().join("project").join(name);
        std::fs::create_dir_all(file.parent().ok_or("a file needs a folder")?)?;
        Ok(std::fs::write(file, text)?)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join("project").join(name)).unwrap_or_default()
    }

    /// Runs Kinglet with `lines` as its input, and returns the exit status.
    fn run(&self, flags: &[&str], lines: &str) -> BenchResult<Option<i32>> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kinglet"));
        command.envs(["XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, self.0.path())));
        command.args(flags).current_dir(self.0.path().join("project"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        child.stdin.take().ok_or("no pipe")?.write_all(lines.as_bytes())?;
        Ok(child.wait()?.code())
    }

    /// Runs the Python code in `check` in a sandbox, and returns whether it succeeded.
    fn passes(&self, check: &str) -> BenchResult<bool> {
        let workspace = Workspace::open(&self.0.path().join("project"), Places::inside(self.0.path()))?;
        let sandbox = Sandbox::available().next();
        let permit =
            Gate::default().run(Authority::of_user(), sandbox, || false).ok_or("the model's code needs a sandbox")?;
        let limits = Limits { time: Duration::from_secs(10), silence: Duration::from_secs(10), memory_bytes: 1 << 28 };
        let line = format!("python3 -c {}", quote(check));
        let ending = workspace.shell(workspace.root(), permit).run(&line, limits, &Cancel::new())?.ending;
        Ok(ending == ExitReason::Exited(0))
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Counts the expected topics that the answers of a design phase mention, with or without reflection.
fn coverage(cases: &[Value], reflects: bool) -> BenchResult {
    let mut covered = 0;
    let mut total = 0;
    let started = Instant::now();
    for case in cases {
        let project = Project::new(text(&case["idea"]), &format!("reflect = {reflects}"))?;
        project.run(&[], &format!("/dev revisit {}\ndone", text(&case["phase"])))?;
        let file = project.read(&format!("docs/dev/{}.md", text(&case["file"]))).to_lowercase();
        let answers: String = file.lines().filter_map(|line| Some(line.split_once("**: ")?.1)).collect();
        let expected = items(&case["items"]);
        let is_covered = |item: &Value| text(item).split('|').any(|word| answers.contains(word));
        covered += expected.iter().filter(|item| is_covered(item)).count();
        total += expected.len();
    }
    let each = started.elapsed() / cases.len() as u32;
    println!("coverage, reflect = {reflects}: {covered} of {total} items, {each:.0?} a phase");
    Ok(())
}

/// Counts the pairs of design documents that `/dev resolve` flags, for each kind of contradiction.
fn consistency(cases: &[Value]) -> BenchResult {
    let mut flagged = Vec::new();
    for case in cases {
        let project = Project::new("an application", "")?;
        project
            .write("docs/dev/04_architecture.md", &format!("- One process does all the work.\n- {}", text(&case[1])))?;
        project.write("docs/dev/06_data_model.md", &format!("- {}\n- Every record has an id.", text(&case[2])))?;
        flagged.push((text(&case[0]), project.run(&[], "/dev resolve")? == Some(1)));
    }
    for kind in ["blatant", "subtle", "clean"] {
        let of_kind = || flagged.iter().filter(|(case_kind, _)| *case_kind == kind);
        let count = of_kind().filter(|(_, is_flagged)| *is_flagged).count();
        println!("consistency, {kind}: {count} of {} flagged", of_kind().count());
    }
    Ok(())
}

/// Counts the planted placeholders that `/dev build` replaces, and the clean files that it changes.
fn placeholders(cases: &[Value]) -> BenchResult {
    let mut written = 0;
    let mut working = 0;
    let mut planted = 0;
    let mut spoiled = 0;
    for case in cases {
        let project = Project::new(text(&case["idea"]), "")?;
        let path = text(&case["path"]);
        project.write("docs/dev/03_requirements.md", text(&case["idea"]))?;
        project.write("docs/dev/build_plan.json", &json!({"files": [{"path": path, "status": "done"}]}).to_string())?;
        project.write(path, text(&case["code"]))?;
        let is_whole = project.run(&["--yes", "--no-verify"], "/dev build")? == Some(0);
        let Some(check) = case["check"].as_str() else {
            spoiled += usize::from(project.read(path) != text(&case["code"]));
            continue;
        };
        planted += 1;
        written += usize::from(is_whole);
        working += usize::from(project.passes(check)?);
    }
    println!("placeholders: {written} of {planted} removed, {working} right; {spoiled} clean files changed");
    Ok(())
}

/// Builds each program from its idea, and then runs it on examples that Kinglet has not seen.
fn programs(cases: &[Value]) -> BenchResult {
    for case in cases {
        let name = text(&case["name"]);
        let project = Project::new(text(&case["idea"]), "")?;
        project.write("docs/dev/04_architecture.md", "- A command-line program in Python.")?;
        let started = Instant::now();
        let is_accepted = project.run(&["--yes"], "/dev build")? == Some(0);
        let time = started.elapsed();
        let mut is_right = true;
        for check in items(&case["checks"]) {
            is_right &= project
                .passes(&format!("from test_{name} import run\nassert run({}) == {}", check["run"], check["prints"]))?;
        }
        println!("{name:12} passes its own tests: {is_accepted:5}  the hidden ones: {is_right:5}  {time:.0?}");
    }
    Ok(())
}

fn main() -> BenchResult {
    let cases: Value = include_str!("levers.json").parse()?;
    if std::env::args().any(|argument| argument == "programs") {
        return programs(items(&cases["programs"]));
    }
    consistency(items(&cases["consistency"]))?;
    placeholders(items(&cases["placeholders"]))?;
    coverage(items(&cases["coverage"]), false)?;
    coverage(items(&cases["coverage"]), true)
}
