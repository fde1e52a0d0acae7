#include "platform.h"

#include "concealnet.h"

#if HAS_AVX2
#include <cpuid.h>
#endif

/* The widest of x86's extra vector sets that this processor has, in floats; or 0. */
static int extra_lanes(void) {
#if HAS_AVX2
    enum { SAVES_YMM = 0x6, SAVES_ZMM = 0xe6 }; /* which registers the operating system keeps for a thread */
    const unsigned avx = bit_OSXSAVE | bit_AVX | bit_FMA, avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512DQ;
    unsigned a, b, c, d, saved;
    __cpuid(1, a, b, c, d);
    if ((c & avx) != avx) return 0;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    __cpuid_count(7, 0, a, b, c, d); /* Every processor with AVX has this leaf. */
    if (HAS_AVX512 && (saved & SAVES_ZMM) == SAVES_ZMM && (b & avx512) == avx512) return 16;
    if ((saved & SAVES_YMM) == SAVES_YMM && (b & bit_AVX2)) return 8;
#endif
    return 0;
}

const Kernels *concealnet_fastest(const Kernels *base, const Kernels *avx2, const Kernels *avx512) {
    int lanes = extra_lanes();
    return lanes == 16 ? avx512 : lanes == 8 ? avx2 : base;
}

const char *concealnet_vectors(void) {
    int lanes = extra_lanes();
    return lanes == 16 ? "avx512" : lanes == 8 ? "avx2" : BASE_VECTORS;
}

/* Without a loop, whose end would be mispredicted. */
void concealnet_prefetch(const void *memory, int offset) {
#if HAS_SSE2 || HAS_NEON
    _Pragma("GCC unroll 64") for (int at = 0; at < PAGE_BYTES; at += LINE_BYTES) PREFETCH(memory, offset + at);
#endif
    (void)memory, (void)offset;
}
