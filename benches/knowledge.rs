//! How often the knowledge base finds the right passage in a real manual, and how quickly it searches 100,000.
//!
//! Takes a folder with `fhs.pdf` and `policy.pdf`, from Debian's package debian-policy, and an installed embedding model.

use kinglet_base::Cancel;
use kinglet_engine::{HubSettings, Launcher, LocalStore};
use kinglet_knowledge::documents::{Format, Reader, Section};
use kinglet_knowledge::{Base, Meaning, Scope};
use kinglet_model::{Embedder, LoadOptions, ModelError, ModelStore};
use kinglet_workspace::platform::{detach, free_memory};
use kinglet_workspace::{Authority, Gate, Places, Workspace};
use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const KINGLET: &str = env!("CARGO_BIN_EXE_kinglet");
const LARGE: usize = 100_000;

/// Embedding 100,000 passages would take an hour, and a search takes as long over any vectors.
struct Noise(usize);

impl Embedder for Noise {
    fn embed(&mut self, texts: &[String], _: &Cancel) -> Result<Vec<Vec<f32>>, ModelError> {
        let number = |_| RandomState::new().hash_one(0) as i8 as f32;
        Ok(texts.iter().map(|_| (0..self.0).map(number).collect()).collect())
    }
}

/// Each question, with the words that its passage may have.
fn questions(manual: &str) -> Vec<(&'static str, Vec<&'static str>)> {
    let rows = include_str!("knowledge.tsv").lines().map(|line| Vec::from_iter(line.split('\t')));
    rows.filter(|row| row[0] == manual)
        .map(|row| (row[1], row.get(2).map_or(Vec::new(), |it| it.split('|').collect())))
        .collect()
}

fn embedder(name: &str) -> Outcome<Box<dyn Embedder>> {
    let store = LocalStore {
        hub: HubSettings::from_environment(),
        launcher: Launcher { program: KINGLET.into(), free_memory, detach },
    };
    let options =
        LoadOptions { window: 512, threads: None, unload_after: Duration::from_secs(600), prompt_cache: None };
    Ok(store.embedder(name, &options)?)
}

fn quality(base: &Base, manual: &str, mut meaning: Option<&mut Meaning>) -> Outcome {
    let squeezed = |text: &str| String::from_iter(text.replace("-\n", "").chars().filter(|it| it.is_alphanumeric()));
    let [mut right, mut related, mut quiet, mut unrelated] = [0; 4];
    for (question, answers) in questions(manual) {
        let found = base.search(question, Scope::Everything, meaning.as_deref_mut(), 3, &Cancel::new())?;
        let is_right = found.iter().any(|it| answers.iter().any(|words| squeezed(&it.text).contains(&squeezed(words))));
        if answers.is_empty() {
            (quiet, unrelated) = (quiet + usize::from(found.is_empty()), unrelated + 1);
        } else {
            (right, related) = (right + usize::from(is_right), related + 1);
        }
        if !is_right && (!found.is_empty() || !answers.is_empty()) {
            println!("    missed: {question} {:.2?}", Vec::from_iter(found.iter().map(|it| (it.page, it.relevance))));
        }
    }
    let method = if meaning.is_some() { "words and meaning" } else { "words alone" };
    println!("{manual}, {method}: {right} of {related} in the top three; nothing for {quiet} of {unrelated} unrelated");
    Ok(())
}

/// In a process of its own, so that the memory is the search's.
fn speed(home: &Path, model: &str) -> Outcome {
    let file = &Places::inside(home).data_path("large");
    let (base, mut times) = (Base::open(file, Path::new("large"))?.0, Vec::new());
    let mut meaning = Meaning::new(model.to_owned(), embedder(model)?);
    base.search("warm up", Scope::Everything, Some(&mut meaning), 3, &Cancel::new())?;
    for (question, _) in questions("policy") {
        let started = Instant::now();
        Base::open(file, Path::new("large"))?.0.search(
            question,
            Scope::Everything,
            Some(&mut meaning),
            3,
            &Cancel::new(),
        )?;
        times.push(started.elapsed());
    }
    times.sort();
    let peak = |process: &str| {
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
        status
            .lines()
            .find_map(|line| Some(line.strip_prefix("VmHWM:")?.trim().to_owned()))
            .unwrap_or("unknown".to_owned())
    };
    let engine = std::fs::read_to_string("/proc/thread-self/children").unwrap_or_default();
    let (median, slowest, total) = (times[times.len() / 2], times[times.len() - 1], base.totals()?.all);
    println!(
        "{total} passages: median {median:.0?}, slowest {slowest:.0?}; peak {}, and {} in the engine",
        peak("self"),
        peak(engine.trim())
    );
    Ok(())
}

fn main() -> Outcome {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|argument| argument != "--bench"));
    let (folder, model) = match &arguments[..] {
        [mode, home, model] if mode == "speed" => return speed(Path::new(home), model),
        [folder, model] => (Path::new(folder), model),
        _ => return Err("give the manuals' folder and an embedding model".into()),
    };
    let (home, cancel, mut sections) = (tempfile::tempdir()?, Cancel::new(), Vec::<Section>::new());
    let shell = Workspace::open(home.path(), Places::inside(home.path()))?
        .shell(home.path(), Gate::default().run_service(Authority::of_user())?);
    let (reader, mut meaning) =
        (Reader { program: KINGLET.into(), shell }, Meaning::new(model.clone(), embedder(model)?));
    for manual in ["fhs", "policy"] {
        let bytes = std::fs::read(folder.join(format!("{manual}.pdf")))?;
        sections = reader.document(manual, Format::Pdf, &bytes, &cancel)?.sections;
        let base = Base::open(&Places::inside(home.path()).data_path(manual), Path::new(manual))?.0;
        let (source, started) = (base.put_document(manual, "", &sections)?, Instant::now());
        base.embed(std::slice::from_ref(&source), &mut meaning, &cancel, &mut |_, _| {})?;
        println!("{manual}: {} passages, embedded in {:.0?}", source.passages(), started.elapsed());
        quality(&base, manual, None)?;
        quality(&base, manual, Some(&mut meaning))?;
    }
    let (file, width) =
        (Places::inside(home.path()).data_path("large"), embedder(model)?.embed(&["a".to_owned()], &cancel)?[0].len());
    let (base, mut noise) =
        (Base::open(&file, Path::new("large"))?.0, Meaning::new(model.clone(), Box::new(Noise(width))));
    while base.totals()?.all < LARGE {
        let copy = base.put_document(&base.totals()?.all.to_string(), "", &sections)?;
        base.embed(&[copy], &mut noise, &cancel, &mut |_, _| {})?;
    }
    Command::new(std::env::current_exe()?).arg("speed").arg(home.path()).arg(model).status()?;
    Ok(())
}
