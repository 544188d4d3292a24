//! Settings: built-in defaults, then the user's file, then the project's, then flags.

use kinglet_model::LoadOptions;
use kinglet_workspace::runner::{Commands, TestLimits};
use kinglet_workspace::{Places, ProjectPath, Text, WorkspaceError};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::num::{NonZeroU8, NonZeroU32};
use std::time::Duration;
use std::{fs, io};
use toml::{Table, Value};

use crate::stop::Stop;

pub const PROJECT_FILE: &str = ".kinglet/config.toml";
const FORMAT_VERSION: i64 = 1;
const SMALLEST_WINDOW: u32 = 512;
const LEAST_SILENCE: Duration = Duration::from_secs(10);

/// What the command line and the environment say.
#[derive(Debug, Clone, Default)]
pub struct Flags {
    pub host: Option<String>,
    pub model: Option<String>,
    pub yes: bool,
    pub trust: bool,
    pub allow_network: bool,
    pub no_sandbox: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(rename = "version")]
    _version: i64,
    host: Option<String>,
    pub model: Option<String>,
    engine: Engine,
    fix: Fix,
    tests: Tests,
    pub sandbox: Sandbox,
    pub folders: BTreeMap<ProjectPath, Commands>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Engine {
    threads: Option<NonZeroU8>,
    window: Option<u32>,
    unload_seconds: Option<NonZeroU32>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fix {
    seconds: Option<NonZeroU32>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Tests {
    silence_seconds: Option<NonZeroU32>,
    memory_mb: Option<NonZeroU32>,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    pub enabled: bool,
    pub network: bool,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self { enabled: true, network: false }
    }
}

impl Settings {
    /// `project` is the text of the project's file, if it is trusted.
    pub fn load(places: &Places, project: Option<&str>, flags: &Flags) -> Result<Self, Stop> {
        let file = places.config.join("config.toml");
        let mut table = match fs::read(&file) {
            Ok(bytes) => parse(&file.display().to_string(), &text_of(&file.display().to_string(), bytes)?)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Table::new(),
            Err(error) => return Err(Stop::bad_usage(WorkspaceError::io(&file)(error))),
        };
        let project = parse(PROJECT_FILE, project.unwrap_or_default())?;
        if project.contains_key("sandbox") {
            let file = file.display();
            return Err(Stop::bad_usage(format!(
                "a project cannot set [sandbox]; move it from {PROJECT_FILE} to {file}"
            )));
        }
        overlay(&mut table, project);

        let mut settings: Self = table.try_into().map_err(Stop::bad_usage)?;
        let given = |flag: &Option<String>| flag.clone().filter(|value| !value.trim().is_empty());
        settings.host = given(&flags.host).or(settings.host);
        settings.model = given(&flags.model).or(settings.model);
        settings.sandbox.network |= flags.allow_network;
        settings.sandbox.enabled &= !flags.no_sandbox;
        match &settings.host {
            Some(host) if !host.eq_ignore_ascii_case("local") => {
                Err(Stop::bad_usage("the only host is `local`, the embedded engine; correct --host or KINGLET_HOST"))
            }
            _ => Ok(settings),
        }
    }

    pub fn load_options(&self) -> LoadOptions {
        LoadOptions {
            window: self.engine.window.map_or(4096, |window| window.max(SMALLEST_WINDOW) as usize),
            threads: self.engine.threads.map(|threads| threads.get().into()),
            unload_after: seconds(self.engine.unload_seconds).unwrap_or(Duration::from_secs(300)),
        }
    }

    pub fn search_time(&self, flag: Option<NonZeroU32>) -> Duration {
        seconds(flag.or(self.fix.seconds)).unwrap_or(Duration::from_secs(120))
    }

    /// Whoever allows a search only a short time does not want to wait longer on a hung test.
    pub fn test_limits(&self, search_time: Duration) -> TestLimits {
        TestLimits {
            silence: seconds(self.tests.silence_seconds).unwrap_or(search_time.max(LEAST_SILENCE)),
            memory_bytes: self.tests.memory_mb.map(|megabytes| u64::from(megabytes.get()) * 1_000_000),
        }
    }
}

fn seconds(setting: Option<NonZeroU32>) -> Option<Duration> {
    setting.map(|seconds| Duration::from_secs(seconds.get().into()))
}

pub fn text_of(name: &str, bytes: Vec<u8>) -> Result<String, Stop> {
    let text =
        Text::new(bytes).ok_or_else(|| Stop::bad_usage(format!("{name} is not UTF-8 text; save it as UTF-8")))?;
    Ok(text.view().to_owned())
}

/// Each file is checked alone, so that an error names its line.
fn parse(name: &str, text: &str) -> Result<Table, Stop> {
    let invalid = |error: toml::de::Error| {
        let line = text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count();
        Stop::bad_usage(format!("{name}, line {}: {}; correct or remove that setting", line + 1, error.message()))
    };
    let table: Table = toml::from_str(text).map_err(invalid)?;
    if table.get("version").and_then(Value::as_integer) > Some(FORMAT_VERSION) {
        return Err(Stop::bad_usage(format!("{name} is for a later Kinglet; upgrade, or move the file away")));
    }
    toml::from_str::<Settings>(text).map_err(invalid)?;
    Ok(table)
}

fn overlay(below: &mut Table, above: Table) {
    for (key, value) in above {
        match (below.get_mut(&key), value) {
            (Some(Value::Table(below)), Value::Table(above)) => overlay(below, above),
            (_, value) => drop(below.insert(key, value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(user: &[u8], project: &str, flags: &Flags) -> Result<Settings, Stop> {
        let home = tempfile::tempdir().unwrap();
        let places = Places::inside(home.path());
        kinglet_workspace::write_own_file(&places.config.join("config.toml"), user).unwrap();
        Settings::load(&places, Some(project), flags)
    }

    #[test]
    fn later_layers_win_key_by_key() {
        let user = b"\xEF\xBB\xBFmodel = 'a'\r\n\r\n[engine]\r\nthreads = 3\r\nwindow = 1024\r\n";
        let project = "model = 'b'\nengine.window = 2048\n[folders.'./web/']\ntest = 'make check'";
        let settings = load(user, project, &Flags::default()).unwrap();
        let LoadOptions { window, threads, .. } = settings.load_options();
        assert_eq!((settings.model.as_deref(), window, threads), (Some("b"), 2048, Some(3)));
        assert_eq!(settings.folders[&ProjectPath::new("web").unwrap()].test.as_deref(), Some("make check"));

        let flags = Flags { model: Some("c".into()), host: Some(String::new()), ..Flags::default() };
        assert_eq!(load(user, project, &flags).unwrap().model.as_deref(), Some("c"));
    }

    #[test]
    fn a_bad_setting_is_named_with_its_line() {
        for (user, project, expected) in [
            (&b"\nModel = 'a'"[..], "", "line 2: unknown field `Model`"),
            (b"[fix]\nseconds = 0", "", "line 2"),
            (b"model = ", "", "line 1"),
            (b"\xFF\xFEm\0o\0", "", "save it as UTF-8"),
            (b"version = 2\nnovelty = 1", "", "a later Kinglet"),
            (b"", "[folders.'../up']\ntest = 'x'", "not a path inside the project"),
            (b"", "sandbox.enabled = false", "a project cannot set [sandbox]"),
            (b"host = 'gemini'", "", "the only host is `local`"),
        ] {
            let stop = load(user, project, &Flags::default()).unwrap_err();
            assert!(stop.message.contains(expected) && stop.status == crate::Status::BadUsage, "{stop:?}");
        }
    }
}
