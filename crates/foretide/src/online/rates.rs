//! The settings of the learners that take gradient steps.

use serde::{Deserialize, Serialize};

use super::dsof::Fast;
use crate::checks::within;
use crate::models::ReplayRates;
use crate::network::Network;
use crate::{Result, Settings};

/// Its fields are keys that users may set.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rates {
    /// Whether DSOF has its residual student.
    pub(crate) student: bool,
    /// Of DSOF's replay, for the teacher. Unset, it follows the rate that the teacher is usually trained at.
    pub(super) slow_rate: Option<f32>,
    /// Of DSOF's replay, for the student.
    pub(super) student_rate: f32,
    /// Of DSOF's temporal-difference step, and of the other learners.
    pub(super) fast_rate: f32,
    /// How many of the newest complete windows DSOF replays from.
    pub(super) buffer: usize,
    /// Whether replay steps the teacher and the student on the one error of their combined forecast.
    pub(super) combined: bool,
    pub(super) fast: Fast,
    /// What each further step counts for in the temporal-difference loss.
    pub(super) discount: f32,
}

impl Default for Rates {
    fn default() -> Self {
        Self {
            student: true,
            slow_rate: None,
            student_rate: 2e-4,
            fast_rate: 1e-4,
            buffer: 300,
            combined: false,
            fast: Fast::Difference,
            discount: 0.9,
        }
    }
}

impl Rates {
    /// The user's settings, over the defaults that suit a teacher.
    pub(crate) fn of(settings: &Settings, teacher: &Network) -> Result<Self> {
        let own = teacher.spec.architecture.replay_rates().filter(|_| teacher.spec.student);
        let usual = own.map_or_else(Self::default, |ReplayRates { teacher, student, fast }| Self {
            slow_rate: Some(teacher),
            student_rate: student,
            fast_rate: fast,
            ..Self::default()
        });
        let asked = settings.adjust(usual)?;
        Ok(Self { slow_rate: asked.slow_rate.or(usual.slow_rate), ..asked })
    }

    pub(crate) fn check(self) -> Result<()> {
        within("slow_rate", self.slow_rate.unwrap_or(0.0), 0.0..=1e30)?;
        within("student_rate", self.student_rate, 0.0..=1e30)?;
        within("buffer", self.buffer, 1..=100_000)?;
        within("discount", self.discount, 0.0..=1.0)?;
        within("fast_rate", self.fast_rate, 0.0..=1e30)
    }
}
