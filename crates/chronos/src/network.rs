//! The encoder: blocks of time attention, group attention and a feed-forward layer, each added to its input.

use foretide_data::Result;
use foretide_nn::Write;
use rayon::prelude::*;

use crate::Precision;
use crate::attention::{Circles, Gathered, Rotation};
use crate::config::Config;
use crate::layers::{FeedForward, Norm, PatchEmbedding, Projection, Scratch};
use crate::patches::{FEATURES_PER_STEP, Pass, Token, across_groups, along_time};
use crate::strips::Strips;
use crate::weights::Weights;

/// The table of embeddings has a row for padding, and then one for the separator.
const EMBEDDINGS: usize = 2;

struct Attention {
    norm: Norm,
    /// To the queries, keys and values.
    inward: Projection,
    outward: Projection,
}

struct Block {
    time: Attention,
    group: Attention,
    /// A token alone in its group attends only to itself, which makes the whole attention one matrix.
    alone: Projection,
    feed_forward: FeedForward,
}

pub(crate) struct Network {
    embedding: PatchEmbedding,
    separator: Vec<f32>,
    blocks: Vec<Block>,
    norm: Norm,
    head: PatchEmbedding,
}

impl Block {
    fn new(config: &Config, weights: &Weights, number: usize, precision: Precision) -> Result<Self> {
        let layer = |index: usize| format!("encoder.block.{number}.layer.{index}");
        let matrix = |index: usize, part: &str, rows, cols| {
            weights.matrix(&format!("{}.self_attention.{part}.weight", layer(index)), rows, cols)
        };
        let inward = |index, part| matrix(index, part, config.attention_width(), config.width);
        let outward = |index| matrix(index, "o", config.width, config.attention_width());
        let attention = |index: usize| -> Result<Attention> {
            Ok(Attention {
                norm: Norm::new(config, weights, &format!("{}.layer_norm", layer(index)))?,
                inward: Projection::new(vec![inward(index, "q")?, inward(index, "k")?, inward(index, "v")?], precision),
                outward: Projection::new(vec![outward(index)?], precision),
            })
        };
        Ok(Self {
            time: attention(0)?,
            group: attention(1)?,
            alone: Projection::folded(&inward(1, "v")?, &outward(1)?, precision),
            feed_forward: FeedForward::new(config, weights, &layer(2), precision)?,
        })
    }
}

impl Network {
    pub(crate) fn new(config: &Config, weights: &Weights, precision: Precision) -> Result<Self> {
        let patch = config.series.patch();
        let patching = |name, sizes, precision| PatchEmbedding::new(config, weights, name, sizes, precision);
        let blocks = (0..config.blocks).into_par_iter().map(|number| Block::new(config, weights, number, precision));
        Ok(Self {
            embedding: patching("input_patch_embedding", [FEATURES_PER_STEP * patch, config.width], precision)?,
            separator: weights.matrix("shared.weight", EMBEDDINGS, config.width)?.values()[config.width..].to_vec(),
            blocks: blocks.collect::<Result<_>>()?,
            norm: Norm::new(config, weights, "encoder.final_layer_norm")?,
            // Few tokens reach it, and its rounding would show directly.
            head: patching(
                "output_patch_embedding",
                [config.width, config.series.quantiles.len() * patch],
                Precision::F32,
            )?,
        })
    }

