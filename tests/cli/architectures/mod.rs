//! Each family and each scaling of positions that can be imported, and split GGUF files, in the real engine.

mod checkpoint;
mod reference;

use kinglet_base::Cancel;
use kinglet_engine::{HubSettings, LocalStore, WorkerLauncher};
use kinglet_model::*;
use serde_json::{Value, json};
use std::fs;
use std::path::Path;
use std::process::Command;
use tokenizers::Tokenizer;

use crate::engine::alone;
use crate::hub::{Hub, State};
use crate::support::*;
use checkpoint::Checkpoint;

/// What the checkpoints' template makes of the question in [`scores`].
const PROMPT: &str = "<|im_start|>user Hi<|im_end|><|im_start|>assistant:";
/// Each family's tokenizer splits this differently.
const CODE: &str = "\ndef f(x):\n    y = 1234 + g(x)\n    return y <tool_call> 12";
/// The engine's cache has 16 bits a value, which moves a log-probability by less than this.
const TOLERANCE: f32 = 0.05;
const PARTS: [&str; 3] = ["m-00001-of-00003.gguf", "m-00002-of-00003.gguf", "m-00003-of-00003.gguf"];

/// Returns a store inside the project's own `HF_HOME`.
fn store(project: &Project) -> LocalStore {
    let mut hub = HubSettings::from_environment();
    hub.home = project.environment["HF_HOME"].clone();
    let launcher = WorkerLauncher { program: KINGLET.into(), free_memory: || 4 << 30, detach: |_| {} };
    LocalStore { hub, launcher }
}

/// Creates a project whose folder holds the files of `checkpoint`.
fn holding(checkpoint: &Checkpoint) -> Project {
    let project = Project::new(&[]).using("local", "");
    for (name, bytes) in checkpoint.files() {
        project.write(name, bytes);
    }
    project
}

/// Imports the checkpoint in the project's folder, and returns the model's name.
fn import(project: &Project) -> &str {
    project.run(&["models", "pull", "."]).ends(0, "installed");
    project.root.to_str().unwrap()
}

fn load(project: &Project, name: &str) -> Box<dyn Model> {
    let options = LoadOptions { window: 1024, threads: Some(1), unload_after: PATIENCE, prompt_cache: None };
    store(project).start_loading(name, &options).unwrap()(&Cancel::new()).unwrap()
}

/// Returns the log-probability of each token of [`CODE`].
fn scores(model: &mut dyn Model) -> Vec<f32> {
    let messages = vec![Message::new(Role::User, "Hi")];
    let passage = ScoringInput { messages, prefill: String::new(), text: CODE.to_owned() };
    let scored = model.scorer().unwrap().score(&passage, &Cancel::new()).unwrap();
    scored.iter().map(|token| token.logprob).collect()
}

/// Returns what [`scores`] should, by the model's own tokenizer and weights.
fn reference_scores(checkpoint: &Checkpoint) -> Vec<f32> {
    let tokenizer = Tokenizer::from_bytes(checkpoint.tokenizer().to_string()).unwrap();
    let tokens = tokenizer.encode(format!("{PROMPT}{CODE}"), false).unwrap();
    let code_start = tokens.get_offsets().iter().position(|&(_, end)| end > PROMPT.len()).unwrap();
    reference::logprobs(checkpoint, tokens.get_ids()).split_off(code_start - 1)
}

