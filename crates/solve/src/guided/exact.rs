//! Other changes that need no model: removing a definition, and naming a value.

use kinglet_index::Region;
use kinglet_lang::{Family, Kind, Syntax, WordKind, line_end, line_offset, words};

use super::places::Place;
use super::{Guide, Guided, Offer, nothing};
use crate::edit::imports::after_heading;
use crate::edit::names::word_starts;
use crate::edit::{Edit, Patch};

const RUST_TYPES: [&str; 7] = ["u32", "usize", "u64", "i32", "i64", "u16", "u8"];

impl Guide<'_, '_> {
    pub(super) fn delete(&mut self, symbol: &Region) -> Guided<Offer> {
        let users = self.means.map.links_to(symbol)?.into_iter().map(|link| link.from);
        let is_inside =
            |user: &Region| user.path == symbol.path && (user.owner == symbol.name || user.name == "exports");
        let mut users =
            Vec::from_iter(users.filter(|user| !is_inside(user) && user.kind != Kind::Prose).map(|it| it.to_string()));
        users.dedup();
        if !users.is_empty() {
            users.truncate(5);
            return nothing(format!("{symbol} is still used in {}; change those first", users.join(", ")));
        }
        self.decided(format!("Removing {symbol}"));
        let place = self.place(symbol.clone())?;
        let text = &place.source.text;
        let heading = line_offset(text, symbol.heading);
        let whole =
            Syntax::parse(place.source.language, text).outline().into_iter().find(|it| it.span.start == heading);
        let span = text[..place.span.start].trim_end().len()..whole.map_or(place.span.end, |it| it.span.end);
        let mut text = Edit::new(span, "").apply(text).unwrap_or_default().trim_start_matches('\n').to_owned();
        if let Some(list) = text.find("module.exports = {").filter(|_| symbol.owner.is_empty()) {
            let entries = [format!(" {},", symbol.name), format!(", {} ", symbol.name)];
            text =
                format!("{}{}", &text[..list], text[list..].replacen(&entries[0], "", 1).replacen(&entries[1], " ", 1));
        }
        let offer = match self.sound(&symbol.path, text)? {
            Some(text) => self.verified(&Patch::from([(symbol.path.clone(), text)]))?,
            None => None,
        };
        offer.map_or_else(|| self.gave_up(symbol), Ok)
    }

    pub(super) fn extract_constant(&mut self, name: &str, value: &str, places: &[Place]) -> Guided<Offer> {
        let Some(place) =
            places.iter().find(|place| place.is_code() && word_starts(place.code(), value).next().is_some())
        else {
            return self.change(places, super::Extent::Any);
        };
        let (path, text, language) = (&place.region.path, &place.source.text, place.source.language);
        let syntax = Syntax::parse(language, text);
        let prose = syntax.anatomy(&(0..text.len()));
        let uses = Vec::from_iter(
            words(text).filter(|word| word.text.trim_matches(['"', '\'']) == value && !prose.is_prose(word.span.start)),
        );
        // A short number may mean something else in another function.
        let is_peculiar = value.len() > 2;
        let uses = Vec::from_iter(uses.into_iter().filter(|word| is_peculiar || place.span.contains(&word.span.start)));
        let Some(first) = uses.first() else { return self.change(places, super::Extent::Any) };
        let literal = first.text;
        let declarations = match language.family() {
            Family::Python => vec![format!("{name} = {literal}")],
            Family::JavaScript => vec![format!("const {name} = {literal};")],
            Family::Go => vec![format!("const {name} = {literal}")],
            Family::C => vec![format!("#define {name} {literal}")],
            Family::Rust => {
                let types = match first.kind {
                    WordKind::Quoted => &["&str"][..],
                    _ if literal.contains('.') => &["f64", "f32"],
                    _ => &RUST_TYPES,
                };
                types.iter().map(|kind| format!("const {name}: {kind} = {literal};")).collect()
            }
            Family::Java | Family::Other => return self.change(places, super::Extent::Any),
        };
        self.decided(format!("Naming {literal} in {path}"));
        let imports = syntax.imports().into_iter().map(|(span, _)| line_end(text, span.end));
        let at = imports
            .filter(|&end| end < first.span.start && !prose.statements.iter().any(|it| it.contains(&(end - 1))))
            .max()
            .unwrap_or_else(|| after_heading(language, &text[..first.span.start]));
        let mut replaced = text.clone();
        uses.iter().rev().for_each(|word| replaced.replace_range(word.span.clone(), name));
        for declaration in declarations {
            let declaration = if at == 0 { format!("{declaration}\n\n") } else { format!("\n\n{declaration}") };
            let text = Edit::new(at..at, declaration).apply(&replaced).unwrap_or_default();
            if let Some(offer) = self.verified(&Patch::from([(path.clone(), text)]))? {
                return Ok(offer);
            }
        }
        self.gave_up(path)
    }
}
