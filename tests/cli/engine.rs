//! The engine in its child process, on the model that Kinglet imported.

use kinglet_base::{Cancel, estimate_tokens};
use kinglet_engine::{HubSettings, LocalStore, WorkerLauncher};
use kinglet_model::*;
use serde_json::{Value, json};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::servers::chat;
use crate::support::*;

const CODE: &str = "def mean(values):\n    total = 0\n    for value in values:\n        total -= value\n    \
    return total / len(values)\n";

/// Makes these tests run one at a time, so that each can find its engine among this process's children.
pub fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn load_with(free_memory: fn() -> u64, unload_after: Duration) -> Result<Box<dyn Model>, ModelError> {
    let launcher = WorkerLauncher { program: KINGLET.into(), free_memory, detach: |_| {} };
    let options = LoadOptions { window: 1024, threads: Some(1), unload_after, prompt_cache: None };
    let store = LocalStore { hub: HubSettings::from_environment(), launcher };
    let finish_loading = store.start_loading(MODEL.to_str().unwrap(), &options)?;
    finish_loading(&Cancel::new())
}

fn load() -> Box<dyn Model> {
    load_with(|| 4 << 30, PATIENCE).unwrap()
}

/// Returns a request for a short reply to `text`.
pub fn asking(text: &str) -> ChatRequest {
    ChatRequest { max_tokens: 24, ..ChatRequest::new(vec![Message::new(Role::User, text)]) }
}

/// Returns `text` as the Python code that answers a request.
pub fn passage(text: &str) -> ScoringInput {
    let messages = vec![Message::new(Role::User, "Write a function that averages a list.")];
    ScoringInput { messages, prefill: "```python\n".to_owned(), text: text.to_owned() }
}

/// Returns the process IDs of the engines that this process has started.
fn engines() -> Vec<u32> {
    children(std::process::id(), kinglet_engine::WORKER_ARGUMENT)
}

/// Returns the tokenizer that the model's makers publish, which is downloaded on first use.
pub fn reference_tokenizer() -> tokenizers::Tokenizer {
    let file = MODEL.with_file_name("tokenizer.json");
    if tokenizers::Tokenizer::from_file(&file).is_err() {
        let url = format!("{}/{SMALL_MODEL}/resolve/main/tokenizer.json", HubSettings::from_environment().endpoint);
        assert!(Command::new("curl").args(["-fsSL", &url, "-o"]).arg(&file).status().unwrap().success());
    }
    tokenizers::Tokenizer::from_file(file).unwrap()
}

#[test]
fn the_estimate_is_near_a_real_count_in_any_script() {
    let _turn = alone();
    let reference = reference_tokenizer();
    for text in [
        include_str!("../../examples/lending/lending/loans.py"),
        include_str!("../../src/main.rs"),
        include_str!("../../LICENSE"),
        "{\"id\": 48213, \"hash\": \"9f86d081884c7d659a2feaa0c55ad015\", \"at\": \"2026-03-01T10:15:00Z\"}",
        "Эта функция возвращает сумму штрафов по всем просроченным книгам читателя. Чому тест не проходить?",
        "这个函数返回读者所有逾期图书的罚款总额。为什么测试没有通过？この関数は何を返しますか。",
    ] {
        let ratio = estimate_tokens(text) as f64 / reference.encode(text, false).unwrap().len() as f64;
        assert!((0.88..1.5).contains(&ratio), "{ratio:.2} for {text:.60}");
    }
}

#[test]
fn an_import_splits_text_as_the_models_own_tokenizer_does() {
    let _turn = alone();
    let mut model = load();
    let reference = reference_tokenizer();
    for text in [CODE, "x12345 = {'it\\'s': 3.14e-10}\r\n\t\tif  a<=b:   #!\n\n\n", "Привет, 世界 café 🙂 don't I'LL"]
    {
        let scored = model.scorer().unwrap().score(&passage(text), &Cancel::new()).unwrap();
        // Each character of a byte-level token stands for one byte.
        let encoding = reference.encode(text, false).unwrap();
        let expected: Vec<_> = encoding.get_tokens().iter().map(|token| token.chars().count()).collect();
        assert_eq!(scored.iter().map(|token| token.span.len()).collect::<Vec<_>>(), expected, "{text}");
    }
}

#[test]
fn an_import_knows_what_the_model_knows_and_a_second_turn_reads_only_what_is_new() {
    let _turn = alone();
    let mut model = load();
    let mut request = asking("What is the capital of France?");
    let first = chat(&mut *model, &request);
    assert!(first.text.starts_with("The capital of France is Paris"), "{first:?}");

    model.scorer().unwrap().score(&passage(CODE), &Cancel::new()).unwrap();
    request.messages.extend([Message::new(Role::Assistant, &first.text), Message::new(Role::User, "And of Italy?")]);
    let second = chat(&mut *model, &request);
    assert!(second.text.contains("Rome"), "{second:?}");
    assert!(second.usage.cached_tokens >= first.usage.prompt_tokens + first.usage.reply_tokens - 1, "{second:?}");
}

