//! `kinglet models`, against a hub on loopback.

use sha2::{Digest, Sha256};
use std::fs;

use crate::hub::{Hub, State};
use crate::support::*;

const PULL: &[&str] = &["models", "pull", "owner/model"];
const INSTALLED: &str = "../hub/kinglet/owner--model/model.gguf";

fn weights() -> Vec<u8> {
    (0..100_000u32).flat_map(u32::to_le_bytes).collect()
}

/// Starts a hub that also serves `owner/model`, and creates a project that uses it and names no model.
fn serving(mut state: State) -> (Project, Hub) {
    state.files.push(("owner/model", "model-Q4_K_M.gguf", weights()));
    let mut project = Project::new(&[BUGGY, TEST]);
    let hub = Hub::start(state);
    project.environment.extend([("HF_ENDPOINT", hub.address.clone().into()), ("KINGLET_MODEL", "".into())]);
    (project, hub)
}

fn is_installed(project: &Project) -> bool {
    fs::read(project.root.join(INSTALLED)).is_ok_and(|bytes| bytes == weights())
}

#[test]
fn a_model_is_pulled_listed_and_removed() {
    let (project, hub) = serving(State::default());
    project.run(PULL).ends(0, "a download of 400.0 kB, and about");
    project.run(PULL).ends(0, "owner/model is installed");
    assert!(is_installed(&project) && hub.state.lock().unwrap().downloads.len() == 1);
    let listing = project.run(&["models", "list"]).ends(0, "Kinglet uses owner/model").stdout;
    let speed_of = |name: &str| {
        let row = listing.lines().find(|line| line.starts_with(name)).unwrap();
        row.split_whitespace().nth(5).and_then(|speed| speed.parse::<u32>().ok())
    };
    assert!(speed_of("qwen2.5-coder-7b") < speed_of("qwen2.5-coder-0.5b") || cfg!(target_os = "macos"), "{listing}");
    assert!(listing.lines().any(|line| line.starts_with("owner/model") && line.ends_with("installed")), "{listing}");
    project.run(&["models", "rm", "owner/model"]).ends(0, "Removed");
    project.run(&["models", "rm", "owner/model"]).ends(1, "is not installed");
    assert!(files_in(&project.outside.path().join("hub")).is_empty());
}

#[test]
fn a_broken_download_resumes_or_starts_over_if_the_server_must() {
    for (ignores_ranges, start) in [(false, 1234), (true, 0)] {
        let (project, hub) = serving(State { breaks_at: Some(1234), ignores_ranges, ..State::default() });
        project.run(PULL).ends(1, "resumes the download");
        assert!(!project.root.join(INSTALLED).exists());
        hub.state.lock().unwrap().breaks_at = None;
        project.run(PULL).ends(0, "installed");
        assert!(is_installed(&project));
        assert_eq!(hub.state.lock().unwrap().downloads.last().unwrap().1, start);
    }
}

#[test]
fn a_download_with_the_wrong_checksum_is_discarded() {
    let (project, hub) = serving(State { garbles: true, ..State::default() });
    project.run(PULL).ends(1, "did not match its checksum");
    hub.state.lock().unwrap().garbles = false;
    project.run(PULL).ends(0, "installed");
    assert!(is_installed(&project));
}

#[test]
fn a_gated_model_needs_the_token_which_is_never_shown() {
    let (mut project, _hub) = serving(State { token: Some("hf_right"), ..State::default() });
    project.environment.insert("HF_TOKEN", "hf_wrong".into());
    assert!(!project.run(PULL).ends(1, "set HF_TOKEN").stderr.contains("hf_wrong"));
    project.environment.insert("HF_TOKEN", "".into());
    project.write("../hub/token", "hf_right\r\n");
    project.run(PULL).ends(0, "installed");
}

#[test]
fn another_tools_download_is_used_and_left_in_place() {
    let (project, hub) = serving(State::default());
    let blob = format!("../hub/hub/models--owner--model/blobs/{}", hex::encode(Sha256::digest(weights())));
    project.write(&blob, weights());
    project.run(PULL).ends(0, "installed");
    assert!(is_installed(&project) && hub.state.lock().unwrap().downloads.is_empty());
    project.run(&["models", "rm", "owner/model"]).ends(0, "Removed");
    assert_eq!(fs::read(project.root.join(blob)).unwrap(), weights());
}

#[test]
fn a_refused_model_gives_way_to_the_next_but_a_named_one_only_if_the_user_agrees() {
    let files = vec![("Qwen/Qwen2.5-Coder-0.5B-Instruct-GGUF", "qwen2.5-coder-0.5b-instruct-q4_k_m.gguf", weights())];
    let (project, hub) = serving(State { files, ..State::default() });
    let refusal = "the hub refused qwen2.5-coder-1.5b (HTTP 403); the next best is qwen2.5-coder-0.5b";
    project.run(&["models", "pull", "qwen2.5-coder-1.5b"]).ends(3, refusal);
    assert!(hub.state.lock().unwrap().downloads.is_empty());
    project.run(&["models", "pull"]).ends(0, "the hub refused").ends(0, "qwen2.5-coder-0.5b is installed");
}

#[test]
fn yes_does_not_approve_a_download() {
    let (project, hub) = serving(State::default());
    project.changes_nothing(&["fix", "--yes", "-m", "owner/model"], 3, "kinglet models pull owner/model");
    assert!(hub.state.lock().unwrap().downloads.is_empty());
}

#[test]
fn what_cannot_be_kept_or_imported_is_refused_before_its_weights_are_fetched() {
    let (project, hub) = serving(State { claimed_size: Some(1 << 60), ..State::default() });
    project.run(PULL).ends(1, "free some space");
    assert!(hub.state.lock().unwrap().downloads.is_empty());

    let config = br#"{"model_type": "gpt2"}"#.to_vec();
    let files = vec![("owner/other", "model.safetensors", weights()), ("owner/other", "config.json", config)];
    let (project, hub) = serving(State { files, ..State::default() });
    project.run(&["models", "pull", "owner/other"]).ends(1, "not llama, smollm3, qwen2, qwen3 or bert");
    assert_eq!(hub.state.lock().unwrap().downloads, [("config.json".to_owned(), 0)]);
}

#[test]
fn without_a_network_the_remedy_is_named() {
    let project = Project::new(&[]).using("local", "");
    project.run(&["models", "pull", "smollm2-1.7b"]).ends(1, "check the network or HF_ENDPOINT");
}
