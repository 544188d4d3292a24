//! Settings: defaults, the user's file, the project's, the environment, flags, and what is typed.
//!
//! Each setting is declared in [`SETTINGS`]. [`Layers`] keeps what each source says, and [`Settings`] is the result.

pub mod file;
mod flags;
mod groups;
mod hooks;
mod key;
mod keys;
mod kind;
mod layers;
mod resolved;
mod table;

pub use flags::Flags;
pub use groups::{
    AgentSettings, ContextSettings, DevmodeProfile, DevmodeSettings, FileSettings, GuidedSettings, MapSettings,
    McpSettings, MemorySettings, Mode, Permission, PrivacySettings, RoutingSettings, SamplingSettings, SandboxSettings,
    SearchSettings, SecondModel, ServerSettings, ShellSettings, TelegramSettings, ThinkSettings, TimeLimit,
    WebSettings,
};
pub use hooks::{Hooks, ToolHook};
pub use key::SettingKey;
pub use keys::Keys;
pub use kind::ValueKind;
pub use layers::{Layers, STATE, SettingSource, leaves, lookup, nested, path_of};
pub use resolved::Settings;
pub use table::{SETTINGS, Setting};

/// The path of a project's settings, from its root.
pub const PROJECT_FILE: &str = ".kinglet/config.toml";

/// The embedded engine's window in tokens, unless the user sets another.
pub const ENGINE_WINDOW: usize = 4096;
