//! A learner of events, and the stream whose forecasts it may read.

mod settings;

use foretide::{Observer, Table};
use foretide_codec::{Document, encode, record};
use foretide_data::model_file::Kind;
use foretide_report::charts::Chart;
use foretide_report::loss_chart;
use serde::Serialize;
use utoipa::ToSchema;

pub(crate) use settings::{Feed, LearnerSettings};

use crate::batch::{Envelope, Receipt};
use crate::notes::worded;
use crate::problem::{Problem, Result};
use crate::resource::Resource;
use crate::schema::{Filed, migrate_model};

pub(crate) struct Learner {
    model: Filed<foretide_events::Learner>,
    feed: Option<Feed>,
}

record!(Learner { model: "model", feed: "feed" });
record!(Feed { stream: "stream", join: "join" });

/// A learner, as of its last acknowledged batch.
#[derive(Clone, Default, Serialize, ToSchema)]
pub(crate) struct LearnerStatus {
    pub name: String,
    /// The column that it predicts.
    pub label: Option<String>,
    /// `binary`, `classes` or `real`, once that is known.
    pub task: Option<String>,
    /// The columns that it learns from.
    pub features: Vec<String>,
    /// The cycles that it follows.
    pub periods: Vec<String>,
    /// The stream whose forecasts it reads.
    pub stream: Option<String>,
    /// The events learned.
    pub events: u64,
    pub scores: Option<LearnerScores>,
    /// Logged batches that a restart could not take. `/v1/set-aside` has them.
    pub set_aside: usize,
    /// Why it is out of service.
    pub error: Option<String>,
    #[serde(skip)]
    pub feed: Option<Feed>,
}

/// How well each event was predicted before it was learned.
#[derive(Clone, Serialize, ToSchema)]
pub(crate) struct LearnerScores {
    /// `log loss`, or `RMSE` for real labels.
    pub metric: String,
    pub loss: f64,
    /// The loss of the best constant prediction in hindsight.
    pub constant_loss: f64,
    /// For binary labels, the area under the ROC curve.
    pub auc: Option<f64>,
    /// For classes, how often the likeliest was right.
    pub accuracy: Option<f64>,
    /// The loss that it would have if it were refreshed only each midnight.
    pub stale_loss: Option<f64>,
    /// The features that give the label away by themselves.
    pub giveaways: Vec<String>,
}

impl Learner {
    pub(crate) fn new(settings: LearnerSettings) -> Result<Self> {
        let (settings, feed) = settings.split()?;
        feed.iter().try_for_each(|feed| feed.join.check(None))?;
        Ok(Self { model: Filed(foretide_events::Learner::new(settings)?), feed })
    }

    pub(crate) fn from_model(bytes: &[u8]) -> Result<Self> {
        Ok(Self { model: Filed(foretide_events::Learner::from_bytes(bytes)?), feed: None })
    }

    pub(crate) fn loss_chart(&self, name: &str) -> Option<Chart> {
        loss_chart(&format!(" of {name}"), &self.model)
    }

    /// The candidates with their predictions beside them.
    pub(crate) fn predict(&self, candidates: &Table) -> Result<Table> {
        Ok(self.model.predict(candidates)?.beside(candidates))
    }

    /// The same for the `top` candidates with the highest predictions, highest first. Equals keep their order.
    pub(crate) fn rank(&self, candidates: &Table, top: usize) -> Result<Table> {
        let predictions = self.model.predict(candidates)?;
        let no_order = || Problem::conflict("a label with classes gives no order; POST the candidates to /predict");
        let order = predictions.ranking().ok_or_else(no_order)?;
        Ok(predictions.beside(candidates).select(order.into_iter().take(top)))
    }
}

impl Resource for Learner {
    const KIND: &str = "learner";
    type Status = LearnerStatus;
    type Chores = ();

    fn take(&mut self, events: &Table, envelope: &Envelope, _: &dyn Observer) -> Result<Receipt> {
        self.model.learn_as_of(events, envelope.arrival().time)?;
        let warning = self.model.scores().and_then(|scores| scores.warning());
        Ok(Receipt { notes: warning.iter().map(worded).collect(), ..Receipt::default() })
    }

    fn counts_repeats(&self) -> bool {
        true
    }

    fn adjust(&mut self, wanted: Self, is_original: bool) -> Result<bool> {
        let settings = |learner: &Self| (encode(learner.model.settings()), encode(&learner.feed));
        if is_original || (wanted.model.scores().is_none() && settings(&wanted) == settings(self)) {
            return Ok(false);
        }
        Err(Problem::conflict("the learner exists with other settings; delete it first"))
    }

    fn status(name: &str, set_aside: usize, learner: std::result::Result<&Self, &Problem>) -> LearnerStatus {
        let blank = LearnerStatus { name: name.to_owned(), set_aside, ..LearnerStatus::default() };
        let Self { model, feed } = match learner {
            Ok(learner) => learner,
            Err(problem) => return LearnerStatus { error: Some(problem.error.clone()), ..blank },
        };
        let scores = model.scores();
        LearnerStatus {
            label: Some(model.settings().label.clone()),
            task: model.task().map(|task| task.to_string()),
            features: model.features().into_iter().map(String::from).collect(),
            periods: model.periods().iter().map(ToString::to_string).collect(),
            stream: feed.as_ref().map(|feed| feed.stream.clone()),
            events: scores.as_ref().map_or(0, |scores| scores.events),
            scores: scores.map(|scores| LearnerScores {
                metric: scores.metric.to_owned(),
                loss: scores.loss,
                constant_loss: scores.constant_loss,
                auc: scores.auc,
                accuracy: scores.accuracy,
                stale_loss: scores.stale.map(|stale| stale.loss),
                giveaways: scores.giveaways,
            }),
            feed: feed.clone(),
            ..blank
        }
    }

    fn export(&self) -> Result<Vec<u8>> {
        Ok(self.model.to_bytes()?)
    }

    fn migrate_format_1(learner: &mut Document<'_>) -> foretide_codec::Result<()> {
        learner.get("model").map(|model| migrate_model(model, Kind::Events))
    }
}
