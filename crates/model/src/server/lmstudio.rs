//! What LM Studio adds to OpenAI's API: which models are loaded, and loading and unloading them.

use kinglet_base::Cancel;
use serde_json::{Value, json};

use super::http::Http;
use super::json::LenientJson;
use super::{DEFAULT_WINDOW, ListedModel};
use crate::{ModelError, ModelInfo, ServerError};

/// Multiplies the timeout for loading, which is one silent request that takes minutes for a large model on a slow disk.
const LOAD_TIMEOUT_FACTOR: u32 = 5;
/// An older LM Studio loads a model by itself with a window of its own choosing, which by default is this.
const SELF_LOADED_WINDOW: usize = 4096;

/// Lists the server's chat models in the shape of version 0.4's API. Returns `None` if the server is not LM Studio.
pub fn chat_models(http: &Http, cancel: &Cancel) -> Option<Vec<Value>> {
    let get_list = |path: &str, field: &str| http.get(path, cancel).ok()?.get(field)?.as_array().cloned();
    let mut models: Vec<Value> = match get_list("/api/v1/models", "models") {
        Some(models) => models,
        None => get_list("/api/v0/models", "data")?.iter().map(from_older_api).collect(),
    };
    models.retain(|model| !model["type"].text().starts_with("embedding"));
    Some(models)
}

/// Gives a model from the list of an older LM Studio the shape that it has in version 0.4.
fn from_older_api(model: &Value) -> Value {
    let mut instances = Vec::new();
    if model["state"] == "loaded" {
        instances.push(json!({"config": {"context_length": model["loaded_context_length"]}}));
    }
    json!({
        "key": model["id"],
        "type": model["type"],
        "max_context_length": model["max_context_length"],
        "loaded_instances": instances,
        "loads_itself": true,
    })
}

/// Describes one of the models that [`chat_models`] returns.
pub fn offer(model: &Value) -> ListedModel {
    ListedModel {
        name: model["key"].text().to_owned(),
        file_bytes: model["size_bytes"].as_u64(),
        is_loaded: !model["loaded_instances"].items().is_empty(),
        is_relayed: false,
        sees: Some(takes_images(model)),
    }
}

fn takes_images(model: &Value) -> bool {
    model["capabilities"]["vision"] == true || model["type"] == "vlm"
}

/// Whether `name` is that of the model or of one of its loaded copies.
fn is_named(model: &Value, name: &str) -> bool {
    model["key"] == name || model["loaded_instances"].items().iter().any(|instance| instance["id"] == name)
}

/// A model in LM Studio's memory.
pub struct Instance {
    /// The id by which it is unloaded. An older LM Studio gives none.
    id: Option<String>,
    /// Whether Kinglet loaded it, and so has to unload it.
    pub is_ours: bool,
}

impl Instance {
    /// Loads the model that `info` names, and fills in the rest of `info`.
    ///
    /// A copy that is already loaded is used as it is, since loading again would start a second.
    pub fn open(
        http: &Http,
        models: &[Value],
        info: &mut ModelInfo,
        wanted_window: Option<usize>,
        cancel: &Cancel,
    ) -> Result<Self, ModelError> {
        let Some(model) = models.iter().find(|model| is_named(model, &info.name)) else {
            return Err(http.error(ServerError::NotFound(info.name.clone())));
        };
        info.sees = takes_images(model);
        info.file_bytes = model["size_bytes"].as_u64();
        info.quantisation = model["quantization"]["name"].as_str().map(str::to_owned);
        info.trained_window = model["max_context_length"].count();
        info.window = wanted_window.unwrap_or(DEFAULT_WINDOW).min(info.trained_window.unwrap_or(usize::MAX));

        if let Some(loaded) = model["loaded_instances"].items().first() {
            let loaded_window = loaded["config"]["context_length"].count().unwrap_or(info.window);
            info.window = loaded_window.min(wanted_window.unwrap_or(usize::MAX));
            return Ok(Self { id: loaded["id"].as_str().map(str::to_owned), is_ours: false });
        }
        if model["loads_itself"] == true {
            info.window = info.window.min(SELF_LOADED_WINDOW);
            return Ok(Self { id: None, is_ours: false });
        }
        Self::load(http, model, info.window, cancel)
    }

    fn load(http: &Http, model: &Value, window: usize, cancel: &Cancel) -> Result<Self, ModelError> {
        let body = json!({"model": model["key"], "context_length": window});
        let timeout = http.access.silence * LOAD_TIMEOUT_FACTOR;
        let loaded = http.post_with_timeout("/api/v1/models/load", &body, timeout, cancel)?;
        Ok(Self { id: loaded["instance_id"].as_str().map(str::to_owned), is_ours: true })
    }

    /// Tells LM Studio to free the model's memory.
    pub fn unload(&mut self, http: &Http, cancel: &Cancel) -> Result<(), ModelError> {
        let Some(id) = self.id.take() else {
            return Err(ModelError::unsupported("this LM Studio cannot be told to unload a model", "use `lms unload`"));
        };
        http.post("/api/v1/models/unload", &json!({"instance_id": id}), cancel)?;
        Ok(())
    }
}
