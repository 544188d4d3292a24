//! Real embeddings, by all-MiniLM-L6-v2.

use kinglet_base::Cancel;
use kinglet_engine::{HubSettings, LocalStore, WorkerLauncher};
use kinglet_model::server::{ServerConfig, embedder};
use kinglet_model::{Host, LoadOptions, ModelStore};
use serde_json::json;

use super::bring;
use crate::mock::*;
use crate::real_servers::{Server, free_address, ollama};
use crate::support::*;

/// This search can find the passage about dogs only by its meaning.
const BY_MEANING: &str = "/knowledge search may I bring my puppy on the boat?";

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

#[test]
fn the_imported_model_gives_its_published_similarities_and_ollamas_vectors() {
    let launcher = WorkerLauncher { program: KINGLET.into(), free_memory: || u64::MAX / 2, detach: |_| {} };
    let store = LocalStore { hub: HubSettings::from_environment(), launcher };
    let options = LoadOptions { window: 512, threads: Some(1), unload_after: PATIENCE, prompt_cache: None };
    let texts =
        ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium.", "unsplittable_names2"];
    let texts = texts.map(str::to_owned);
    let cancel = Cancel::new();
    let mut own = store.embedder(EMBEDDER.to_str().unwrap(), &options).unwrap();
    let vectors = own.embed(&texts, &cancel).unwrap();
    // From the first example in the documentation of Sentence Transformers.
    for (a, b, published) in [(0, 1, 0.666), (0, 2, 0.105), (1, 2, 0.141)] {
        assert!((cosine(&vectors[a], &vectors[b]) - published).abs() < 0.01, "{}", cosine(&vectors[a], &vectors[b]));
    }
    assert_eq!(own.embed(&[String::new(), "word ".repeat(5000)], &cancel).unwrap().len(), 2);

    let project = Project::new(&[]);
    let address = free_address();
    let _server = Server::start(&mut ollama(&project, &address, &["serve"]), &address);
    project.write("../Modelfile", format!("FROM {}\nPARAMETER num_thread 1\n", EMBEDDER.display()));
    assert!(ollama(&project, &address, &["create", "mini"]).output().unwrap().status.success());
    let Ok(Host::Server(served)) = address.parse() else { panic!("{address}") };
    let theirs = embedder(&ServerConfig { address: served, key: None, silence: PATIENCE }, "mini")
        .unwrap()
        .embed(&texts, &cancel)
        .unwrap();
    assert!(vectors.iter().zip(&theirs).all(|(own, theirs)| cosine(own, theirs) > 0.999));

    bring(&project, &["handbook.pdf"]);
    project.settings(&format!("knowledge = {{ embedding_model = 'mini', host = '{address}' }}"));
    project.converse(&format!("/knowledge learn handbook.pdf\n{BY_MEANING}")).prints("leash");
}

#[test]
fn meaning_finds_what_words_miss_and_a_change_of_model_loses_nothing() {
    let project = Project::new(&[]);
    bring(&project, &["handbook.docx"]);
    project.converse(&format!("/knowledge learn handbook.docx\n{BY_MEANING}")).ends(1, "nothing is known");
    std::fs::remove_file(project.root.join("handbook.docx")).unwrap();

    let mock = Mock::start(|request| {
        let texts = request.body["input"].as_array().unwrap();
        let vectors = vec![json!({"embedding": [1, 0]}); texts.len()];
        Response::new(200, json!({"data": vectors}))
    });
    for _ in 0..2 {
        project.settings(&format!("knowledge.embedding_model = '{}'", EMBEDDER.display()));
        project.piping(&["--json"], BY_MEANING).prints("Embedding 3 passages").prints("leash");
        let unrelated =
            project.piping(&["--json"], "/knowledge search how do I bake bread?").prints("nothing is known");
        assert!(!unrelated.stdout.contains("Embedding"));
        project.settings(&format!("knowledge = {{ embedding_model = 'flat', host = '{}' }}", mock.host()));
        project.piping(&["--json"], "/knowledge search dogs").prints("Embedding 3 passages").prints("leash");
    }
    project.settings(&format!("knowledge.embedding_model = '{}'", MODEL.display()));
    project.converse("/knowledge search dogs").ends(0, "is no embedding model").prints("leash");
    project.run(&["-m", EMBEDDER.to_str().unwrap(), "-p", "hi"]).ends(1, "cannot chat");
}
