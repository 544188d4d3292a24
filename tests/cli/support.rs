use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use tempfile::TempDir;

pub const KINGLET: &str = env!("CARGO_BIN_EXE_kinglet");
pub const SMALL_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
/// Long enough for the slowest machine; nothing waits for it to pass.
pub const PATIENCE: Duration = Duration::from_secs(300);

pub const SETTINGS: &str = "../config/kinglet/config.toml";
pub const BUGGY: (&str, &str) = ("calc.py", "def add(a, b):\n    return a - b\n");
pub const MENDED: &str = "def add(a, b):\n    return a + b\n";
pub const TEST: (&str, &str) = (
    "test_calc.py",
    "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n    assert add(7, -1) == 6\n",
);

pub fn in_target(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("target").join(name)
}

/// The GGUF that Kinglet itself pulled and imported.
pub static MODEL: LazyLock<PathBuf> = LazyLock::new(|| pulled(SMALL_MODEL));
pub static EMBEDDER: LazyLock<PathBuf> = LazyLock::new(|| pulled("sentence-transformers/all-MiniLM-L6-v2"));

fn pulled(repository: &str) -> PathBuf {
    let home = in_target("test-models");
    let output = Command::new(KINGLET).args(["models", "pull", repository]).env("HF_HOME", &home).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    home.join("kinglet").join(repository.to_lowercase().replace('/', "--")).join("model.gguf")
}

pub fn in_tests(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

/// A project, and a user who has never run Kinglet.
pub struct Project {
    pub outside: TempDir,
    pub root: PathBuf,
    pub environment: BTreeMap<&'static str, PathBuf>,
}

impl Project {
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
            ("KINGLET_MODEL", MODEL.clone()),
        ]);
        environment.extend(kinglet_workspace::KEY_VARIABLES.map(|name| (name, PathBuf::new())));
        let project = Self { root: at("my project"), outside, environment };
        fs::create_dir(&project.root).unwrap();
        project.settings("");
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    /// Tests run side by side, and inference threads that share a core crawl. Nor may they find this machine's servers.
    pub fn settings(&self, text: &str) {
        let unused =
            ["ollama", "lmstudio", "llama"].into_iter().filter(|name| !text.contains(&format!("servers.{name}")));
        let unused = String::from_iter(unused.map(|name| format!("servers.{name} = ''\n")));
        let mode = if text.contains("mode =") { "" } else { "mode = 'chat'\n" };
        let search = format!("search.duckduckgo = '{}'\n", crate::hub::dead_address());
        let search = if text.contains("search.duckduckgo") { "" } else { &search };
        self.write(SETTINGS, format!("{mode}engine.threads = 1\n{unused}{search}{text}"));
    }

    /// An empty `host` or `model` is left to Kinglet.
    pub fn using(mut self, host: &str, model: &str) -> Self {
        self.environment.extend([("KINGLET_HOST", host.into()), ("KINGLET_MODEL", model.into())]);
        self
    }

    /// Pipes `input` in, and closes the pipe.
    pub fn piping(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let mut command = self.command(arguments);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut pipe, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        std::thread::spawn(move || pipe.write_all(&input));
        child.wait_with_output().unwrap().into()
    }

    pub fn converse(&self, lines: &str) -> Ran {
        self.piping(&[], lines)
    }

    /// All that Kinglet has stored, other than settings.
    pub fn stored(&self) -> String {
        String::from_iter(
            files_in(&self.outside.path().join("data")).values().map(|bytes| String::from_utf8_lossy(bytes)),
        )
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let file = self.root.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, bytes).unwrap();
    }

    /// Copies a folder under `tests` to a place, as seen from the project.
    pub fn unpack(&self, folder: &str, place: &str, adapt: impl Fn(Vec<u8>) -> Vec<u8>) {
        for (file, bytes) in files_in(&in_tests(folder)) {
            self.write(&format!("{place}/{}", file.strip_prefix(in_tests(folder)).unwrap().display()), adapt(bytes));
        }
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files_in(&self.root)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(KINGLET);
        command.args(arguments).current_dir(&self.root).envs(&self.environment).stdin(Stdio::null());
        command
    }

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

pub fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let files = paths.flat_map(|path| match fs::read(&path) {
        Ok(bytes) => [(path, bytes)].into(),
        // A sandbox's home folder has links to whole toolchains.
        Err(_) if path.is_symlink() => BTreeMap::new(),
        Err(_) => files_in(&path),
    });
    files.collect()
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Ran {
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

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected {text:?} in\n{}\nafter\n{}", self.stdout, self.stderr);
        self
    }

    /// The `--json` events of one type.
    pub fn events(&self, kind: &str) -> Vec<serde_json::Value> {
        let events = self.stdout.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        events.filter(|event| event["type"] == kind).collect()
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The process numbers of a process's children whose command line holds `word`.
pub fn children(parent: u32, word: &str) -> Vec<u32> {
    let listing = Command::new("ps").args(["-A", "-ww", "-o", "pid=,ppid=,args="]).output().unwrap().stdout;
    let listing = String::from_utf8_lossy(&listing);
    let numbers = listing.lines().filter(|line| line.contains(word)).filter_map(|line| {
        let mut numbers = line.split_whitespace().map(|number| number.parse().ok());
        numbers.next()?.filter(|_| numbers.next() == Some(Some(parent)))
    });
    numbers.collect()
}

/// The first letter of what `ps` says.
pub fn state(process: u32) -> Option<u8> {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &process.to_string()]).output().unwrap().stdout;
    state.trim_ascii().first().copied()
}

pub fn is_running(process: u32) -> bool {
    !matches!(state(process), None | Some(b'Z'))
}

pub fn signal(process: u32, name: &str) {
    assert!(Command::new("sh").arg("-c").arg(format!("kill -s {name} {process}")).status().unwrap().success());
}
