//! Embeds passages and queries, and measures how close they are in meaning.
//!
//! Invariant: a query is compared only with vectors that were made under the same model's name, since those of two
//! models have nothing to do with each other.

use kinglet_base::Cancel;
use kinglet_model::{Embedder, ModelError};
use rusqlite::{OptionalExtension, params};

use super::vector::QuantizedVector;
use super::{ChunkId, KnowledgeBase, KnowledgeSource};
use crate::KnowledgeResult;

/// This many passages are embedded in one request, and stored in one transaction.
const BATCH_SIZE: usize = 16;
/// Only this much of a query is embedded.
const MAX_QUERY_BYTES: usize = 1000;
/// Two runs of one model on the same text give vectors that are at least this similar.
const SAME_MODEL_SIMILARITY: f32 = 0.98;
/// A query's baseline is capped at this, which leaves some range above it in which to measure closeness.
const MAX_BASELINE: f32 = 0.95;

/// Models differ widely in how alike they find unrelated texts. These measure that.
const UNRELATED_TEXTS: [&str; 4] = [
    "The heron stood in the shallows until the tide turned.",
    "Fold the egg whites into the batter with a wooden spoon.",
    "Her second symphony was first played in a provincial theatre.",
    "Both teams changed goalkeepers at half time.",
];

/// What a family of models wants before a query and before a passage.
struct TaskPrefixes {
    /// The family is recognised by this part of a model's name, in lower case.
    name_part: &'static str,
    query: &'static str,
    passage: &'static str,
}

static TASK_PREFIXES: [TaskPrefixes; 3] = [
    TaskPrefixes { name_part: "nomic", query: "search_query: ", passage: "search_document: " },
    TaskPrefixes { name_part: "e5-", query: "query: ", passage: "passage: " },
    TaskPrefixes {
        name_part: "embeddinggemma",
        query: "task: search result | query: ",
        passage: "title: none | text: ",
    },
];

/// Which side of a search a text is embedded for.
#[derive(Clone, Copy)]
enum TextRole {
    Query,
    Passage,
}

/// An embedding model, with which passages are found by their meaning as well as by their words.
pub struct EmbeddingModel {
    name: String,
    embedder: Box<dyn Embedder>,
    /// The vectors of [`UNRELATED_TEXTS`], once they have been needed.
    unrelated: Vec<QuantizedVector>,
}

/// A query that is ready to be compared with passages.
pub(super) struct EmbeddedQuery {
    vector: QuantizedVector,
    /// The query's mean similarity to unrelated text.
    baseline: f32,
}

impl EmbeddedQuery {
    /// Measures how close a `stored` vector is to the query: 0 if it is unrelated, and 1 if it is the same.
    fn closeness(&self, stored: &[u8]) -> f32 {
        ((self.vector.cosine(stored) - self.baseline) / (1.0 - self.baseline)).max(0.0)
    }
}

impl EmbeddingModel {
    /// Wraps an `embedder`. The `name` is stored with its vectors, and those made under another name are made again.
    pub fn new(name: String, embedder: Box<dyn Embedder>) -> Self {
        Self { name, embedder, unrelated: Vec::new() }
    }

    pub(super) fn embed_query(&mut self, text: &str, cancel: &Cancel) -> Result<EmbeddedQuery, ModelError> {
        self.calibrate(cancel)?;
        let text = text[..text.floor_char_boundary(MAX_QUERY_BYTES)].to_owned();
        let vector = self.embed(TextRole::Query, &[text], cancel)?.pop().unwrap_or_default();
        let total: f32 = self.unrelated.iter().map(|unrelated| vector.cosine(unrelated.as_bytes())).sum();
        let mean = total / UNRELATED_TEXTS.len() as f32;
        Ok(EmbeddedQuery { vector, baseline: mean.min(MAX_BASELINE) })
    }

    /// Embeds the unrelated texts, unless that has been done.
    fn calibrate(&mut self, cancel: &Cancel) -> Result<(), ModelError> {
        if self.unrelated.is_empty() {
            self.unrelated = self.embed(TextRole::Passage, &UNRELATED_TEXTS.map(str::to_owned), cancel)?;
        }
        Ok(())
    }

    fn embed(&mut self, role: TextRole, texts: &[String], cancel: &Cancel) -> Result<Vec<QuantizedVector>, ModelError> {
        let prefix = self.task_prefix(role);
        let texts: Vec<String> = texts.iter().map(|text| format!("{prefix}{text}")).collect();
        Ok(self.embedder.embed(&texts, cancel)?.iter().map(|numbers| QuantizedVector::new(numbers)).collect())
    }

    fn task_prefix(&self, role: TextRole) -> &'static str {
        let name = self.name.to_lowercase();
        let Some(prefixes) = TASK_PREFIXES.iter().find(|prefixes| name.contains(prefixes.name_part)) else { return "" };
        match role {
            TextRole::Query => prefixes.query,
            TextRole::Passage => prefixes.passage,
        }
    }
}

