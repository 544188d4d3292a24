//! How often the knowledge base finds the right passage in a real manual, and how quickly it searches 100,000.
//!
//! Takes a folder with `fhs.pdf` and `policy.pdf`, from Debian's package debian-policy, and an installed embedding model.
#![allow(clippy::disallowed_methods, reason = "this code stands in for the user, and measures the embedder alone")]

use kinglet_base::Cancel;
use kinglet_engine::{HubSettings, LocalStore, WorkerLauncher};
use kinglet_knowledge::documents::{Format, Reader, Section};
use kinglet_knowledge::{EmbeddingModel, KnowledgeBase, SearchScope};
use kinglet_model::{Embedder, LoadOptions, ModelError, ModelStore};
use kinglet_workspace::platform::{detach, free_memory};
use kinglet_workspace::{Authority, Gate, Places, Workspace};
use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

type BenchResult<T = ()> = Result<T, Box<dyn Error>>;

const KINGLET: &str = env!("CARGO_BIN_EXE_kinglet");
/// How many passages the large knowledge base holds.
const LARGE: usize = 100_000;
/// How many passages each search returns.
const TOP_PASSAGES: usize = 3;

/// An embedder that makes random vectors. Really embedding 100,000 passages would take an hour, and a search takes as
/// long over any vectors.
struct Noise {
    dimensions: usize,
}

impl Embedder for Noise {
    fn embed(&mut self, texts: &[String], _: &Cancel) -> Result<Vec<Vec<f32>>, ModelError> {
        let number = |_| RandomState::new().hash_one(0) as i8 as f32;
        Ok(texts.iter().map(|_| (0..self.dimensions).map(number).collect()).collect())
    }
}

/// Returns each question about a manual, with the phrases of which the right passage has one.
/// A question that the manual does not answer has no phrases.
fn questions(manual: &str) -> Vec<(&'static str, Vec<&'static str>)> {
    let mut questions = Vec::new();
    for line in include_str!("knowledge.tsv").lines() {
        let row: Vec<_> = line.split('\t').collect();
        if row[0] == manual {
            let phrases = row.get(2).map_or(Vec::new(), |phrases| phrases.split('|').collect());
            questions.push((row[1], phrases));
        }
    }
    questions
}

fn embedder(name: &str) -> BenchResult<Box<dyn Embedder>> {
    let store = LocalStore {
        hub: HubSettings::from_environment(),
        launcher: WorkerLauncher { program: KINGLET.into(), free_memory, detach },
    };
    let options =
        LoadOptions { window: 512, threads: None, unload_after: Duration::from_secs(600), prompt_cache: None };
    Ok(store.embedder(name, &options)?)
}

/// Opens the knowledge base called `name` under `home`, for a project of the same name.
fn open_base(home: &Path, name: &str) -> BenchResult<KnowledgeBase> {
    let (base, _) = KnowledgeBase::open(&Places::inside(home).data_path(name), Path::new(name))?;
    Ok(base)
}

/// Looks for `phrase` by its letters and digits alone, since a PDF spaces and hyphenates words in its own way.
fn has_phrase(text: &str, phrase: &str) -> bool {
    let squeezed =
        |text: &str| text.replace("-\n", "").chars().filter(|letter| letter.is_alphanumeric()).collect::<String>();
    squeezed(text).contains(&squeezed(phrase))
}

/// Prints how many questions find their passage, and how many unrelated ones rightly find nothing.
fn quality(base: &KnowledgeBase, manual: &str, mut meaning: Option<&mut EmbeddingModel>) -> BenchResult {
    let mut related = 0;
    let mut right = 0;
    let mut unrelated = 0;
    let mut quiet = 0;
    for (question, phrases) in questions(manual) {
        let found =
            base.search(question, SearchScope::Everything, meaning.as_deref_mut(), TOP_PASSAGES, &Cancel::new())?;
        let is_right = found.iter().any(|passage| phrases.iter().any(|phrase| has_phrase(&passage.text, phrase)));
        if phrases.is_empty() {
            unrelated += 1;
            quiet += usize::from(found.is_empty());
        } else {
            related += 1;
            right += usize::from(is_right);
        }
        if !is_right && (!found.is_empty() || !phrases.is_empty()) {
            let pages: Vec<_> = found.iter().map(|passage| (passage.page, passage.relevance)).collect();
            println!("    missed: {question} {pages:.2?}");
        }
    }
    let method = if meaning.is_some() { "words and meaning" } else { "words alone" };
    println!("{manual}, {method}: {right} of {related} in the top three; nothing for {quiet} of {unrelated} unrelated");
    Ok(())
}

