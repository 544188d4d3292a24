//! Adds, pins, bumps and removes a dependency, in a manifest or a requirements file.

use kinglet_base::ProjectPath;
use lazy_regex::{regex, regex_captures, regex_is_match};

use super::document::{Change, Document};
use super::entries::{Entry, Format};
use super::list::List;
use super::scan::{double_quoted, quoted_like, unquoted};
use super::supported::numbers;
use super::wording::{ADD, REMOVE, SET, Wording};
use crate::draft::Draft;
use crate::edit::Edit;
use crate::operation::Step;
use crate::operation::code::is_generated;
use crate::request::Cue;

static DEPENDENCY: Cue = Cue::new(
    "dependency, dependencies, dep, deps, depend on, requirement, requirements, install_requires, devdependencies, \
     dev-dependencies, dev-dependency, extra, extras, dependencia*, dependência*, dépendance*, abhängigkeit*, \
     зависимост*, 依赖, 依存",
);
static PIN: Cue = Cue::new("pin, exactly, lock, freeze, ==, fija*, fix*, épingl*, закрепи*, 固定");
static AT_LEAST: Cue = Cue::new("require, at least, or newer, or later, or higher, or above, minimum, >=");
static DEVELOPMENT: Cue = Cue::new("dev, development, devdependencies, dev-dependencies, dev-dependency");
static NOT_A_PACKAGE: Cue =
    Cue::new("comment, comments, versions, pins, hashes, bounds, test, tests, them, these, those, everything");
static INCIDENTAL: Cue = Cue::new("version, package, crate, library, runtime, list, group, unused");

/// What a step asks to be done with a package.
struct Order<'r> {
    package: &'r str,
    version: Option<&'r str>,
    /// `==` or `>=`, if the step says which.
    operator: Option<&'static str>,
    /// The group of optional or development dependencies.
    group: Option<&'r str>,
}

pub fn change_dependency(step: &Step, draft: &Draft) -> Option<Change> {
    let mut wording = Wording::new(step.order);
    let is_development = wording.clone().take(&DEVELOPMENT);
    let is_explicit = wording.take(&DEPENDENCY);
    wording.take(&DEVELOPMENT);
    let [at_least, pins, adds, removes, sets] = [&AT_LEAST, &PIN, &ADD, &REMOVE, &SET].map(|cue| wording.take(cue));
    let versions = wording.take_versions();
    let files = wording.take_files(draft);
    wording.take(&INCIDENTAL);
    let rest = wording.rest();
    let (package, group) = match &rest[..] {
        [package] => (package.text, is_development.then_some("dev")),
        [package, group] if is_explicit && !is_development => (package.text, Some(group.text)),
        _ => return None,
    };
    let (_, package, attached) =
        regex_captures!(r"^(@?[A-Za-z][\w./-]*(?:\[[\w,-]+\])?)(?:@([~^]?[0-9][0-9.]*))?$", package)?;
    let at_least = at_least || regex_is_match!(r"[0-9]\+", &step.order.prose);
    let version = versions.last().copied().or(Some(attached).filter(|version| !version.is_empty()));
    let order = Order { package, version, operator: at_least.then_some(">=").or(pins.then_some("==")), group };
    let mut documents = Document::all(draft, |path| is_manifest(path) && (files.is_empty() || files.contains(path)));
    documents.retain(|document| !files.is_empty() || !is_generated(&document.source));
    let may_be_other = !is_explicit && !files.iter().any(is_requirements_file);
    if versions.len() > 1 + usize::from(step.order.has_word("from")) {
        None
    } else if removes && !adds && version.is_none() && !may_be_other {
        Change::new(
            documents.iter().filter_map(|document| order.removed(document)).collect(),
            format!("Removed {package}"),
        )
    } else if adds && !removes && !may_be_other {
        // "Add dependency injection" and "add the missing dependency" name no package.
        let after = &step.order.prose[rest[0].span.end..];
        let is_placed = regex_is_match!(r"^ (?:to|as|in) ", after) || wording.before(&rest[0]).ends_with(" on");
        let is_package = version.is_some() || rest[0].is_quoted || (is_placed && !NOT_A_PACKAGE.is_in(package));
        if !is_package || documents.iter().any(|document| order.removed(document).is_some()) {
            return None;
        }
        let is_named = !files.is_empty();
        let added: Vec<_> = documents.iter().filter_map(|document| order.added(document, is_named)).collect();
        let ecosystems =
            documents.iter().filter(|document| matches!(document.path().as_str(), "package.json" | "Cargo.toml"));
        let is_mixed = ecosystems.count() > 0 && documents.len() > 1;
        Change::new(added, format!("Added {package}")).filter(|_| !is_mixed)
    } else if (sets || pins || at_least) && !removes && !adds {
        let changed = documents.iter().filter_map(|document| order.with_version(document)).collect();
        Change::new(changed, format!("Set {package} to {}", version?))
    } else {
        None
    }
}