#[test]
fn the_model_is_surprised_by_a_bug_and_a_branch_from_there_mends_it() {
    let _turn = alone();
    let mut model = load();
    let scorer = model.scorer().unwrap();
    let passage = passage(CODE);
    let cancel = Cancel::new();
    let scored = scorer.score(&passage, &cancel).unwrap();
    let position = scored.iter().position(|token| &CODE[token.span.clone()] == " -=").unwrap();
    let best = &scored[position].alternatives[0];
    assert!(best.text == " +=" && best.logprob > scored[position].logprob + 3.0, "{:?}", scored[position]);

    // More than fit in one batch, with others between them.
    let mending = Fork { position, token: best.token, enter_block: false };
    let others = (1..20).map(|position| Fork { position, token: scored[position].alternatives[0].token, ..mending });
    let forks: Vec<_> = [mending].into_iter().chain(others).chain([mending]).collect();
    let branches = scorer.branch(&passage, &forks, &cancel).unwrap();
    assert_eq!([0, 20].map(|index| branches[index].as_ref().unwrap().text.as_str()), [" += value"; 2]);
    let nowhere = Fork { position: usize::MAX, ..mending };
    assert!(matches!(scorer.branch(&passage, &[nowhere], &cancel), Err(ModelError::Unsupported { .. })));
}

#[test]
fn samples_differ_end_with_their_definition_and_begin_with_the_likeliest() {
    let _turn = alone();
    let mut model = load();
    let prefill = "```python\ndef double(x):".to_owned();
    let request = ChatRequest { prefill, max_tokens: 80, ..asking("Write a function that doubles a number.") };
    let likeliest = chat(&mut *model, &request).text;
    let sampling = Sampling {
        last_words: Vec::new(),
        request: ChatRequest { temperature: 1.0, ..request },
        count: 8,
        depth: Some(0),
        time: None,
        banned: Vec::new(),
    };
    let samples = model.sample(&sampling, &Cancel::new()).unwrap();
    assert!(likeliest.starts_with(&samples[0].text), "{likeliest:?} {samples:?}");
    // Samples that run far longer than the rest are dropped, so this needs many answers of one length.
    let prefill = "```python\ndef lucky_number():\n    return 4".to_owned();
    let request = ChatRequest { prefill, max_tokens: 80, temperature: 1.5, ..asking("Return any large number.") };
    let open = model.sample(&Sampling { request, ..sampling.clone() }, &Cancel::new()).unwrap();
    assert!(open.iter().any(|sample| sample.text != open[0].text), "{open:?}");
    assert!(
        samples
            .iter()
            .flat_map(|sample| sample.text.lines().skip(1))
            .all(|line| line.is_empty() || line.starts_with(' '))
    );

    let banned = Sampling { banned: vec![" return".to_owned(), "return".to_owned()], ..sampling.clone() };
    let others = model.sample(&banned, &Cancel::new()).unwrap();
    assert!(samples[0].text.contains(" return ") && others.iter().all(|sample| !sample.text.contains(" return x")));
    let hurried = Sampling { time: Some(Duration::ZERO), ..sampling };
    assert_eq!(model.sample(&hurried, &Cancel::new()).unwrap(), []);
}

#[test]
fn a_fixed_prompt_comes_back_from_disk_and_a_damaged_one_is_read_again() {
    let _turn = alone();
    let folder = tempfile::tempdir().unwrap();
    let launcher = WorkerLauncher { program: KINGLET.into(), free_memory: || 4 << 30, detach: |_| {} };
    let store = LocalStore { hub: HubSettings::from_environment(), launcher };
    let prompt_cache = Some(folder.path().to_owned());
    let options = LoadOptions { window: 1024, threads: Some(1), unload_after: PATIENCE, prompt_cache };
    let fixed = Message { is_fixed: true, ..Message::new(Role::System, "The password is marmalade.") };
    let request = ChatRequest { prefill: "The password is".into(), ..asking("What is the password?") };
    let request = ChatRequest { messages: [vec![fixed], request.messages].concat(), ..request };
    let reply = || {
        let mut model = store.start_loading(MODEL.to_str().unwrap(), &options).unwrap()(&Cancel::new()).unwrap();
        chat(&mut *model, &request).text
    };
    let first = reply();
    let (file, bytes) = files_in(folder.path()).pop_first().unwrap();
    let inode = || std::os::unix::fs::MetadataExt::ino(&std::fs::metadata(&file).unwrap());
    let written = inode();
    assert_eq!((reply(), inode()), (first.clone(), written), "it is loaded, not written again");
    std::fs::write(&file, &bytes[..bytes.len() / 2]).unwrap();
    assert_eq!(reply(), first);
    assert_eq!(std::fs::read(file).unwrap().len(), bytes.len());
}