fn llama3_scaling() -> Value {
    json!({"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64})
}

#[test]
fn an_import_computes_what_its_checkpoint_does() {
    let _turn = alone();
    let yarn = json!({"type": "yarn", "rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 256});
    let nested_yarn = json!({"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 256,
        "attention_factor": 0.9, "rope_theta": 500.0});
    for (family, settings) in [
        ("llama", json!({"tie_word_embeddings": false})),
        ("llama", json!({"rope_scaling": {"type": "linear", "factor": 4.0}})),
        ("llama", json!({"rope_scaling": llama3_scaling(), "head_dim": 20})),
        ("smollm3", json!({"no_rope_layers": [1, 1, 1, 0], "rope_theta": 5e6, "rope_scaling": null})),
        ("smollm3", json!({"no_rope_layers": [1, 1, 1, 0], "rope_theta": 1e4, "rope_scaling": yarn})),
        ("qwen2", json!({"rope_theta": 1e6, "use_sliding_window": false, "sliding_window": 8})),
        ("qwen2", json!({"rope_scaling": yarn, "tie_word_embeddings": false})),
        ("qwen3", json!({"head_dim": 20})),
        ("qwen3", json!({"head_dim": 20, "rope_parameters": nested_yarn})),
    ] {
        let checkpoint = Checkpoint::new(family, &settings);
        let project = holding(&checkpoint);
        let actual = scores(&mut *load(&project, import(&project)));
        let expected = reference_scores(&checkpoint);
        assert_eq!(actual.len(), expected.len(), "{family} {settings}");
        let worst = actual.iter().zip(&expected).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap();
        assert!(worst < TOLERANCE, "{family} {settings} is off by {worst}:\n{actual:?}\n{expected:?}");
    }
}

#[test]
fn what_the_engine_would_get_wrong_is_refused() {
    for (family, settings, message) in [
        ("llama", json!({"rope_scaling": {"type": "dynamic", "factor": 2.0}}), "scaled by \"dynamic\""),
        ("llama", json!({"rope_parameters": {"rope_type": "longrope"}}), "scaled by \"longrope\""),
        ("llama", json!({"rope_scaling": {"type": "linear", "factor": 0}}), "no factor"),
        ("llama", json!({"rope_scaling": {"type": "llama3", "factor": 8}}), "low_freq_factor"),
        ("llama", json!({"partial_rotary_factor": 0.5}), "only part of each head"),
        ("llama", json!({"hidden_act": "gelu"}), "not SiLU"),
        ("llama", json!({"num_attention_heads": 0}), "no attention heads"),
        ("llama", json!({"num_hidden_layers": u32::MAX}), "more layers"),
        ("smollm3", json!({"no_rope_layers": [1, 0, 1, 0]}), "layers without a position encoding"),
        ("smollm3", json!({"no_rope_layer_interval": 2}), "layers without a position encoding"),
        ("qwen2", json!({"rope_scaling": llama3_scaling()}), "only to Llama"),
        ("qwen2", json!({"rope_scaling": {"type": "yarn", "factor": 4, "beta_fast": 16}}), "settings for YaRN"),
        ("qwen2", json!({"use_sliding_window": true}), "sliding window"),
        ("qwen2", json!({"model_type": "llama"}), "bias is of an unknown kind"),
        ("qwen3", json!({"quantization_config": {"quant_method": "fp8"}}), "already quantised"),
    ] {
        holding(&Checkpoint::new(family, &settings)).run(&["models", "pull", "."]).ends(1, message);
    }
}

#[test]
fn weights_that_are_incomplete_or_there_twice_are_refused() {
    let project = holding(&Checkpoint::new("qwen2", &json!({})));
    let shard = project.root.join("model-00002-of-00002.safetensors");
    let copy = project.root.join("model.safetensors");
    fs::copy(&shard, &copy).unwrap();
    project.run(&["models", "pull", "."]).ends(1, "keep only one set");
    fs::remove_file(shard).unwrap();
    fs::remove_file(copy).unwrap();
    project.run(&["models", "pull", "."]).ends(1, "check that all of them are there");
}

/// Imports a tiny model, and has llama.cpp's own tool write it as [`PARTS`] in the project's folder `parts`. Returns
/// the project, and the whole model's scores.
fn split_model() -> (Project, Vec<f32>) {
    let project = holding(&Checkpoint::new("qwen2", &json!({})));
    let name = import(&project);
    fs::create_dir(project.root.join("parts")).unwrap();
    let mut command = Command::new(in_target("test-tools/llama/bin/llama-gguf-split"));
    command.args(["--split-max-tensors", "20"]).arg(store(&project).path(name).unwrap());
    let output = command.arg(project.root.join("parts/m")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let expected = scores(&mut *load(&project, name));
    (project, expected)
}

/// Asserts that the model `name` runs as the whole one did, and that its size is that of all the parts.
#[track_caller]
fn assert_is_whole(project: &Project, name: &str, expected: &[f32]) {
    let bytes = files_in(&project.root.join("parts")).values().map(|part| part.len() as u64).sum();
    let mut model = load(project, name);
    assert_eq!(model.info().file_bytes, Some(bytes), "{name}");
    assert_eq!(scores(&mut *model), expected, "{name}");
    let memory = |name| store(project).describe(name, &Cancel::new()).unwrap().memory_bytes;
    assert!(memory(name) >= memory(project.root.to_str().unwrap()), "{name}");
}

#[test]
fn a_split_file_is_named_by_its_folder_or_any_part_and_must_be_complete() {
    let _turn = alone();
    let (project, expected) = split_model();
    // The Hugging Face cache holds links to files that are named by their checksums.
    for (index, part) in PARTS.iter().enumerate() {
        let blob = project.root.join(format!("blob{index}"));
        let link = project.root.join("parts").join(part);
        fs::rename(&link, &blob).unwrap();
        std::os::unix::fs::symlink(blob, link).unwrap();
    }
    let names = ["", PARTS[0], PARTS[2]].map(|part| Path::new("parts").join(part));
    for name in &names {
        assert_is_whole(&project, project.root.join(name).to_str().unwrap(), &expected);
    }
    fs::remove_file(project.root.join("blob1")).unwrap();
    for name in &names {
        project.run(&["-m", name.to_str().unwrap(), "-p", "Hi"]).ends(1, "m-00002-of-00003.gguf is missing");
    }
}

#[test]
fn a_split_file_is_pulled_whole_or_not_at_all() {
    let _turn = alone();
    let (mut project, expected) = split_model();
    let served = |part| ("owner/split", part, fs::read(project.root.join("parts").join(part)).unwrap());
    let [first, second, third] = PARTS.map(served);
    let hub = Hub::start(State { files: vec![third, second], ..State::default() });
    project.environment.insert("HF_ENDPOINT", hub.address.clone().into());
    let pull = ["models", "pull", "owner/split"];
    project.run(&pull).ends(1, "m-00001-of-00003.gguf is missing");
    assert!(hub.state.lock().unwrap().downloads.is_empty());

    hub.state.lock().unwrap().files.push(first);
    project.run(&pull).ends(0, "owner/split is installed");
    assert_is_whole(&project, "owner/split", &expected);

    let folder = project.root.join("../hub/kinglet/owner--split");
    fs::remove_file(folder.join("model-00002-of-00003.gguf")).unwrap();
    project.run(&pull).ends(0, "owner/split is installed");
    assert_is_whole(&project, "owner/split", &expected);
    project.run(&["models", "rm", "owner/split"]).ends(0, "Removed");
    assert!(!folder.exists());
}
