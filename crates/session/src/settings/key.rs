//! Finds the setting that a name stands for.

use super::kind::ValueKind;
use super::table::{SETTINGS, Setting};

/// A setting, or one entry of a setting that is a table.
pub struct SettingKey {
    /// The setting's declaration.
    pub setting: &'static Setting,
    /// The path to the setting, or to the entry within it.
    pub path: Vec<String>,
}

impl SettingKey {
    /// Finds a setting by its name or an alias, in any case, or an entry such as `vars.name`.
    pub fn find(name: &str) -> Option<Self> {
        let is_named = |setting: &&Setting| setting.key.eq_ignore_ascii_case(name) || setting.has_alias(name);
        match SETTINGS.iter().find(is_named) {
            Some(setting) => Some(Self { setting, path: setting.path() }),
            None => SETTINGS.iter().find_map(|setting| Self::entry_of(setting, name)),
        }
    }

    fn entry_of(setting: &'static Setting, name: &str) -> Option<Self> {
        let entry = name.strip_prefix(setting.key)?.strip_prefix('.').filter(|entry| !entry.is_empty())?;
        let parts = match setting.kind {
            ValueKind::Texts | ValueKind::Map => vec![entry],
            ValueKind::Shaped(_) => entry.rsplit_once('.').map_or(vec![entry], |(name, field)| vec![name, field]),
            _ => return None,
        };
        let mut path = setting.path();
        path.extend(parts.into_iter().map(|part| part.trim_matches(['"', '\'']).to_owned()));
        Some(Self { setting, path })
    }

    /// Returns the setting for a parameter name from 1bcoder, a tool that Kinglet replaces.
    ///
    /// A name that is not a setting's alias becomes `params.NAME`, which is sent with each request. So does an alias of
    /// the host, the model or a personal setting, which a parameter must not change.
    pub fn of_parameter(name: &str) -> Self {
        let is_parameter = |Self { setting, .. }: &Self| {
            setting.has_alias(name) && !setting.is_personal && !["host", "model"].contains(&setting.key)
        };
        Self::find(name).filter(is_parameter).unwrap_or_else(|| Self::known(&format!("params.{name}")))
    }

    /// Returns the setting for a name that is hard-coded in Kinglet.
    ///
    /// # Panics
    ///
    /// Panics if [`SETTINGS`] does not declare it.
    pub fn known(name: &str) -> Self {
        Self::find(name).expect("the setting is declared")
    }

    /// Returns the path, with dots between its parts.
    pub fn name(&self) -> String {
        self.path.join(".")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_leads_to_its_path() {
        for (name, expected) in [
            ("CTX", Some("context/window")),
            ("keys.a.example:1", Some("keys/a.example:1")),
            ("folders.'web'.test", Some("folders/web/test")),
            ("vars.", None),
            ("mode.fast", None),
        ] {
            assert_eq!(SettingKey::find(name).map(|key| key.path.join("/")).as_deref(), expected, "{name}");
        }
    }

    #[test]
    fn a_parameter_never_reaches_a_personal_setting_or_the_host() {
        for (name, expected) in
            [("temp", "sampling.temperature"), ("safety", "params.safety"), ("base_url", "params.base_url")]
        {
            assert_eq!(SettingKey::of_parameter(name).name(), expected);
        }
    }
}
