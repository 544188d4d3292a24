//! Chooses and opens the model that embeds passages for the knowledge base.

use kinglet_base::{Cancel, Result};
use kinglet_model::{Embedder, Host, Locality, ModelError, server};

use crate::env::Env;
use crate::secrets;
use crate::settings::{Keys, Settings};

/// Returns the embedding model's host and name, if there is such a model.
pub fn embedding_model(env: &Env) -> Option<(Host, String)> {
    let settings = env.settings();
    let knowledge = &settings.knowledge;
    let installed = || env.store?.list().into_iter().find(|listing| listing.embeds && listing.installed);
    let name = knowledge.model.clone().or_else(|| Some(installed()?.name)).filter(|name| name != "none")?;
    let is_local = env.store.is_some_and(|store| store.embedder(&name, &settings.load_options()).is_ok());
    let host = match &knowledge.host {
        Some(host) if knowledge.model.is_some() => host.clone(),
        _ if is_local => Host::Local,
        _ => own_server(settings).unwrap_or(Host::Local),
    };
    Some((host, name))
}

/// Returns the conversation's host, unless it is a hosted service. A hosted service is sent documents only if
/// `knowledge.host` names it.
fn own_server(settings: &Settings) -> Option<Host> {
    let configured = settings.host.clone().or_else(|| settings.routes.first().map(|route| route.host.clone()));
    configured.or_else(|| settings.usual_servers().into_iter().next()).filter(|host| host.reach() < Locality::Hosted)
}

/// Opens an embedding model. One on a server is never sent secrets.
///
/// The outer error means that this build has no embedded engine. The inner error means that the model could not be
/// opened, in which case a search can go on without embeddings.
pub fn open_embedder(env: &Env, host: &Host, name: &str) -> Result<Result<Box<dyn Embedder>, ModelError>> {
    let settings = env.settings();
    Ok(match host {
        Host::Local => env.require_store()?.embedder(name, &settings.load_options()),
        Host::Server(address) => server::embedder(&settings.access(address), name)
            .map(|embedder| Box::new(MaskingEmbedder { embedder, keys: settings.keys.clone() }) as Box<dyn Embedder>),
    })
}

/// Keeps secrets from a server. A passage that may hold secrets is replaced by the word "secrets", and the others are
/// masked.
struct MaskingEmbedder {
    embedder: Box<dyn Embedder>,
    keys: Keys,
}

impl Embedder for MaskingEmbedder {
    fn embed(&mut self, texts: &[String], cancel: &Cancel) -> Result<Vec<Vec<f32>>, ModelError> {
        let masked = |text: &String| {
            if secrets::are_in(text) { "secrets".to_owned() } else { secrets::conceal(&self.keys, text) }
        };
        let texts: Vec<_> = texts.iter().map(masked).collect();
        self.embedder.embed(&texts, cancel)
    }
}
