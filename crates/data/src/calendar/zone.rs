//! Time zones.

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use serde::{Deserialize, Serialize};

use super::civil::{self, SECOND};
use crate::{Error, Result, words};

/// A named time zone or a fixed offset from UTC.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Zone(TimeZone);

impl Zone {
    pub(crate) const UTC: Self = Self(TimeZone::UTC);

    /// Looks up a name such as `Europe/Berlin`, or reads an offset such as `+02:00`.
    pub fn new(name: &str) -> Result<Self> {
        if let Some(seconds) = civil::read_offset(name) {
            return Ok(Self::fixed(seconds));
        }
        TimeZone::get(name).map(Self).map_err(|_| {
            let name = words::quote(name);
            Error::settings(format!("unknown time zone {name}; use a name like Europe/Berlin or an offset like +02:00"))
        })
    }

    pub(crate) fn fixed(seconds: i32) -> Self {
        Self(Offset::from_seconds(seconds).map_or(TimeZone::UTC, TimeZone::fixed))
    }

    /// The zone's name, which [`Zone::new`] reads back.
    pub fn name(&self) -> String {
        let mut name = self.0.iana_name().unwrap_or_default().to_owned();
        if name.is_empty() {
            civil::write_offset(&mut name, self.offset(0));
        }
        name
    }

    /// How many microseconds the local clock is ahead of UTC at an instant, itself in microseconds from 1970.
    pub fn offset(&self, instant: i64) -> i64 {
        micros(self.0.to_offset(timestamp(instant)))
    }

    /// The first instant after this one at which the offset may change.
    pub(crate) fn next_change(&self, instant: i64) -> i64 {
        self.0.following(timestamp(instant)).next().map_or(i64::MAX, |change| change.timestamp().as_microsecond())
    }

    /// The last instant up to this one at which the offset may have changed.
    pub(crate) fn latest_change(&self, instant: i64) -> i64 {
        let mut earlier = self.0.preceding(timestamp(instant.saturating_add(SECOND)));
        earlier.next().map_or(i64::MIN, |change| change.timestamp().as_microsecond())
    }

    /// The first and the last instant at which the local clock shows `wall`. They differ only when clocks go back.
    /// A time that the clock skips is read as if it had not yet changed.
    pub(crate) fn instants(&self, wall: i64) -> [i64; 2] {
        let offsets = match self.0.to_ambiguous_timestamp(civil::datetime(wall)).offset() {
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Gap { before: offset, .. } => [offset; 2],
            AmbiguousOffset::Fold { before, after } => [before, after],
        };
        offsets.map(|offset| wall.saturating_sub(micros(offset)))
    }
}

fn micros(offset: Offset) -> i64 {
    i64::from(offset.seconds()) * SECOND
}

fn timestamp(instant: i64) -> Timestamp {
    let nearest_end = if instant < 0 { Timestamp::MIN } else { Timestamp::MAX };
    Timestamp::from_second(instant.div_euclid(SECOND)).unwrap_or(nearest_end)
}

impl TryFrom<String> for Zone {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        Self::new(&name)
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.name()
    }
}
