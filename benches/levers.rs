//! What Developer Mode's levers are worth, through the real binary and the model in `KINGLET_HOST` and `KINGLET_MODEL`.

use kinglet_base::quote;
use kinglet_workspace::platform::Sandbox;
use kinglet_workspace::{Authority, Ending, Gate, Limits, Places, Workspace};
use serde_json::{Value, json};
use std::error::Error;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

struct Project(TempDir);

impl Project {
    fn new(idea: &str, settings: &str) -> Outcome<Self> {
        let project = Self(tempfile::tempdir()?);
        project.write("docs/dev/state.json", &json!({"idea": idea}).to_string())?;
        project.write("../kinglet/config.toml", &format!("[devmode]\nresearch = false\n{settings}"))?;
        Ok(project)
    }

    fn write(&self, name: &str, text: &str) -> Outcome {
        let file = self.0.path().join("project").join(name);
        std::fs::create_dir_all(file.parent().ok_or("a file needs a folder")?)?;
        Ok(std::fs::write(file, text)?)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join("project").join(name)).unwrap_or_default()
    }

    /// Returns the exit status.
    fn run(&self, flags: &[&str], lines: &str) -> Outcome<Option<i32>> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kinglet"));
        command.envs(["XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, self.0.path())));
        command.args(flags).current_dir(self.0.path().join("project"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        child.stdin.take().ok_or("no pipe")?.write_all(lines.as_bytes())?;
        Ok(child.wait()?.code())
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn coverage(cases: &[Value], reflects: bool) -> Outcome {
    let (mut covered, mut total, started) = (0, 0, Instant::now());
    for case in cases {
        let project = Project::new(text(&case["idea"]), &format!("reflect = {reflects}"))?;
        project.run(&[], &format!("/dev revisit {}\ndone", text(&case["phase"])))?;
        let file = project.read(&format!("docs/dev/{}.md", text(&case["file"]))).to_lowercase();
        let answers = String::from_iter(file.lines().filter_map(|line| Some(line.split_once("**: ")?.1)));
        covered += items(&case["items"])
            .iter()
            .filter(|item| text(item).split('|').any(|word| answers.contains(word)))
            .count();
        total += items(&case["items"]).len();
    }
    let each = started.elapsed() / cases.len() as u32;
    println!("coverage, reflect = {reflects}: {covered} of {total} items, {each:.0?} a phase");
    Ok(())
}

fn consistency(cases: &[Value]) -> Outcome {
    let mut flagged = Vec::new();
    for case in cases {
        let project = Project::new("an application", "")?;
        project
            .write("docs/dev/04_architecture.md", &format!("- One process does all the work.\n- {}", text(&case[1])))?;
        project.write("docs/dev/06_data_model.md", &format!("- {}\n- Every record has an id.", text(&case[2])))?;
        flagged.push((text(&case[0]), project.run(&[], "/dev resolve")? == Some(1)));
    }
    for kind in ["blatant", "subtle", "clean"] {
        let of_kind = || flagged.iter().filter(|(its, _)| *its == kind);
        println!(
            "consistency, {kind}: {} of {} flagged",
            of_kind().filter(|(_, is_flagged)| *is_flagged).count(),
            of_kind().count()
        );
    }
    Ok(())
}

fn placeholders(cases: &[Value]) -> Outcome {
    let (mut written, mut working, mut planted, mut spoiled) = (0, 0, 0, 0);
    for case in cases {
        let (project, path) = (Project::new(text(&case["idea"]), "")?, text(&case["path"]));
        project.write("docs/dev/03_requirements.md", text(&case["idea"]))?;
        project.write("docs/dev/build_plan.json", &json!({"files": [{"path": path, "status": "done"}]}).to_string())?;
        project.write(path, text(&case["code"]))?;
        let is_whole = project.run(&["--yes", "--no-verify"], "/dev build")? == Some(0);
        let Some(check) = case["check"].as_str() else {
            spoiled += usize::from(project.read(path) != text(&case["code"]));
            continue;
        };
        let workspace = Workspace::open(&project.0.path().join("project"), Places::inside(project.0.path()))?;
        let sandbox = Sandbox::available().next();
        let permit =
            Gate::default().run(Authority::of_user(), sandbox, || false).ok_or("the model's code needs a sandbox")?;
        let limits = Limits { time: Duration::from_secs(10), silence: Duration::from_secs(10), memory_bytes: 1 << 28 };
        let line = format!("python3 -c {}", quote(check));
        let ending = workspace.shell(workspace.root(), permit).run(&line, limits, &kinglet_base::Cancel::new())?.ending;
        (planted, written) = (planted + 1, written + usize::from(is_whole));
        working += usize::from(ending == Ending::Exited(0));
    }
    println!("placeholders: {written} of {planted} removed, {working} right; {spoiled} clean files changed");
    Ok(())
}

fn main() -> Outcome {
    let cases: Value = include_str!("levers.json").parse()?;
    consistency(items(&cases["consistency"]))?;
    placeholders(items(&cases["placeholders"]))?;
    coverage(items(&cases["coverage"]), false)?;
    coverage(items(&cases["coverage"]), true)
}
