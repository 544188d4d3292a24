//! What passages mean, as vectors of bytes.

use kinglet_model::{Cancel, Embedder, ModelError};
use rusqlite::{OptionalExtension, params};

use super::{Base, Source};
use crate::Known;

const BATCH: usize = 16;
/// Two runs of one model agree more than this.
const SAME_MODEL: f32 = 0.98;
/// What a model wants before a query and before a passage, by a part of its name.
const PREFIXES: [(&str, [&str; 2]); 3] = [
    ("nomic", ["search_query: ", "search_document: "]),
    ("e5-", ["query: ", "passage: "]),
    ("embeddinggemma", ["task: search result | query: ", "title: none | text: "]),
];
/// Models differ widely in how alike they find unrelated texts. These measure that.
const UNRELATED: [&str; 4] = [
    "The heron stood in the shallows until the tide turned.",
    "Fold the egg whites into the batter with a wooden spoon.",
    "Her second symphony was first played in a provincial theatre.",
    "Both teams changed goalkeepers at half time.",
];

/// An embedding model.
pub struct Meaning {
    name: String,
    embedder: Box<dyn Embedder>,
    unrelated: Vec<Vector>,
}

/// A scale, and then one signed byte for each number. Scaled, its length is 1.
pub(super) struct Vector(Vec<u8>);

impl Vector {
    fn new(numbers: &[f32]) -> Self {
        let largest = numbers.iter().fold(f32::MIN_POSITIVE, |largest, number| largest.max(number.abs()));
        let bytes = Vec::from_iter(numbers.iter().map(|number| (number / largest * 127.0).round() as i8));
        let length = bytes.iter().map(|&byte| f32::from(byte).powi(2)).sum::<f32>().sqrt().max(1.0);
        Self(length.recip().to_le_bytes().into_iter().chain(bytes.into_iter().map(i8::cast_unsigned)).collect())
    }

    fn cosine(&self, other: &[u8]) -> f32 {
        let (Some((own_scale, own)), Some((scale, other))) = (self.0.split_first_chunk(), other.split_first_chunk())
        else {
            return 0.0;
        };
        let product = |(a, b): (&u8, &u8)| i32::from(a.cast_signed()).wrapping_mul(i32::from(b.cast_signed()));
        let sum = own.iter().zip(other).map(product).fold(0, i32::wrapping_add);
        if own.len() == other.len() {
            sum as f32 * f32::from_le_bytes(*own_scale) * f32::from_le_bytes(*scale)
        } else {
            0.0
        }
    }
}

pub(super) struct Query {
    vector: Vector,
    /// Its likeness to unrelated text.
    floor: f32,
}

impl Meaning {
    /// Vectors that were made under another `name` are made again.
    pub fn new(name: String, embedder: Box<dyn Embedder>) -> Self {
        Self { name, embedder, unrelated: Vec::new() }
    }

    fn vectors(&mut self, are_passages: bool, texts: &[String], cancel: &Cancel) -> Result<Vec<Vector>, ModelError> {
        let prefixes = PREFIXES.iter().find(|(part, _)| self.name.to_lowercase().contains(part));
        let prefix = prefixes.map_or("", |(_, prefixes)| prefixes[usize::from(are_passages)]);
        let texts = Vec::from_iter(texts.iter().map(|text| format!("{prefix}{text}")));
        Ok(self.embedder.embed(&texts, cancel)?.iter().map(|numbers| Vector::new(numbers)).collect())
    }

    fn calibrate(&mut self, cancel: &Cancel) -> Result<(), ModelError> {
        if self.unrelated.is_empty() {
            self.unrelated = self.vectors(true, &UNRELATED.map(str::to_owned), cancel)?;
        }
        Ok(())
    }

