/* `vec` is LANES floats, with C's operators. All that depends on the instruction set is in this file. */
#include <math.h>
#include <string.h>

#include "platform.h"

#if USE_SCALARS
#define LANES 1
#elif USE_AVX512
#define LANES 16
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx2,fma")))
#define X86(name) _mm512_##name
#elif USE_AVX2
#define LANES 8
#define TARGET __attribute__((target("avx2,fma")))
#define X86(name) _mm256_##name
#elif HAS_SSE2
#define LANES 4
#define X86(name) _mm_##name
#elif HAS_NEON || HAS_WASM_SIMD
#define LANES 4
#else
#define LANES 1
#endif
#ifndef TARGET
#define TARGET
#endif

#if LANES > 1
#define INLINE static inline TARGET __attribute__((always_inline, unused))
#define KERNEL static TARGET IN_SECTION(KERNELS) __attribute__((noinline, unused))
#define UNROLLED _Pragma("GCC unroll 16")
#else
#define INLINE static inline
#define KERNEL static inline
#define UNROLLED
#endif

/* Steps `i` through n floats. The second vector may overlap the first, which runs over if n < LANES. */
#define EACH_VECTOR(i, n) for (ptrdiff_t i = 0, step_ = ((n) - 1u) % LANES + 1; i < (n); i += step_, step_ = LANES)

/* Adding this to a float below 2^22 rounds it, and leaves that integer in the low bits. */
#define ROUNDER 12582912.0f

#if LANES == 1
typedef float vec;
typedef int32_t ivec;
typedef struct {
    int even, odd;
} WeightPairs;

INLINE vec splat(float x) { return x; }
INLINE vec load(const float *from) { return *from; }
INLINE void store(float *to, vec x) { *to = x; }
INLINE float first(vec x) { return x; }
INLINE vec counting(void) { return 0; }
INLINE vec load_spaced(const float *from, int stride) { return from[0 * stride]; }
INLINE vec load_int16(const int16_t *from) { return *from; }
INLINE void store_int16(void *to, vec x) { memcpy(to, &(int16_t){(int16_t)(x + (x < 0 ? -0.5f : 0.5f))}, 2); }
INLINE vec gathered(const float *table, vec places) { return table[(int)places]; }
INLINE vec as_floats(ivec x) { return (float)x; }
INLINE vec greater(vec a, vec b) { return a > b; }
INLINE vec where(vec condition, vec a, vec b) { return condition ? a : b; }
INLINE vec minimum(vec a, vec b) { return a < b ? a : b; }
INLINE vec maximum(vec a, vec b) { return a > b ? a : b; }
INLINE vec mul_add(vec a, vec b, vec c) { return a * b + c; }
INLINE float lane_sum(vec x) { return x; }
INLINE float lane_max(vec x) { return x; }
INLINE vec vec_sqrt(vec x) { return sqrtf(x); }
INLINE vec vec_floor(vec x) { return fabsf(x) < 1e9f ? (float)((int32_t)x - ((float)(int32_t)x > x)) : x; }
INLINE WeightPairs load_pairs(const int8_t *from) { return (WeightPairs){from[0], from[1]}; }
INLINE ivec add_pair_products(ivec sum, WeightPairs weights, const void *pair) {
    int16_t x[2];
    memcpy(x, pair, sizeof x);
    return sum + weights.even * x[0] + weights.odd * x[1];
}

#else
typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
typedef int16_t short_vec __attribute__((vector_size(2 * LANES)));
typedef float quad __attribute__((vector_size(16)));
#if defined(__clang__) || __GNUC__ >= 12
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (int32_t __attribute__((vector_size(16)))){__VA_ARGS__})
#endif

