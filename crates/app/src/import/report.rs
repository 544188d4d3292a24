//! The report that the user sees at the end of an import.

use kinglet_base::wording::count;
use kinglet_base::{Error, Result};
use kinglet_session::User;

/// What became of each thing that was found, and what could not be read.
#[derive(Default)]
pub struct ImportReport {
    rows: Vec<[String; 3]>,
    faults: Vec<String>,
}

impl ImportReport {
    /// Records the `outcome` for one thing that `tool` had stored.
    pub fn add(&mut self, tool: &str, what: impl ToString, outcome: impl ToString) {
        self.rows.push([tool.to_owned(), what.to_string(), outcome.to_string()]);
    }

    /// Returns the value of `result`, or records its error and returns the default, so that one unusable file does not
    /// stop the rest of the import.
    pub fn or_default<T: Default>(&mut self, result: Result<T>) -> T {
        result.unwrap_or_else(|error| {
            self.faults.push(error.message);
            T::default()
        })
    }

    /// Whether nothing at all was found.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.faults.is_empty()
    }

    /// Shows the table and the faults. The import has failed if there was any fault.
    pub fn show(self, user: &User) -> Result<String> {
        user.table(["FROM", "WHAT", "NOW"], self.rows);
        for fault in &self.faults {
            user.warn(fault);
        }
        if self.faults.is_empty() {
            return Ok("The originals are unchanged.".to_owned());
        }
        let items = count(self.faults.len(), "item");
        Err(Error::not_achieved(format!("{items} could not be imported; the originals are unchanged")))
    }
}
