//! Finds the API that answers at an address, since a URL alone does not say which it is or where it begins.

use kinglet_base::Cancel;

use super::ServerConfig;
use super::http::Http;
use crate::{Api, ModelError, ServerError};

/// Returns a client for the first reading of the address at which models are listed, or else for the address as it is.
pub fn connect(access: &ServerConfig, cancel: &Cancel) -> Result<Http, ModelError> {
    let mut http = Http::new(access)?;
    let others = access.address.other_readings();
    if others.is_empty() || lists_models(&http, cancel)? {
        return Ok(http);
    }
    for address in others {
        http.access.address = address;
        if lists_models(&http, cancel)? {
            return Ok(http);
        }
    }
    http.access.address = access.address.clone();
    Ok(http)
}

fn lists_models(http: &Http, cancel: &Cancel) -> Result<bool, ModelError> {
    let is_ollama = http.access.address.api == Api::Ollama;
    match http.get(if is_ollama { "api/tags" } else { "models" }, cancel) {
        // Some builds of llama-server answer at Ollama's path too, with both lists.
        Ok(listing) if is_ollama => Ok(listing.get("models").is_some() && listing.get("data").is_none()),
        Ok(listing) => Ok(listing["data"].is_array()),
        Err(error) if is_wrong_place(&error) => Ok(false),
        Err(error) => Err(error),
    }
}

/// Whether an error is one that a server gives for a path that it does not have.
pub fn is_wrong_place(error: &ModelError) -> bool {
    use ServerError::{Garbled, NotFound, Rejected};
    matches!(error, ModelError::Server { fault: NotFound(_) | Garbled(_) | Rejected(_), .. })
}