/// Neighbouring passages of one source that are embedded together.
struct PassageBatch<'s> {
    source: &'s KnowledgeSource,
    /// The index of the batch's first passage within the source.
    start: usize,
    size: usize,
}

impl KnowledgeBase {
    /// Makes the vectors that `sources` lack, calling `on_progress` with the passages done and their total. What is
    /// done stays done if this is interrupted.
    pub fn embed(
        &self,
        sources: &[KnowledgeSource],
        meaning: &mut EmbeddingModel,
        cancel: &Cancel,
        on_progress: &mut dyn FnMut(usize, usize),
    ) -> KnowledgeResult<()> {
        self.reset_if_model_changed(meaning, cancel)?;
        let batches = self.missing_batches(sources, meaning)?;
        let total: usize = batches.iter().map(|batch| batch.size).sum();
        let mut done = 0;
        for batch in &batches {
            on_progress(done, total);
            self.embed_batch(batch, meaning, cancel)?;
            done += batch.size;
        }
        Ok(())
    }

    /// Calls `visit` with the number of each embedded chunk of `source`, and how close it is to `query`: 0 if it is
    /// unrelated, and 1 if it is the same.
    pub(super) fn for_each_closeness(
        &self,
        source: &KnowledgeSource,
        meaning: &EmbeddingModel,
        query: &EmbeddedQuery,
        mut visit: impl FnMut(ChunkId, f32),
    ) -> KnowledgeResult<()> {
        let sql = "SELECT vectors.id, vector FROM sources JOIN vectors ON vectors.id BETWEEN first AND first + embedded - 1 \
            WHERE sources.id = ? AND embedder = ?";
        let mut select = self.connection.prepare_cached(sql)?;
        let mut rows = select.query(params![source.id, meaning.name])?;
        while let Some(row) = rows.next()? {
            let closeness = query.closeness(row.get_ref(1)?.as_blob().unwrap_or_default());
            visit(row.get(0)?, closeness);
        }
        Ok(())
    }

    /// Marks the model's vectors as missing if it no longer embeds a fixed text as it did, since a server may put
    /// another model behind the same name.
    fn reset_if_model_changed(&self, meaning: &mut EmbeddingModel, cancel: &Cancel) -> KnowledgeResult<()> {
        meaning.calibrate(cancel)?;
        let sql = "SELECT probe FROM embedders WHERE name = ?";
        let stored: Option<Vec<u8>> = self.connection.query_row(sql, [&meaning.name], |row| row.get(0)).optional()?;
        let Some(probe) = meaning.unrelated.first() else { return Ok(()) };
        if stored.is_none_or(|stored| probe.cosine(&stored) < SAME_MODEL_SIMILARITY) {
            let transaction = self.begin_write()?;
            transaction.execute("UPDATE sources SET embedded = 0 WHERE embedder = ?", [&meaning.name])?;
            transaction.execute("REPLACE INTO embedders VALUES (?, ?)", params![meaning.name, probe.as_bytes()])?;
            transaction.commit()?;
        }
        Ok(())
    }

    /// Divides the passages of `sources` that have no vector from this model into batches.
    fn missing_batches<'s>(
        &self,
        sources: &'s [KnowledgeSource],
        meaning: &EmbeddingModel,
    ) -> KnowledgeResult<Vec<PassageBatch<'s>>> {
        let mut select =
            self.connection.prepare_cached("SELECT embedded * (embedder = ?) FROM sources WHERE id = ?")?;
        let mut batches = Vec::new();
        for source in sources {
            let embedded: Option<u32> =
                select.query_row(params![meaning.name, source.id], |row| row.get(0)).optional()?;
            // A source that has been removed meanwhile needs nothing.
            let Some(embedded) = embedded else { continue };
            for start in (embedded as usize..source.passages()).step_by(BATCH_SIZE) {
                batches.push(PassageBatch { source, start, size: BATCH_SIZE.min(source.passages() - start) });
            }
        }
        Ok(batches)
    }

    /// Embeds one batch, and stores its vectors together with how far its source has got.
    fn embed_batch(&self, batch: &PassageBatch, meaning: &mut EmbeddingModel, cancel: &Cancel) -> KnowledgeResult<()> {
        let source = batch.source;
        let passages = self.passages(source, batch.start, batch.size)?;
        let texts: Vec<String> =
            passages.iter().map(|passage| format!("{}\n{}", passage.heading, passage.text)).collect();
        let vectors = meaning.embed(TextRole::Passage, &texts, cancel)?;

        let transaction = self.begin_write()?;
        let first_id = source.first_chunk + batch.start as i64;
        for (id, vector) in (first_id..).zip(&vectors) {
            transaction
                .prepare_cached("REPLACE INTO vectors VALUES (?, ?)")?
                .execute(params![id, vector.as_bytes()])?;
        }
        let embedded = (batch.start + batch.size) as i64;
        transaction.execute(
            "UPDATE sources SET embedder = ?, embedded = ? WHERE id = ? AND first = ?",
            params![meaning.name, embedded, source.id, source.first_chunk],
        )?;
        transaction.commit()?;
        Ok(())
    }
}
