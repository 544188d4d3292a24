//! How fast a model reads and writes, and so how long Kinglet's requests take.

/// A typical question shows the model this many tokens that it has not cached.
const QUESTION_PROMPT_TOKENS: f64 = 500.0;
const QUESTION_REPLY_TOKENS: f64 = 40.0;
/// A typical edit shows the model this many tokens that it has not cached.
const EDIT_PROMPT_TOKENS: f64 = 400.0;
const EDIT_REPLY_TOKENS: f64 = 120.0;

/// The speed of one model, in tokens a second.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Speed {
    /// How fast it reads a prompt.
    pub reading: f64,
    /// How fast it writes a reply.
    pub writing: f64,
}

impl Speed {
    /// Returns about how many seconds the model takes to answer a question from the code.
    pub fn question_seconds(self) -> f64 {
        QUESTION_PROMPT_TOKENS / self.reading + QUESTION_REPLY_TOKENS / self.writing
    }

    /// Returns about how many seconds the model takes to write a small edit.
    pub fn edit_seconds(self) -> f64 {
        EDIT_PROMPT_TOKENS / self.reading + EDIT_REPLY_TOKENS / self.writing
    }
}

/// The bytes of weights that a machine gets through in a second. Each token takes all of a model's weights once.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Throughput {
    /// The rate while a prompt is read, which the cores limit.
    pub reading: f64,
    /// The rate while a reply is written, which the memory limits too.
    pub writing: f64,
}

impl Throughput {
    /// Predicts the speed of a model from the size of its file. That is too low for a mixture of experts.
    pub fn speed_of(self, file_bytes: u64) -> Speed {
        let bytes = file_bytes.max(1) as f64;
        Speed { reading: self.reading / bytes, writing: self.writing / bytes }
    }
}
