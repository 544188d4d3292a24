//! A temporary project in which to run the real binary, and checks on what a run printed.
//!
//! A real model is downloaded only when a test is about to use it, so tests on a mock server never wait for one.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// The path of the binary under test.
pub const KINGLET: &str = env!("CARGO_BIN_EXE_kinglet");
/// The repository of the model that does real inference in these tests.
pub const SMALL_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
/// This timeout is long enough for the slowest machine. No passing test waits for it to run out.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// The user's settings file, as seen from the project.
pub const SETTINGS: &str = "../config/kinglet/config.toml";
/// The name and text of a file whose `add` subtracts.
pub const BUGGY: (&str, &str) = ("calc.py", "def add(a, b):\n    return a - b\n");
/// The text of [`BUGGY`] once it is repaired.
pub const MENDED: &str = "def add(a, b):\n    return a + b\n";
/// The name and text of a test that fails on [`BUGGY`] and passes on [`MENDED`].
pub const TEST: (&str, &str) = (
    "test_calc.py",
    "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n    assert add(7, -1) == 6\n",
);

/// Returns a path under the repository's `target` folder, which keeps the test tools and models.
pub fn in_target(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("target").join(name)
}

/// The GGUF file of [`SMALL_MODEL`], which Kinglet itself pulls and imports on first use.
pub static MODEL: LazyLock<PathBuf> = LazyLock::new(|| pulled(SMALL_MODEL));
/// The GGUF file of a small embedding model, which is also pulled on first use.
pub static EMBEDDER: LazyLock<PathBuf> = LazyLock::new(|| pulled("sentence-transformers/all-MiniLM-L6-v2"));

/// Has Kinglet pull a model, unless it is installed already, and returns its file.
fn pulled(repository: &str) -> PathBuf {
    let mut command = Command::new(KINGLET);
    command.args(["models", "pull", repository]).env("HF_HOME", in_target("test-models"));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    model_file(repository)
}

/// Returns where [`pulled`] puts a model, without downloading it.
fn model_file(repository: &str) -> PathBuf {
    let folder = repository.to_lowercase().replace('/', "--");
    in_target("test-models").join("kinglet").join(folder).join("model.gguf")
}

/// Returns a path under the repository's `tests` folder.
pub fn in_tests(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

/// A project, and a user who has never run Kinglet.
pub struct Project {
    /// The folder that holds the project, and the user's settings, data and caches beside it.
    pub outside: TempDir,
    /// The project's folder, whose name has a space in it.
    pub root: PathBuf,
    /// The variables that Kinglet is started with. To start it, use [`Self::prepared_environment`].
    pub environment: BTreeMap<&'static str, PathBuf>,
}

impl Project {
    /// Creates a project with `files`, each a name and its text. It uses the real model unless told otherwise.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let outside = tempfile::tempdir().unwrap();
        let at = |name| outside.path().canonicalize().unwrap().join(name);
        let mut environment = BTreeMap::from([
            ("XDG_CONFIG_HOME", at("config")),
            ("XDG_DATA_HOME", at("data")),
            ("XDG_CACHE_HOME", at("cache")),
            ("HF_HOME", at("hub")),
            ("HF_HUB_CACHE", at("hub/hub")),
            ("HF_ENDPOINT", crate::hub::dead_address().into()),
            ("GOOGLE_GEMINI_BASE_URL", crate::hub::dead_address().into()),
            ("OPENAI_BASE_URL", PathBuf::new()),
            ("NO_PROXY", "127.0.0.1".into()),
            ("VIRTUAL_ENV", in_target("test-tools/venv")),
            ("KINGLET_HOST", "local".into()),
            ("KINGLET_MODEL", model_file(SMALL_MODEL)),
        ]);
        environment.extend(kinglet_workspace::KEY_VARIABLES.map(|name| (name, PathBuf::new())));
        let project = Self { root: at("my project"), outside, environment };
        fs::create_dir(&project.root).unwrap();
        project.settings("");
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    /// Replaces the user's settings with `text`, after defaults for what it leaves out.
    ///
    /// The engine gets one thread, since tests run side by side and inference threads that share a core crawl.
    /// Discovery is switched off, so that no test finds this machine's own servers.
    pub fn settings(&self, text: &str) {
        let unused: String = ["ollama", "lmstudio", "llama"]
            .into_iter()
            .filter(|name| !text.contains(&format!("servers.{name}")))
            .map(|name| format!("servers.{name} = ''\n"))
            .collect();
        let mode = if text.contains("mode =") { "" } else { "mode = 'chat'\n" };
        let search = format!("search.duckduckgo = '{}'\n", crate::hub::dead_address());
        let search = if text.contains("search.duckduckgo") { "" } else { &search };
        self.write(SETTINGS, format!("{mode}engine.threads = 1\n{unused}{search}{text}"));
    }

    /// Chooses the host and model in the environment. An empty one is left for Kinglet to choose.
    pub fn using(mut self, host: &str, model: &str) -> Self {
        self.environment.extend([("KINGLET_HOST", host.into()), ("KINGLET_MODEL", model.into())]);
        self
    }

    /// Returns the environment for a run of Kinglet, and first downloads the real model if that run would use it.
    pub fn prepared_environment(&self) -> &BTreeMap<&'static str, PathBuf> {
        if self.environment.get("KINGLET_MODEL") == Some(&model_file(SMALL_MODEL)) {
            LazyLock::force(&MODEL);
        }
        &self.environment
    }

    /// Runs Kinglet to its end with `input` on a pipe, which is then closed.
    pub fn piping(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let mut command = self.command(arguments);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let input = input.as_ref().to_vec();
        std::thread::spawn(move || pipe.write_all(&input));
        child.wait_with_output().unwrap().into()
    }

    /// Runs a conversation in which the user enters `lines`.
    pub fn converse(&self, lines: &str) -> Ran {
        self.piping(&[], lines)
    }

    /// Returns the text of everything that Kinglet has stored, other than settings.
    pub fn stored(&self) -> String {
        let files = files_in(&self.outside.path().join("data"));
        files.values().map(|bytes| String::from_utf8_lossy(bytes)).collect()
    }

    /// Writes a file, named as seen from the project, and creates its folders.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let file = self.root.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, bytes).unwrap();
    }

    /// Copies a folder under `tests` to `place`, as seen from the project, and passes each file through `adapt`.
    pub fn unpack(&self, folder: &str, place: &str, adapt: impl Fn(Vec<u8>) -> Vec<u8>) {
        for (file, bytes) in files_in(&in_tests(folder)) {
            self.write(&format!("{place}/{}", file.strip_prefix(in_tests(folder)).unwrap().display()), adapt(bytes));
        }
    }

    /// Reads a file, named as seen from the project.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    /// Returns the path and bytes of every file in the project.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files_in(&self.root)
    }

    /// Returns a command that starts Kinglet in the project, with no input.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(KINGLET);
        command.args(arguments).current_dir(&self.root).envs(self.prepared_environment()).stdin(Stdio::null());
        command
    }

    /// Runs Kinglet to its end, with no input.
    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs a command that must end with `status`, say `message` and leave the project as it was.
    #[track_caller]
    pub fn changes_nothing(&self, arguments: &[&str], status: i32, message: &str) -> Ran {
        let before = self.files();
        let ran = self.run(arguments).ends(status, message);
        assert_eq!(self.files(), before);
        ran
    }
}

