//! The client for a server's embedding model.

use kinglet_base::Cancel;
use serde_json::{Value, json};

use super::http::Http;
use super::json::LenientJson;
use super::{ServerConfig, gemini, locate};
use crate::{Api, Embedder, ModelError, ServerError};

/// Returns a client for the embedding model `name` on a server. Nothing is sent until it is first used.
pub fn embedder(access: &ServerConfig, name: &str) -> Result<Box<dyn Embedder>, ModelError> {
    Ok(Box::new(ServerEmbedder { http: Http::new(access)?, name: name.to_owned() }))
}

struct ServerEmbedder {
    http: Http,
    name: String,
}

impl ServerEmbedder {
    fn request_vectors(&self, texts: &[String], cancel: &Cancel) -> Result<Value, ModelError> {
        let path = match self.http.access.address.api {
            Api::Ollama => "api/embed",
            Api::OpenAi => "embeddings",
            Api::Gemini => return self.request_gemini_vectors(texts, cancel),
        };
        self.http.post(path, &json!({"model": self.name, "input": texts}), cancel)
    }

    fn request_gemini_vectors(&self, texts: &[String], cancel: &Cancel) -> Result<Value, ModelError> {
        let model = format!("models/{}", gemini::url_encode(gemini::model_id(&self.name)));
        let requests: Vec<Value> =
            texts.iter().map(|text| json!({"model": model, "content": {"parts": [{"text": text}]}})).collect();
        self.http.post(&format!("v1beta/{model}:batchEmbedContents"), &json!({"requests": requests}), cancel)
    }
}

impl Embedder for ServerEmbedder {
    fn embed(&mut self, texts: &[String], cancel: &Cancel) -> Result<Vec<Vec<f32>>, ModelError> {
        let mut response = self.request_vectors(texts, cancel);
        if response.as_ref().is_err_and(locate::is_wrong_place)
            && let Ok(located) = locate::connect(&self.http.access, cancel)
            && located.access.address != self.http.access.address
        {
            self.http = located;
            response = self.request_vectors(texts, cancel);
        }
        read_vectors(&response?, self.http.access.address.api)
            .filter(|vectors| vectors.len() == texts.len() && vectors.iter().all(|vector| !vector.is_empty()))
            .ok_or_else(|| self.http.error(ServerError::Garbled("not one vector for each text".to_owned())))
    }
}

/// Returns the vectors of a response in the order of their texts, or `None` if any is not a list of numbers.
fn read_vectors(response: &Value, api: Api) -> Option<Vec<Vec<f32>>> {
    let list = match api {
        Api::Ollama | Api::Gemini => &response["embeddings"],
        Api::OpenAi => &response["data"],
    };
    let mut items: Vec<&Value> = list.items().iter().collect();
    items.sort_by_key(|item| item["index"].as_u64());
    items.into_iter().map(|item| read_vector(item, api)).collect()
}

fn read_vector(item: &Value, api: Api) -> Option<Vec<f32>> {
    let numbers = match api {
        Api::Ollama => item,
        Api::OpenAi => &item["embedding"],
        Api::Gemini => &item["values"],
    };
    numbers.as_array()?.iter().map(|number| Some(number.as_f64()? as f32)).collect()
}
