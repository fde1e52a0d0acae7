/* Which vector instructions a build holds. x86 has three sets, of which one is chosen when a stream is made. */
#ifndef CONCEALNET_PLATFORM_H
#define CONCEALNET_PLATFORM_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Define it as 8 to leave out AVX-512, as 4 to leave out AVX2 too, or as 1 for plain C. */
#ifndef CONCEALNET_MAX_LANES
#define CONCEALNET_MAX_LANES 16
#endif

#if CONCEALNET_MAX_LANES < 4 || !(defined(__clang__) || __GNUC__ >= 9) || defined(_MSC_VER)
#define BASE_VECTORS "scalar"
#elif defined(__SSE2__)
#define BASE_VECTORS "sse2"
#define HAS_SSE2 1
/* gcc for Windows does not align its stack for wider vectors. */
#if defined(__clang__) || !defined(_WIN32)
#define HAS_AVX2 (CONCEALNET_MAX_LANES >= 8)
#define HAS_AVX512 (CONCEALNET_MAX_LANES >= 16)
#endif
#elif defined(__ARM_NEON) && !defined(__ARM_BIG_ENDIAN)
#define BASE_VECTORS "neon"
#define HAS_NEON 1
#elif defined(__wasm_simd128__)
#define BASE_VECTORS "wasm-simd"
#define HAS_WASM_SIMD 1
#else
#define BASE_VECTORS "scalar"
#endif

#if HAS_AVX512
#define FASTEST(name) concealnet_fastest(&name##_base, &name##_avx2, &name##_avx512)
#elif HAS_AVX2
#define FASTEST(name) concealnet_fastest(&name##_base, &name##_avx2, NULL)
#else
#define FASTEST(name) (&name##_base)
#endif

#if defined(__GNUC__) && !defined(_WIN32)
#define INTERNAL __attribute__((visibility("hidden")))
#else
#define INTERNAL
#endif
#ifdef __GNUC__
#define ALIGNED __attribute__((aligned(64)))
#else
#define ALIGNED
#endif

/* Machine code that is kept together, so that it can be fetched as one stream. Only x86 Linux tells its bounds. */
typedef struct {
    const char *start, *stop;
} Code;
#if HAS_AVX2 && defined(__linux__)
#define QUOTED(name) #name
#define EDGE_OF(edge, name) edge##name##_code
#define IN_SECTION(name) __attribute__((section(QUOTED(name) "_code")))
#define DECLARE_SECTION(name) extern INTERNAL const char EDGE_OF(__start_, name)[], EDGE_OF(__stop_, name)[];
#define CODE_IN(name) {EDGE_OF(__start_, name), EDGE_OF(__stop_, name)}
#else
#define IN_SECTION(name)
#define DECLARE_SECTION(name)
#define CODE_IN(name) {NULL, NULL}
#endif

/* A model's kernels and loops, compiled for one instruction set. */
typedef struct Kernels Kernels;
INTERNAL const Kernels *concealnet_fastest(const Kernels *base, const Kernels *avx2, const Kernels *avx512);

/* Between two packets the caches go cold. Asking ahead for what will be needed lets the waits overlap. */
#if defined(__GNUC__) && !defined(__wasm__)
#define PREFETCH(memory, offset) __builtin_prefetch((const void *)((uintptr_t)(memory) + (offset)), 0, 2)
#else
#define PREFETCH(memory, offset) ((void)(memory), (void)(offset))
#endif
enum { LINE_BYTES = 64, PAGE_BYTES = 4096 };
/* Asks for a page's worth of bytes, from `offset` on. */
INTERNAL void concealnet_prefetch(const void *memory, int offset);

static inline void prefetch_each(int step, const void *start, const void *stop) {
    for (uintptr_t at = (uintptr_t)start; at < (uintptr_t)stop; at += step) PREFETCH(at, 0);
}

/* Reads it as data, which is quicker than a miss for each instruction. So many prefetches would be dropped. */
static inline void fetch_code(Code code) {
    for (uintptr_t at = (uintptr_t)code.start; at < (uintptr_t)code.stop; at += LINE_BYTES)
        (void)*(const volatile char *)at;
}

/* Generated code: takes its inputs in order and then its outputs. It may read up to 16 floats past a tensor. */
typedef void Routine(const Kernels *kernels, float *scratch, float *const *tensors);
#define RUN(routine, engine, ...) (routine)((engine)->kernels, (engine)->scratch, (float *const[]){__VA_ARGS__})

/* Hands out a stream's memory in aligned pieces. With no `start`, it only adds up their sizes. */
typedef struct {
    char *start;
    size_t used;
} Arena;
enum { ARENA_ALIGNMENT = 64 };

static inline Arena arena_in(void *memory) {
    Arena arena = {(char *)memory + (0 - (uintptr_t)memory) % ARENA_ALIGNMENT, 0};
    return arena;
}

static inline void *arena_take(Arena *arena, size_t bytes) {
    void *piece = arena->start ? arena->start + arena->used : NULL;
    arena->used += (bytes + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
    return piece;
}

static inline float *arena_floats(Arena *arena, int count) { return arena_take(arena, count * sizeof(float)); }

/* After `arena` and a copy of it have handed out the same memory for different times. */
static inline void arena_cover(Arena *arena, const Arena *copy) {
    if (copy->used > arena->used) arena->used = copy->used;
}

/* Also moves floats down within an array. In cold caches, a call into libc pays only for long copies. */
static inline void copy(float *to, const float *from, int n) {
    int i = 0;
    if (n > 1024) memmove(to, from, (i = n) * sizeof *to);
    for (float run[8]; i + 8 <= n; i += 8) memcpy(run, from + i, sizeof run), memcpy(to + i, run, sizeof run);
    for (; i < n; i++) to[i] = from[i];
}

static inline void reverse(float *x, int n) {
    for (float *last = x + n - 1, kept; x < last; x++, last--) kept = *x, *x = *last, *last = kept;
}

static inline int least(int a, int b) { return a < b ? a : b; }
static inline int most(int a, int b) { return a > b ? a : b; }

/* A caller's float sample: NaN counts as silence, and nothing is louder than Python's streams take. */
static inline float bounded(float x) { return x >= -4 && x <= 4 ? x : x > 4 ? 4.0f : x < -4 ? -4.0f : 0.0f; }

#endif
