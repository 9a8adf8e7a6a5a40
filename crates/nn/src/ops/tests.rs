use std::sync::Arc;

use crate::{Backprop, Heads, Matrix, Offsets, Tape, Var, Weights, Workspace, check_gradients};

fn wave(tape: &mut Tape<'_>, rows: usize, cols: usize) -> Var {
    tape.fill(rows, cols, |_, out| out.iter_mut().enumerate().for_each(|(i, x)| *x = (i as f32 * 0.7).sin()))
}

fn random(shapes: &[(usize, usize)]) -> Weights {
    let mut weights = Weights::new(7);
    shapes.iter().enumerate().for_each(|(i, &shape)| _ = weights.uniform(&format!("input {i}"), shape, 1.0));
    weights
}

fn inputs(weights: &Weights, tape: &mut Tape<'_>) -> Vec<Var> {
    weights.params().map(|(_, param)| tape.param(param)).collect()
}

/// Checks `op` in the first stage of a pass, feeding three chunks, and in the second.
#[track_caller]
fn check(shapes: &[(usize, usize)], op: impl Fn(&mut Tape<'_>, &[Var]) -> Var + Sync) {
    let weights = random(shapes);
    let apply = |tape: &mut Tape<'_>| {
        let inputs = inputs(&weights, tape);
        op(tape, &inputs)
    };
    let score = |tape: &mut Tape<'_>, out: Var| {
        let target = wave(tape, out.rows(), out.cols());
        tape.squared_error(out, target, 0.1)
    };
    let first = |w: &[f32], b: &mut Backprop| b.run(w, 3, |t| vec![apply(t)], 3, |t, derived, _| score(t, derived[0]));
    check_gradients(&weights, first).unwrap();
    let second = |tape: &mut Tape<'_>, _: &[Var], _| {
        let out = apply(tape);
        score(tape, out)
    };
    check_gradients(&weights, |w, b| b.run(w, 3, |_| vec![], 2, second)).unwrap();
}

#[test]
fn products_have_the_right_gradients() {
    for (m, k, n) in [(3, 5, 2), (70, 19, 33), (7, 7, 100)] {
        check(&[(m, k), (k, n), (m, 4), (4, n), (1, n)], |t, x| {
            let hidden = t.gelu(x[0]);
            t.sum_of_products(&[(hidden, x[1]), (x[2], x[3])], Some(x[4]))
        });
        check(&[(m, k), (n, k)], |t, x| t.product_with_transpose(x[0], x[1]));
    }
    let entry = |i: usize, j: usize| if i.abs_diff(j) <= 3 { (i + 2 * j) as f32 / 200.0 } else { 0.0 };
    let bands = [Matrix::from_fn(70, 70, entry), Matrix::from_fn(70, 70, |i, j| entry(j, i))].map(Arc::new);
    check(&[(3, 70)], |t, x| {
        let (band, transposed) = (t.constant(&bands[0]), t.constant(&bands[1]));
        let (fast, plain) = (t.banded_product(x[0], band, transposed, 3), t.product(x[0], band));
        assert!(t.value(fast).iter().zip(t.value(plain)).all(|(a, b)| (a - b).abs() < 1e-5));
        fast
    });
}

#[test]
fn entrywise_operations_have_the_right_gradients() {
    let two = [(5, 18), (5, 18)];
    check(&two, |t, x| t.subtract(x[0], x[1]));
    check(&two, |t, x| t.multiply_entries(x[0], x[1]));
    check(&two, |t, x| {
        let shared = t.add(x[0], x[1]);
        t.add_gelu(shared, shared)
    });
    check(&[(6, 5), (2, 5)], |t, x| t.add_tiled(x[0], x[1]));
    check(&[(6, 5), (3, 2)], |t, x| t.relu_spread(x[0], x[1]));
    check(&two[..1], |t, x| t.relu(x[0]));
    check(&two[..1], |t, x| t.map(x[0], |x| [x.sin(), x.cos()]));
    check(&two[..1], |t, x| {
        let silu = t.silu(x[0]);
        assert!(t.value(x[0]).iter().zip(t.value(silu)).all(|(x, y)| (x / (1.0 + (-x).exp()) - y).abs() < 1e-6));
        silu
    });
    check(&[(5, 18), (5, 1)], |t, x| t.multiply_rows(x[0], x[1]));
    check(&[(5, 18), (1, 18)], |t, x| t.multiply_columns(x[0], x[1]));
    check(&two[..1], |t, x| t.dropout(x[0], 0.3));
    check(&two[..1], |t, x| {
        let factors = wave(t, 5, 1);
        t.scale_rows(x[0], factors, Some(factors))
    });
    check(&[(5, 18), (1, 18), (1, 18)], |t, x| t.layer_norm(x[0], x[1], x[2]));
}