INLINE vec splat(float x) { return x - (vec){0}; }
INLINE float first(vec x) { return x[0]; }
INLINE vec as_floats(ivec x) { return __builtin_convertvector(x, vec); }
INLINE vec load(const float *from) {
    vec x;
    memcpy(&x, from, sizeof x);
    return x;
}
INLINE void store(float *to, vec x) { memcpy(to, &x, sizeof x); }
INLINE int32_t load_int32(const void *from) {
    int32_t x;
    memcpy(&x, from, sizeof x);
    return x;
}

/* A WeightPairs holds two int8 weights for each lane. `pair` is the two int16 that they are multiplied by. */
#ifdef X86
#include <immintrin.h>
typedef long long WeightPairs __attribute__((vector_size(4 * LANES)));
INLINE vec minimum(vec a, vec b) { return X86(min_ps)(a, b); }
INLINE vec maximum(vec a, vec b) { return X86(max_ps)(a, b); }
INLINE vec vec_sqrt(vec x) { return X86(sqrt_ps)(x); }
INLINE ivec add_pair_products(ivec sum, WeightPairs weights, const void *pair) {
    return sum + (ivec)X86(madd_epi16)(weights, X86(set1_epi32)(load_int32(pair)));
}
#if LANES == 16
INLINE WeightPairs load_pairs(const int8_t *from) {
    return _mm512_cvtepi8_epi16(_mm256_loadu_si256((const void *)from));
}
INLINE vec load_int16(const int16_t *from) {
    return as_floats((ivec)_mm512_cvtepi16_epi32(_mm256_loadu_si256((const void *)from)));
}
#elif LANES == 8
INLINE WeightPairs load_pairs(const int8_t *from) { return _mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)from)); }
INLINE vec load_int16(const int16_t *from) {
    return as_floats((ivec)_mm256_cvtepi16_epi32(_mm_loadu_si128((const void *)from)));
}
#else
INLINE WeightPairs load_pairs(const int8_t *from) {
    __m128i bytes = _mm_loadl_epi64((const void *)from);
    return _mm_srai_epi16(_mm_unpacklo_epi8(bytes, bytes), 8);
}
#endif

#elif HAS_NEON
#include <arm_neon.h>
typedef int16x4x2_t WeightPairs;
INLINE vec minimum(vec a, vec b) { return (vec)vminq_f32((float32x4_t)a, (float32x4_t)b); }
INLINE vec maximum(vec a, vec b) { return (vec)vmaxq_f32((float32x4_t)a, (float32x4_t)b); }
#ifdef __aarch64__
INLINE vec vec_sqrt(vec x) { return (vec)vsqrtq_f32((float32x4_t)x); }
#else
INLINE vec vec_sqrt(vec x) { return (vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])}; }
#endif
INLINE WeightPairs load_pairs(const int8_t *from) {
    int16x4_t both = vreinterpret_s16_s8(vld1_s8(from));
    return (WeightPairs){{vshr_n_s16(vshl_n_s16(both, 8), 8), vshr_n_s16(both, 8)}};
}
INLINE ivec add_pair_products(ivec sum, WeightPairs weights, const void *pair) {
    int16x4_t x = vreinterpret_s16_s32(vdup_n_s32(load_int32(pair)));
    return (ivec)vmlal_lane_s16(vmlal_lane_s16((int32x4_t)sum, weights.val[0], x, 0), weights.val[1], x, 1);
}

#else
#include <wasm_simd128.h>
typedef v128_t WeightPairs;
INLINE vec minimum(vec a, vec b) { return (vec)wasm_f32x4_pmin((v128_t)b, (v128_t)a); }
INLINE vec maximum(vec a, vec b) { return (vec)wasm_f32x4_pmax((v128_t)b, (v128_t)a); }
INLINE vec vec_sqrt(vec x) { return (vec)wasm_f32x4_sqrt((v128_t)x); }
INLINE WeightPairs load_pairs(const int8_t *from) { return wasm_i16x8_load8x8(from); }
INLINE ivec add_pair_products(ivec sum, WeightPairs weights, const void *pair) {
    return sum + (ivec)wasm_i32x4_dot_i16x8(weights, wasm_i32x4_splat(load_int32(pair)));
}
#endif