/// Times searches of the large knowledge base. This runs in a process of its own, so that the memory is the search's.
fn speed(home: &Path, model: &str) -> BenchResult {
    let base = open_base(home, "large")?;
    let mut meaning = EmbeddingModel::new(model.to_owned(), embedder(model)?);
    base.search("warm up", SearchScope::Everything, Some(&mut meaning), TOP_PASSAGES, &Cancel::new())?;
    let mut times = Vec::new();
    for (question, _) in questions("policy") {
        let started = Instant::now();
        open_base(home, "large")?.search(
            question,
            SearchScope::Everything,
            Some(&mut meaning),
            TOP_PASSAGES,
            &Cancel::new(),
        )?;
        times.push(started.elapsed());
    }
    times.sort();
    let engine = std::fs::read_to_string("/proc/thread-self/children").unwrap_or_default();
    let median = times[times.len() / 2];
    let slowest = times[times.len() - 1];
    let total = base.totals()?.all;
    println!(
        "{total} passages: median {median:.0?}, slowest {slowest:.0?}; peak {}, and {} in the engine",
        peak_memory("self"),
        peak_memory(engine.trim())
    );
    Ok(())
}

/// Returns a process's peak of memory as Linux words it.
fn peak_memory(process: &str) -> String {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    peak.map_or("unknown", str::trim).to_owned()
}

/// Fills the large knowledge base with copies of `sections`, under random vectors as long as the model's.
fn fill_large_base(home: &Path, model: &str, sections: &[Section]) -> BenchResult<KnowledgeBase> {
    let cancel = Cancel::new();
    let dimensions = embedder(model)?.embed(&["a".to_owned()], &cancel)?[0].len();
    let base = open_base(home, "large")?;
    let mut noise = EmbeddingModel::new(model.to_owned(), Box::new(Noise { dimensions }));
    while base.totals()?.all < LARGE {
        let copy = base.put_document(&base.totals()?.all.to_string(), "", sections)?;
        base.embed(&[copy], &mut noise, &cancel, &mut |_, _| {})?;
    }
    Ok(base)
}

fn main() -> BenchResult {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let (folder, model) = match &arguments[..] {
        [mode, home, model] if mode == "speed" => return speed(Path::new(home), model),
        [folder, model] => (Path::new(folder), model),
        _ => return Err("give the manuals' folder and an embedding model".into()),
    };
    let home = tempfile::tempdir()?;
    let cancel = Cancel::new();
    let shell = Workspace::open(home.path(), Places::inside(home.path()))?
        .shell(home.path(), Gate::default().run_service(Authority::of_user())?);
    let reader = Reader { program: KINGLET.into(), shell };
    let mut meaning = EmbeddingModel::new(model.clone(), embedder(model)?);

    let mut sections: Vec<Section> = Vec::new();
    for manual in ["fhs", "policy"] {
        let bytes = std::fs::read(folder.join(format!("{manual}.pdf")))?;
        sections = reader.document(manual, Format::Pdf, &bytes, &cancel)?.sections;
        let base = open_base(home.path(), manual)?;
        let source = base.put_document(manual, "", &sections)?;
        let started = Instant::now();
        base.embed(std::slice::from_ref(&source), &mut meaning, &cancel, &mut |_, _| {})?;
        println!("{manual}: {} passages, embedded in {:.0?}", source.passages(), started.elapsed());
        quality(&base, manual, None)?;
        quality(&base, manual, Some(&mut meaning))?;
    }

    let _held_open = fill_large_base(home.path(), model, &sections)?;
    Command::new(std::env::current_exe()?).arg("speed").arg(home.path()).arg(model).status()?;
    Ok(())
}
