//! Names for content, and numbers that do not repeat.

use sha2::{Digest, Sha256};
use std::hash::{BuildHasher, RandomState};

/// Returns the SHA-256 of `bytes` in lower-case hex.
pub fn fingerprint(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Returns a number that differs with each call, from the keys that the standard library draws for its hash maps.
pub fn random() -> u64 {
    RandomState::new().hash_one(0)
}