fn is_requirements_file(path: &ProjectPath) -> bool {
    regex_is_match!(r"^(?:requirements/[^/]*|[^/]*requirements[^/]*)\.(?:txt|in)$", path.as_str())
}

fn is_manifest(path: &ProjectPath) -> bool {
    let names = ["pyproject.toml", "setup.cfg", "setup.py", "package.json", "Cargo.toml", "go.mod"];
    names.contains(&path.as_str()) || is_requirements_file(path)
}

/// Returns a file's lists of Python requirements, each with its group.
fn requirement_lists(document: &Document) -> Vec<(Option<&str>, List<'_>)> {
    if is_requirements_file(document.path()) {
        let words = document.path().as_str().split(['/', '-', '_', '.']);
        let group = words.into_iter().find(|word| !matches!(*word, "requirements" | "txt" | "in" | "base"));
        return vec![(group, List::of_lines(document.text(), 0..document.text().len()))];
    }
    let mut lists = Vec::new();
    for entry in &document.entries {
        let holder = entry.parent().last().map_or("", String::as_str);
        let group = match (holder, entry.name()) {
            ("project", "dependencies") | (_, "install_requires") => None,
            ("optional-dependencies" | "dependency-groups" | "extras_require", group) => Some(group),
            _ => continue,
        };
        lists.extend(document.list(entry).map(|list| (group, list)));
    }
    lists
}

/// Splits a Python requirement into its name, its extras, its versions and its marker.
fn requirement_parts(requirement: &str) -> Option<[&str; 4]> {
    let (_, name, extras, versions, marker) =
        regex_captures!(r"^([\w.-]+)(\[.*?\])?( *[<>=!~][^;\\]*?)?( *;.*)?$", requirement)?;
    Some([name, extras, versions, marker])
}

