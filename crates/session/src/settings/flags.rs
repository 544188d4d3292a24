//! The settings that the command line and the environment give.

use kinglet_base::{Error, Result};
use toml::Value;

use super::key::SettingKey;
use super::layers::{Layers, SettingSource};

/// What the command line says about settings and approval.
#[derive(Debug, Clone, Default)]
pub struct Flags {
    /// Where the model runs, from `--host`.
    pub host: Option<String>,
    /// The model's name, from `--model`.
    pub model: Option<String>,
    /// Who steers, from `--mode`.
    pub mode: Option<String>,
    /// When a model's command needs approval, from `--shell-mode`.
    pub shell_mode: Option<String>,
    /// Whether `--no-verify` turns off the checks after an edit.
    pub no_verify: bool,
    /// Whether `--yes` approves edits in advance.
    pub yes: bool,
    /// Whether `--trust` accepts the project's own files as they are.
    pub trust: bool,
    /// Whether `--allow-network` opens the sandbox to the network.
    pub allow_network: bool,
    /// Whether `--no-sandbox` lets a model's programs run unconfined.
    pub no_sandbox: bool,
}

impl Flags {
    /// Returns the defaults, with the layers that the environment and these flags make.
    pub(crate) fn layers(&self) -> Result<Layers> {
        let mut layers = Layers::default();
        let mut give = |source, name: &str, key: &str, value: Option<Value>| -> Result<()> {
            let Some(value) = value else { return Ok(()) };
            layers
                .set(source, &SettingKey::known(key), value)
                .map_err(|fault| Error::bad_usage(format!("{name} sets {fault}")))
        };
        for (name, key) in [("KINGLET_HOST", "host"), ("KINGLET_MODEL", "model")] {
            give(SettingSource::Environment, name, key, text_value(std::env::var(name).ok()))?;
        }
        for (name, key, value) in [
            ("--host", "host", text_value(self.host.clone())),
            ("--model", "model", text_value(self.model.clone())),
            ("--mode", "mode", keyword_value(self.mode.as_deref())),
            ("--shell-mode", "shell.confirmation", keyword_value(self.shell_mode.as_deref())),
            ("--no-verify", "agent.verify", self.no_verify.then_some(false.into())),
            ("--no-sandbox", "sandbox.enabled", self.no_sandbox.then_some(false.into())),
            ("--allow-network", "sandbox.network", self.allow_network.then_some(true.into())),
        ] {
            give(SettingSource::Flag, name, key, value)?;
        }
        Ok(layers)
    }
}

/// A blank counts as not given.
fn text_value(text: Option<String>) -> Option<Value> {
    text.filter(|text| !text.trim().is_empty()).map(Value::from)
}

fn keyword_value(word: Option<&str>) -> Option<Value> {
    text_value(word.map(str::to_lowercase))
}
