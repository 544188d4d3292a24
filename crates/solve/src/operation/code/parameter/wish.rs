//! Describes the parameter that a request asks for.

/// What a request says about a new parameter. Values and types are as the request has them.
#[derive(Debug, Default)]
pub struct Wish {
    pub name: String,
    /// The functions that gain it. There is none if the request says "it".
    pub hosts: Vec<String>,
    /// The functions that it is passed to.
    pub targets: Vec<String>,
    /// The function whose parameter it copies.
    pub model: Option<String>,
    /// What the targets call it, if that is not its name.
    pub keyword: Option<String>,
    pub default: Option<String>,
    pub annotation: Option<String>,
    /// The word for its type, such as "boolean", or else the word "parameter" or the like.
    pub noun: String,
    pub is_keyword_only: bool,
    pub is_passed: bool,
    pub is_hard_coded: bool,
    pub is_stored: bool,
    /// Whether the request says more about its use than an exact edit can follow.
    pub has_conditions: bool,
}
