//! The errors for a request that the loaded model is not able to serve.

use kinglet_model::ModelError;

use crate::wire::WorkerSettings;

/// Makes the error for a chat model that is asked to embed, or the reverse. `problem` reads on from the model's name.
pub fn wrong_model_kind(settings: &WorkerSettings, problem: &str) -> ModelError {
    ModelError::unsupported(format!("{} {problem}", settings.name), "`kinglet models` shows which is which")
}

/// Makes the error for a problem that only another chat model can solve.
pub fn needs_another_model(problem: impl Into<String>) -> ModelError {
    ModelError::unsupported(problem, "choose another model with --model")
}
