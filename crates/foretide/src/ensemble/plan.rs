//! Which models to fit, and at what sizes. For `auto`, this is the choice of members.

use std::ops::RangeInclusive;

use super::Job;
use super::member::BoundFormula;
use crate::checks::{LONGEST_LOOKBACK, within};
use crate::history::{Encoder, Shape};
use crate::models::{Architecture, Inputs, Loss, Occasion, Schedule, regression, stepwise};
use crate::network::{HeadSpec, Spec};
use crate::online::Rates;
use crate::ridge::Search;
use crate::trees::Trees;
use crate::{Error, ErrorKind, Learner, Model, Result, Settings};

/// Series up to this long are the ones that smoothing usually forecasts best.
const LONGEST_SHORT: usize = 400;
/// Beyond this, `auto` keeps to the models whose size does not grow with the horizon.
pub(super) const LONGEST_TRAINED_HORIZON: usize = 4096;
/// The values that a network of `auto` is trained on in one step, and at most in one epoch.
const TARGETS_PER_STEP: usize = 4096;
const TARGETS_PER_EPOCH: usize = 1_000_000;
const FEWEST_NETWORK_ROWS: usize = 200;
const SHORTEST_NETWORK_SERIES: usize = 6;
/// The networks of `auto` at an effort of 1, and at any.
const USUAL_NETWORKS: f32 = 2.0;
const NETWORKS: RangeInclusive<usize> = 1..=8;
const BATCHES: RangeInclusive<usize> = 16..=64;
/// Prior weights, beside those of the formulas. A ridge overfits short series, and the networks share theirs.
const RIDGE_PRIOR: f32 = 1.5;
const SHORT_RIDGE_PRIOR: f32 = 0.7;
const TREES_PRIOR: f32 = 1.2;
const NETWORKS_PRIOR: f32 = 2.0;
/// A ridge needs this many windows beyond those of four horizons.
const FEWEST_RIDGE_WINDOWS: usize = 40;

/// A lookback holds a season of up to this many steps, if the series show it the next number of times.
const LONGEST_SEASON: usize = 400;
const SEASONS_TO_LEARN: usize = 4;
/// A lookback shows a change only from this many steps on. It is not cut below the next to leave room for the horizon.
const SHORTEST_LOOKBACK: usize = 2;
const SHORT_LOOKBACK: usize = 4;
/// The papers' shortest lookback is 96. The step head reads long lags apart, so it needs less.
const USUAL_LOOKBACKS: RangeInclusive<usize> = 96..=1024;
const STEPWISE_LOOKBACKS: RangeInclusive<usize> = 24..=512;
/// A ridge reads up to this many horizons, and tries these fifteenths of that. Of 720 they are the papers' 96 and 336.
const RIDGE_HORIZONS: usize = 8;
const RIDGE_LOOKBACKS: RangeInclusive<usize> = 48..=720;
const RIDGE_FIFTEENTHS: [usize; 3] = [2, 7, 15];

fn bounded(wanted: usize, range: RangeInclusive<usize>) -> usize {
    wanted.clamp(*range.start(), *range.end())
}

/// How to fit one member.
pub(super) enum Recipe {
    Formula(BoundFormula),
    Ridge {
        lookbacks: Vec<usize>,
    },
    Trees(Box<Trees>),
    /// The best of these on validation rows.
    Network {
        specs: Vec<Spec>,
        schedule: Schedule,
    },
}

pub(super) struct MemberPlan {
    pub(super) model: Model,
    pub(super) recipe: Recipe,
    /// Its weight before any evidence, relative to the others'.
    pub(super) prior: f32,
}

/// The sizes that plans go by.
struct Sizes {
    horizon: usize,
    /// The training rows of a typical series, and of the longest.
    typical: usize,
    longest: usize,
    season: usize,
    /// The longest season that a lookback should hold.
    long_season: usize,
}