#if LANES > 4
INLINE vec mul_add(vec a, vec b, vec c) { return X86(fmadd_ps)(a, b, c); }
#elif HAS_NEON && defined(__ARM_FEATURE_FMA)
INLINE vec mul_add(vec a, vec b, vec c) { return (vec)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b); }
#else
INLINE vec mul_add(vec a, vec b, vec c) { return a * b + c; }
#endif

#if LANES == 4
INLINE vec load_int16(const int16_t *from) {
    short_vec x;
    memcpy(&x, from, sizeof x);
    return as_floats(__builtin_convertvector(x, ivec));
}
#endif

INLINE void store_int16(void *to, vec x) {
    short_vec narrow = __builtin_convertvector((ivec)(x + ROUNDER), short_vec);
    memcpy(to, &narrow, sizeof narrow);
}

INLINE vec counting(void) {
    static const float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load(numbers);
}

INLINE vec load_spaced(const float *from, int stride) {
    vec x = {0};
    UNROLLED for (int lane = 0; lane < LANES; lane++) x[lane] = from[lane * stride];
    return x;
}

INLINE vec gathered(const float *table, vec places) {
    ivec indices = __builtin_convertvector(places, ivec);
#if LANES == 16
    return _mm512_i32gather_ps((__m512i)indices, table, 4);
#elif LANES == 8
    return _mm256_i32gather_ps(table, (__m256i)indices, 4);
#else
    return (vec){table[indices[0]], table[indices[1]], table[indices[2]], table[indices[3]]};
#endif
}

INLINE vec greater(vec a, vec b) { return (vec)((a > b) & (ivec)splat(1)); }
INLINE vec where(vec condition, vec a, vec b) {
    ivec chosen = condition != 0;
    return (vec)((chosen & (ivec)a) | (~chosen & (ivec)b));
}

INLINE float lane_sum(vec x) {
    union {
        vec whole;
        quad parts[LANES / 4];
    } lanes = {x};
    quad sum = lanes.parts[0];
    UNROLLED for (int part = 1; part < LANES / 4; part++) sum += lanes.parts[part];
    sum += SHUFFLE(sum, sum, 2, 3, 2, 3);
    return sum[0] + sum[1];
}

INLINE float lane_max(vec x) {
#if LANES == 16
    return _mm512_reduce_max_ps(x);
#else
#if LANES == 8
    quad top = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
#else
    quad top = x;
#endif
    float a = top[0] > top[1] ? top[0] : top[1], b = top[2] > top[3] ? top[2] : top[3];
    return a > b ? a : b;
#endif
}

INLINE vec vec_floor(vec x) {
#if LANES == 8
    return _mm256_floor_ps(x);
#else
    vec truncated = as_floats(__builtin_convertvector(x, ivec));
    return truncated - greater(truncated, x);
#endif
}
#endif

