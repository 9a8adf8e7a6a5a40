//! The sizes in `config.json`.

use std::path::Path;

use foretide_data::Result;
use serde::Deserialize;

use crate::unfit;

/// No size of a real model comes near this, and below it no product of two overflows.
const LARGEST: usize = 1 << 15;

#[derive(Deserialize)]
pub(crate) struct Config {
    #[serde(rename = "chronos_config")]
    pub(crate) series: SeriesConfig,
    #[serde(rename = "d_model")]
    pub(crate) width: usize,
    #[serde(rename = "d_ff")]
    pub(crate) hidden_width: usize,
    #[serde(rename = "d_kv")]
    pub(crate) head_width: usize,
    #[serde(rename = "num_heads")]
    pub(crate) heads: usize,
    #[serde(rename = "num_layers")]
    pub(crate) blocks: usize,
    #[serde(rename = "layer_norm_epsilon")]
    pub(crate) epsilon: f32,
    pub(crate) rope_theta: f32,
    feed_forward_proj: String,
}

/// How series become tokens, and tokens quantiles.
#[derive(Deserialize)]
pub(crate) struct SeriesConfig {
    pub(crate) context_length: usize,
    input_patch_size: usize,
    input_patch_stride: usize,
    output_patch_size: usize,
    max_output_patches: usize,
    pub(crate) quantiles: Vec<f32>,
    pub(crate) time_encoding_scale: f32,
    use_arcsinh: bool,
    use_reg_token: bool,
}

impl SeriesConfig {
    /// The steps in a token.
    pub(crate) fn patch(&self) -> usize {
        self.input_patch_size
    }

    /// The most steps that one pass forecasts.
    pub(crate) fn reach(&self) -> usize {
        self.max_output_patches * self.patch()
    }
}

impl Config {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read(path).map_err(|cause| unfit(path, cause))?;
        let config: Self = serde_json::from_slice(&text).map_err(|cause| unfit(path, cause))?;
        if config.is_supported() { Ok(config) } else { Err(unfit(path, "it describes another design")) }
    }

    /// The width of all heads together.
    pub(crate) fn attention_width(&self) -> usize {
        self.heads * self.head_width
    }

    fn is_supported(&self) -> bool {
        let series = &self.series;
        let network_sizes = [self.width, self.hidden_width, self.head_width, self.heads, self.blocks];
        let series_sizes = [series.context_length, series.patch(), series.max_output_patches, series.quantiles.len()];
        let levels = [&[0.0], &series.quantiles[..], &[1.0]].concat();
        network_sizes.iter().chain(&series_sizes).all(|size| (1..=LARGEST).contains(size))
            && self.head_width.is_multiple_of(2)
            && self.feed_forward_proj == "relu"
            && [series.input_patch_stride, series.output_patch_size] == [series.patch(); 2]
            && series.use_arcsinh
            && series.use_reg_token
            && levels.is_sorted_by(|low, high| low < high)
            && [0.1, 0.5, 0.9].iter().all(|level| levels.contains(level))
    }
}
