#include "platform.h"

#include "concealnet.h"

#if HAS_AVX2
#include <cpuid.h>

int concealnet_lanes(void) {
    enum { SAVES_YMM = 0x6, SAVES_ZMM = 0xe6 }; /* which registers the operating system keeps for a thread */
    const unsigned avx = bit_OSXSAVE | bit_AVX | bit_FMA, avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512DQ;
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & avx) != avx) return 0;
    __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if ((saved & SAVES_YMM) != SAVES_YMM || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_AVX2)) return 0;
    return HAS_AVX512 && (saved & SAVES_ZMM) == SAVES_ZMM && (b & avx512) == avx512 ? 16 : 8;
}
#else
int concealnet_lanes(void) { return 0; }
#endif

const char *concealnet_vectors(void) {
    int lanes = concealnet_lanes();
    return lanes == 16 ? "avx512" : lanes == 8 ? "avx2" : BASE_VECTORS;
}
