//! Says where a name is used. The map knows this exactly, so no model is asked.

use kinglet_index::Region;
use kinglet_lang::{DefinitionKind, NameUsage, line_span};

use crate::draft::Draft;
use crate::edit::names::contains_word;
use crate::error::RequestResult;
use crate::request::{Cue, Request};

/// At most this many users of a symbol are listed, and the rest are counted.
const MAX_LISTED_USERS: usize = 40;

/// Asks for the users of the name that follows.
static WHO_USES: Cue = Cue::new(
    "who calls, who uses, what calls, what uses, functions call, functions use, modules use, files use, callers of, \
     uses of, usages of, references to, where do we call, where do we use, quién llama, quién usa, quem chama, \
     quem usa, qui appelle, qui utilise, wer ruft, кто вызывает, кто использует, где используется, где вызывается, \
     谁调用",
);
/// Asks for the users of the name that precedes it.
static IS_USED: Cue = Cue::new("used?, called?, used anywhere, called anywhere, called from, referenced");

/// Lists the code that uses the symbol that `request` asks about. Returns `None` if it asks something else.
pub fn uses(request: &Request, project: &Draft) -> RequestResult<Option<String>> {
    let rest = match request.after(&WHO_USES) {
        Some(rest) => rest,
        None if IS_USED.is_in(&format!("{}?", request.prose)) && !request.has_word("how") => &request.brief,
        None => return Ok(None),
    };
    let rest = Request::new(rest);
    for token in rest.tokens() {
        let symbols = project.symbols(token.text)?;
        if !symbols.is_empty() {
            let lists = symbols.iter().map(|symbol| list_users(symbol, project));
            return Ok(Some(lists.collect::<RequestResult<Vec<_>>>()?.join("\n")));
        }
    }
    Ok(None)
}

fn list_users(symbol: &Region, project: &Draft) -> RequestResult<String> {
    let links = project.map.links_to(symbol)?.into_iter();
    let mut users: Vec<_> = links.filter(|link| link.usage != NameUsage::Import).map(|link| link.from).collect();
    users.dedup();
    users.retain(|user| user.kind != DefinitionKind::Prose);

    let ending = if users.is_empty() { "nowhere in the project." } else { "in:" };
    let mut lines = vec![format!("{symbol} is used {ending}")];
    for user in users.iter().take(MAX_LISTED_USERS) {
        let note = if user.is_test { " (a test)" } else { "" };
        lines.push(format!("  {}{note}", at_first_use(user, &symbol.name, project)?));
    }
    if users.len() > MAX_LISTED_USERS {
        lines.push(format!("  and {} more", users.len() - MAX_LISTED_USERS));
    }
    Ok(lines.join("\n"))
}

/// Returns `user`, pointing at the first of its lines that has `name`.
fn at_first_use(user: &Region, name: &str, project: &Draft) -> RequestResult<Region> {
    let source = project.source(&user.path)?;
    let code = &source.text[line_span(&source.text, &user.lines)];
    let heading = match code.lines().position(|line| contains_word(line, name)) {
        Some(index) => user.lines.start() + index,
        None => user.heading,
    };
    Ok(Region { heading, ..user.clone() })
}
