//! What LM Studio adds to OpenAI's API: which models are loaded, and loading and unloading them.

use serde_json::{Value, json};

use super::http::Http;
use super::{DEFAULT_WINDOW, Lenient, Offer};
use crate::{Cancel, Fault, ModelError, ModelInfo};

/// Loading is one silent request, and a large model on a slow disk takes minutes.
const LOADING_PATIENCE: u32 = 5;

/// Its chat models, in the shape of version 0.4's API. `None` if the server is not LM Studio.
pub fn models(http: &Http, cancel: &Cancel) -> Option<Vec<Value>> {
    let list = |path, field: &str| http.get(path, cancel).ok()?.get(field)?.as_array().cloned();
    let from_older = |model: Value| {
        let instance = json!({"config": {"context_length": model["loaded_context_length"]}});
        json!({
            "key": model["id"],
            "type": model["type"],
            "max_context_length": model["max_context_length"],
            "loaded_instances": Vec::from_iter((model["state"] == "loaded").then_some(instance)),
            "loads_itself": true,
        })
    };
    let models = list("/api/v1/models", "models");
    let mut models = models.or_else(|| Some(list("/api/v0/models", "data")?.into_iter().map(from_older).collect()))?;
    models.retain(|model| !model["type"].text().starts_with("embedding"));
    Some(models)
}

pub fn offer(model: &Value) -> Offer {
    Offer {
        name: model["key"].text().to_owned(),
        file_bytes: model["size_bytes"].as_u64(),
        is_loaded: !model["loaded_instances"].items().is_empty(),
        is_relayed: false,
        sees: Some(model["capabilities"]["vision"] == true || model["type"] == "vlm"),
    }
}

/// A model in LM Studio's memory.
pub struct Instance {
    id: Option<String>,
    /// Kinglet loaded it, and so unloads it.
    pub is_own: bool,
}

impl Instance {
    /// Uses a loaded copy if there is one, since loading again would start a second. Fills in `info`.
    pub fn open(
        http: &Http,
        models: &[Value],
        info: &mut ModelInfo,
        window: Option<usize>,
        cancel: &Cancel,
    ) -> Result<Self, ModelError> {
        let is_it = |model: &&Value| {
            model["key"] == info.name || model["loaded_instances"].items().iter().any(|it| it["id"] == info.name)
        };
        let model = models.iter().find(is_it).ok_or_else(|| http.fault(Fault::NotFound(info.name.clone())))?;
        info.sees = offer(model).sees == Some(true);
        info.file_bytes = model["size_bytes"].as_u64();
        info.quantisation = model["quantization"]["name"].as_str().map(str::to_owned);
        info.trained_window = model["max_context_length"].count();
        info.window = window.unwrap_or(DEFAULT_WINDOW).min(info.trained_window.unwrap_or(usize::MAX));
        if let Some(loaded) = model["loaded_instances"].items().first() {
            let real = loaded["config"]["context_length"].count().unwrap_or(info.window);
            info.window = real.min(window.unwrap_or(real));
            return Ok(Self { id: loaded["id"].as_str().map(str::to_owned), is_own: false });
        } else if model["loads_itself"] == true {
            // With a window of its own choosing, by default this.
            info.window = info.window.min(4096);
            return Ok(Self { id: None, is_own: false });
        }
        let body = json!({"model": model["key"], "context_length": info.window});
        let loaded =
            http.post_patiently("/api/v1/models/load", &body, http.access.silence * LOADING_PATIENCE, cancel)?;
        Ok(Self { id: loaded["instance_id"].as_str().map(str::to_owned), is_own: true })
    }

    pub fn unload(&mut self, http: &Http, cancel: &Cancel) -> Result<(), ModelError> {
        let too_old = || ModelError::unsupported("this LM Studio cannot be told to unload a model", "use `lms unload`");
        let id = self.id.take().ok_or_else(too_old)?;
        http.post("/api/v1/models/unload", &json!({"instance_id": id}), cancel).map(drop)
    }
}
