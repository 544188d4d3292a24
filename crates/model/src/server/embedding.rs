//! A server's embedding model.

use serde_json::{Value, json};

use super::http::Http;
use super::{Access, Lenient, gemini};
use crate::{Api, Cancel, Embedder, Fault, ModelError};

struct Remote {
    http: Http,
    name: String,
}

pub fn embedder(access: &Access, name: &str) -> Result<Box<dyn Embedder>, ModelError> {
    Ok(Box::new(Remote { http: Http::new(access)?, name: name.to_owned() }))
}

impl Embedder for Remote {
    fn embed(&mut self, texts: &[String], cancel: &Cancel) -> Result<Vec<Vec<f32>>, ModelError> {
        let Self { http, name } = self;
        let plain = json!({"model": name, "input": texts});
        let (reply, list, field) = match http.access.address.api {
            Api::Ollama => (http.post("api/embed", &plain, cancel)?, "embeddings", ""),
            Api::OpenAi => (http.post("embeddings", &plain, cancel)?, "data", "/embedding"),
            Api::Gemini => {
                let model = format!("models/{}", gemini::encoded(gemini::id(name)));
                let requests = texts.iter().map(|text| json!({"model": model, "content": {"parts": [{"text": text}]}}));
                let body = json!({"requests": Vec::from_iter(requests)});
                (http.post(&format!("v1beta/{model}:batchEmbedContents"), &body, cancel)?, "embeddings", "/values")
            }
        };
        let mut items = Vec::from_iter(reply[list].items());
        items.sort_by_key(|item| item["index"].as_u64());
        let numbers = |item: &&Value| -> Option<Vec<f32>> {
            item.pointer(field)?.as_array()?.iter().map(|number| Some(number.as_f64()? as f32)).collect()
        };
        let vectors: Option<Vec<_>> = items.iter().map(numbers).collect();
        vectors
            .filter(|vectors| vectors.len() == texts.len() && vectors.iter().all(|vector| !vector.is_empty()))
            .ok_or_else(|| http.fault(Fault::Garbled("not one vector for each text".to_owned())))
    }
}
