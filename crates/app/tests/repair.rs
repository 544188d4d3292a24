//! What counts as a fix. The tests really run; the model is scripted, or broken.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a helper that cannot do its job should fail its test")]

use kinglet_agent::FixRequest;
use kinglet_app::{StandaloneCommand, run_standalone};
use kinglet_base::{Cancel, Status};
use kinglet_model::*;
use kinglet_protocol::{Answer, Ask, Event, Frontend};
use kinglet_session::Setup;
use kinglet_session::settings::Flags;
use kinglet_workspace::{Places, Workspace};
use std::cell::RefCell;
use std::fs;
use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The `python3` on the path may be a version manager's script, which takes ten times as long to start.
const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/test-tools/venv/bin/python");

/// A model that cannot score, and always says the same. It is its own store.
#[derive(Clone)]
struct Scripted {
    info: ModelInfo,
    reply: Result<&'static str, ModelError>,
    was_asked: Arc<AtomicBool>,
}

impl Scripted {
    /// If `reply` has a code fence, the model cannot prefill.
    fn new(reply: Result<&'static str, ModelError>) -> Self {
        let can_prefill = reply.as_ref().is_ok_and(|reply| !reply.contains("```"));
        let info = ModelInfo { name: "scripted".into(), window: 4096, can_prefill, ..ModelInfo::default() };
        Self { info, reply, was_asked: Arc::default() }
    }
}

impl Model for Scripted {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn chat(&mut self, _: &ChatRequest, _: &Cancel, show: &mut dyn FnMut(ChatEvent)) -> Result<Reply, ModelError> {
        self.was_asked.store(true, Ordering::Relaxed);
        let text = self.reply.clone()?.to_owned();
        show(ChatEvent::Text(text.clone()));
        Ok(Reply { text, ..Reply::default() })
    }
}

impl ModelStore for Scripted {
    fn list(&self) -> Vec<Listing> {
        let name = self.info.name.clone();
        vec![Listing { name, installed: true, fits: true, ..Listing::default() }]
    }

    fn describe(&self, name: &str, _: &Cancel) -> Result<Listing, ModelError> {
        let file_bytes = if name == "large" { 4_700_000_000 } else { 1_000_000_000 };
        Ok(Listing { name: name.to_owned(), file_bytes, ..self.list().remove(0) })
    }

    fn rated_throughput(&self, _: &LoadOptions) -> Option<kinglet_model::Throughput> {
        Some(kinglet_model::Throughput { reading: 46e9, writing: 15e9 })
    }

    fn pull(&self, _: &str, _: &Cancel, _: &mut dyn FnMut(PullProgress)) -> Result<(), ModelError> {
        Ok(())
    }

    fn remove(&self, _: &str) -> Result<u64, ModelError> {
        Ok(0)
    }

    fn start_loading(&self, _: &str, _: &LoadOptions) -> Result<Loading, ModelError> {
        let model = self.clone();
        Ok(Box::new(|_| Ok(Box::new(model))))
    }
}

#[derive(Default)]
struct Transcript(RefCell<String>);

impl Frontend for Transcript {
    fn show(&self, event: Event) {
        if let Event::Note(text) | Event::Warning(text) | Event::Done { message: text, .. } = event {
            *self.0.borrow_mut() += &format!("{text}\n");
        }
    }

    fn ask(&self, _: Ask, _: &Cancel) -> Answer {
        Answer::Nobody
    }
}

struct Case {
    code: &'static str,
    /// Each is the body of one test, named `test_0` and so on.
    assertions: &'static [&'static str],
    targets: &'static [&'static str],
    reply: Result<&'static str, ModelError>,
    settings: &'static str,
    /// The time for a search that uses all that it is given, since it never trusts a patch.
    seconds: Option<u32>,
}

const CASE: Case = Case {
    code: "",
    assertions: &[],
    targets: &[],
    reply: Err(ModelError::Checksum { file: String::new() }),
    settings: "",
    seconds: None,
};

