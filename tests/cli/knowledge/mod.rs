//! Documents, embeddings, the web, memory, images and MCP.

mod documents;
mod embeddings;
mod images;
mod mcp;
mod memory;
mod web;

use crate::support::*;

/// Copies files from `tests/documents` into the project.
fn bring(project: &Project, names: &[&str]) {
    names.iter().for_each(|name| project.write(name, std::fs::read(in_tests("documents").join(name)).unwrap()));
}

fn agent_settings(project: &Project, more: &str) {
    project.settings(&format!("mode = 'agent'\nagent.critic = false\n{more}"));
}