    pub(super) fn query(&mut self, text: &str, cancel: &Cancel) -> Result<Query, ModelError> {
        self.calibrate(cancel)?;
        let text = text[..text.floor_char_boundary(1000)].to_owned();
        let vector = self.vectors(false, &[text], cancel)?.pop().unwrap_or(Vector(Vec::new()));
        let floor = self.unrelated.iter().map(|other| vector.cosine(&other.0)).sum::<f32>() / UNRELATED.len() as f32;
        Ok(Query { vector, floor: floor.min(0.95) })
    }
}

impl Base {
    /// Makes the vectors that `sources` lack. What is done stays done if this is interrupted.
    pub fn embed(
        &self,
        sources: &[Source],
        meaning: &mut Meaning,
        cancel: &Cancel,
        on_progress: &mut dyn FnMut(usize, usize),
    ) -> Known<()> {
        self.notice_change(meaning, cancel)?;
        let mut embedded =
            self.connection.prepare_cached("SELECT embedded * (embedder = ?) FROM sources WHERE id = ?")?;
        let mut waiting = Vec::new();
        for source in sources {
            let done = embedded.query_row(params![meaning.name, source.id], |row| row.get::<_, u32>(0)).optional()?;
            let done = done.map_or(source.passages(), |done| done as usize);
            waiting.extend((done..source.passages()).step_by(BATCH).map(|start| (source, start)));
        }
        let total = waiting.iter().map(|(source, start)| BATCH.min(source.passages() - start)).sum();
        let mut done = 0;
        for (source, start) in waiting {
            on_progress(done, total);
            let passages = self.passages(source, start, BATCH)?;
            let texts = Vec::from_iter(passages.iter().map(|it| format!("{}\n{}", it.heading, it.text)));
            let (vectors, transaction) = (meaning.vectors(true, &texts, cancel)?, self.begin()?);
            for (id, vector) in (source.first + start as i64..).zip(&vectors) {
                transaction.prepare_cached("REPLACE INTO vectors VALUES (?, ?)")?.execute(params![id, vector.0])?;
            }
            let progress = params![meaning.name, (start + texts.len()) as i64, source.id, source.first];
            transaction
                .execute("UPDATE sources SET embedder = ?, embedded = ? WHERE id = ? AND first = ?", progress)?;
            transaction.commit()?;
            done += texts.len();
        }
        Ok(())
    }

    /// A server may put another model behind the same name.
    fn notice_change(&self, meaning: &mut Meaning, cancel: &Cancel) -> Known<()> {
        meaning.calibrate(cancel)?;
        let sql = "SELECT probe FROM embedders WHERE name = ?";
        let known: Option<Vec<u8>> = self.connection.query_row(sql, [&meaning.name], |row| row.get(0)).optional()?;
        if let Some(probe) =
            meaning.unrelated.first().filter(|probe| known.is_none_or(|known| probe.cosine(&known) < SAME_MODEL))
        {
            let transaction = self.begin()?;
            transaction.execute("UPDATE sources SET embedded = 0 WHERE embedder = ?", [&meaning.name])?;
            transaction.execute("REPLACE INTO embedders VALUES (?, ?)", params![meaning.name, probe.0])?;
            transaction.commit()?;
        }
        Ok(())
    }

    /// Calls `each` with a chunk's number and how close it is: 0 if unrelated, 1 if the same.
    pub(super) fn closeness(
        &self,
        source: &Source,
        meaning: &Meaning,
        query: &Query,
        mut each: impl FnMut(i64, f32),
    ) -> Known<()> {
        let sql = "SELECT vectors.id, vector FROM sources JOIN vectors ON vectors.id BETWEEN first AND first + embedded - 1 \
            WHERE sources.id = ? AND embedder = ?";
        let mut select = self.connection.prepare_cached(sql)?;
        let mut rows = select.query(params![source.id, meaning.name])?;
        while let Some(row) = rows.next()? {
            let cosine = query.vector.cosine(row.get_ref(1)?.as_blob().unwrap_or_default());
            each(row.get(0)?, ((cosine - query.floor) / (1.0 - query.floor)).max(0.0));
        }
        Ok(())
    }
}
