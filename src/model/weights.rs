//! The shape that both models share, laid out as inference reads it. A prepared file is these bytes.

use bytemuck::{Pod, Zeroable};

use super::{DIMENSIONS, Vector};

/// Part of a prepared file's name. Raise it when this layout or `convert` changes.
pub const FORMAT: u32 = 1;

pub const MAX_TOKENS: usize = 256;
pub const HEADS: usize = 12;
pub const HEAD_WIDTH: usize = DIMENSIONS / HEADS;
pub const EXPANDED: usize = 4 * DIMENSIONS;
const LAYERS: usize = 6;
const WORDS: usize = 30_522;

/// Outputs whose weights are stored side by side.
pub const PANEL: usize = 16;
/// Inputs that one lane of an int8 dot product consumes.
pub const GROUP: usize = 4;

/// Every field before `word_scales` is a multiple of 64 bytes, so no vector load straddles cache lines.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Weights {
    pub layers: [Layer; LAYERS],
    pub positions: [Vector; MAX_TOKENS],
    pub segments: [Vector; 2],
    pub input_norm: Norm,
    /// All zero in the embedder.
    pub classifier: Classifier,
    pub words: [[i8; DIMENSIONS]; WORDS],
    pub word_scales: [f32; WORDS],
    pub classifier_bias: f32,
}

// SAFETY: `repr(C)` arrays of `i8` and `f32`, each a multiple of four bytes, have no padding and no invalid values.
unsafe impl Zeroable for Weights {}
// SAFETY: as above.
unsafe impl Pod for Weights {}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Layer {
    pub query: Linear<DIMENSIONS, DIMENSIONS>,
    pub key: Linear<DIMENSIONS, DIMENSIONS>,
    pub value: Linear<DIMENSIONS, DIMENSIONS>,
    pub merge: Linear<DIMENSIONS, DIMENSIONS>,
    pub attention_norm: Norm,
    pub expand: Linear<DIMENSIONS, EXPANDED>,
    pub contract: Linear<EXPANDED, DIMENSIONS>,
    pub output_norm: Norm,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Norm {
    pub scale: Vector,
    pub shift: Vector,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Classifier {
    pub pooler: [Vector; DIMENSIONS],
    pub pooler_bias: Vector,
    pub weights: Vector,
}

/// Weights in int8, with a scale for each output.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Linear<const INPUTS: usize, const OUTPUTS: usize> {
    /// In the order of [`group_start`].
    pub weights: [[i8; INPUTS]; OUTPUTS],
    pub scales: [f32; OUTPUTS],
    /// Of each output's int8 weights, to undo the inputs' offset.
    pub sums: [f32; OUTPUTS],
    pub biases: [f32; OUTPUTS],
}

/// A [`Linear`] of any size.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub inputs: usize,
    pub outputs: usize,
    pub weights: &'a [i8],
    pub scales: &'a [f32],
    pub sums: &'a [f32],
    pub biases: &'a [f32],
}

impl<const INPUTS: usize, const OUTPUTS: usize> Linear<INPUTS, OUTPUTS> {
    pub fn matrix(&self) -> Matrix<'_> {
        let Self { weights, scales, sums, biases } = self;
        Matrix { inputs: INPUTS, outputs: OUTPUTS, weights: weights.as_flattened(), scales, sums, biases }
    }
}

/// Where `output`'s weights for its `group`th four inputs lie: by panel, then group, then output.
#[inline(always)]
pub fn group_start(inputs: usize, output: usize, group: usize) -> usize {
    output / PANEL * PANEL * inputs + (group * PANEL + output % PANEL) * GROUP
}