INLINE ivec bits_of(vec x) {
    ivec bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

INLINE vec from_bits(ivec bits) {
    vec x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

INLINE vec polynomial(vec x, const float *coefficients, int count) {
    vec y = splat(coefficients[count - 1]);
    UNROLLED for (int i = count - 2; i >= 0; i--) y = mul_add(y, x, splat(coefficients[i]));
    return y;
}

/* The three series below are good to about one part in a million. libm would cost microseconds in cold caches. */

/* 2^k times a power from -1/2 to 1/2. The lower bound keeps products clear of subnormal numbers, which are slow. */
INLINE vec vec_exp(vec x) {
    static const float series[] = {1, 0.69314686f, 0.24022237f, 0.05550893f, 0.00967174f, 0.00132187f};
    vec octaves = minimum(maximum(x, splat(-60)), splat(80)) * 1.44269504f, rounded = octaves + ROUNDER;
    ivec k = bits_of(rounded) - bits_of(splat(ROUNDER));
    return from_bits(bits_of(polynomial(octaves - as_floats(k), series, 6)) + k * (1 << 23));
}

/* Splits off the exponent, which leaves m between the roots of 1/2 and 2; log(m) is 2 atanh((m - 1) / (m + 1)). */
INLINE vec vec_log(vec x) {
    static const float series[] = {2, 2 / 3.0f, 2 / 5.0f, 2 / 7.0f};
    ivec magnitude = bits_of(x) & 0x7fffffff, k = (magnitude - bits_of(splat(0.70710678f))) >> 23;
    vec m = from_bits(magnitude - k * (1 << 23)), ratio = (m - 1) / (m + 1);
    return mul_add(as_floats(k), splat(0.69314718f), ratio * polynomial(ratio * ratio, series, 4));
}

/* Takes away whole half turns, each of which flips the sign. */
INLINE vec vec_sin(vec x) {
    static const float series[] = {1, -1 / 6.0f, 1 / 120.0f, -1 / 5040.0f, 1 / 362880.0f, -1 / 39916800.0f};
    vec halves = vec_floor(x * 0.31830989f + 0.5f), rest = x - halves * 3.14159265f;
    vec sign = 1 - 2 * (halves - 2 * vec_floor(halves * 0.5f));
    return sign * rest * polynomial(rest * rest, series, 6);
}

/* A wide vector is a row of quads. These move them to and from memory, `step` floats apart. */
#if LANES > 4
INLINE vec load_quads(const float *from, int step) {
#if LANES == 16
    vec x = _mm512_insertf32x4(_mm512_castps128_ps512(_mm_loadu_ps(from)), _mm_loadu_ps(from + step), 1);
    x = _mm512_insertf32x4(x, _mm_loadu_ps(from + 2 * step), 2);
    return _mm512_insertf32x4(x, _mm_loadu_ps(from + 3 * step), 3);
#else
    return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(from)), _mm_loadu_ps(from + step), 1);
#endif
}

INLINE void store_quads(float *to, int step, vec x) {
    union {
        vec whole;
        quad parts[LANES / 4];
    } lanes = {x};
    UNROLLED for (int part = 0; part < LANES / 4; part++) memcpy(to + part * step, lanes.parts + part, sizeof(quad));
}

/* Transposes the 4 by 4 block that each place in the rows of quads makes. */
INLINE void transpose_quads(vec *x) {
    vec a = X86(unpacklo_ps)(x[0], x[1]), b = X86(unpacklo_ps)(x[2], x[3]);
    vec c = X86(unpackhi_ps)(x[0], x[1]), d = X86(unpackhi_ps)(x[2], x[3]);
    x[0] = X86(shuffle_ps)(a, b, 0x44), x[1] = X86(shuffle_ps)(a, b, 0xee);
    x[2] = X86(shuffle_ps)(c, d, 0x44), x[3] = X86(shuffle_ps)(c, d, 0xee);
}
#endif

/* On x86, gcc would otherwise load a vector again for each of its uses. */
INLINE vec in_register(vec x) {
#if LANES >= 8 && defined(__x86_64__) && defined(__OPTIMIZE__)
    __asm__("" : "+v"(x));
#endif
    return x;
}

INLINE vec vec_sigmoid(vec x) { return 1 / (1 + vec_exp(minimum(-x, splat(40)))); }
INLINE vec vec_tanh(vec x) { return 1 - 2 / (1 + vec_exp(x + x)); }

/* Places outside the table's `size` floats, and NaN, read one of its ends. */
INLINE vec take(const float *table, int size, vec places) {
    return gathered(table, minimum(maximum(places, splat(0)), splat((float)(size - 1))));
}

/* The same, for places that count up by one. */
INLINE vec take_run(const float *table, int size, vec places) {
    float place = first(places);
    return load(table + (place > size - LANES ? size - LANES : place > 0 ? (int)place : 0));
}
