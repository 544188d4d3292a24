//! Changes which versions of Python, Node, Rust or Go the project requires, supports, and is built with.

use kinglet_base::ProjectPath;
use lazy_regex::{regex, regex_captures, regex_is_match};

use super::document::{Change, Document};
use super::entries::Format;
use super::runtime_edits::{Action, Order, RUNTIMES, Runtime};
use super::supported::numbers;
use super::wording::{ADD, REMOVE, SET, Wording};
use crate::draft::Draft;
use crate::edit::names::contains_word;
use crate::operation::Step;
use crate::request::{Cue, Request};

/// Somewhere that a project gives versions of its runtime.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Requirement,
    Classifiers,
    Tox,
    Ci,
    Docker,
}

static PLACES: [(Place, Cue); 5] = [
    (
        Place::Requirement,
        Cue::new(
            "requir*, requires-python, python_requires, minimum, min, at least, or newer, or later, or higher, \
             or above, and up, and above, msrv, rust-version, engines, >=, requier*, requer*, exig*, mindestens, \
             треб*, 要求, 以上",
        ),
    ),
    (Place::Classifiers, Cue::new("classifier*, trove")),
    (Place::Tox, Cue::new("tox, tox.ini, envlist")),
    (Place::Ci, Cue::new("ci, workflow*, github, actions, pipeline, matrix, travis")),
    (Place::Docker, Cue::new("docker*, image, container")),
];
static OUTDATED: Cue = Cue::new("old, older, outdated, stale, obsolete, unsupported");
static AT_LEAST: Cue = Cue::new("at least, or newer, or later, or higher, or above, we need");
static INCIDENTAL: Cue = Cue::new(
    "version, versions, support, supported, env, envs, environments, list, test, base, field, both, everywhere, \
     needs, only, say",
);

/// What a step says about the versions of a runtime.
struct Wish {
    action: Action,
    /// The versions that it is about, oldest first. There is at least one.
    versions: Vec<String>,
    /// The version that is to be replaced, if it says so.
    old: Option<String>,
    places: Vec<Place>,
    files: Vec<ProjectPath>,
}

pub fn change_runtime(step: &Step, draft: &Draft) -> Option<Change> {
    let runtime = runtime_of(step, draft)?;
    let wish = Wish::read(step, runtime, draft).filter(|wish| wish.is_about(runtime, step))?;
    let Wish { action, versions, old, mut places, files } = wish;
    if places.is_empty() && files.is_empty() && step.whole.brief != step.order.brief {
        places = places_in(&mut Wording::new(step.whole));
    }
    let is_explicit = !places.is_empty();
    if !is_explicit {
        places = match action {
            Action::Set if files.is_empty() => return None,
            Action::Set => vec![Place::Requirement, Place::Ci, Place::Docker],
            Action::Add => vec![Place::Classifiers, Place::Tox, Place::Ci],
            Action::Drop => vec![Place::Requirement, Place::Classifiers, Place::Tox, Place::Ci],
        };
    }
    let orders: Vec<_> =
        versions.iter().map(|version| Order { runtime, action, old: old.as_deref(), version }).collect();
    let mut change = carry_out_all(&orders, draft, &places, &files, is_explicit)?;
    for version in versions.iter().filter(|_| action == Action::Drop && !is_explicit) {
        let remains = change.documents.iter().filter(|document| contains_word(document.text(), version));
        change.done.caveats.extend(remains.map(|document| format!("{} still mentions {version}", document.path())));
    }
    Some(change)
}

