//! Lets many candidate fixes share one build. Each becomes an arm of a switch, selected at run time by an environment
//! variable.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::{Span, Syntax, line_number};

/// The kinds of node that are a named function or a method.
const FUNCTIONS: [&str; 3] = ["function_item", "function_declaration", "method_declaration"];

/// Another body for one function.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Variant {
    /// The value of [`crate::VARIANT_VARIABLE`] that makes this variant run.
    pub number: usize,
    /// The block of the original text that the variant stands in for.
    pub body: Span,
    /// The new block, with its braces.
    pub code: String,
}

/// A file that holds variants.
#[derive(Debug)]
pub struct Switched {
    /// The file's text, with a switch in each function that has variants.
    pub text: String,
    /// The number and the lines of each variant, so that a compiler's error can be traced to the variant at fault.
    pub lines: Vec<(usize, RangeInclusive<usize>)>,
}

impl Syntax<'_> {
    /// The body of the outermost function around `span`, if that body can be replaced by a switch between variants.
    pub fn switchable_body(&self, span: &Span) -> Option<Span> {
        let switch = self.language.dialect().switch()?;
        let function = self.enclosing(span.start).into_iter().find(|node| FUNCTIONS.contains(&node.kind()))?;
        let body = function.child_by_field_name("body")?.byte_range();
        let is_inside = body.start < span.start && span.end < body.end;
        (is_inside && switch.allows(&self.text[function.start_byte()..body.start])).then_some(body)
    }

    /// Adds `variants`, whose bodies come from [`Self::switchable_body`], to the text. Returns `None` in a language
    /// that has no switch.
    pub fn with_variants(&self, variants: &[Variant]) -> Option<Switched> {
        let switch = self.language.dialect().switch()?;
        let mut insertions = switch.support(self);
        let mut lines = Vec::new();
        let mut added_lines = 0;
        for ((start, end), variants) in group_by_body(variants) {
            let mut last_line = line_number(self.text, start) + added_lines;
            let mut arms = switch.opening();
            for Variant { number, code, .. } in variants {
                arms += &format!("\n{} {code}", switch.arm(Some(*number)));
                let first_line = last_line + 1;
                last_line = first_line + code.matches('\n').count();
                lines.push((*number, first_line..=last_line));
            }
            // The original body stays where it is, and becomes the last arm.
            arms += &format!("\n{} ", switch.arm(None));
            added_lines += arms.matches('\n').count();
            insertions.add(start, arms);
            insertions.add(end, " } }");
        }
        Some(Switched { text: insertions.apply(self.text), lines })
    }
}

/// Groups variants by the start and the end of the body that they stand in for.
fn group_by_body(variants: &[Variant]) -> BTreeMap<(usize, usize), Vec<&Variant>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for variant in variants {
        groups.entry((variant.body.start, variant.body.end)).or_default().push(variant);
    }
    groups
}
