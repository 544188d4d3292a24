//! Finds the project's files in stack traces, however a language prints them.

use kinglet_base::ProjectPath;
use lazy_regex::regex;
use std::collections::HashMap;
use std::path::Path;

use crate::Frame;

/// Turns the paths that a command prints in a trial tree into the project's own files.
pub struct FrameLocator {
    /// The full path of the folder in which the tests run, in the trial tree.
    directory: String,
    /// The path of that folder in the project.
    folder: ProjectPath,
    /// The project's files, by their names without folders.
    by_name: HashMap<String, Vec<ProjectPath>>,
}

impl FrameLocator {
    /// Prepares for the output of commands that run in `folder` of the trial `tree`. `files` are all of the project's.
    pub fn new(tree: &Path, folder: &ProjectPath, files: Vec<ProjectPath>) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for file in files {
            by_name.entry(file.file_name().to_owned()).or_default().push(file);
        }
        Self { directory: folder.under(tree).display().to_string(), folder: folder.clone(), by_name }
    }

    /// Rewrites paths so that ids and messages do not depend on where the copy is.
    pub fn relative_paths(&self, output: &str) -> String {
        let directory = format!("{}{}", self.directory, std::path::MAIN_SEPARATOR);
        let url = format!("file://{}", directory.replace(' ', "%20"));
        output.replace(&url, "").replace(&directory, "")
    }

    /// The project's lines that the stack traces in `detail` name, innermost first.
    pub fn frames(&self, detail: &str) -> Vec<Frame> {
        let location = regex!(r#"File "([^"\n]+)", line (\d+)|([^\s"'():]+\.\w+):(\d+)| at (\S+\.\w+) line (\d+)"#);
        let mut frames: Vec<_> = location
            .captures_iter(detail)
            .filter_map(|found| {
                let (_, [path, line]) = found.extract();
                Some(Frame { path: self.file(&path.replace('\\', "/"))?, line: line.parse().ok()? })
            })
            .collect();
        frames.dedup();
        // Python prints the innermost frame last, whereas other languages print it first.
        if frames.first().is_some_and(|frame| frame.path.extension() == "py") {
            frames.reverse();
        }
        frames
    }

    /// Resolves a `printed` path to a project file. Go and Java print bare file names, and some tools print paths
    /// relative to another folder, so without an exact match the longest path that matches by suffix is chosen.
    pub(crate) fn file(&self, printed: &str) -> Option<ProjectPath> {
        let is_library = regex!(r"site-packages/|node_modules/|/rustc/|/\.cargo/|/lib/python\d").is_match(printed);
        if is_library {
            return None;
        }
        let namesakes = self.by_name.get(printed.rsplit('/').next()?)?;
        if let Some(exact) = self.folder.join(printed)
            && namesakes.contains(&exact)
        {
            return Some(exact);
        }
        let ends_alike =
            |file: &&ProjectPath| Path::new(printed).ends_with(file.as_path()) || file.as_path().ends_with(printed);
        namesakes.iter().filter(ends_alike).max_by_key(|file| file.as_str().len()).cloned()
    }
}
