//! The limits that Telegram sets on a bot's files and messages.

/// The bytes in a megabyte, in which the limits on files are stated.
pub const MEGABYTE: u64 = 1_000_000;
/// The size in bytes of the largest file that a bot may download.
pub const MAX_DOWNLOAD_BYTES: u64 = 20 * MEGABYTE;
/// The size in bytes of the largest file that a bot may send.
pub const MAX_UPLOAD_BYTES: u64 = 50 * MEGABYTE;
/// The length of the longest message, in UTF-16 code units, which is how Telegram counts.
pub const MAX_MESSAGE_LENGTH: usize = 4096;
/// One message may have this many entities, which are its stretches of formatted text.
pub const MAX_ENTITIES: usize = 100;
