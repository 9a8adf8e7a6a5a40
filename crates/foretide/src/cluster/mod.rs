//! One model for a panel that is spread over machines, in parts that each hold whole series.
//!
//! The caller moves the data; this module does the rest. All that travels between machines is small and serialisable.
//!
//! 1. Each part takes a [`Census`]. Merged, it [picks](Census::last_ticket) a bounded sample of whole series.
//! 2. [`Plan::new`] trains the networks on that sample.
//! 3. Each part gives its [`Tally`] of ridge sums. Merged, they turn the plan into a [`Global`] model.
//! 4. Each part is [forecast or backtested](Global::run) with that model.
//!
//! ```
//! use foretide::cluster::{Goal, Plan, Tally};
//! use foretide::{Model, Panel, Settings};
//!
//! let Panel { layout, series } = Panel::example();
//! let parts = Vec::from_iter(series.into_iter().map(|one| Panel { layout: layout.clone(), series: vec![one] }));
//!
//! let settings = Settings { horizon: Some(24), model: Model::Ridge, ..Settings::default() };
//! let plan = Plan::new(&parts[0], 3, &settings, Goal::Forecast { levels: vec![80.0] }, &())?;
//! let tally = parts.iter().map(|part| plan.tally(part)).fold(Tally::default(), Tally::merge);
//! let model = plan.settle(&tally);
//! assert_eq!(model.run(&parts[2], &())?.rows(), 24);
//! # Ok::<(), foretide::Error>(())
//! ```

mod census;
mod schema;
mod stage;

use foretide_data::Layout;
use foretide_data::setting::TIME;
use serde::{Deserialize, Serialize};

pub use census::{Census, tickets};

use crate::backtest::Replay;
use crate::checks::refusal;
use crate::observer::Hushed;
use crate::ridge::Merged;
use crate::validation::contenders;
use crate::{Folds, Forecast, Forecaster, Observer, Origin, Panel, Request, Result, Settings, Table};
use stage::{Stage, separable};

/// What to do with each part.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Goal {
    /// Forecast after each series' last row.
    Forecast {
        /// Levels of the intervals, in percent.
        levels: Vec<f64>,
    },
    /// The same with quantiles, means, totals or paths.
    Request(Request),
    /// Forecast each series' last blocks.
    Backtest(Folds),
}

impl Goal {
    /// Checks all that can be checked without data. [`Plan::new`] does so too.
    ///
    /// # Errors
    /// If a level or setting is wrong, or a model would mix series.
    pub fn check(&self, settings: &Settings) -> Result<()> {
        self.models(settings).map(drop)
    }

    fn models(&self, settings: &Settings) -> Result<Vec<Settings>> {
        if !settings.totals.is_empty() {
            return Err(refusal("a part of a panel has no totals; forecast the means, and add those up".into()));
        }
        let (all, asked) = match self {
            Self::Backtest(folds) => folds.check(settings).and_then(|()| contenders(settings, &folds.models))?,
            Self::Request(request) if request.origin != Origin::Own => {
                return Err(refusal("on a cluster, each series is forecast after its own last row".into()));
            }
            _ => self.request().checked().and_then(|_| contenders(settings, &[]))?,
        };
        all.into_iter().take(asked).map(separable).collect()
    }

    fn request(&self) -> Request {
        match self {
            Self::Forecast { levels } => Request::levels(levels),
            Self::Request(request) => request.clone(),
            Self::Backtest(folds) => folds.request(),
        }
    }

    /// The rows that are known at a moment.
    fn before(&self, panel: &Panel, horizon: usize, moment: i64) -> Panel {
        match self {
            Self::Forecast { .. } | Self::Request(_) => panel.clone(),
            Self::Backtest(folds) => {
                Replay::new(panel, horizon, folds, &[]).expect("the sample had the same calendar").before(moment)
            }
        }
    }
}

/// Models that are trained on a sample, and wait for the ridge sums of every part.
#[derive(Clone)]
pub struct Plan {
    layout: Layout,
    goal: Goal,
    horizon: usize,
    /// Each model's settings, and its fits in order of time. Only a backtest may have several.
    models: Vec<(Settings, Vec<Stage>)>,
}

/// The ridge sums of some parts, for one plan.
#[derive(Clone, Default)]
pub struct Tally(Vec<Vec<Merged>>);

impl Tally {
    /// The sums of both.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        self.0.resize(self.0.len().max(other.0.len()), Vec::new());
        for (ours, theirs) in self.0.iter_mut().zip(other.0) {
            ours.iter_mut().zip(&theirs).for_each(|(ours, theirs)| ours.merge(theirs));
            ours.extend(theirs.into_iter().skip(ours.len()));
        }
        self
    }
}

