//! The int8 multiplication on x86-64, straight from the mapped weights and with no packing of the inputs.

use std::arch::x86_64::*;

use rten_simd::Isa;
use rten_simd::isa::{Avx2Isa, Avx512Isa};

use super::linear::{Product, TILE_ROWS};
use super::weights::{GROUP, PANEL};

const LINE: usize = PANEL * GROUP;

/// Made only for a CPU that has them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Instructions(Set);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Set {
    Avx2,
    Avx512Vnni,
}

impl Instructions {
    /// Slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let avx2 = Avx2Isa::new().is_some() && is_x86_feature_detected!("fma");
        let vnni = Avx512Isa::new().is_some() && is_x86_feature_detected!("avx512vnni");
        [avx2.then_some(Set::Avx2), vnni.then_some(Set::Avx512Vnni)].into_iter().flatten().map(Self)
    }

    pub fn may_saturate(self) -> bool {
        self.0 == Set::Avx2
    }

    pub fn multiply(self, product: Product) {
        // SAFETY: `available` found these instructions.
        unsafe {
            match self.0 {
                Set::Avx2 => with_avx2(product),
                Set::Avx512Vnni => with_vnni(product),
            }
        }
    }
}

#[target_feature(enable = "avx2,fma")]
unsafe fn with_avx2(product: Product) {
    // SAFETY: this function's features cover `__m256i`'s.
    unsafe { multiply::<__m256i, 2>(Avx2Isa::new().expect("the CPU has AVX2"), product) }
}

#[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,avx512vnni")]
unsafe fn with_vnni(product: Product) {
    // SAFETY: this function's features cover `__m512i`'s.
    unsafe { multiply::<__m512i, 4>(Avx512Isa::new().expect("the CPU has AVX-512"), product) }
}

/// A register of 32-bit lanes. Its methods need the CPU to have its instructions.
trait Register: Copy {
    const LANES: usize = size_of::<Self>() / GROUP;

    unsafe fn splat(lane: i32) -> Self;
    /// Adds to each lane the dot product of four unsigned bytes and four signed weights.
    unsafe fn add_dot(self, bytes: Self, weights: Self) -> Self;
}

impl Register for __m256i {
    #[inline(always)]
    unsafe fn splat(lane: i32) -> Self {
        unsafe { _mm256_set1_epi32(lane) }
    }

    #[inline(always)]
    unsafe fn add_dot(self, bytes: Self, weights: Self) -> Self {
        unsafe { _mm256_add_epi32(self, _mm256_madd_epi16(_mm256_maddubs_epi16(bytes, weights), _mm256_set1_epi16(1))) }
    }
}

impl Register for __m512i {
    #[inline(always)]
    unsafe fn splat(lane: i32) -> Self {
        unsafe { _mm512_set1_epi32(lane) }
    }

    #[inline(always)]
    unsafe fn add_dot(self, bytes: Self, weights: Self) -> Self {
        unsafe { _mm512_dpbusd_epi32(self, bytes, weights) }
    }
}

/// Works through tiles of `TILE_ROWS` tokens by `WIDE` registers of outputs, whose sums stay in registers.
///
/// # Safety
/// The CPU must have `R`'s instructions.
#[inline(always)]
unsafe fn multiply<R: Register, const WIDE: usize>(isa: impl Isa, mut product: Product) {
    let (input, inputs, width) = (product.input, product.matrix.inputs, WIDE * R::LANES);
    let bytes = &input.bytes[..input.rows.len() * inputs];
    for (strip, weights) in product.matrix.weights.chunks_exact(width * inputs).enumerate() {
        for (tile, bytes) in bytes.chunks_exact(TILE_ROWS * inputs).enumerate() {
            // The weights don't fit in the near caches, so each tile fetches a part of the next strip.
            let ahead = weights.as_ptr().wrapping_add(weights.len() + tile % (width / PANEL) * PANEL * inputs);
            // SAFETY: the slices have the sizes that `tile_sums` needs.
            let sums = unsafe { tile_sums::<R, WIDE>(bytes.as_ptr(), weights.as_ptr(), inputs, ahead) };
            // SAFETY: a register is `LANES` integers.
            let sums = unsafe { std::slice::from_raw_parts(sums.as_ptr().cast::<i32>(), TILE_ROWS * width) };
            product.write(isa, sums, width, tile * TILE_ROWS, strip * width);
        }
    }
}

/// # Safety
/// `bytes` must hold `TILE_ROWS` rows of `inputs`, and `weights` whole panels for `WIDE` registers of outputs.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "plain counted loops unroll even in unoptimised test builds")]
unsafe fn tile_sums<R: Register, const WIDE: usize>(
    bytes: *const u8,
    weights: *const i8,
    inputs: usize,
    ahead: *const i8,
) -> [[R; WIDE]; TILE_ROWS] {
    unsafe {
        let mut sums = [[R::splat(0); WIDE]; TILE_ROWS];
        for group in 0..inputs / GROUP {
            _mm_prefetch::<_MM_HINT_T1>(ahead.wrapping_add(group * LINE));
            let mut columns = [R::splat(0); WIDE];
            for column in 0..WIDE {
                let start = super::weights::group_start(inputs, column * R::LANES, group);
                columns[column] = weights.add(start).cast::<R>().read_unaligned();
            }
            for row in 0..TILE_ROWS {
                let four = R::splat(bytes.add(row * inputs + group * GROUP).cast::<i32>().read_unaligned());
                for column in 0..WIDE {
                    sums[row][column] = sums[row][column].add_dot(four, columns[column]);
                }
            }
        }
        sums
    }
}