/// Returns the path and bytes of every file under `folder`, which need not exist.
pub fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    let Ok(entries) = fs::read_dir(folder) else { return files };
    for entry in entries.flatten() {
        let path = entry.path();
        if let Ok(bytes) = fs::read(&path) {
            files.insert(path, bytes);
        } else if !path.is_symlink() {
            // Links to folders are not followed, since a sandbox's home folder has links to whole toolchains.
            files.extend(files_in(&path));
        }
    }
    files
}

/// How a finished run ended, and what it printed.
#[derive(Debug)]
pub struct Ran {
    /// The exit status, which is `None` if a signal ended the run.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Ran {
    /// Asserts that the run ended with `status`, and that standard error holds `message`.
    #[track_caller]
    pub fn ends(self, status: i32, message: &str) -> Self {
        let Self { stdout, stderr, .. } = &self;
        assert!(
            self.status == Some(status) && stderr.contains(message),
            "expected {status} and {message:?}, got {:?}\n{stdout}{stderr}",
            self.status
        );
        self
    }

    /// Asserts that standard output holds `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected {text:?} in\n{}\nafter\n{}", self.stdout, self.stderr);
        self
    }

    /// Returns the `--json` events of one type.
    pub fn events(&self, kind: &str) -> Vec<serde_json::Value> {
        let events = self.stdout.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        events.filter(|event| event["type"] == kind).collect()
    }
}

/// Polls until `holds` is true, and fails the test with `what` if that takes longer than [`PATIENCE`].
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Returns the process IDs of those children of `parent` whose command line holds `word`.
pub fn children(parent: u32, word: &str) -> Vec<u32> {
    let listing = Command::new("ps").args(["-A", "-ww", "-o", "pid=,ppid=,args="]).output().unwrap().stdout;
    let listing = String::from_utf8_lossy(&listing);
    let mut children = Vec::new();
    for line in listing.lines().filter(|line| line.contains(word)) {
        let mut ids = line.split_whitespace().map(str::parse::<u32>);
        if let Some(Ok(process)) = ids.next()
            && ids.next() == Some(Ok(parent))
        {
            children.push(process);
        }
    }
    children
}

/// Returns the letter that `ps` gives for the state of a process, or `None` if there is no such process.
pub fn state(process: u32) -> Option<u8> {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &process.to_string()]).output().unwrap().stdout;
    state.trim_ascii().first().copied()
}

/// Returns whether a process exists and is not a zombie.
pub fn is_running(process: u32) -> bool {
    !matches!(state(process), None | Some(b'Z'))
}

/// Sends a process the signal called `name`, such as `INT`.
pub fn signal(process: u32, name: &str) {
    assert!(Command::new("sh").arg("-c").arg(format!("kill -s {name} {process}")).status().unwrap().success());
}