#[test]
fn rearrangements_have_the_right_gradients() {
    check(&[(5, 18)], |t, x| t.columns(x[0], 3..9));
    check(&[(5, 18)], |t, x| t.transpose(x[0]));
    check(&[(5, 18)], |t, x| t.times_i(x[0]));
    check(&[(5, 18)], |t, x| t.gather(x[0], vec![4, 0, 4, 2]));
    check(&[(5, 18)], |t, x| t.gather(x[0], vec![None, Some(3), Some(3)]));
    check(&[(5, 3), (5, 4)], |t, x| t.join(x[0], x[1]));
    check(&[(2, 3), (5, 3)], |t, x| t.stack(x[0], x[1]));
}

#[test]
fn attention_follows_its_formula_and_has_the_right_gradients() {
    let cases = [Heads::within(5, 2), Heads::within(35, 4), Heads { queries: 3, keys: 19, count: 2 }];
    for (heads, is_causal) in cases.into_iter().flat_map(|heads| [(heads, false), (heads, true)]) {
        let shapes = [(2 * heads.queries, 8), (2 * heads.keys, 8), (2 * heads.keys, 8), (2, heads.keys)];
        let offsets = |x: &[Var]| if is_causal { Offsets::Causal } else { Offsets::ByKey(x[3]) };
        check(&shapes[..if is_causal { 3 } else { 4 }], |t, x| {
            let earlier = t.attention_scores(x[0], x[2], heads, offsets(x));
            let scores = t.attention_scores(x[0], x[1], heads, Offsets::Scores(earlier));
            t.attend(scores, x[2], heads)
        });
        let (weights, mut space) = (random(&shapes), Workspace::default());
        let mut tape = Tape::new(weights.values(), &mut space);
        let x = inputs(&weights, &mut tape);
        let scores = tape.attention_scores(x[0], x[1], heads, offsets(&x));
        let out = tape.attend(scores, x[2], heads);
        let ([q, k, v, biases], width) = ([0, 1, 2, 3].map(|i| tape.value(x[i])), 8 / heads.count);
        for (index, actual) in tape.value(out).iter().enumerate() {
            let (row, col) = (index / 8, index % 8);
            let seen = if is_causal { row % heads.queries + 1 } else { heads.keys };
            let keys = (0..seen).map(|token| row / heads.queries * heads.keys + token);
            let features = col - col % width..col - col % width + width;
            let score = |key: usize| features.clone().map(|f| q[row * 8 + f] * k[key * 8 + f]).sum::<f32>();
            let bias = |key: usize| if is_causal { 0.0 } else { biases[key] };
            let weight = |key: usize| ((score(key) + bias(key)) / (width as f32).sqrt()).exp();
            let sum: f32 = keys.clone().map(|key| weight(key) * v[key * 8 + col]).sum();
            assert!((actual - sum / keys.map(weight).sum::<f32>()).abs() < 1e-5);
        }
    }
}

#[test]
fn the_ridge_map_extends_a_line_and_has_the_right_gradients() {
    check(&[(12, 5), (4, 5), (1, 1)], |t, x| t.ridge_map(x[0], x[1], x[2]));
    check(&[(3, 20), (4, 20), (1, 1)], |t, x| t.ridge_map(x[0], x[1], x[2]));
    let mut space = Workspace::default();
    let mut tape = Tape::new(&[], &mut space);
    let (seen, unseen) = (tape.input(3, 2, &[1.0, 0.0, 1.0, 1.0, 1.0, 2.0]), tape.input(1, 2, &[1.0, 5.0]));
    let (penalty, targets) = (tape.input(1, 1, &[-20.0]), tape.input(1, 3, &[1.0, 3.0, 5.0]));
    let map = tape.ridge_map(seen, unseen, penalty);
    let predicted = tape.product(targets, map);
    assert!((tape.value(predicted)[0] - 11.0).abs() < 1e-4);
}

#[test]
fn the_checker_catches_a_missing_path() {
    let weights = random(&[(4, 4)]);
    let broken = |tape: &mut Tape<'_>, _: &[Var], _| {
        let (x, target) = (inputs(&weights, tape)[0], wave(tape, 4, 4));
        let out = tape.add(x, x.detach());
        tape.squared_error(out, target, 1.0)
    };
    assert!(check_gradients(&weights, |w, b| b.run(w, 0, |_| vec![], 1, broken)).is_err());
}
