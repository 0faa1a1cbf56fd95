//! Multi-head self-attention in f32, a few tokens of one head at a time so that the scores stay in the nearest cache.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::Exp;

use super::linear::{TILE_ROWS, largest};
use super::weights::{HEAD_WIDTH, HEADS, MAX_TOKENS};
use super::{DIMENSIONS, Vector};

/// Lower scores count for nothing, and would give subnormal numbers, which are slow.
const LOWEST_SCORE: f32 = -40.0;

pub struct Attention<'a> {
    /// A multiple of `TILE_ROWS`. Each is replaced by what it attends to.
    pub queries: &'a mut [Vector],
    pub keys: &'a [Vector],
    pub values: &'a [Vector],
}

#[repr(align(64))]
struct Aligned<T>(T);

impl SimdOp for Attention<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let ops = isa.f32();
        let (tokens, step) = (self.keys.len(), 2 * ops.len());
        let padded = tokens.next_multiple_of(step);
        let mut keys = Aligned([0.0; HEAD_WIDTH * MAX_TOKENS]);
        let mut values = Aligned([[0.0; HEAD_WIDTH]; MAX_TOKENS]);
        let mut scores = Aligned([[0.0; MAX_TOKENS]; TILE_ROWS]);
        for head in (0..HEADS).map(|head| head * HEAD_WIDTH) {
            // Keys are turned on their side, in strips of `step` tokens.
            for (token, (key, value)) in self.keys.iter().zip(self.values).enumerate() {
                let strip = &mut keys.0[token / step * step * HEAD_WIDTH + token % step..];
                for feature in 0..HEAD_WIDTH {
                    strip[feature * step] = key[head + feature];
                }
                values.0[token].copy_from_slice(&value[head..][..HEAD_WIDTH]);
            }
            for queries in self.queries.as_chunks_mut::<TILE_ROWS>().0 {
                for first in (0..padded).step_by(step) {
                    let left = &queries.as_flattened()[head..];
                    let tile = multiply(isa, left, DIMENSIONS, &keys.0[first * HEAD_WIDTH..], step, HEAD_WIDTH);
                    for (scores, [low, high]) in scores.0.iter_mut().zip(tile) {
                        ops.store(low, &mut scores[first..]);
                        ops.store(high, &mut scores[first + ops.len()..]);
                    }
                }
                let mut totals = [0.0; TILE_ROWS];
                for (scores, total) in scores.0.iter_mut().zip(&mut totals) {
                    scores[tokens..padded].fill(f32::MIN);
                    *total = exponentiate(isa, &mut scores[..tokens.next_multiple_of(ops.len())]);
                }
                for first in (0..HEAD_WIDTH).step_by(step) {
                    let right = &values.0.as_flattened()[first..];
                    let tile = multiply(isa, scores.0.as_flattened(), MAX_TOKENS, right, HEAD_WIDTH, tokens);
                    for ((query, [low, high]), total) in queries.iter_mut().zip(tile).zip(totals) {
                        let share = ops.splat(total.recip());
                        ops.store(ops.mul(low, share), &mut query[head + first..]);
                        ops.store(ops.mul(high, share), &mut query[head + first + ops.len()..]);
                    }
                }
            }
        }
    }
}

/// `TILE_ROWS` rows of `left` times two vectors' width of `right`. A stride is the distance between rows.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "plain counted loops unroll even in unoptimised test builds")]
fn multiply<I: Isa>(
    isa: I,
    left: &[f32],
    left_stride: usize,
    right: &[f32],
    right_stride: usize,
    depth: usize,
) -> [[I::F32; 2]; TILE_ROWS] {
    let ops = isa.f32();
    assert!((TILE_ROWS - 1) * left_stride + depth <= left.len());
    assert!((depth - 1) * right_stride + 2 * ops.len() <= right.len());
    let mut sums = [[ops.zero(); 2]; TILE_ROWS];
    for step in 0..depth {
        // SAFETY: the assertions cover the last element read from either side.
        unsafe {
            let right = right.as_ptr().add(step * right_stride);
            let (low, high) = (ops.load_ptr(right), ops.load_ptr(right.add(ops.len())));
            for row in 0..TILE_ROWS {
                let factor = ops.splat(*left.as_ptr().add(row * left_stride + step));
                sums[row] = [ops.mul_add(factor, low, sums[row][0]), ops.mul_add(factor, high, sums[row][1])];
            }
        }
    }
    sums
}

/// Softmax of the scaled scores, except for the division by the total, which is returned.
#[inline(always)]
fn exponentiate<I: Isa>(isa: I, scores: &mut [f32]) -> f32 {
    let ops = isa.f32();
    let mut highest = ops.splat(f32::MIN);
    for scores in scores.chunks_exact(ops.len()) {
        highest = ops.max(highest, ops.load(scores));
    }
    let scale = (HEAD_WIDTH as f32).sqrt().recip();
    let (shift, scale) = (ops.splat(-largest::<I>(highest) * scale), ops.splat(scale));
    let mut total = ops.zero();
    for scores in scores.chunks_exact_mut(ops.len()) {
        let score = ops.max(ops.mul_add(ops.load(scores), scale, shift), ops.splat(LOWEST_SCORE));
        let weight = Exp::apply(isa, score);
        ops.store(weight, scores);
        total = ops.add(total, weight);
    }
    ops.sum(total)
}