impl Order<'_> {
    fn is_package(&self, name: &str) -> bool {
        let normal = |name: &str| name.to_lowercase().replace(['_', '.'], "-");
        normal(name) == normal(self.package.split('[').next().unwrap_or(""))
    }

    /// Returns each list that has the package, with its index there.
    fn requirements<'d>(&self, document: &'d Document) -> Vec<(List<'d>, usize)> {
        let is_it = |item: &&str| requirement_parts(unquoted(item)).is_some_and(|[name, ..]| self.is_package(name));
        let lists =
            requirement_lists(document).into_iter().filter(|(group, _)| self.group.is_none() || *group == self.group);
        lists.filter_map(|(_, list)| list.texts().iter().position(is_it).map(|index| (list, index))).collect()
    }

    /// Returns the package's entries in tables of dependencies, as npm, Cargo and Poetry have them.
    fn entries<'d>(&self, document: &'d Document) -> Vec<&'d Entry> {
        let is_table = |key: &String| regex_is_match!(r"^(?:dev-?|build-|optional)?[dD]ependencies$", key);
        let is_in_group =
            |entry: &Entry| self.group.is_none_or(|group| entry.parent().iter().any(|key| key.starts_with(group)));
        let in_tables = document.entries.iter().filter(|entry| entry.parent().last().is_some_and(is_table));
        in_tables.filter(|entry| self.is_package(entry.name()) && is_in_group(entry)).collect()
    }

    fn removed(&self, document: &Document) -> Option<Document> {
        let edits: Vec<_> =
            self.requirements(document).iter().filter_map(|(list, index)| list.remove(*index)).collect();
        match self.entries(document)[..] {
            [] => document.with_edits(&edits),
            [entry] => document.without(entry),
            _ => None,
        }
    }

    fn with_version(&self, document: &Document) -> Option<Document> {
        let version = self.version?;
        let mut edits = Vec::new();
        for (list, index) in self.requirements(document) {
            let literal = list.texts()[index];
            let [name, extras, old, marker] = requirement_parts(unquoted(literal))?;
            let kept = regex!(r"==|~=|>=").find(old).map_or(">=", |operator| operator.as_str());
            let operator = self.operator.unwrap_or(kept);
            let ceiling = regex!(r"<=? *([0-9.]+)").captures(old).filter(|_| operator == ">=");
            let is_above = |bound: &str| numbers(bound) > numbers(version);
            let ceiling =
                ceiling.filter(|bound| is_above(&bound[1])).map_or(String::new(), |bound| format!(",{}", &bound[0]));
            let requirement = format!("{name}{extras}{operator}{version}{ceiling}{marker}");
            edits.push(Edit::new(list.items[index].clone(), quoted_like(literal, &requirement)));
        }
        for entry in self.entries(document) {
            let is_detail = |inner: &&Entry| inner.parent() == entry.keys && inner.name() == "version";
            let entry = document.entries.iter().find(is_detail).unwrap_or(entry);
            let (_, kept) = regex_captures!(r"^([~^=>]*) *[0-9*]", document.value(entry))?;
            edits.push(document.replacement(entry, &self.range(document, kept)?));
        }
        for groups in regex!(r"(?m)^(?:require |\t)(\S+) v(\S+)").captures_iter(document.text()) {
            let is_it = groups[1] == *self.package || groups[1].ends_with(&format!("/{}", self.package));
            if is_it && document.path().as_str() == "go.mod" {
                edits.push(Edit::new(groups.get(2)?.range(), version));
            }
        }
        document.with_edits(&edits)
    }

    /// Writes the version for a table of dependencies, with `usual` before it unless the step asks for an operator.
    fn range(&self, document: &Document, usual: &str) -> Option<String> {
        let version = self.version?;
        let operator = match self.operator {
            _ if version.starts_with(['^', '~']) => "",
            Some("==") if document.path().as_str() == "Cargo.toml" => "=",
            Some("==") => "",
            Some(operator) => operator,
            None => usual,
        };
        Some(format!("{operator}{version}"))
    }

    fn added(&self, document: &Document, is_named: bool) -> Option<Document> {
        let (table, usual) = match (document.path().as_str(), self.group) {
            ("package.json", None) => ("dependencies", "^"),
            ("package.json", Some("dev")) => ("devDependencies", "^"),
            ("Cargo.toml", None) => ("dependencies", ""),
            ("Cargo.toml", Some("dev")) => ("dev-dependencies", ""),
            _ => return self.with_requirement(document, is_named),
        };
        document.with_string(&[table, self.package], &self.range(document, usual)?)
    }

    fn with_requirement(&self, document: &Document, is_named: bool) -> Option<Document> {
        let is_whole_file = is_requirements_file(document.path());
        let mut lists = requirement_lists(document).into_iter();
        let list = lists.find(|(group, _)| *group == self.group || (is_whole_file && is_named)).map(|(_, list)| list);
        let peers = list.as_ref().map(List::texts).unwrap_or_default();
        let usual = if peers.iter().any(|peer| peer.contains("==")) && is_whole_file { "==" } else { ">=" };
        let versions =
            self.version.map_or(String::new(), |version| format!("{}{version}", self.operator.unwrap_or(usual)));
        let requirement = format!("{}{versions}", self.package);
        match (list, peers.last()) {
            (Some(list), Some(peer)) => document.edited(list.add(&quoted_like(peer, &requirement))?),
            (Some(_), None) if is_whole_file => document.with_lines(&requirement),
            (Some(list), None) => document.edited(list.add(&double_quoted(&requirement))?),
            (None, _)
                if self.group.is_none() && document.format == Format::Toml && document.get(&["project"]).is_some() =>
            {
                let is_dynamic = document
                    .get(&["project", "dynamic"])
                    .is_some_and(|entry| document.literal(entry).contains("\"dependencies"));
                document
                    .with_new_key(&["project", "dependencies"], &format!("[{}]", double_quoted(&requirement)))
                    .filter(|_| !is_dynamic)
            }
            (None, _) => None,
        }
    }
}