impl Sizes {
    fn of(job: Job<'_>) -> Self {
        let lengths = job.train.steps.iter().map(|steps| (steps.end - steps.start).max(0) as usize);
        let typical = job.history.typical_length() * job.train.rows() / job.history.rows().max(1);
        let long_season = job
            .history
            .seasons
            .iter()
            .copied()
            .rfind(|&season| season <= LONGEST_SEASON && SEASONS_TO_LEARN * season <= typical);
        let longest = lengths.max().unwrap_or(0);
        let season = job.history.season();
        Self {
            horizon: job.horizon,
            typical,
            longest,
            season,
            long_season: long_season.unwrap_or(season.min(LONGEST_SEASON)),
        }
    }

    /// `wanted`, cut down to leave windows to train on.
    fn fitting(&self, wanted: usize) -> usize {
        wanted
            .min(self.typical.saturating_sub(self.horizon) / 2)
            .min(LONGEST_LOOKBACK)
            .max((self.typical / 2).min(SHORT_LOOKBACK))
            .max(SHORTEST_LOOKBACK)
    }

    fn usual_lookback(&self) -> usize {
        self.fitting(bounded(2 * self.horizon.max(self.season), USUAL_LOOKBACKS))
    }

    fn stepwise_lookback(&self) -> usize {
        let wanted = (3 * self.horizon.max(self.season)).max(self.long_season + self.season);
        // It pads what a window lacks, so it may read more of a short series than the others.
        bounded(wanted, STEPWISE_LOOKBACKS).min(self.typical * 2 / 3).max(SHORTEST_LOOKBACK)
    }

    fn ridge_lookbacks(&self) -> Vec<usize> {
        let longest = self.fitting(bounded(
            (SEASONS_TO_LEARN * self.long_season).max(RIDGE_HORIZONS * self.horizon),
            RIDGE_LOOKBACKS,
        ));
        let mut lookbacks = Vec::from(RIDGE_FIFTEENTHS.map(|part| (longest * part / 15).max(SHORTEST_LOOKBACK)));
        lookbacks.dedup();
        lookbacks
    }
}

pub(super) fn plans(job: Job<'_>) -> Result<Vec<MemberPlan>> {
    let settings = job.settings;
    let sizes = Sizes::of(job);
    let encoder = &Encoder::fit(job.history);
    if settings.model == Model::Auto {
        return automatic(job, &sizes, encoder);
    } else if settings.model == Model::Chronos2 {
        let recipe = recipe(job, &sizes, encoder, Model::Smoothing, settings)?;
        return Ok(vec![MemberPlan { model: Model::Smoothing, recipe, prior: 1.0 }]);
    }
    let recipe = recipe(job, &sizes, encoder, settings.model, settings)?;
    let needed = settings.lookback.unwrap_or(SHORTEST_LOOKBACK) + sizes.horizon;
    let rows = if job.train.whole {
        sizes.longest
    } else {
        job.history.tracks().iter().map(|track| track.len()).max().unwrap_or(0)
    };
    if !matches!(recipe, Recipe::Formula(_)) && rows < needed {
        let lookback = settings.lookback.map_or(String::new(), |lookback| format!(" and a lookback of {lookback}"));
        let model = settings.model;
        let horizon = sizes.horizon;
        let message = format!(
            "{model} needs at least {needed} rows for a horizon of {horizon}{lookback}, but the longest series has {rows}; \
             shorten them, or use the model auto"
        );
        return Err(Error::new(ErrorKind::Data, message));
    }
    Ok(vec![MemberPlan { model: settings.model, recipe, prior: 1.0 }])
}

