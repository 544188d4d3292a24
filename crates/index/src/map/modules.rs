//! Which of the project's files an import means.

use kinglet_workspace::{ProjectPath, Text};
use serde_json::Value;
use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::Map;
use kinglet_lang::{Family, Language};

const SCRIPT_EXTENSIONS: [&str; 9] = ["ts", "tsx", "js", "jsx", "mjs", "cjs", "mts", "cts", "d.ts"];
const MOST_EXTENDED: usize = 5;
const LARGEST_MANIFEST: u64 = 1 << 20;

/// A pattern such as `@app/*`, and the paths from the project's folder that it stands for.
type Aliases = Vec<(String, Vec<String>)>;

/// What has been worked out so far.
#[derive(Default)]
pub struct Modules {
    /// Files by their name without its extension, or by their folder's if they stand for it.
    by_stem: OnceCell<HashMap<String, Vec<ProjectPath>>>,
    /// Cargo's and npm's, with their folders.
    packages: OnceCell<HashMap<String, ProjectPath>>,
    aliases: RefCell<HashMap<ProjectPath, Rc<Aliases>>>,
}

impl Map {
    /// None for a module from outside the project.
    pub fn module_files(&self, from: &ProjectPath, module: &str) -> Vec<ProjectPath> {
        let one = match Language::of_file(from).family() {
            Family::Python => self.python_file(from, module),
            Family::JavaScript => self.script_file(from, module),
            Family::Rust => self.rust_file(from, module),
            Family::C => self.first_of(&from.folder(), [module]).or_else(|| self.ending_in(from, module).next()),
            Family::Java => {
                let owner = module.rsplit_once('/').map_or(module, |(owner, _)| owner);
                [module, owner].iter().find_map(|class| self.ending_in(from, &format!("{class}.java")).next())
            }
            Family::Go | Family::Other => None,
        };
        match from.extension().as_str() {
            "go" => {
                let inside = module.match_indices('/').filter_map(|(at, _)| ProjectPath::new(&module[at + 1..]));
                let is_own = |_: &ProjectPath| self.go_module(from).is_none_or(|own| module.starts_with(&own));
                let base = self.nearest_with(from, "go.mod").unwrap_or_default();
                let folders = inside.filter(is_own).filter_map(|folder| base.join(folder.as_str()));
                folders.map(|folder| self.files_in(&folder, "go")).find(|files| !files.is_empty()).unwrap_or_default()
            }
            "java" if one.is_none() => {
                let is_in_package =
                    |path: &&ProjectPath| path.as_path().parent().is_some_and(|folder| folder.ends_with(module));
                self.files.iter().filter(|path| path.as_str().contains(module)).filter(is_in_package).cloned().collect()
            }
            _ => Vec::from_iter(one),
        }
    }

    pub(super) fn files_in(&self, folder: &ProjectPath, extension: &str) -> Vec<ProjectPath> {
        let start = self.files.partition_point(|path| path.as_str() < folder.as_str());
        let below = self.files[start..].iter().take_while(|path| path.as_str().starts_with(folder.as_str()));
        below.filter(|path| path.extension() == extension && path.folder() == *folder).cloned().collect()
    }

    fn first_of(&self, folder: &ProjectPath, names: impl IntoIterator<Item = impl AsRef<str>>) -> Option<ProjectPath> {
        names.into_iter().filter_map(|name| folder.join(name.as_ref())).find(|path| self.has(path))
    }

    fn nearest_with(&self, from: &ProjectPath, name: &str) -> Option<ProjectPath> {
        from.ancestors().skip(1).find(|folder| self.first_of(folder, [name]).is_some())
    }

    /// Nearest to `from` first.
    fn ending_in(&self, from: &ProjectPath, end: &str) -> impl Iterator<Item = ProjectPath> + use<> {
        let stem = |path: &str| {
            let mut parts = path.rsplit('/').map(|part| part.split('.').next().unwrap_or(part));
            parts.find(|part| *part != "__init__").unwrap_or_default().to_owned()
        };
        let by_stem = self.modules.by_stem.get_or_init(|| {
            let mut by_stem = HashMap::<_, Vec<_>>::new();
            self.files.iter().for_each(|path| by_stem.entry(stem(path.as_str())).or_default().push(path.clone()));
            by_stem
        });
        let mut found = Vec::from_iter(
            by_stem.get(&stem(end)).into_iter().flatten().filter(|path| path.as_path().ends_with(end)).cloned(),
        );
        let shared = |path: &ProjectPath| {
            path.as_str().split('/').zip(from.as_str().split('/')).take_while(|(a, b)| a == b).count()
        };
        found.sort_by_key(|path| (std::cmp::Reverse(shared(path)), path.as_str().len()));
        found.into_iter()
    }

    fn python_file(&self, from: &ProjectPath, module: &str) -> Option<ProjectPath> {
        let names = [format!("{module}.py"), format!("{module}/__init__.py")];
        if module.starts_with('.') {
            return self.first_of(&from.folder(), names);
        }
        names.iter().find_map(|name| {
            // `import json` does not mean a `json.py` inside some package.
            let is_at_top = |path: &ProjectPath| {
                let top = path.ancestors().nth(name.split('/').count()).unwrap_or_default();
                top.as_str().is_empty() || self.first_of(&top, ["__init__.py"]).is_none()
            };
            self.ending_in(from, name).find(is_at_top)
        })
    }

