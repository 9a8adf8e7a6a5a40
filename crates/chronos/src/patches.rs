//! From series to tokens, and from tokens back to quantiles.

use crate::attention::Circles;
use crate::config::SeriesConfig;
use crate::strips::Strips;
use crate::{Group, Variate};

/// A pass takes groups until it has this many tokens. That keeps a few threads busy, and its matrices in the L3 cache.
const TOKENS_PER_PASS: usize = 1024;
/// The deviation of a constant series.
const LEAST_DEVIATION: f64 = 1e-5;
/// A token has each of its steps' time, value and presence.
pub(crate) const FEATURES_PER_STEP: usize = 3;

/// Values enter the network as `asinh((value − mean) / deviation)`.
#[derive(Clone, Copy)]
struct Scale {
    mean: f64,
    deviation: f64,
}

impl Scale {
    fn of(past: &[f32]) -> Self {
        let values = past.iter().filter(|value| !value.is_nan()).map(|&value| f64::from(value));
        let count = values.clone().count() as f64;
        if count == 0.0 {
            return Self { mean: 0.0, deviation: 1.0 };
        }
        let mean = values.clone().sum::<f64>() / count;
        let deviation = (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
        Self { mean, deviation: if deviation > 0.0 { deviation } else { LEAST_DEVIATION } }
    }

    fn apply(self, value: f32) -> f32 {
        ((f64::from(value) - self.mean) / self.deviation).asinh() as f32
    }

    fn undo(self, scaled: f32) -> f32 {
        (f64::from(scaled).sinh() * self.deviation + self.mean) as f32
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Token {
    /// The numbers of its group and of its variate in the pass.
    group: usize,
    variate: usize,
    /// Its place in the sequence, where the separator has 0 and the horizon follows.
    pub(crate) position: isize,
    pub(crate) is_target: bool,
}

impl Token {
    pub(crate) fn is_separator(&self) -> bool {
        self.position == 0
    }

    pub(crate) fn is_ahead(&self) -> bool {
        self.position > 0
    }
}

/// Each token with the others of its variate.
pub(crate) fn along_time(tokens: &[Token]) -> Circles {
    Circles::by_key(tokens.iter().map(|token| token.variate))
}

/// Each token with those of its group at the same time.
pub(crate) fn across_groups(tokens: &[Token]) -> Circles {
    Circles::by_key(tokens.iter().map(|token| (token.group, token.position)))
}

/// The tokens of some groups, which go through the network together.
pub(crate) struct Pass<'a> {
    config: &'a SeriesConfig,
    horizon: usize,
    /// A patch of the past with no value would be masked in every attention, so it has no token.
    pub(crate) tokens: Vec<Token>,
    /// Those of each token in turn.
    features: Vec<f32>,
    target_scales: Vec<Scale>,
    /// Whether its groups have more than one variate. Either all have, or none.
    pub(crate) has_company: bool,
}

pub(crate) fn passes<'a>(
    config: &'a SeriesConfig,
    groups: &'a [Group],
    horizon: usize,
) -> impl Iterator<Item = Pass<'a>> {
    let has_company = |group: &Group| group.variates.len() > 1;
    let mut groups = groups.iter().filter(move |group| group.targets > 0 && horizon > 0).enumerate().peekable();
    std::iter::from_fn(move || {
        let (tokens, features, target_scales) = Default::default();
        let mut pass =
            Pass { config, horizon, tokens, features, target_scales, has_company: has_company(groups.peek()?.1) };
        while let Some((number, group)) =
            groups.next_if(|(_, group)| has_company(group) == pass.has_company && pass.has_room_for(group))
        {
            for (index, variate) in group.variates.iter().enumerate() {
                pass.push(number, variate, index < group.targets);
            }
        }
        Some(pass)
    })
}

impl Pass<'_> {
    fn patches_ahead(&self) -> usize {
        self.horizon.div_ceil(self.config.patch())
    }

    fn has_room_for(&self, group: &Group) -> bool {
        let tokens = |variate: &Variate| variate.past.len().div_ceil(self.config.patch()) + 1 + self.patches_ahead();
        self.tokens.is_empty()
            || self.tokens.len() + group.variates.iter().map(tokens).sum::<usize>() <= TOKENS_PER_PASS
    }

    fn push(&mut self, group: usize, Variate { past, future }: &Variate, is_target: bool) {
        let past = &past[past.len().saturating_sub(self.config.context_length)..];
        let future = &future[..future.len().min(self.horizon)];
        let scale = Scale::of(past);
        self.target_scales.extend(is_target.then_some(scale));
        let value = |step: isize| {
            let value =
                if step < 0 { past.iter().nth_back(step.unsigned_abs() - 1) } else { future.get(step as usize) };
            value.filter(|value| !value.is_nan()).map(|&value| scale.apply(value))
        };
        let variate = self.tokens.last().map_or(0, |token| token.variate + 1);
        let patch = self.config.patch() as isize;
        let mut values = Vec::new();
        for position in -(past.len().div_ceil(self.config.patch()) as isize)..=self.patches_ahead() as isize {
            let token = Token { group, variate, position, is_target };
            let first = (position - isize::from(token.is_ahead())) * patch;
            values.clear();
            values.extend((first..first + patch).map(value));
            if position >= 0 || values.iter().any(Option::is_some) {
                self.tokens.push(token);
                self.features.extend((first..first + patch).map(|step| step as f32 / self.config.time_encoding_scale));
                self.features.extend(values.iter().map(|value| value.unwrap_or(0.0)));
                self.features.extend(values.iter().map(|value| f32::from(value.is_some())));
            }
        }
    }

    pub(crate) fn features(&self) -> Strips {
        let per_token = FEATURES_PER_STEP * self.config.patch();
        let mut strips = Strips::new(per_token, self.tokens.len());
        for (token, features) in self.features.chunks_exact(per_token).enumerate() {
            strips.set_column(token, features.iter().copied());
        }
        strips
    }

    /// Each target's quantiles at each step, from the network's outputs for the patches ahead of the targets.
    pub(crate) fn read_out(&self, outputs: &Strips) -> Vec<Vec<f32>> {
        let patch = self.config.patch();
        let levels = self.config.quantiles.len();
        let read = |(target, scale): (usize, &Scale)| {
            let mut quantiles = vec![0.0; self.patches_ahead() * patch * levels];
            for (index, quantiles) in quantiles.chunks_exact_mut(patch * levels).enumerate() {
                // An output has a patch for each level.
                for (at, output) in outputs.column(target * self.patches_ahead() + index).enumerate() {
                    quantiles[at % patch * levels + at / patch] = scale.undo(output);
                }
            }
            quantiles.truncate(self.horizon * levels);
            quantiles
        };
        self.target_scales.iter().enumerate().map(read).collect()
    }
}