fn recipe(job: Job<'_>, sizes: &Sizes, encoder: &Encoder, model: Model, settings: &Settings) -> Result<Recipe> {
    if let Some(bound) = BoundFormula::new(model, &encoder.known) {
        within("the number of features of a regression", bound.features.len(), 0..=regression::MOST_FEATURES)?;
        return Ok(Recipe::Formula(bound));
    }
    if model == Model::Trees {
        return Ok(Recipe::Trees(Trees::new(job.history, encoder.clone(), sizes.horizon).into()));
    }
    let Some(architecture) = Architecture::of(model) else {
        let lookbacks = settings.lookback.map_or_else(|| sizes.ridge_lookbacks(), |lookback| vec![lookback]);
        return Ok(Recipe::Ridge { lookbacks });
    };
    let architecture = architecture.adjusted(&settings.set)?;
    let schedule = settings.adjust(architecture.schedule())?;
    let usual = if model == Model::Stepwise { sizes.stepwise_lookback() } else { sizes.usual_lookback() };
    let mut lookbacks: Vec<usize> = match settings.lookback {
        Some(lookback) => vec![lookback],
        None if model == Model::Stepwise => vec![usual],
        None => architecture.lookbacks(sizes.horizon, usual).into_iter().map(|wanted| sizes.fitting(wanted)).collect(),
    };
    lookbacks.dedup();
    let loss = schedule.loss.unwrap_or(job.loss);
    let lookback = match lookbacks[..] {
        [only] => only,
        _ => Search::best_lookback(job.task(model.name(), 0, 1), &lookbacks, sizes.horizon, loss)?,
    };
    let head = (model == Model::Stepwise || !encoder.is_empty()).then(|| HeadSpec::new(job.history, encoder.clone()));
    let student = settings.learner == Learner::Dsof && settings.adjust(Rates::default())?.student;
    let shape = Shape { lookback, horizon: sizes.horizon, channels: job.history.tracks().len() };
    let spec = |architecture| Spec { architecture, shape, loss, head: head.clone(), student };
    let specs = architecture.variants(shape, job.history.is_aligned()).into_iter().map(spec).collect();
    Ok(Recipe::Network { specs, schedule })
}

/// The members of `auto`. Each joins where the data is long enough for it to earn its time.
fn automatic(job: Job<'_>, sizes: &Sizes, encoder: &Encoder) -> Result<Vec<MemberPlan>> {
    let rows = job.train.rows();
    let effort = job.settings.effort;
    let base = Settings { lookback: job.settings.lookback.map(|wanted| sizes.fitting(wanted)), ..Settings::default() };
    let mut plans = Vec::new();
    let mut add = |model: Model, settings: &Settings, prior: f32| {
        plans.push(MemberPlan { model, recipe: recipe(job, sizes, encoder, model, settings)?, prior });
        Ok::<_, Error>(())
    };
    let is_short = sizes.typical <= LONGEST_SHORT;
    let occasion = Occasion { inputs: Inputs { history: job.history, features: &encoder.known }, is_short };
    for &model in Model::ALL {
        if let Some(prior) = model.formula().and_then(|formula| formula.prior(&occasion)) {
            add(model, &base, prior)?;
        }
    }
    if sizes.horizon > LONGEST_TRAINED_HORIZON {
        return Ok(plans);
    }
    if sizes.typical >= sizes.horizon + 2 * SHORT_LOOKBACK && rows >= 4 * sizes.horizon + FEWEST_RIDGE_WINDOWS {
        add(Model::Ridge, &base, if is_short { SHORT_RIDGE_PRIOR } else { RIDGE_PRIOR })?;
    }
    if rows >= FEWEST_NETWORK_ROWS && sizes.typical >= sizes.horizon.max(SHORTEST_NETWORK_SERIES) {
        let networks = bounded((USUAL_NETWORKS * effort.sqrt()).round() as usize, NETWORKS);
        // A long horizon gives each window more to learn from, and more to compute.
        let batch = bounded(TARGETS_PER_STEP / sizes.horizon, BATCHES);
        let steps = (TARGETS_PER_EPOCH / (batch * sizes.horizon)).min(stepwise::STEPS);
        let settings = base.clone().with("batch", batch).with("steps", steps);
        // Every second network sees half as far back, and has the absolute loss, so that their errors differ.
        let lookback = base.lookback.or(Some((sizes.stepwise_lookback() / 2).max(SHORTEST_LOOKBACK)));
        let other = Settings { lookback, ..settings.clone() }.with("loss", "absolute");
        for settings in [settings, other].iter().cycle().take(networks) {
            add(Model::Stepwise, settings, NETWORKS_PRIOR / networks as f32)?;
        }
    }
    // Without known covariates they add nothing to the networks. They learn medians, which the squared loss cannot use.
    let suits_trees = !encoder.known.is_empty() && job.loss == Loss::Absolute;
    if suits_trees && rows >= FEWEST_NETWORK_ROWS && sizes.typical >= (sizes.horizon / 2).max(SHORTEST_NETWORK_SERIES) {
        add(Model::Trees, &base, TREES_PRIOR)?;
    }
    Ok(plans)
}
