//! Content fingerprints and random numbers.

use sha2::{Digest, Sha256};
use std::hash::{BuildHasher, RandomState};

/// Returns the SHA-256 of `bytes` in lower-case hex.
pub fn fingerprint(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Returns a random number, derived from the random seed that the standard library uses for hash maps.
pub fn random() -> u64 {
    RandomState::new().hash_one(0)
}
