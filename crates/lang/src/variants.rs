//! Many candidates in one build: each becomes an arm of a switch that is decided at run time.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::{Span, Syntax, line_number};

/// The environment variable that holds the number of the variant to run.
pub const VARIANT_VARIABLE: &str = "KINGLET_VARIANT";

/// Another body for one function.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Variant {
    /// What [`VARIANT_VARIABLE`] is set to in order to run it.
    pub number: usize,
    /// The block that it stands in for.
    pub body: Span,
    /// The new block, with its braces.
    pub code: String,
}

/// A file that holds variants.
#[derive(Debug)]
pub struct Switched {
    pub text: String,
    /// The lines of each variant, by its number, so that a compiler's error can be laid at its door.
    pub lines: Vec<(usize, RangeInclusive<usize>)>,
}

impl Syntax<'_> {
    /// The body of the outermost function around `span`, if the language can switch between several of it.
    pub fn switchable_body(&self, span: &Span) -> Option<Span> {
        let switch = self.language.dialect().switch()?;
        let function = self
            .enclosing(span.start)
            .into_iter()
            .find(|node| ["function_item", "function_declaration", "method_declaration"].contains(&node.kind()))?;
        let body = function.child_by_field_name("body")?.byte_range();
        let is_inside = body.start < span.start && span.end < body.end;
        (is_inside && switch.allows(&self.text[function.start_byte()..body.start])).then_some(body)
    }

    /// The text with `variants`, whose bodies come from [`Self::switchable_body`].
    pub fn with_variants(&self, variants: &[Variant]) -> Option<Switched> {
        let switch = self.language.dialect().switch()?;
        let mut by_body: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for variant in variants {
            by_body.entry((variant.body.start, variant.body.end)).or_default().push(variant);
        }
        let mut insertions = switch.support(self);
        let mut lines = Vec::new();
        let mut added_lines = 0;
        for ((start, end), variants) in by_body {
            let mut line = line_number(self.text, start) + added_lines;
            let mut arms = switch.opening();
            for Variant { number, code, .. } in variants {
                arms += &format!("\n{} {code}", switch.arm(Some(*number)));
                let first = line + 1;
                line = first + code.matches('\n').count();
                lines.push((*number, first..=line));
            }
            arms += &format!("\n{} ", switch.arm(None));
            added_lines += arms.matches('\n').count();
            insertions.add(start, arms);
            insertions.add(end, " } }");
        }
        Some(Switched { text: insertions.apply(self.text), lines })
    }
}
