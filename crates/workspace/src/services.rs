//! Notices that a project's tests may use a database or another service.

use regex::Regex;
use std::sync::LazyLock;

use crate::{ProjectPath, Workspace};

static SERVICE: LazyLock<Regex> = LazyLock::new(|| {
    let schemes = "postgres|postgresql|mysql|mariadb|mssql|mongodb|rediss?|amqps?|nats";
    let hosts = "PGHOST|(?:DB|DATABASE|POSTGRES|MYSQL|REDIS|MONGO)_HOST";
    Regex::new(&format!(r#"(?m)^\W*?(?:export +)?(?:(\w+) *= *["']?(?:jdbc:)?(?:{schemes})[+:]|({hosts}) *= *\S)"#))
        .expect("the pattern is valid")
});

/// Names a variable that points at a service, and where it is set. Its value may hold a
/// password, so it is never returned.
pub fn configured_service(workspace: &Workspace, folder: &ProjectPath) -> Option<String> {
    let files = folder.ancestors().flat_map(|folder| [".env.test", ".env"].map(|name| folder.join(name)));
    let files = files.flatten().filter_map(|path| {
        let bytes = workspace.read(&path).ok()??;
        Some((path.to_string(), String::from_utf8_lossy(&bytes).into_owned()))
    });
    let environment = std::env::vars_os()
        .map(|(name, value)| ("the environment".to_owned(), format!("{}={}", name.display(), value.display())));
    files.chain(environment).find_map(|(place, text)| Some(format!("{} in {place}", service_variable(&text)?)))
}

fn service_variable(text: &str) -> Option<&str> {
    let mut settings = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let found = settings.find_map(|line| SERVICE.captures(line))?;
    found.get(1).or(found.get(2)).map(|name| name.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_variable_and_not_its_value() {
        for (text, expected) in [
            ("A=1\r\nexport DATABASE_URL=\"postgresql+psycopg://u:p@h/db\"\r\n", Some("DATABASE_URL")),
            ("\u{FEFF}DB_HOST = localhost", Some("DB_HOST")),
            ("# CACHE=redis://h\nDATABASE_URL=sqlite:///a.db\nDB_HOST=", None),
        ] {
            assert_eq!(service_variable(text), expected, "{text}");
        }
    }
}
