//! The means by which any module names its choices, takes a user's settings and refuses wrong ones.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Error, ErrorKind, Result};

/// The longest lookback of any model.
pub(crate) const LONGEST_LOOKBACK: usize = 20_000;

/// Defines an enum whose variants users name in text, alike on the command line, in JSON and in model files.
macro_rules! named {
    ($(#[$meta:meta])* $name:ident, $noun:literal { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String", into = "&str")]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name, as users write it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::Error;

            fn from_str(text: &str) -> crate::Result<Self> {
                let wanted = text.trim().to_lowercase().replace('_', "-");
                Self::ALL.iter().copied().find(|choice| choice.name() == wanted).ok_or_else(|| {
                    crate::checks::refusal(format!("there is no {} {text:?}; choose from {}", $noun, [$($text),*].join(", ")))
                })
            }
        }

        impl TryFrom<String> for $name {
            type Error = crate::Error;

            fn try_from(text: String) -> crate::Result<Self> {
                text.parse()
            }
        }

        impl From<$name> for &str {
            fn from(choice: $name) -> Self {
                choice.name()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use named;

/// `defaults`, with each field that `set` names replaced. The word `auto` leaves a field to be chosen.
pub(crate) fn adjust<T: Serialize + DeserializeOwned>(defaults: T, set: &BTreeMap<String, Value>) -> Result<T> {
    let mut fields = fields(&defaults);
    let mut adjusted = defaults;
    for (key, value) in set {
        if let Some(field) = fields.get_mut(key) {
            *field = if value == "auto" { Value::Null } else { value.clone() };
            adjusted = T::deserialize(&fields)
                .map_err(|cause| refusal(format!("the setting {key} cannot be {value}: {cause}")))?;
        }
    }
    Ok(adjusted)
}

pub(crate) fn fields(settings: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(settings) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}

pub(crate) fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Settings, message)
}

pub(crate) fn within<T: PartialOrd + Display>(name: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(refusal(format!("{name} must be from {} to {}, not {value}", range.start(), range.end())))
}