impl Plan {
    /// Trains on a `sample` of a panel that has so many `series` in all.
    ///
    /// # Errors
    /// As [`Goal::check`], and as [`Forecaster::fit`] or [`backtest`](crate::backtest) would on the sample.
    pub fn new(
        sample: &Panel,
        series: usize,
        settings: &Settings,
        goal: Goal,
        observer: &dyn Observer,
    ) -> Result<Self> {
        if !sample.layout.has_time_column() {
            return Err(refusal(format!("rows on a cluster have no order; name their time column with {TIME}")));
        }
        let gap = if let Goal::Backtest(folds) = &goal { folds.gap } else { 0 };
        let horizon = settings.horizon_on(&sample.layout.calendar) + gap;
        let all = goal.models(&Settings { horizon: Some(horizon), ..settings.clone() })?;
        let moments = match &goal {
            Goal::Forecast { .. } | Goal::Request(_) => vec![i64::MAX],
            Goal::Backtest(folds) => {
                let replay = Replay::new(sample, horizon, folds, &[])?;
                replay.check(&Hushed(observer)).map(|()| replay.fits())?
            }
        };
        let mut models = Vec::new();
        for settings in all {
            let train = |&at: &i64| Stage::train(goal.before(sample, horizon, at), at, series, &settings, observer);
            let stages = moments.iter().map(train).collect::<Result<_>>()?;
            models.push((settings, stages));
        }
        Ok(Self { layout: sample.layout.clone(), goal, horizon, models })
    }

    /// How the sample was understood. [`Layout::part`] reads each part the same way.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The sums of one part.
    pub fn tally(&self, part: &Panel) -> Tally {
        let stages = self.models.iter().flat_map(|(_, stages)| stages);
        Tally(stages.map(|stage| stage.tally(self.goal.before(part, self.horizon, stage.moment))).collect())
    }

    /// Chooses and solves each ridge from the merged tally of all parts, those of the sample among them.
    pub fn settle(mut self, tally: &Tally) -> Global {
        let stages = self.models.iter_mut().flat_map(|(_, stages)| stages);
        stages.zip(&tally.0).for_each(|(stage, sums)| stage.shared.settle(sums));
        Global(self)
    }
}

/// The models that every part shares.
#[derive(Clone)]
pub struct Global(Plan);

impl Global {
    /// As [`Plan::layout`].
    pub fn layout(&self) -> &Layout {
        self.0.layout()
    }

    /// One part's rows of the forecast or backtest table. A part with no series gives the columns alone.
    ///
    /// The members are weighted, and the intervals calibrated, on this part's own held-back rows. In a backtest they
    /// learn from its later rows, and a cutoff before any of the sample's gets a model fitted on this part alone.
    ///
    /// # Errors
    /// As [`Forecaster::forecast`], or if the observer cancels.
    pub fn run(&self, part: &Panel, observer: &dyn Observer) -> Result<Table> {
        let Plan { goal, horizon, models, .. } = &self.0;
        let Goal::Backtest(folds) = goal else {
            let (settings, stages) = &models[0];
            return match stages[0].forecaster(part.clone(), observer)? {
                Some(model) => model.forecast_with(&goal.request())?.table(),
                None => self.nothing(settings)?.table(),
            };
        };
        let replay = Replay::new(part, *horizon, folds, &[])?;
        let own_fits = replay.fits();
        let run = |(settings, stages): &(Settings, Vec<Stage>)| {
            if own_fits.is_empty() {
                return self.nothing(settings);
            }
            let early = own_fits.iter().copied().filter(|&moment| moment < stages[0].moment);
            let fits: Vec<i64> = early.chain(stages.iter().map(|stage| stage.moment)).collect();
            let fit = |rows, moment, observer: &dyn Observer| match stages.iter().rfind(|at| at.moment <= moment) {
                Some(stage) => Ok(stage.forecaster(rows, observer)?.expect("a window has a value before it")),
                None => Forecaster::fit(rows, settings, observer),
            };
            Ok(replay.run(&fits, &fit, observer)?.0)
        };
        replay.beside_actuals(models.iter().map(run).collect::<Result<_>>()?, models.len(), 1)?.table()
    }

    fn nothing(&self, settings: &Settings) -> Result<Forecast> {
        Ok(Forecast::empty(&self.0.layout, settings.model.name(), self.0.horizon, &self.0.goal.request().checked()?))
    }
}