    fn script_file(&self, from: &ProjectPath, module: &str) -> Option<ProjectPath> {
        let file = |folder: &ProjectPath, name: &str| {
            // TypeScript is imported by the name that it will have once compiled.
            let bare = name.trim_end_matches(".js").trim_end_matches(".jsx").trim_end_matches(".mjs");
            let spellings = [bare.to_owned(), format!("{name}/index"), format!("{name}/src/index")];
            let names = spellings
                .into_iter()
                .flat_map(|start| SCRIPT_EXTENSIONS.map(|extension| format!("{start}.{extension}")));
            self.first_of(folder, [name.to_owned()].into_iter().chain(names))
        };
        if module.starts_with('.') {
            return file(&from.folder(), module);
        }
        let aliases = self.aliases(from);
        let aliased = aliases.iter().find_map(|(pattern, targets)| {
            let rest = match pattern.split_once('*') {
                Some((start, end)) => module.strip_prefix(start)?.strip_suffix(end)?,
                None => (pattern == module).then_some("")?,
            };
            targets.iter().find_map(|target| file(&ProjectPath::default(), &target.replace('*', rest)))
        });
        aliased.or_else(|| file(self.packages().get(module)?, "."))
    }

    /// From the nearest `tsconfig.json` or `jsconfig.json`, longest pattern first.
    fn aliases(&self, from: &ProjectPath) -> Rc<Aliases> {
        let config =
            from.ancestors().skip(1).find_map(|folder| self.first_of(&folder, ["tsconfig.json", "jsconfig.json"]));
        let Some(config) = config else { return Rc::default() };
        let read = || {
            let (mut base, mut paths, mut waiting) = (None, None, vec![config.clone()]);
            for _ in 0..MOST_EXTENDED {
                let Some(file) = waiting.pop() else { break };
                let (settings, folder) =
                    (json5::from_str::<Value>(&self.text(&file)).unwrap_or_default(), file.folder());
                let options = &settings["compilerOptions"];
                base = base.or_else(|| folder.join(options["baseUrl"].as_str()?));
                paths = paths.or_else(|| Some((folder.clone(), options["paths"].as_object()?.clone())));
                let referred = settings["references"].as_array().into_iter().flatten().map(|it| &it["path"]);
                let others = referred.chain([&settings["extends"]]).filter_map(Value::as_str);
                waiting.extend(
                    others.filter_map(|name| self.first_of(&folder, [name.to_owned(), format!("{name}.json")])),
                );
            }
            let mut aliases = Aliases::new();
            if let Some((folder, paths)) = paths {
                let start = base.as_ref().unwrap_or(&folder);
                aliases.extend(paths.into_iter().map(|(pattern, targets)| {
                    let targets = targets.as_array().into_iter().flatten().filter_map(Value::as_str);
                    (pattern, targets.map(|target| format!("{start}/{target}")).collect())
                }));
            }
            aliases.extend(base.map(|base| ("*".to_owned(), vec![format!("{base}/*")])));
            aliases.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.len()));
            Rc::new(aliases)
        };
        self.modules.aliases.borrow_mut().entry(config.clone()).or_insert_with(read).clone()
    }

    fn rust_file(&self, from: &ProjectPath, module: &str) -> Option<ProjectPath> {
        let is_root = ["mod.rs", "lib.rs", "main.rs"].contains(&from.file_name());
        let own = if is_root { from.folder() } else { ProjectPath::new(from.as_str().trim_end_matches(".rs"))? };
        let file_of = |folder: &ProjectPath| {
            self.first_of(folder, ["mod.rs", "lib.rs", "main.rs"])
                .or(ProjectPath::new(format!("{folder}.rs")).filter(|it| self.has(it)))
        };
        let (first, rest) = module.split_once('/').unwrap_or((module, ""));
        let start = match first {
            "crate" => {
                from.ancestors().skip(1).find(|folder| self.first_of(folder, ["lib.rs", "main.rs"]).is_some())?
            }
            "self" => own,
            "super" => own.folder(),
            child => {
                let near = [own, from.folder()].into_iter().filter_map(|folder| folder.join(child));
                near.chain(self.packages().get(child).and_then(|folder| folder.join("src")))
                    .find(|folder| file_of(folder).is_some())?
            }
        };
        file_of(&start.join(&rest.replace("super", ".."))?)
    }

    fn go_module(&self, from: &ProjectPath) -> Option<String> {
        let manifest = self.text(&self.nearest_with(from, "go.mod")?.join("go.mod")?);
        manifest.lines().find_map(|line| Some(line.strip_prefix("module ")?.trim().to_owned()))
    }

    pub fn packages(&self) -> &HashMap<String, ProjectPath> {
        self.modules.packages.get_or_init(|| {
            let name = |path: &ProjectPath| match path.file_name() {
                "Cargo.toml" => Some(
                    self.text(path)
                        .parse::<toml::Table>()
                        .ok()?
                        .get("package")?
                        .get("name")?
                        .as_str()?
                        .replace('-', "_"),
                ),
                "package.json" => Some(self.text(path).parse::<Value>().ok()?["name"].as_str()?.to_owned()),
                _ => None,
            };
            self.files.iter().filter_map(|path| Some((name(path)?, path.folder()))).collect()
        })
    }

    /// Empty if it cannot be read.
    fn text(&self, path: &ProjectPath) -> String {
        let file =
            Some(path.under(&self.root)).filter(|file| file.metadata().is_ok_and(|it| it.len() < LARGEST_MANIFEST));
        file.and_then(|file| Text::new(std::fs::read(file).ok()?)).map_or(String::new(), |text| text.view().to_owned())
    }
}
