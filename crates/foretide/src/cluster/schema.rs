//! How what travels between machines is stored.

use foretide_codec::{by_serde, record, wrapper};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::stage::{Stage, Terms};
use super::{Global, Goal, Plan, Tally};

by_serde!(Goal);
record!(Stage { moment: "moment", terms: "terms", shared: "shared" });
record!(Terms { settings: "settings", seasons: "seasons", shared_events: "shared_events", series: "series" });
record!(Plan { layout: "layout", goal: "goal", horizon: "horizon", models: "models" });
wrapper!(Tally);
wrapper!(Global);

/// Serde carries each as the bytes of its stored form.
macro_rules! as_bytes {
    ($($type:ty),*) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_bytes(&foretide_codec::encode(self))
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let bytes = serde_bytes::ByteBuf::deserialize(deserializer)?;
                foretide_codec::decode(&bytes).map_err(serde::de::Error::custom)
            }
        }
    )*};
}

as_bytes!(Plan, Tally, Global);
