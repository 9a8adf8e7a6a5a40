//! A stream on the dashboard.

use foretide_report::charts::Block;
use foretide_report::{ForecastPlot, LEVELS, learning_blocks};

use super::{ForecastQuery, SeriesQuery, Stream};
use crate::problem::Result;

const MOST_CHARTS: usize = 6;

impl Stream {
    /// A chart for each of the first series that match `search`.
    pub(crate) fn forecast_blocks(&self, search: Option<String>) -> Result<Vec<Block>> {
        let model = self.model()?;
        let id = self.series_names(&SeriesQuery { search, limit: Some(MOST_CHARTS) });
        if id.is_empty() {
            return Ok(vec![Block::Note("No series matches.".into())]);
        }
        let rows = self.select(&id)?;
        let forecast = self.forecast(&ForecastQuery { id, level: LEVELS.to_vec(), ..ForecastQuery::default() })?;
        let plot = ForecastPlot::new(&forecast, rows);
        let shown = forecast.origins().len();
        let all = model.series().len();
        let mut blocks = vec![Block::Row((0..shown).map(|index| Block::Chart(plot.chart(index))).collect())];
        blocks.extend((shown < all).then(|| Block::Note(format!("{shown} of {all} series; search for others."))));
        blocks.push(Block::Note(format!("Model: {}.", model.summary())));
        blocks.extend(self.fault.iter().map(|fault| Block::Note(format!("The latest fit failed: {fault}."))));
        Ok(blocks)
    }

    pub(crate) fn scoreboard_blocks(&self) -> Vec<Block> {
        let Some(model) = &self.model else { return Vec::new() };
        let (charts, others) =
            learning_blocks(&model.learning()).into_iter().partition(|block| matches!(block, Block::Chart(_)));
        [vec![Block::Heading("Does learning help?".into())], others, vec![Block::Row(charts)]].concat()
    }
}
