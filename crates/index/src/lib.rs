//! A map of a whole project: its regions, the links between them, and a search over both.

pub mod chart;
mod formats;
mod map;
mod nicknames;
mod regions;
mod terms;

pub use map::{Hit, Link, LocateQuery, Map, MapError, MapOptions, Skipped};
pub use nicknames::nicknames;
pub use regions::{Region, regions};
pub use terms::{looks_like_code, name_parts, search_terms};
