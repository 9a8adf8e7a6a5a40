//! Numbers as pages carry them: whole multiples of a power of ten, each written as its difference from the one before.
//! That is short, and compresses well. `unpack` in `assets/common.js` reads it.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde::{Serialize, Serializer};

/// JavaScript's numbers hold this many digits exactly.
const DIGITS: f64 = 15.0;

#[derive(Serialize)]
struct Packed {
    /// Each value is a whole number over ten to this power.
    places: i32,
    /// `None` is a missing value.
    steps: Vec<Option<i64>>,
}

/// The least and the greatest of the finite values.
pub(crate) fn range(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values.filter(|value| value.is_finite()).map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// Packs with the fewest places that lose nothing, but with no more than `wanted`.
fn pack(values: &[f64], wanted: f64) -> Packed {
    let size = range(values.iter().map(|value| value.abs())).map_or(0.0, |(_, size)| size);
    let most = wanted.max(0.0).min(DIGITS - size.log10().ceil()).min(300.0) as i32;
    let is_exact = |&places: &i32| {
        let scale = 10_f64.powi(places);
        values.iter().all(|value| !value.is_finite() || (value * scale).round() / scale == *value)
    };
    let places = (0..most).find(is_exact).unwrap_or(most);
    let scale = 10_f64.powi(places);
    let mut last = 0;
    let step = |value: &f64| {
        let whole = value.is_finite().then(|| (value * scale).round() as i64)?;
        Some(whole - std::mem::replace(&mut last, whole))
    };
    Packed { places, steps: values.iter().map(step).collect() }
}

/// Keeps all that a position needs, down to the microsecond.
pub(crate) fn exact<S: Serializer>(values: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
    pack(values, DIGITS).serialize(serializer)
}

/// Keeps four digits of the values' range, and every digit before the point.
pub(crate) fn rounded<S: Serializer>(values: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
    let (low, high) = range(values.iter().copied()).unwrap_or_default();
    // A flat line may lie among others of a narrow range, so it keeps all its digits.
    pack(values, 3.0 - (high - low).log10().floor()).serialize(serializer)
}

/// Writes a table's cells with six digits, or with all that come before the point.
pub(crate) fn cells<S: Serializer>(values: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
    let shorten = |value: &f64| match value.abs() {
        1e5.. => value.round(),
        _ => format!("{value:.5e}").parse().unwrap_or(f64::NAN),
    };
    serializer.collect_seq(values.iter().map(shorten))
}

pub(crate) fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("writing to memory cannot fail")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn unpack(packed: serde_json::Value) -> Vec<f64> {
        let scale = 10_f64.powi(packed["places"].as_i64().unwrap() as i32);
        let mut sum = 0;
        let value = |step: &serde_json::Value| {
            sum += step.as_i64().unwrap_or(0);
            if step.is_null() { f64::NAN } else { sum as f64 / scale }
        };
        packed["steps"].as_array().unwrap().iter().map(value).collect()
    }

    #[test]
    fn times_and_prices_come_back_exactly() {
        let times = [1_700_000_000.25, 1_700_000_000.5, 1_700_003_600.0];
        assert_eq!(unpack(exact(&times, serde_json::value::Serializer).unwrap()), times);
        let prices = unpack(rounded(&[6779547060.56, f64::NAN, 6779547061.07], serde_json::value::Serializer).unwrap());
        assert!(prices[0] == 6779547060.56 && prices[1].is_nan() && prices[2] == 6779547061.07);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

        #[test]
        fn rounding_is_too_small_to_see(values in prop::collection::vec(-1.0..1.0, 2..20), power in -200..200) {
            let values: Vec<f64> = values.iter().map(|value: &f64| value * 10_f64.powi(power)).collect();
            let (low, high) = range(values.iter().copied()).unwrap();
            let back = unpack(rounded(&values, serde_json::value::Serializer).unwrap());
            prop_assert!(values.iter().zip(back).all(|(value, back)| (value - back).abs() <= (high - low) / 1999.0));
        }
    }
}
