//! Helpers for the JSON that goes to and comes from a server.

use serde_json::{Value, json};

/// Counts from this size up are not believed, so that any few of them can be added without overflow.
const COUNT_LIMIT: u64 = 1 << 28;
/// Scaling by this before rounding keeps four decimal places.
const DECIMAL_SCALE: f64 = 1e4;

/// Reads a server's JSON, in which anything may be missing or of another type.
pub trait LenientJson {
    /// Returns the items of an array, and none for any other value.
    fn items(&self) -> &[Value];

    /// Returns the text of a string, and an empty one for any other value.
    fn text(&self) -> &str;

    /// Returns a whole number, if it is positive and small enough to add up safely.
    fn count(&self) -> Option<usize>;

    /// Whether this is an array that has the string `item` in it.
    fn has_item(&self, item: &str) -> bool {
        self.items().iter().any(|value| value.as_str() == Some(item))
    }
}

impl LenientJson for Value {
    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn count(&self) -> Option<usize> {
        self.as_u64().filter(|count| (1..COUNT_LIMIT).contains(count)).map(|count| count as usize)
    }
}

/// Rounds a number for sending. Merely widened to `f64`, 0.3 would be sent as 0.30000001192092896.
pub fn decimal(number: f32) -> Value {
    ((f64::from(number) * DECIMAL_SCALE).round() / DECIMAL_SCALE).into()
}

/// Parses the arguments of a call, for a server that wants them as a value. What is not JSON becomes an empty object.
pub fn parse_arguments(arguments: &str) -> Value {
    arguments.parse().unwrap_or_else(|_| json!({}))
}