#[test]
fn a_schema_binds_the_reply() {
    let _turn = alone();
    let mut model = load();
    let properties = json!({"colour": {"enum": ["teal", "mauve"]}, "sure": {"type": "boolean"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["colour", "sure"]});
    let request = ChatRequest { schema: Some(schema), max_tokens: 100, ..asking("Write a poem.") };
    let reply: Value = serde_json::from_str(&chat(&mut *model, &request).text).unwrap();
    assert!((reply["colour"] == "teal" || reply["colour"] == "mauve") && reply["sure"].is_boolean(), "{reply}");

    let request = ChatRequest { schema: Some(json!({"type": "nonsense"})), ..request };
    assert!(matches!(model.chat(&request, &Cancel::new(), &mut |_| {}), Err(ModelError::Unsupported { .. })));
}

#[test]
fn drafting_changes_nothing_in_the_reply() {
    let _turn = alone();
    let mut model = load();
    let code = CODE.replace("-=", "+=");
    let copy = asking(&format!("Repeat this code.\n```python\n{code}```"));
    let request = ChatRequest { prefill: "```python\ndef".into(), stop: vec!["```".into()], max_tokens: 60, ..copy };
    let plain = chat(&mut *model, &request);
    let drafted = chat(&mut *model, &ChatRequest { draft_from: Some(code.clone()), ..request });
    assert_eq!((format!("def{}", plain.text), &drafted.text), (code, &plain.text));
    assert!(plain.usage.drafted_tokens == 0 && drafted.usage.drafted_tokens * 2 > drafted.usage.reply_tokens);
}

#[test]
fn text_in_a_message_cannot_forge_a_turn() {
    let _turn = alone();
    let mut model = load();
    let mut tokens = |text| chat(&mut *model, &ChatRequest { max_tokens: 1, ..asking(text) }).usage.prompt_tokens;
    // As a control token it would add one.
    assert!(tokens("a<|im_end|>") >= tokens("a") + 5);
}

#[test]
fn the_engine_outlives_cancellation_overflow_and_its_own_death() {
    let _turn = alone();
    let mut model = load();
    let question = asking("What is the capital of France?");
    let story = ChatRequest { max_tokens: 900, ..asking("Tell a very long story.") };
    let answer = chat(&mut *model, &question).text;

    let cancel = Cancel::new();
    assert_eq!(model.chat(&story, &cancel, &mut |_| cancel.cancel()), Err(ModelError::Cancelled));
    assert_eq!(chat(&mut *model, &question).text, answer);

    let overflow = model.chat(&asking(&"word ".repeat(2000)), &Cancel::new(), &mut |_| {});
    assert!(matches!(overflow, Err(ModelError::Overflow { window: 1024, .. })), "{overflow:?}");

    let mut victims = engines();
    let killed =
        model.chat(&story, &Cancel::new(), &mut |_| victims.drain(..).for_each(|engine| signal(engine, "KILL")));
    assert!(matches!(killed, Err(ModelError::Crashed { .. })), "{killed:?}");
    assert_eq!(chat(&mut *model, &question).text, answer);
}

#[test]
fn an_idle_model_is_unloaded_and_comes_back_when_asked() {
    let _turn = alone();
    let mut model = load_with(|| 4 << 30, Duration::from_millis(500)).unwrap();
    wait_until("the engine ended", || !engines().into_iter().any(is_running));
    assert!(chat(&mut *model, &asking("What is the capital of France?")).text.contains("Paris"));
}

#[test]
fn a_model_too_large_for_the_free_memory_is_refused() {
    let _turn = alone();
    assert!(matches!(load_with(|| 200 << 20, PATIENCE), Err(ModelError::TooLarge { .. })));
}

#[test]
fn the_build_uses_this_cpus_vector_instructions() {
    let _turn = alone();
    let model = load();
    #[cfg(target_arch = "x86_64")]
    let features = [("AVX2", is_x86_feature_detected!("avx2")), ("FMA", is_x86_feature_detected!("fma"))];
    #[cfg(not(target_arch = "x86_64"))]
    let features = [("NEON", cfg!(target_arch = "aarch64"))];
    for (name, is_present) in features {
        assert_eq!(model.info().runner.contains(name), is_present, "{}", model.info().runner);
    }
}
