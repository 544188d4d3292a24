//! Go: its imports, probes that count how often a block is reached, and switches between candidates.

use std::path::Path;
use std::sync::LazyLock;

use super::text::{last_part, split_at_first_string, string_literal};
use super::{Dialect, Import, Probe, Switch, VARIANT_VARIABLE};
use crate::language::with_optional_grammar;
use crate::{Family, Insertions, Language, Syntax, Templates};

const LANGUAGES: &[Language] = &[with_optional_grammar!("go", &["go"], Family::Go, tree_sitter_go::LANGUAGE)];

pub struct Go;

impl Dialect for Go {
    fn languages(&self) -> &'static [Language] {
        LANGUAGES
    }

    fn imports(&self, statement: &str) -> Option<Vec<Import>> {
        let (alias, module) = split_at_first_string(statement)?;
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

    fn has_probes(&self) -> bool {
        true
    }

    fn instrument(&self, syntax: &Syntax, probes: &[(usize, Probe)], log: &Path) -> Option<Insertions> {
        // All files in a Go package share one namespace, so the generated names are made unique with the number of this
        // file's first probe.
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
        match variant {
            Some(number) => format!("case \"{number}\":"),
            None => "default:".to_owned(),
        }
    }
}

/// Where imports can be added without moving any line.
fn end_of_package_clause(syntax: &Syntax) -> Option<usize> {
    syntax.top_level().into_iter().find(|node| node.kind() == "package_clause").map(|node| node.end_byte())
}

/// The Go function called by the probes numbered `first` to `last`. It logs each time a probe's count doubles, which
/// keeps the log small and needs no flush when the process exits.
fn reach_function(first: usize, last: usize, log: &Path) -> String {
    let log = string_literal(&log.to_string_lossy());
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
