//! Notices that a project's tests may use a database or another service.

use kinglet_base::ProjectPath;
use regex::Regex;
use std::sync::LazyLock;

use crate::Workspace;

/// The files in which tests look for variables, in the order that they are searched.
const ENV_FILES: [&str; 2] = [".env.test", ".env"];

/// Matches a variable that is set to a service's URL (group 1), or whose name says that it holds a host (group 2).
static SERVICE_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let schemes = "postgres|postgresql|mysql|mariadb|mssql|mongodb|rediss?|amqps?|nats";
    let hosts = "PGHOST|(?:DB|DATABASE|POSTGRES|MYSQL|REDIS|MONGO)_HOST";
    Regex::new(&format!(r#"(?m)^\W*?(?:export +)?(?:(\w+) *= *["']?(?:jdbc:)?(?:{schemes})[+:]|({hosts}) *= *\S)"#))
        .expect("the pattern is valid")
});

/// Names a variable that points at a service, and where it is set, as in "DB_HOST in .env".
///
/// It looks in `folder` and those above it, then in the environment. The value may hold a password, so it is never
/// returned.
pub fn configured_service(workspace: &Workspace, folder: &ProjectPath) -> Option<String> {
    folder.ancestors().find_map(|folder| service_in_env_files(workspace, &folder)).or_else(service_in_environment)
}

fn service_in_env_files(workspace: &Workspace, folder: &ProjectPath) -> Option<String> {
    ENV_FILES.into_iter().find_map(|name| {
        let path = folder.join(name)?;
        let bytes = workspace.read(&path).ok().flatten()?;
        let text = String::from_utf8_lossy(&bytes);
        let variable = service_variable(&text)?;
        Some(format!("{variable} in {path}"))
    })
}

fn service_in_environment() -> Option<String> {
    std::env::vars_os().find_map(|(name, value)| {
        let setting = format!("{}={}", name.display(), value.display());
        let variable = service_variable(&setting)?;
        Some(format!("{variable} in the environment"))
    })
}

/// Returns the name of the first variable in `text` that points at a service, skipping comments.
fn service_variable(text: &str) -> Option<&str> {
    let mut settings = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let captures = settings.find_map(|line| SERVICE_SETTING.captures(line))?;
    captures.get(1).or(captures.get(2)).map(|name| name.as_str())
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
