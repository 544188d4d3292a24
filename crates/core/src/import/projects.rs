//! What the three tools keep for each project: conversations, memory and plans.

use kinglet_workspace::Workspace;
use md5::{Digest, Md5};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Folders, Report, conversations, inside, items, json, text, words};
use crate::Surroundings;
use crate::conversation::{Entry, log};
use crate::jobs::plan::list::{self, List};
use crate::knowledge::memory::{self, Note};
use crate::session::{Session, Strictness};
use crate::stop::Stop;
use crate::wording::count;

#[derive(Default)]
struct Found {
    /// By tool, each with its file.
    conversations: BTreeMap<&'static str, Vec<(PathBuf, Vec<Entry>)>>,
    /// aicoder's, for this project.
    folder: Option<PathBuf>,
}

fn aicoders_name(project: &Path) -> String {
    let hash = format!("{:x}", Md5::digest(project.as_os_str().as_encoded_bytes()));
    format!("{}_{}", project.file_name().unwrap_or_default().display(), &hash[..8])
}

fn find(session: &Session, folders: &Folders, report: &mut Report) -> BTreeMap<PathBuf, Found> {
    let (mut found, here) =
        (BTreeMap::<PathBuf, Found>::new(), [session.directory.as_path(), session.workspace.root()]);
    let saved = |folder: &Path, report: &mut Report| {
        let files =
            inside(&folder.join("sessions")).into_iter().filter(|file| file.extension().is_some_and(|it| it == "json"));
        Vec::from_iter(
            files.map(|file| (report.despite(json(session, &file)), file)).filter(|(saved, _)| !saved.is_null()),
        )
    };
    for folder in inside(&folders.aicoder.join("memory")).into_iter().filter(|folder| folder.is_dir()) {
        let saved = saved(&folder, report);
        let named = saved.iter().find_map(|(saved, _)| saved["workspace"].as_str().map(Path::new));
        match here.into_iter().find(|here| folder.ends_with(aicoders_name(here))).or(named) {
            Some(project) => {
                let conversations = saved.iter().map(|(saved, file)| (file.clone(), conversations::of_aicoder(saved)));
                let project = found.entry(project.to_owned()).or_default();
                project.conversations.entry("aicoder").or_default().extend(conversations);
                project.folder = Some(folder);
            }
            None => report.add("aicoder", folder.display(), "left; import again in its project"),
        }
    }
    for (saved, file) in saved(&folders.verysmolcode, report) {
        let project = found.entry(words(&saved["cwd"]).into()).or_default();
        project.conversations.entry("verysmolcode").or_default().push((file, conversations::of_verysmolcode(&saved)));
    }
    for project in Vec::from_iter(found.keys().cloned())
        .into_iter()
        .chain(here.map(Path::to_owned))
        .collect::<std::collections::BTreeSet<_>>()
    {
        for file in
            inside(&project.join(".1bcoder/ctx")).into_iter().filter(|file| file.is_file() && !file.is_symlink())
        {
            let entries = conversations::of_onebcoder(&report.despite(text(session, &file)).unwrap_or_default());
            found.entry(project.clone()).or_default().conversations.entry("1bcoder").or_default().push((file, entries));
        }
    }
    found
}

pub fn bring(own: &Session, surroundings: &Surroundings, folders: &Folders, report: &mut Report) -> Result<(), Stop> {
    for (folder, found) in find(own, folders, report) {
        let Ok(workspace) = &Workspace::enclosing(&folder, own.workspace.places.clone()) else {
            report.add("", folder.display(), "left, since that folder is gone");
            continue;
        };
        let (directory, flags) = (folder.clone(), surroundings.flags.clone());
        let there = Surroundings { workspace, directory, flags, store: None, frontend: surroundings.frontend };
        let (session, project) = (&Session::start(&there, Strictness::Warns, &own.user.cancel)?, folder.display());
        for (tool, mut conversations) in found.conversations {
            conversations.retain(|(_, entries)| !entries.is_empty());
            let (all, mut new) = (count(conversations.len(), "conversation"), 0);
            for (file, entries) in conversations {
                new += usize::from(report.despite(log::adopt(workspace, &session.user, &file, entries)));
            }
            report.add(tool, format!("{all} in {project}"), format!("in /history; {new} new"));
        }
        let Some(stored) = found.folder else { continue };
        if let notes @ 1.. = remember(session, &stored.join("project_memory.json"), report) {
            report.add("aicoder", format!("{} on {project}", count(notes, "note")), "in /memory");
        }
        let is_here = workspace.root() == own.workspace.root();
        if let Some(outcome) = report.despite(plan(session, &stored.join("plan.json"), is_here)) {
            report.add("aicoder", format!("the plan in {project}"), outcome);
        }
    }
    Ok(())
}

fn remember(session: &Session, file: &Path, report: &mut Report) -> usize {
    let (notes, mut added) = (report.despite(json(session, file)), 0);
    for given in items(&notes) {
        let characters = Vec::from_iter(words(&given["text"]).trim().chars());
        let is_whole = characters.chunks(memory::LONGEST_NOTE).all(|part| {
            let note = Note::new(&String::from_iter(part), words(&given["category"]));
            let dated = note
                .map(|note| Note { created: given["created_at"].as_str().map_or(note.created, str::to_owned), ..note });
            report.despite(dated.and_then(|note| memory::add(session, note)).map(|_| true))
        });
        added += usize::from(is_whole);
    }
    added
}

/// A plan is a file in its project, so only the one that the user is in gets it.
fn plan(session: &Session, file: &Path, is_here: bool) -> Result<Option<&'static str>, Stop> {
    let plan = json(session, file)?;
    let tasks = Vec::from_iter(items(&plan["tasks"]).iter().map(|task| {
        let text = format!("{}: {}", words(&task["title"]), words(&task["description"]));
        (Vec::from_iter(text.split_whitespace()).join(" ").trim_end_matches(':').to_owned(), task["status"] == "done")
    }));
    Ok(match () {
        () if tasks.iter().all(|(_, is_done)| *is_done) => None,
        () if session.workspace.root().join(list::FILE).exists() => Some("left, since plan.txt exists"),
        () if !is_here => Some("left; import again in that project"),
        () => List::create(session, words(&plan["goal"]), &tasks)
            .map(|()| Some("in plan.txt; /resume goes on with it"))?,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_project_is_named_as_aicoder_names_it() {
        assert_eq!(super::aicoders_name("/srv/shop".as_ref()), "shop_35fcd764");
    }
}