    /// The outputs for the patches ahead of the targets.
    pub(crate) fn forward(&self, config: &Config, pass: &Pass<'_>) -> Strips {
        let mut state = State::new(config, pass.tokens.clone(), self.embed(config, pass));
        let along_time = along_time(&pass.tokens);
        let rotation = Rotation::new(config, &Vec::from_iter(pass.tokens.iter().map(|token| token.position)));
        for (number, block) in self.blocks.iter().enumerate() {
            state.attend(&block.time, &along_time, Some(&rotation));
            if number + 1 == self.blocks.len() {
                // Nothing reads the past after the last time attention.
                state = state.select(Token::is_ahead);
            }
            if pass.has_company {
                state.absorb(&block.time, |_, _| {});
                state.attend(&block.group, &across_groups(&state.tokens), None);
                state.absorb(&block.group, |x, scratch| block.feed_forward.apply(x, scratch));
            } else {
                state.absorb(&block.time, |x, scratch| {
                    block.group.norm.add_projection(x, &block.alone, scratch);
                    block.feed_forward.apply(x, scratch);
                });
            }
        }
        self.read_out(config, &state.select(|token| token.is_target))
    }

    fn embed(&self, config: &Config, pass: &Pass<'_>) -> Strips {
        let mut x = Strips::new(config.width, pass.tokens.len());
        let features = pass.features();
        let embed = |scratch: &mut Scratch, (features, x)| self.embedding.apply(features, x, scratch);
        in_strips(config, features.width, features.each().zip(x.each_mut()), embed);
        for (index, _) in pass.tokens.iter().enumerate().filter(|(_, token)| token.is_separator()) {
            x.set_column(index, self.separator.iter().copied());
        }
        x
    }

    fn read_out(&self, config: &Config, State { tokens, x, .. }: &State<'_>) -> Strips {
        let mut outputs = Strips::new(self.head.outputs(), tokens.len());
        in_strips(config, x.width, x.each().zip(outputs.each_mut()), |scratch, (x, out)| {
            self.head.apply(self.norm.apply(x, &mut vec![0.0; x.len()]), out, scratch);
        });
        outputs
    }
}

/// Runs `work` on each strip of this width, across threads.
fn in_strips<T: Send>(
    config: &Config,
    width: usize,
    strips: impl IndexedParallelIterator<Item = T>,
    work: impl Fn(&mut Scratch, T) + Send + Sync,
) {
    let per_thread = strips.len() / rayon::current_num_threads();
    strips.with_min_len(per_thread).for_each_init(|| Scratch::new(config, width), work);
}

/// The tokens on their way through the blocks.
struct State<'a> {
    config: &'a Config,
    tokens: Vec<Token>,
    x: Strips,
    projected: Strips,
    gathered: Gathered,
}

impl<'a> State<'a> {
    fn new(config: &'a Config, tokens: Vec<Token>, x: Strips) -> Self {
        let projected = Strips::new(3 * config.attention_width(), tokens.len());
        let gathered = Gathered::new(config.attention_width(), tokens.len());
        Self { config, tokens, x, projected, gathered }
    }

    fn select(&self, is_kept: impl Fn(&Token) -> bool) -> Self {
        let kept = Vec::from_iter((0..self.tokens.len()).filter(|&index| is_kept(&self.tokens[index])));
        let tokens = kept.iter().map(|&index| self.tokens[index]).collect();
        Self { gathered: self.gathered.select(&kept), ..Self::new(self.config, tokens, self.x.select(&kept)) }
    }

    fn attend(&mut self, attention: &Attention, circles: &Circles, rotation: Option<&Rotation>) {
        in_strips(self.config, self.x.width, self.x.each().zip(self.projected.each_mut()), |scratch, (x, out)| {
            attention.norm.project(x, &attention.inward, out, scratch);
        });
        self.gathered.attend(&self.projected, self.config.head_width, circles, rotation);
    }

    /// Adds what the attention has gathered, and `then` goes on with each strip.
    fn absorb(&mut self, attention: &Attention, then: impl Fn(&mut [f32], &mut Scratch) + Sync) {
        let width = self.x.width;
        in_strips(self.config, width, self.x.each_mut().enumerate(), |scratch, (strip, x)| {
            let gathered = scratch.input(self.config.attention_width());
            self.gathered.read_strip(strip, gathered);
            attention.outward.apply(x, gathered, width, Write::Add);
            then(x, scratch);
        });
    }
}
