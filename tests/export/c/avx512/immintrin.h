/* The AVX-512 instructions that vectors.h uses, lane by lane, so that any processor can run the 16-lane kernels. */
typedef long long __m512i __attribute__((vector_size(64)));
typedef int16_t words __attribute__((vector_size(64)));
#define LANEWISE(type, count, value) \
    __extension__({ type made_; for (int l = 0; l < count; l++) made_[l] = value; made_; })

static vec _mm512_min_ps(vec a, vec b) { return LANEWISE(vec, 16, a[l] < b[l] ? a[l] : b[l]); }
static vec _mm512_max_ps(vec a, vec b) { return LANEWISE(vec, 16, a[l] > b[l] ? a[l] : b[l]); }
static vec _mm512_sqrt_ps(vec a) { return LANEWISE(vec, 16, sqrtf(a[l])); }
static vec _mm512_fmadd_ps(vec a, vec b, vec c) { return a * b + c; }
static __m512i _mm512_set1_epi32(int x) { return (__m512i)LANEWISE(ivec, 16, x); }
static const void *_mm256_loadu_si256(const void *from) { return from; }
static __m512i _mm512_cvtepi8_epi16(const int8_t *x) { return (__m512i)LANEWISE(words, 32, x[l]); }
static __m512i _mm512_cvtepi16_epi32(const int16_t *x) { return (__m512i)LANEWISE(ivec, 16, x[l]); }
static vec _mm512_i32gather_ps(__m512i at, const float *x, int scale) {
    return LANEWISE(vec, 16, x[((ivec)at)[l] * scale / 4]);
}
static __m512i _mm512_madd_epi16(__m512i a, __m512i b) {
    words x = (words)a, y = (words)b;
    return (__m512i)LANEWISE(ivec, 16, x[2 * l] * y[2 * l] + x[2 * l + 1] * y[2 * l + 1]);
}
static quad _mm_loadu_ps(const float *x) { return LANEWISE(quad, 4, x[l]); }
static vec _mm512_castps128_ps512(quad a) { return LANEWISE(vec, 16, a[l % 4]); }
static vec _mm512_insertf32x4(vec a, quad b, int at) { return LANEWISE(vec, 16, l / 4 == at ? b[l % 4] : a[l]); }
static vec _mm512_unpacklo_ps(vec a, vec b) { return LANEWISE(vec, 16, (l % 2 ? b : a)[l / 4 * 4 + l % 4 / 2]); }
static vec _mm512_unpackhi_ps(vec a, vec b) { return LANEWISE(vec, 16, (l % 2 ? b : a)[l / 4 * 4 + l % 4 / 2 + 2]); }
static vec _mm512_shuffle_ps(vec a, vec b, int picks) {
    return LANEWISE(vec, 16, (l % 4 < 2 ? a : b)[l / 4 * 4 + (picks >> l % 4 * 2 & 3)]);
}
static float _mm512_reduce_max_ps(vec a) {
    for (int l = 1; l < 16; l++) a[0] = a[l] > a[0] ? a[l] : a[0];
    return a[0];
}
