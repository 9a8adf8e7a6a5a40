//! Medians and other summaries of values, of which some may be missing.

pub(super) fn present(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    values.into_iter().filter(|value| !value.is_nan()).collect()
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

pub(super) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let [lower, upper] = middles(&mut present(values));
    lower.midpoint(upper)
}
