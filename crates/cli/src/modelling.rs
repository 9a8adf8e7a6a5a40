//! The options that say what to fit.

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args};
use foretide::{Error, ErrorKind, Learner, Model, Point, Request, Result, Settings};
use serde_json::Value;

use crate::Global;

#[derive(Args)]
#[command(next_help_heading = "The model")]
pub(crate) struct Modelling {
    /// auto, lamee, deeptime, ridge, trees, dlinear, fits, patchtst, itransformer, fsnet, onenet, nstransformer, stepwise,
    /// chronos-2, ets, smoothing, regression, normals, tsb, naive or seasonal-naive; forecast and backtest take a comma
    /// list
    #[arg(long, value_name = "NAME", value_delimiter = ',', default_value = "auto")]
    pub model: Vec<Model>,
    /// Add a pretrained model to auto: chronos-2, which is downloaded once (480 MB), or a folder of its weights
    #[arg(long, value_name = "NAME|FOLDER")]
    pretrained: Option<String>,
    /// How it learns from new rows: auto, frozen, dsof, dgrad, tfcl or derpp
    #[arg(long, value_name = "NAME", default_value_t)]
    learner: Learner,
    /// Past steps that it reads [default: chosen from the data]
    #[arg(long, value_name = "N")]
    lookback: Option<usize>,
    /// Scales the work of fitting, from 0.01 to 100; more is slower and a little more accurate
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    effort: f32,
    /// Whether to mask values far outside a series' range, such as error codes, until they prove real
    #[arg(long, value_name = "on|off", default_value = "on", hide_possible_values = true)]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    mask: bool,
    /// The seasons in steps, such as 7,365, or 1 for none [default: from the calendar and the data]
    #[arg(long, value_name = "STEPS", value_delimiter = ',')]
    season: Vec<usize>,
    /// Regions whose public holidays may matter, such as US,DE-BY; those that recur in the data are found without it
    #[arg(long, value_name = "REGIONS", value_delimiter = ',')]
    holidays: Vec<String>,
    /// Also forecast these sums, so that all add up, such as all,State,State/Region
    #[arg(long, value_name = "LEVELS", value_delimiter = ',')]
    pub totals: Vec<String>,
    /// One of the model's own settings, such as layers=3; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting)]
    set: Vec<(String, Value)>,
}

#[derive(Args)]
pub(crate) struct Horizon {
    /// Steps to forecast [default: follows the calendar, such as 24 for hours and 12 for months]
    #[arg(short = 'H', long, value_name = "N")]
    pub horizon: Option<usize>,
}

#[derive(Args)]
pub(crate) struct Levels {
    /// Prediction intervals, in percent, such as 80,95
    #[arg(long, value_name = "PERCENTS", value_delimiter = ',')]
    pub level: Vec<f64>,
}

/// What is read from each forecast's distribution.
#[derive(Args)]
pub(crate) struct Statistics {
    #[command(flatten)]
    pub levels: Levels,
    /// Quantiles, such as 0.1,0.9
    #[arg(long, value_name = "SHARES", value_delimiter = ',', alias = "quantile")]
    quantiles: Vec<f64>,
    /// What the forecast's own column holds; auto is the mean for intermittent demand, and otherwise the median
    #[arg(long, value_name = "auto|median|mean", default_value_t)]
    point: Point,
    /// Give the totals from the first step through each, as over a lead time
    #[arg(long)]
    cumulative: bool,
}

impl Statistics {
    /// If it `draws`, there are intervals even when none were asked for.
    pub(crate) fn request(&self, draws: bool) -> Request {
        let levels = crate::plotting::levels(&self.levels.level, draws).to_vec();
        let point = self.point;
        let cumulative = self.cumulative;
        Request { levels, quantiles: self.quantiles.clone(), point, cumulative, ..Request::default() }
    }
}

fn setting(pair: &str) -> std::result::Result<(String, Value), &'static str> {
    let (key, value) = pair.split_once('=').ok_or("write it as KEY=VALUE")?;
    let value = match value.trim().to_lowercase().as_str() {
        "on" | "yes" => true.into(),
        "off" | "no" => false.into(),
        value => {
            value.parse::<Value>().or_else(|_| value.parse::<f64>().map(Value::from)).unwrap_or_else(|_| value.into())
        }
    };
    Ok((key.trim().to_lowercase().replace('-', "_"), value))
}

impl Modelling {
    /// The settings with the first model, unchecked.
    pub(crate) fn first(&self, horizon: &Horizon, global: &Global) -> Settings {
        Settings {
            horizon: horizon.horizon,
            model: self.model.first().copied().unwrap_or_default(),
            learner: self.learner,
            lookback: self.lookback,
            effort: self.effort,
            seed: global.seed,
            mask: self.mask,
            season: self.season.clone(),
            holidays: self.holidays.clone(),
            totals: self.totals.clone(),
            pretrained: self.pretrained.clone(),
            set: self.set.iter().cloned().collect(),
        }
    }

    /// The settings of the one model, checked before any data is read.
    pub(crate) fn settings(&self, horizon: &Horizon, global: &Global) -> Result<Settings> {
        if self.model.len() > 1 {
            return Err(Error::new(ErrorKind::Settings, "give one model; only forecast and backtest take several"));
        }
        let settings = self.first(horizon, global);
        settings.check().map(|()| settings)
    }
}
