//! ESLint, the TypeScript compiler, and a package's own `lint` script.

use lazy_regex::regex_replace_all;

use super::{Checker, CheckerKind};
use crate::folder::ProjectFolder;

const EXTENSIONS: &[&str] = &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];
const ESLINT_SETTINGS: [&str; 10] = [
    "eslint.config.js",
    "eslint.config.mjs",
    "eslint.config.cjs",
    "eslint.config.ts",
    ".eslintrc",
    ".eslintrc.js",
    ".eslintrc.cjs",
    ".eslintrc.json",
    ".eslintrc.yml",
    ".eslintrc.yaml",
];

pub const ESLINT: Checker = Checker {
    name: "eslint",
    kind: CheckerKind::Lint,
    words: &["eslint"],
    extensions: EXTENSIONS,
    codes: "^[-a-z@/]+$",
    is_configured: |folder| folder.has_any(&ESLINT_SETTINGS) && !folder.has_script("lint"),
    command: |_, _| "npx --no-install eslint .".to_owned(),
    structured: |line| {
        format!(
            "{} --format json",
            regex_replace_all!(r" (?:--fix(?:-dry-run|-type[= ]\S+)?|(?:-f|--format)[= ]\S+)", line, "")
        )
    },
};

pub const TSC: Checker = Checker {
    name: "tsc",
    kind: CheckerKind::Types,
    words: &["tsc"],
    extensions: EXTENSIONS,
    codes: r"^TS\d+$",
    is_configured: |folder| folder.has("package.json") && folder.has("tsconfig.json"),
    command: |_, _| "npx --no-install tsc --noEmit".to_owned(),
    structured: |line| format!("{line} --pretty false"),
};

/// The command that runs the folder's `lint` script, if it has one.
pub fn lint_script(folder: &ProjectFolder) -> Option<String> {
    folder.has_script("lint").then(|| format!("{} run lint", folder.package_manager().trim_end_matches(" run")))
}