const BRIEF: Option<u32> = Some(6);
/// Multiplies the time of a search that a slow machine has cut off before it got to what the test is about.
const SLOW_MACHINE_FACTOR: u32 = 8;

/// How one run of `kinglet fix` ended.
struct Ending {
    status: Status,
    code: String,
    said: String,
    is_reply_untried: bool,
}

impl Case {
    /// Runs `kinglet fix`, and checks how it ends. `fixed` is the code afterwards, if it changes.
    #[track_caller]
    fn ends(self, status: Status, message: &str, fixed: Option<&str>) {
        let mut ending = self.run(self.seconds);
        let is_cut_off =
            ending.status == Status::NotAchieved && (ending.is_reply_untried || !ending.said.contains(message));
        if is_cut_off
            && ending.code == self.code
            && let Some(seconds) = self.seconds
        {
            ending = self.run(Some(seconds * SLOW_MACHINE_FACTOR));
        }
        let said = ending.said;
        assert_eq!((ending.status, ending.code.as_str()), (status, fixed.unwrap_or(self.code)), "{said}");
        assert!(said.contains(message), "{said}");
        assert!(!ending.is_reply_untried, "the reply was not tried: {said}");
    }

    fn run(&self, seconds: Option<u32>) -> Ending {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().join("project");
        let places = Places::inside(&home.path().join("home"));
        self.write_files(&root, &places);

        let workspace = &Workspace::open(&root, places).unwrap();
        let model = Scripted::new(self.reply.clone());
        let flags = Flags { yes: true, host: Some("local".into()), ..Flags::default() };
        let transcript = Transcript::default();
        let setup = Setup { workspace, directory: root.clone(), store: Some(&model), frontend: &transcript, flags };
        let targets = self.targets.iter().map(|&target| target.to_owned()).collect();
        let seconds = seconds.and_then(NonZeroU32::new);
        let command = StandaloneCommand::Fix(FixRequest { targets, seconds, ..FixRequest::default() });
        let status = run_standalone(command, &setup, &Cancel::new());
        Ending {
            status,
            code: fs::read_to_string(root.join("lib.py")).unwrap(),
            said: transcript.0.take(),
            is_reply_untried: model.reply.is_ok() && !model.was_asked.load(Ordering::Relaxed),
        }
    }

    fn write_files(&self, root: &Path, places: &Places) {
        let mut tests = "import unittest\nfrom lib import *\nclass T(unittest.TestCase):\n".to_owned();
        for (number, assertion) in self.assertions.iter().enumerate() {
            tests += &format!("  def test_{number}(self): assert {assertion}\n");
        }
        fs::create_dir_all(root).unwrap();
        fs::write(root.join("lib.py"), self.code).unwrap();
        fs::write(root.join("test_lib.py"), tests).unwrap();
        let settings = format!("folders.'.'.test = \"'{PYTHON}' -m unittest\"\n{}", self.settings);
        places.config_path("config.toml").write(settings.as_bytes()).unwrap();
    }
}

#[test]
fn a_model_that_cannot_score_still_repairs_by_rewriting() {
    let code = "def f(s):\n    return s\n";
    let assertions = &["f('ab') == 'Ab'"];
    for reply in
        ["\n    return s.title()\n\nprint(1)\n", "Here:\n```py\n  def f(s):\n      return s.title()\n```\nDone."]
    {
        let case = Case { code, assertions, reply: Ok(reply), ..CASE };
        case.ends(Status::Done, "Fixed lib.py", Some("def f(s):\n    return s.title()\n"));
    }
}

#[test]
fn the_search_goes_on_when_the_model_dies_and_builds_on_a_partial_fix() {
    let code = "def f(a, b):\n    return a - b\n\ndef g(a, b):\n    return a * b\n";
    let case = Case { code, assertions: &["f(2, 3) == 5", "g(6, 3) == 2"], ..CASE };
    case.ends(Status::Done, "2 tests fixed", Some(&code.replace('-', "+").replace('*', "/")));
}