impl Wish {
    /// Returns `None` unless it can account for every word of the order.
    fn read(step: &Step, runtime: &Runtime, draft: &Draft) -> Option<Self> {
        let mut wording = Wording::new(step.order);
        let mut places = places_in(&mut wording);
        wording.take(&runtime.cue);
        if regex_is_match!(r"[0-9]\+", &step.order.prose) && !places.contains(&Place::Requirement) {
            places.push(Place::Requirement);
        }
        let mut versions = owned(wording.take_versions());
        let files = wording.take_files(draft);
        let [mut removes, adds, sets] = [&REMOVE, &ADD, &SET].map(|verb| wording.take(verb));
        wording.take(&INCIDENTAL);
        if versions.is_empty() && removes && wording.take(&OUTDATED) {
            versions = outdated_versions(step.whole, draft);
        } else if versions.is_empty() && !places.is_empty() {
            // In "We are dropping 3.8. Update tox", another sentence has the version.
            versions = dropped_versions(step.whole);
            removes |= !versions.is_empty();
            if versions.is_empty() && (adds || (places == [Place::Requirement] && step.whole.says(&AT_LEAST))) {
                versions = owned(Wording::new(step.whole).take_versions());
            }
        }
        let is_replacement = sets && !removes && step.order.has_word("from") && step.order.has_word("to");
        let old = (is_replacement && versions.len() == 2).then(|| versions.remove(0));
        versions.sort_by_key(|version| numbers(version));
        let action = match (removes, adds) {
            (true, true) => return None,
            (true, false) => Action::Drop,
            (false, true) if !places.contains(&Place::Requirement) => Action::Add,
            (false, false) if !sets && places.is_empty() => return None,
            _ => Action::Set,
        };
        let has_versions = versions.len() == 1 || (versions.len() > 1 && action != Action::Set);
        (has_versions && wording.rest().is_empty()).then_some(Self { action, versions, old, places, files })
    }

    /// Whether its versions are clearly those of `runtime`. "Set the minimum to 3.5" is too often about something else.
    fn is_about(&self, runtime: &Runtime, step: &Step) -> bool {
        let is_implied = step.order.prose.contains('+')
            || !dropped_versions(step.whole).is_empty()
            || self.places.iter().any(|place| *place != Place::Requirement);
        let is_named = step.order.says(&runtime.cue) || step.whole.says(&runtime.cue);
        self.versions.iter().all(|version| {
            let fits = runtime.prefixes.iter().any(|prefix| version.starts_with(prefix));
            fits && (is_named || (version.contains('.') && is_implied))
        })
    }
}

fn owned(versions: Vec<&str>) -> Vec<String> {
    versions.into_iter().map(str::to_owned).collect()
}

