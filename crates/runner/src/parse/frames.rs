//! Finds the project's files in stack traces, however a language prints them.

use lazy_regex::regex;
use std::collections::HashMap;
use std::path::Path;

use crate::Frame;
use kinglet_workspace::ProjectPath;

pub struct Locator {
    /// Where the tests run, in the trial tree.
    directory: String,
    folder: ProjectPath,
    by_name: HashMap<String, Vec<ProjectPath>>,
}

impl Locator {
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

    pub fn frames(&self, detail: &str) -> Vec<Frame> {
        let place = regex!(r#"File "([^"\n]+)", line (\d+)|([^\s"'():]+\.\w+):(\d+)| at (\S+\.\w+) line (\d+)"#);
        let mut frames: Vec<_> = place
            .captures_iter(detail)
            .filter_map(|found| {
                let (_, [path, line]) = found.extract();
                Some(Frame { path: self.file(&path.replace('\\', "/"))?, line: line.parse().ok()? })
            })
            .collect();
        frames.dedup();
        if frames.first().is_some_and(|frame| frame.path.extension() == "py") {
            frames.reverse();
        }
        frames
    }

    /// Go and Java print bare names, and some tools paths from another folder.
    fn file(&self, printed: &str) -> Option<ProjectPath> {
        if regex!(r"site-packages/|node_modules/|/rustc/|/\.cargo/|/lib/python\d").is_match(printed) {
            return None;
        }
        let namesakes = self.by_name.get(printed.rsplit('/').next()?)?;
        let exact = self.folder.join(printed).filter(|path| namesakes.contains(path));
        let overlaps =
            |file: &&ProjectPath| Path::new(printed).ends_with(file.as_path()) || file.as_path().ends_with(printed);
        exact.or_else(|| namesakes.iter().filter(overlaps).max_by_key(|file| file.as_str().len()).cloned())
    }
}
