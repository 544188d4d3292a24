//! Records the classes of values as the tests run, and sums them up as a type hint.

use kinglet_lang::DefinitionKind;

use super::Style;
use crate::operation::code::parameter::function::Callable;
use crate::operation::code::parameter::value::kind_of;

const CONTAINERS: [&str; 5] = ["list", "set", "frozenset", "tuple", "dict"];
const SCALARS: [&str; 9] = ["bool", "int", "float", "complex", "str", "bytes", "bytearray", "range", "type"];
/// At most this many items of a container are looked at, since a recorded value is cut short.
const MAX_ITEMS: usize = 6;
/// A value with more classes than this takes anything, which the tests' own choice would misstate.
const MAX_ALTERNATIVES: usize = 3;

/// The classes in one value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sample {
    class: String,
    /// The classes of a container's first items, or of a dictionary's first keys.
    items: Vec<String>,
    /// The classes of a dictionary's first values.
    values: Vec<String>,
}

impl Sample {
    /// Returns the Python expression that describes the value of `expression`, such as `dict;str,str;int,int`. It uses
    /// no built-in name, since a parameter may hide that.
    pub fn recorder(expression: &str) -> String {
        let class = "v.__class__.__name__";
        let items = format!("[*v][:{MAX_ITEMS}] if {class} in {CONTAINERS:?} else []");
        let values = format!("[*v.values()][:{MAX_ITEMS}] if {class} == 'dict' else []");
        let names = "','.join(x.__class__.__name__ for x in part)";
        format!("(lambda v: ';'.join({names} for part in ([v], {items}, {values})))(({expression}\n))")
    }

    /// Reads what a probe recorded for a [`Self::recorder`].
    pub fn read(recorded: &str) -> Option<Self> {
        let names = |list: &str| list.split_terminator(',').map(str::to_owned).collect();
        let parts: Vec<_> = recorded.strip_prefix('\'')?.strip_suffix('\'')?.split(';').collect();
        let [class, items, values] = parts[..] else { return None };
        Some(Self { class: class.to_owned(), items: names(items), values: names(values) })
    }

    pub fn of_literal(code: &str) -> Option<Self> {
        let class = if code == "None" { "NoneType" } else { kind_of(code)? };
        Some(Self { class: class.to_owned(), ..Self::default() })
    }
}

/// Writes hints for one function.
pub struct Hints<'h> {
    pub function: &'h Callable,
    pub style: Style,
}

impl Hints<'_> {
    /// Returns the hint that allows all of `samples`, or `None` if one has a class that the file cannot name.
    pub fn covering(&self, samples: &[Sample]) -> Option<String> {
        let classes = distinct(samples.iter().map(|sample| &sample.class));
        let hint = |class: &str| {
            let of_class: Vec<_> = samples.iter().filter(|sample| sample.class == class).collect();
            let name = self.name_of(class)?;
            Some(self.arguments(class, &of_class).map_or(name.clone(), |arguments| format!("{name}[{arguments}]")))
        };
        self.union(classes.into_iter().map(hint))
    }

    /// Returns what goes between the brackets of a container's hint.
    fn arguments(&self, class: &str, samples: &[&Sample]) -> Option<String> {
        let any_of = |classes: Vec<&str>| self.union(classes.into_iter().map(|class| self.name_of(class)));
        let classes = distinct(samples.iter().flat_map(|sample| &sample.items));
        let length = samples.first()?.items.len();
        let has_one_length = samples.iter().all(|sample| sample.items.len() == length);
        if class == "tuple" && has_one_length && (2..MAX_ITEMS).contains(&length) {
            let field = |index: usize| any_of(distinct(samples.iter().map(|sample| &sample.items[index])));
            return Some((0..length).map(field).collect::<Option<Vec<_>>>()?.join(", "));
        }
        let items = any_of(classes)?;
        Some(match class {
            "tuple" => format!("{items}, ..."),
            "dict" => {
                let values = any_of(distinct(samples.iter().flat_map(|sample| &sample.values)));
                format!("{items}, {}", values.unwrap_or_else(|| self.style.typing("Any")))
            }
            _ => items,
        })
    }

    fn union(&self, hints: impl Iterator<Item = Option<String>>) -> Option<String> {
        let hints: Vec<_> = hints.collect::<Option<_>>()?;
        let mut hints: Vec<_> = distinct(hints.iter()).into_iter().map(str::to_owned).collect();
        // Type checkers take an `int` wherever a `float` is expected.
        if hints.iter().any(|hint| hint == "float") {
            hints.retain(|hint| hint != "int");
        }
        let alternatives = hints.iter().filter(|hint| *hint != "None").count();
        (!hints.is_empty() && alternatives <= MAX_ALTERNATIVES).then(|| self.style.union(&hints))
    }

    /// Returns the name by which the function's file knows a class, or can import it from the standard library.
    fn name_of(&self, class: &str) -> Option<String> {
        let source = &self.function.source;
        let syntax = source.syntax();
        if let Some(own) = syntax.outline().iter().find(|own| own.kind == DefinitionKind::Type && own.name == class) {
            let is_ready = self.style.is_postponed || own.span.end < self.function.function.span.start;
            return own.owner.is_none().then(|| if is_ready { class.to_owned() } else { format!("\"{class}\"") });
        }
        // An indented import may not have run when the signature is evaluated.
        let is_at_top = |start: usize| start == 0 || source.text[..start].ends_with('\n');
        let imports = syntax.imports().into_iter().filter(|(span, _)| self.style.is_postponed || is_at_top(span.start));
        let imports: Vec<_> = imports.flat_map(|(_, imports)| imports).collect();
        let standard = |module: &str, name: &str| {
            let has_module = imports.iter().any(|import| import.name.is_empty() && import.local == module);
            if has_module { format!("{module}.{name}") } else { name.to_owned() }
        };
        Some(match class {
            "NoneType" => "None".to_owned(),
            "function" | "method" | "builtin_function_or_method" => self.style.typing("Callable"),
            "generator" | "map" | "filter" | "zip" | "list_iterator" => self.style.typing("Iterator"),
            "PosixPath" | "WindowsPath" => standard("pathlib", "Path"),
            "date" | "datetime" | "timedelta" => standard("datetime", class),
            "Decimal" => standard("decimal", class),
            _ if CONTAINERS.contains(&class) => self.style.container(class),
            _ if SCALARS.contains(&class) => class.to_owned(),
            _ => imports.iter().find(|import| import.name == class)?.local.clone(),
        })
    }
}

/// Returns each name once, in an order that does not depend on that of the tests.
fn distinct<'n>(names: impl Iterator<Item = &'n String>) -> Vec<&'n str> {
    let mut names: Vec<_> = names.map(String::as_str).collect();
    names.sort_unstable();
    names.dedup();
    names
}
