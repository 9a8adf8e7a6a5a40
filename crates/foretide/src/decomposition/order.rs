//! Medians and other summaries of values, of which some may be missing.

/// A quantile of many values is taken from about this many.
const SAMPLE: usize = 512;

pub(super) fn present(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values = Vec::from_iter(values);
    values.retain(|value| !value.is_nan());
    values
}

/// An even sample of those that are present. Its stride is odd, so as not to fall in step with a day's hours.
pub(super) fn sample(values: impl ExactSizeIterator<Item = f64>) -> Vec<f64> {
    let stride = (values.len() / SAMPLE) | 1;
    present(values.step_by(stride))
}

/// NaN if there is no value.
pub(super) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let present = values.into_iter().filter(|value| !value.is_nan());
    let (sum, count) = present.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// The value that this share of them lie below. It reorders them, and is NaN if there are none.
pub(super) fn quantile(values: &mut [f64], share: f64) -> f64 {
    match values.len() {
        0 => f64::NAN,
        count => *values.select_nth_unstable_by((share * count as f64) as usize, f64::total_cmp).1,
    }
}

/// The two middle values, which are one if there is an odd number.
pub(super) fn middles(values: &mut [f64]) -> [f64; 2] {
    let upper = quantile(values, 0.5);
    match values.len() {
        count if count % 2 == 1 || count == 0 => [upper; 2],
        count => [values[..count / 2].iter().copied().fold(f64::MIN, f64::max), upper],
    }
}

/// The mean of some values without the `N` least and the `N` greatest. NaN if that leaves none.
pub(super) fn trimmed_mean<const N: usize>(values: impl Iterator<Item = f64>) -> f64 {
    let mut least = [f64::MAX; N];
    let mut greatest = [f64::MIN; N];
    let (mut sum, mut count) = (0.0, 0);
    values.for_each(|value| {
        least.iter_mut().fold(value, |value, held| if value < *held { std::mem::replace(held, value) } else { value });
        greatest
            .iter_mut()
            .fold(value, |value, held| if value > *held { std::mem::replace(held, value) } else { value });
        sum += value;
        count += 1;
    });
    if count > 2 * N { (sum - least.iter().chain(&greatest).sum::<f64>()) / (count - 2 * N) as f64 } else { f64::NAN }
}

pub(super) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let [lower, upper] = middles(&mut present(values));
    lower.midpoint(upper)
}
