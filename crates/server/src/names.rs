//! Settings that take one name or several.

use serde::Deserialize;
use utoipa::ToSchema;

/// One name, or a list of them.
#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a name or a list of names")]
pub(crate) enum Names {
    One(String),
    Many(Vec<String>),
}

pub(crate) fn names(names: Option<Names>) -> Vec<String> {
    match names {
        Some(Names::One(name)) => vec![name],
        Some(Names::Many(names)) => names,
        None => Vec::new(),
    }
}