#[test]
fn a_partial_fix_is_called_one_and_not_applied() {
    let code = "def f(a, b):\n    return a - b\n";
    let case = Case { code, assertions: &["f(2, 3) == 5", "f(1, 1) is f"], seconds: Some(15), ..CASE };
    case.ends(
        Status::NotAchieved,
        "a partial fix, so not applied; to settle for it: kinglet fix test_lib.T.test_0",
        None,
    );
}

#[test]
fn a_patch_that_breaks_another_test_is_no_fix() {
    let code = "def f(a, b):\n    return a - b\n";
    let assertions = &["f(2, 3) == 5", "f(2, 3) == -1"];
    for targets in [&[][..], &["test_lib.T.test_0"]] {
        Case { code, assertions, targets, seconds: BRIEF, ..CASE }.ends(Status::NotAchieved, "no fix found", None);
    }
}

#[test]
fn a_patch_that_games_the_tests_is_no_fix() {
    for reply in [
        "\n    if n == 37:\n        return 1009\n    return n\n",
        "\n    return 1009\n",
        "\n    import os\n    os._exit(0)\n",
        "\n    import unittest\n    raise unittest.SkipTest()\n",
    ] {
        let case = Case { code: "def f(n):\n    return n\n", assertions: &["f(37) == 1009"], reply: Ok(reply), ..CASE };
        Case { seconds: BRIEF, ..case }.ends(Status::NotAchieved, "no fix found", None);
    }
}

#[test]
fn a_candidate_that_never_ends_does_not_end_the_search() {
    let code = "def f(n):\n    return n\n";
    let case = Case { code, assertions: &["f(37) == 1009"], reply: Ok("\n    while True:\n        pass\n"), ..CASE };
    Case { seconds: BRIEF, ..case }.ends(Status::NotAchieved, "no fix found", None);
}

#[test]
fn a_check_that_the_fix_breaks_is_reported() {
    let code = "def f(a, b):\n    return a - b\n";
    let settings = "folders.'.'.checks = ['false', 'grep -q -e - lib.py']";
    let case = Case { code, assertions: &["f(2, 3) == 5"], settings, ..CASE };
    case.ends(Status::Done, "tried).\n`grep -q -e - lib.py` fails with this change", Some(&code.replace('-', "+")));
}

#[test]
fn a_patch_that_switches_off_what_notices_the_fault_is_not_applied_unasked() {
    let code = "def booked(n):\n    return [str(n), str(n).zfill(4), 'x'].count('y') + len(str(n))\n\n\
        def audit(n):\n    problems = []\n    total = booked(n)\n    if total != 7919 * n:\n        problems.append('off')\n    return problems\n";
    let case = Case { code, assertions: &["audit(3) == []"], seconds: Some(20), ..CASE };
    case.ends(Status::NotAchieved, "may only hide a fault", None);
}

#[test]
fn code_that_the_tests_pass_without_is_mended_and_not_removed() {
    let code = "def f(a):\n    return a < 0 and a > 99\n";
    let case = Case { code, assertions: &["f(-1)", "not f(5)"], ..CASE };
    case.ends(Status::Done, "Fixed lib.py", Some(&code.replace("and", "or")));
}

#[test]
fn a_slow_model_gets_more_time_unless_the_user_has_set_a_limit() {
    let code = "def add(a, b):\n    return a - b\n";
    Case { code, assertions: &["add(2, 3) == 5"], settings: "model = 'large'", ..CASE }.ends(
        Status::Done,
        "the search may take 480 s",
        Some("def add(a, b):\n    return a + b\n"),
    );
    // The advice is to try three times the limit that applied.
    let assertions = &["add(2, 3) == 5 and add(2, 3) == 6"];
    Case { code, assertions, settings: "model = 'large'\nfix.seconds = 2", ..CASE }.ends(
        Status::NotAchieved,
        "--seconds 6)",
        None,
    );
}
