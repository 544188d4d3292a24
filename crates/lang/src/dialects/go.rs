//! Go: its imports, probes that count how often a block is reached, and switches between candidates.

use std::path::Path;
use std::sync::LazyLock;

use super::{Dialect, Switch, last_part, literal, quoted};
use crate::probes::{Insertions, Probe};
use crate::{Import, Syntax, Templates, VARIANT_VARIABLE};

pub struct Go;

impl Dialect for Go {
    fn imports(&self, statement: &str) -> Option<Vec<Import>> {
        let (alias, module) = quoted(statement)?;
        let local = match alias.trim() {
            "" => last_part(module),
            "." => "*",
            alias => alias,
        };
        Some(vec![Import::new(module, "", local)])
    }

    fn templates(&self) -> &'static Templates {
        static TEMPLATES: LazyLock<Templates> = LazyLock::new(|| Templates::parse(include_str!("go.toml")));
        &TEMPLATES
    }

    fn lower(&self, syntax: &Syntax, probes: &[(usize, Probe)], log: &Path) -> Option<Insertions> {
        // The files of a package share their names, so this file's are numbered by its first probe.
        let first = probes.first()?.0;
        let last = probes.last()?.0;
        let mut insertions = Insertions::default();
        let imports = r#"; import (kingletos "os"; kingletfmt "fmt"; kingletatomic "sync/atomic")"#;
        insertions.add(end_of_package_clause(syntax)?, imports);
        for (number, probe) in probes {
            if let Probe::Reach(statements) = probe {
                insertions.add(statements.start, format!("kingletReach{first}({number}); "));
            }
        }
        insertions.add(syntax.text.len(), reach_function(first, last, log));
        Some(insertions)
    }

    fn switch(&self) -> Option<&'static dyn Switch> {
        Some(&Self)
    }
}

impl Switch for Go {
    fn support(&self, syntax: &Syntax) -> Insertions {
        let mut insertions = Insertions::default();
        if let Some(end) = end_of_package_clause(syntax) {
            insertions.add(end, r#"; import kingletos "os""#);
        }
        insertions
    }

    fn opening(&self) -> String {
        format!("{{ switch kingletos.Getenv({VARIANT_VARIABLE:?}) {{")
    }

    fn arm(&self, variant: Option<usize>) -> String {
        variant.map_or("default:".to_owned(), |number| format!("case \"{number}\":"))
    }
}

fn end_of_package_clause(syntax: &Syntax) -> Option<usize> {
    syntax.top_level().into_iter().find(|node| node.kind() == "package_clause").map(|node| node.end_byte())
}

/// Reports whenever a count doubles, so that nothing is left to write when the process ends.
fn reach_function(first: usize, last: usize, log: &Path) -> String {
    let log = literal(&log.to_string_lossy());
    format!(
        r#"
var kingletHits{first} [{last} - {first} + 1]uint32

func kingletReach{first}(probe int) {{
	count := kingletatomic.AddUint32(&kingletHits{first}[probe-{first}], 1)
	if count&(count-1) != 0 {{
		return
	}}
	if file, err := kingletos.OpenFile({log}, kingletos.O_APPEND|kingletos.O_CREATE|kingletos.O_WRONLY, 0600); err == nil {{
		kingletfmt.Fprintf(file, "{{\"probe\":%d,\"count\":%d}}\n", probe, (count+1)/2)
		file.Close()
	}}
}}
"#
    )
}
