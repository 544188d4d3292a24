//! Resolves the imports of JavaScript and TypeScript: relative paths, the aliases in `tsconfig.json`, and the project's
//! own npm packages.

use kinglet_base::ProjectPath;
use serde_json::Value;
use std::cmp::Reverse;
use std::rc::Rc;

use crate::map::Map;

/// The extensions that an import may leave out, in the order in which they are tried.
const EXTENSIONS: [&str; 9] = ["ts", "tsx", "js", "jsx", "mjs", "cjs", "mts", "cts", "d.ts"];
const CONFIG_NAMES: [&str; 2] = ["tsconfig.json", "jsconfig.json"];
/// At most this many configuration files are read by following `extends` and `references`, which may form a cycle.
const MAX_CONFIG_FILES: usize = 5;

/// One entry of `compilerOptions.paths`.
pub(super) struct PathAlias {
    /// The imports that it applies to, such as `@app/*`.
    pattern: String,
    /// The paths, from the project's folder, that the pattern stands for.
    targets: Vec<String>,
}

impl PathAlias {
    /// If `module` fits the pattern, returns the part that `*` stands for, which is empty if there is no `*`.
    fn capture<'m>(&self, module: &'m str) -> Option<&'m str> {
        match self.pattern.split_once('*') {
            Some((prefix, suffix)) => module.strip_prefix(prefix)?.strip_suffix(suffix),
            None => (self.pattern == module).then_some(""),
        }
    }
}

/// The options that affect imports, each from the first configuration file that sets it.
#[derive(Default)]
struct CompilerOptions {
    base_url: Option<ProjectPath>,
    /// The value of `paths`, after the folder of the file that sets it.
    paths: Option<(ProjectPath, serde_json::Map<String, Value>)>,
}

impl CompilerOptions {
    /// Takes the options that are still unset from `options`, the `compilerOptions` of a file in `folder`.
    fn inherit(&mut self, options: &Value, folder: &ProjectPath) {
        if self.base_url.is_none() {
            self.base_url = options["baseUrl"].as_str().and_then(|base_url| folder.join(base_url));
        }
        if self.paths.is_none() {
            self.paths = options["paths"].as_object().map(|paths| (folder.clone(), paths.clone()));
        }
    }

    /// Returns the aliases that the options define, longest pattern first.
    fn aliases(&self) -> Vec<PathAlias> {
        let mut aliases = Vec::new();
        if let Some((folder, paths)) = &self.paths {
            let start = self.base_url.as_ref().unwrap_or(folder);
            for (pattern, targets) in paths {
                let targets = elements(targets).iter().filter_map(Value::as_str);
                let targets = targets.map(|target| format!("{start}/{target}")).collect();
                aliases.push(PathAlias { pattern: pattern.clone(), targets });
            }
        }
        if let Some(base_url) = &self.base_url {
            aliases.push(PathAlias { pattern: "*".to_owned(), targets: vec![format!("{base_url}/*")] });
        }
        aliases.sort_by_key(|alias| Reverse(alias.pattern.len()));
        aliases
    }
}

impl Map {
    /// Finds the file that `module` means as a relative path, or else through an alias, or else as a package.
    pub(super) fn javascript_file(&self, from: &ProjectPath, module: &str) -> Option<ProjectPath> {
        if module.starts_with('.') {
            return self.javascript_file_in(&from.folder(), module);
        }
        let aliases = self.path_aliases(from);
        let aliased = aliases.iter().find_map(|alias| self.aliased_file(alias, module));
        aliased.or_else(|| self.javascript_file_in(self.package_folder(module)?, "."))
    }

    fn aliased_file(&self, alias: &PathAlias, module: &str) -> Option<ProjectPath> {
        let captured = alias.capture(module)?;
        let project_folder = ProjectPath::default();
        alias.targets.iter().find_map(|target| self.javascript_file_in(&project_folder, &target.replace('*', captured)))
    }

    /// Finds the file that `name` means in `folder`: as it is written, with an extension, or as a folder's index.
    fn javascript_file_in(&self, folder: &ProjectPath, name: &str) -> Option<ProjectPath> {
        // TypeScript is imported by the name that it will have once compiled.
        let bare_name = name.trim_end_matches(".js").trim_end_matches(".jsx").trim_end_matches(".mjs");
        let stems = [bare_name.to_owned(), format!("{name}/index"), format!("{name}/src/index")];
        let with_extensions = stems.iter().flat_map(|stem| EXTENSIONS.map(|extension| format!("{stem}.{extension}")));
        self.first_existing(folder, [name]).or_else(|| self.first_existing(folder, with_extensions))
    }

    /// Returns the aliases of the `tsconfig.json` or `jsconfig.json` nearest to `from`, longest pattern first.
    fn path_aliases(&self, from: &ProjectPath) -> Rc<[PathAlias]> {
        let Some(config) = self.nearest_file_above(from, &CONFIG_NAMES) else { return Rc::default() };
        let mut cache = self.module_cache.aliases.borrow_mut();
        let aliases = cache.entry(config).or_insert_with_key(|config| self.compiler_options(config).aliases().into());
        Rc::clone(aliases)
    }

    /// Reads `config`, and then the files that it extends or refers to.
    fn compiler_options(&self, config: &ProjectPath) -> CompilerOptions {
        let mut options = CompilerOptions::default();
        let mut unread = vec![config.clone()];
        for _ in 0..MAX_CONFIG_FILES {
            let Some(file) = unread.pop() else { break };
            let settings = json5::from_str::<Value>(&self.read_manifest(&file)).unwrap_or_default();
            let folder = file.folder();
            options.inherit(&settings["compilerOptions"], &folder);
            let referenced = elements(&settings["references"]).iter().map(|reference| &reference["path"]);
            for name in referenced.chain([&settings["extends"]]).filter_map(Value::as_str) {
                if let Some(other) = self.first_existing(&folder, [name.to_owned(), format!("{name}.json")]) {
                    unread.push(other);
                }
            }
        }
        options
    }
}

/// Returns the elements of a JSON array. Any other value has none.
fn elements(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}