/// Finds the versions that a request says are no longer supported.
fn dropped_versions(request: &Request) -> Vec<String> {
    let statements = regex!(
        r"(?ix)
        (?: \bdrop\w* | (?:n't|not|no\ longer)\ support | stop\ supporting ) \ (?:support\ for\ )? (?:python\ ?)?
          3\.[0-9]+ (?: (?:,|,?\ and|\ or)\ 3\.[0-9]+ )*
        | (?: 3\.[0-9]+ (?:,|,?\ and)\  )* \b3\.[0-9]+ \ (?:is|are|went|has\ reached) \ (?:now\ )? (?:eol|end.of.life|dead)"
    );
    let statement = statements.find(&request.brief).map_or("", |statement| statement.as_str());
    owned(regex!(r"3\.[0-9]+").find_iter(statement).map(|version| version.as_str()).collect())
}

/// Lists the versions in the classifiers that are older than the oldest which `request` wants supported.
fn outdated_versions(request: &Request, draft: &Draft) -> Vec<String> {
    let wanted = regex_captures!(
        r"(3\.[0-9]+)(?:\+| (?:and|or) (?:up|newer|later|above))|(?:>=|require \w+) ?(3\.[0-9]+)",
        &request.brief
    );
    let Some((_, before, after)) = wanted else { return Vec::new() };
    let floor = numbers(&[before, after].concat());
    let mut versions = Vec::new();
    for document in Document::all(draft, |path| Place::Classifiers.may_be_in(path)) {
        let listed = regex!(r"Python :: ([0-9]+\.[0-9]+)").captures_iter(document.text());
        versions.extend(listed.map(|found| found[1].to_owned()).filter(|version| numbers(version) < floor));
    }
    versions
}

/// Carries out each of `orders` in turn. Returns `None` unless all can be.
fn carry_out_all(
    orders: &[Order],
    draft: &Draft,
    places: &[Place],
    files: &[ProjectPath],
    is_explicit: bool,
) -> Option<Change> {
    let mut draft = draft.clone();
    let mut documents: Vec<Document> = Vec::new();
    for order in orders {
        for document in carry_out(order, &draft, places, files, is_explicit)? {
            draft.write(document.path().clone(), document.text().to_owned());
            documents.retain(|earlier| earlier.path() != document.path());
            documents.push(document);
        }
    }
    let versions: Vec<_> = orders.iter().map(|order| order.version).collect();
    Change::new(documents, Order { version: &versions.join(", "), ..*orders.first()? }.summary())
}

/// Edits each place. If the step named the places, it returns `None` unless all of them could be edited.
fn carry_out(
    order: &Order,
    draft: &Draft,
    places: &[Place],
    files: &[ProjectPath],
    is_explicit: bool,
) -> Option<Vec<Document>> {
    let mut documents = Document::all(draft, |path| places.iter().any(|place| place.may_be_in(path)));
    let mut changed = Vec::new();
    for &place in places {
        let is_narrowed = (!is_explicit && !files.is_empty()) || files.iter().any(|file| place.may_be_in(file));
        let is_meant = |path: &ProjectPath| place.may_be_in(path) && (!is_narrowed || files.contains(path));
        let changes_before = changed.len();
        let is_declared = documents.iter().any(|document| order.declaration(document).is_some());
        for document in documents.iter_mut().filter(|document| is_meant(document.path())) {
            if let Some(edited) = order.apply(document, place, is_declared) {
                changed.push(edited.path().clone());
                *document = edited;
            }
        }
        // An earlier step of the same request may have done it already.
        let earlier: Vec<_> = draft.patch().into_keys().filter(is_meant).collect();
        let classifier = format!("Python :: {}", order.version);
        let is_still_listed =
            |document: &Document| is_meant(document.path()) && contains_word(document.text(), &classifier);
        if order.action == Action::Drop && place == Place::Classifiers && documents.iter().any(is_still_listed) {
            return None;
        }
        if is_explicit && changed.len() == changes_before {
            changed.push(earlier.into_iter().next().filter(|_| order.action == Action::Drop)?);
        }
    }
    documents.retain(|document| changed.contains(document.path()));
    Some(documents)
}

fn places_in(wording: &mut Wording) -> Vec<Place> {
    PLACES.iter().filter(|(_, cue)| wording.take(cue)).map(|(place, _)| *place).collect()
}

/// Returns the runtime that the step names, or the request, or else the only one that the project has a manifest for.
fn runtime_of(step: &Step, draft: &Draft) -> Option<&'static Runtime> {
    let has_manifest = |runtime: &Runtime| {
        draft.map.files().iter().any(|path| runtime.requirements.iter().any(|(file, _)| *file == path.as_str()))
    };
    let mut present = RUNTIMES.iter().filter(|runtime| has_manifest(runtime));
    let named = RUNTIMES.iter().find(|runtime| step.order.says(&runtime.cue));
    let named =
        named.or_else(|| RUNTIMES.iter().find(|runtime| step.whole.says(&runtime.cue) && has_manifest(runtime)));
    named.or_else(|| present.next().filter(|_| present.next().is_none()))
}

impl Place {
    fn may_be_in(self, path: &ProjectPath) -> bool {
        let is_python_manifest = matches!(path.as_str(), "pyproject.toml" | "setup.cfg" | "setup.py");
        match self {
            Self::Requirement => {
                is_python_manifest || matches!(path.as_str(), "package.json" | "Cargo.toml" | "go.mod")
            }
            Self::Classifiers => is_python_manifest,
            Self::Tox => matches!(path.as_str(), "tox.ini" | "tox.toml" | "setup.cfg" | "pyproject.toml"),
            Self::Ci => {
                regex_is_match!(r"^\.(?:github/workflows/|gitlab-ci|travis|circleci/).*\.?ya?ml$", path.as_str())
            }
            Self::Docker => Format::of(path) == Format::Docker || regex_is_match!(r"compose\.ya?ml$", path.as_str()),
        }
    }
}
