/* One call's state, as in concealnet.plc.stream without look-ahead: passes received audio through, and fills gaps. */
#include "concealer.h"

#include <stdlib.h>
#include <string.h>

#include "concealnet.h"

/* Longer calls are cut into chunks, so that the buffer stays small. */
enum { CHUNK_SAMPLES = 512, SPARE_SAMPLES = 2 * CHUNK_SAMPLES };
#define INT16_SCALE 32768.0f

struct ConcealNet {
    Engine engine;
    void *allocated;
    float *buffer; /* what was played last, up to `written` */
    int written;

    int gap_samples; /* concealed so far in the open gap, up to INT32_MAX; 0 if there is none */
    float *past;     /* the history at its start */
    Extrapolation forward;
    Extrapolation other; /* backward from the future, or for concealnet_extrapolation */
    float *work;         /* as long as a history */
#if HAS_INTERPOLATOR
    Interpolation interpolation;
#endif

    float *tail; /* how the concealment would have gone on, of which the last `tail_left` are yet to be faded from */
    int tail_left;
#if !HAS_ONSET
    Predictor predictor; /* follows the stream, at the model's rate only */
    int frame_offset;    /* of the next sample to be played */
#endif
};

/* The caller's audio, of either type. */
typedef struct {
    int16_t *pcm;
    float *floats;
} Samples;

/* In runs of 8, which compilers turn into vectors without being asked. */
#define EACH_SAMPLE(i, n, statement)                                                                                   \
    do {                                                                                                               \
        int run_ = 0;                                                                                                  \
        for (; run_ + 8 <= (n); run_ += 8)                                                                             \
            for (int i = run_; i < run_ + 8; i++) statement;                                                           \
        for (int i = run_; i < (n); i++) statement;                                                                    \
    } while (0)

static void read_samples(float *restrict to, Samples from, int start, int n) {
    if (from.pcm) {
        const int16_t *pcm = from.pcm + start;
        EACH_SAMPLE(i, n, to[i] = pcm[i]);
    } else {
        for (int i = 0; i < n; i++) to[i] = bounded(from.floats[start + i]) * INT16_SCALE;
    }
}

/* Adding 1.5 * 2^23 rounds to the nearest even integer, and leaves that in the low bits. */
static int16_t rounded(float x) {
    float sum = x + 12582912.0f;
    int32_t bits;
    memcpy(&bits, &sum, sizeof bits);
    return (int16_t)bits;
}

/* `from` is within int16's range. */
static COMMON void write_samples(Samples to, int start, const float *restrict from, int n) {
    if (to.pcm) {
        int16_t *pcm = to.pcm + start;
        EACH_SAMPLE(i, n, pcm[i] = rounded(from[i]));
    } else {
        float *floats = to.floats + start;
        EACH_SAMPLE(i, n, floats[i] = from[i] * (1 / INT16_SCALE));
    }
}

static float *history(ConcealNet *s) { return s->buffer + s->written - s->engine.rate->history; }

/* Room for up to a chunk of new samples. */
static COMMON float *append(ConcealNet *s, int n) {
    int kept = s->engine.rate->history;
    if (s->written + n > kept + SPARE_SAMPLES) {
        copy(s->buffer, history(s), kept);
        s->written = kept;
    }
#if !HAS_ONSET
    s->frame_offset = (s->frame_offset + n) % FRAME_SAMPLES;
#endif
    s->written += n;
    return s->buffer + s->written - n;
}

static Predictor *predictor_of(ConcealNet *s) {
#if !HAS_ONSET
    if (s->engine.rate->hertz == MODEL_RATE) return &s->predictor;
#endif
    (void)s;
    return NULL;
}

/* Reads n samples of the extrapolation past the gap's end into `tail`. */
static void close_gap(ConcealNet *s, int n) {
    concealnet_extrapolation_read(&s->forward, &s->engine, s->tail, 1);
#if !HAS_ONSET
    s->predictor = *s->forward.predictor; /* Having made that sample, it stands at the frame in which the gap ends. */
    s->predictor.filled = s->frame_offset;
#endif
    concealnet_extrapolation_read(&s->forward, &s->engine, s->tail + 1, most(n - 1, 0));
    s->tail_left = s->engine.rate->overlap;
    s->gap_samples = 0;
}

/* Returns how many samples it changed. */
static int cross_fade(ConcealNet *s, float *received, int n) {
    const Rate *rate = s->engine.rate;
    int done = rate->overlap - s->tail_left;
    n = least(n, s->tail_left);
    if (n < rate->overlap) memset(s->work, 0, rate->overlap * sizeof *s->work);
    copy(s->work + done, received, n);
    RUN(rate->cross_fade, &s->engine, s->tail, s->work, s->work);
    copy(received, s->work + done, n);
    s->tail_left -= n;
    return n;
}

static void process(ConcealNet *s, Samples audio, int n) {
    if (s->gap_samples) close_gap(s, s->engine.rate->overlap);
    for (int done = 0, count; done < n; done += count) {
        count = least(n - done, CHUNK_SAMPLES);
        float *received = append(s, count);
        read_samples(received, audio, done, count);
#if !HAS_ONSET
        if (predictor_of(s)) concealnet_predictor_update(&s->predictor, &s->engine, received, count, 0);
#endif
        if (s->tail_left) write_samples(audio, done, received, cross_fade(s, received, count));
    }
}

static COMMON void extrapolate(ConcealNet *s, Samples out, int n) {
    if (!s->gap_samples) {
        copy(s->past, history(s), s->engine.rate->history);
        concealnet_extrapolation_begin(&s->forward, &s->engine, s->past, predictor_of(s), 0);
    }
    s->gap_samples += least(n, INT32_MAX - s->gap_samples);
    for (int done = 0, count; done < n; done += count) {
        count = least(n - done, CHUNK_SAMPLES);
        float *concealed = append(s, count);
        concealnet_extrapolation_read(&s->forward, &s->engine, concealed, count);
        write_samples(out, done, concealed, count);
    }
}

/* Pads it with silence. Returns how high the gap may peak between its past and this. */
static float read_future(ConcealNet *s, const Engine *engine, float *future, Samples next, int known) {
    float before = s->forward.peak, after;
    memset(future, 0, engine->rate->history * sizeof *future);
    read_samples(future, next, 0, known);
    if (!s->gap_samples) RUN(engine->rate->peak_ceiling, engine, history(s), &before);
    RUN(engine->rate->peak_ceiling, engine, future, &after);
    return before > after ? before : after;
}

#if HAS_INTERPOLATOR
/* Interpolates as much of the gap's end as the network takes. What lies before that is concealed from the past. */
static void from_both_sides(ConcealNet *s, Samples out, int n, Samples next, int known) {
    const Rate *rate = s->engine.rate;
    Interpolation *g = &s->interpolation;
    int done = n - least(n, rate->merge_window);
    if (done) extrapolate(s, out, done);
    Engine engine = {s->engine.kernels, rate, g->scratch};
    float peak = read_future(s, &engine, g->future, next, known);
    memset(g->future + rate->history - rate->edge, 0, rate->edge * sizeof *g->future);
    int lengths[] = {n - done, least(known, rate->history - rate->edge), s->gap_samples};
    concealnet_interpolation_begin(g, &engine, history(s), lengths);
    for (int count; done < n; done += count) {
        count = concealnet_interpolation_block(g, &engine);
        concealnet_clip(&engine, g->block, count, peak);
        for (int at = 0; at < count; at += CHUNK_SAMPLES) {
            int part = least(count - at, CHUNK_SAMPLES);
            copy(append(s, part), g->block + at, part);
        }
        write_samples(out, done, g->block, count);
    }
    float *edge = s->buffer + s->written - rate->edge;
    concealnet_interpolation_end(g, &engine, edge);
    concealnet_clip(&engine, edge, rate->edge, peak);
    write_samples(out, n - rate->edge, edge, rate->edge);
    s->gap_samples = s->tail_left = 0;
}

#else
/* Conceals from the past, and then revises the gap's end. */
static void from_both_sides(ConcealNet *s, Samples out, int n, Samples next, int known) {
    const Rate *rate = s->engine.rate;
    extrapolate(s, out, n);
    int remaining = least(n, rate->merge_window);
    float lengths[] = {(float)s->gap_samples, (float)remaining, (float)known};
    float *end = s->buffer + s->written, *future = s->past;
    float peak = read_future(s, &s->engine, future, next, known);
    close_gap(s, rate->beyond);
    copy(s->work, future, rate->history);
    reverse(s->work, rate->history);
    concealnet_extrapolation_begin(&s->other, &s->engine, s->work, NULL, 1);
    concealnet_extrapolation_read(&s->other, &s->engine, s->work, rate->merge_window);
    RUN(rate->merge, &s->engine, end - rate->merge_window, s->tail, s->work, future, lengths, s->work);
    copy(end - remaining, s->work + rate->merge_window - remaining, remaining);
    concealnet_clip(&s->engine, end - remaining, remaining, peak);
    write_samples(out, n - remaining, end - remaining, remaining);
    s->tail_left = 0;
}
#endif

/* Fetches a lost packet's code. Asking for a line of each page first lets the page walks overlap. */
static void warm_up(const ConcealNet *s) {
    const Kernels *kernels = s->engine.kernels;
    const Rate *rate = s->engine.rate;
    const Code common = CODE_IN(concealnet_common);
    prefetch_each(PAGE_BYTES, common.start, common.stop);
    prefetch_each(LINE_BYTES, s, s + 1);
    prefetch_each(LINE_BYTES, kernels, kernels + 1);
    prefetch_each(PAGE_BYTES, s, s->engine.scratch + rate->scratch);
    prefetch_each(PAGE_BYTES, kernels->code.start, kernels->code.stop);
    fetch_code(common);
    fetch_code(kernels->code);
}

static COMMON void conceal(ConcealNet *s, Samples out, int n, Samples next, int next_n) {
    warm_up(s);
    const Rate *rate = s->engine.rate;
    int known = (next.pcm || next.floats) && next_n > 0 ? least(next_n, rate->history) : 0;
    if (known >= rate->least_future && n >= rate->least_gap) {
        from_both_sides(s, out, n, next, known);
    } else {
        extrapolate(s, out, n);
        if (known) close_gap(s, rate->overlap);
    }
}

static void allocate(ConcealNet *s, const Rate *rate, Arena *arena) {
    s->buffer = arena_floats(arena, rate->history + SPARE_SAMPLES);
#if HAS_INTERPOLATOR
    Arena interpolating = *arena; /* An interpolation ends its gap, so it can use all that follows. */
    concealnet_interpolation_allocate(&s->interpolation, rate, &interpolating);
#endif
    s->past = arena_floats(arena, rate->history);
    s->work = arena_floats(arena, rate->history);
    s->tail = arena_floats(arena, most(rate->beyond, rate->overlap + 1));
    concealnet_extrapolation_allocate(&s->forward, rate, arena);
    concealnet_extrapolation_allocate(&s->other, rate, arena);
    s->engine.scratch = arena_floats(arena, rate->scratch);
#if HAS_INTERPOLATOR
    arena_cover(arena, &interpolating);
#endif
    arena_floats(arena, 16); /* Routines read a little past their tensors. */
}

static const Rate *rate_of(int sample_rate) {
    for (int i = 0; i < RATES; i++)
        if (concealnet_routines.rates[i].hertz == sample_rate) return concealnet_routines.rates + i;
    return NULL;
}

size_t concealnet_size(int sample_rate) {
    const Rate *rate = rate_of(sample_rate);
    Arena arena = {NULL, 0};
    if (!rate) return 0;
    arena_take(&arena, sizeof(ConcealNet));
    allocate(&(ConcealNet){0}, rate, &arena);
    return arena.used + ARENA_ALIGNMENT;
}

ConcealNet *concealnet_init(void *memory, size_t size, int sample_rate) {
    size_t needed = concealnet_size(sample_rate);
    if (!memory || !needed || size < needed) return NULL;
    Arena arena = arena_in(memset(memory, 0, needed));
    ConcealNet *s = arena_take(&arena, sizeof *s);
    s->engine.kernels = FASTEST(concealnet_kernels);
    s->engine.rate = rate_of(sample_rate);
    allocate(s, s->engine.rate, &arena);
    concealnet_reset(s);
    return s;
}

ConcealNet *concealnet_create(int sample_rate) {
    size_t size = concealnet_size(sample_rate);
    void *memory = size ? malloc(size) : NULL;
    ConcealNet *s = concealnet_init(memory, size, sample_rate);
    if (s) s->allocated = memory;
    return s;
}

void concealnet_destroy(ConcealNet *s) {
    if (s) free(s->allocated);
}

void concealnet_reset(ConcealNet *s) {
    if (!s) return;
    s->written = s->engine.rate->history;
    memset(s->buffer, 0, s->written * sizeof *s->buffer);
    s->gap_samples = s->tail_left = 0;
#if !HAS_ONSET
    memset(&s->predictor, 0, sizeof s->predictor);
    s->frame_offset = 0;
#endif
}

void concealnet_process(ConcealNet *s, int16_t *pcm, int n) {
    if (s && pcm && n > 0) process(s, (Samples){pcm, NULL}, n);
}

void concealnet_process_float(ConcealNet *s, float *pcm, int n) {
    if (s && pcm && n > 0) process(s, (Samples){NULL, pcm}, n);
}

void concealnet_conceal(ConcealNet *s, int16_t *out, int n, const int16_t *next, int next_n) {
    if (s && out && n > 0) conceal(s, (Samples){out, NULL}, n, (Samples){(int16_t *)next, NULL}, next_n);
}

void concealnet_conceal_float(ConcealNet *s, float *out, int n, const float *next, int next_n) {
    if (s && out && n > 0) conceal(s, (Samples){NULL, out}, n, (Samples){NULL, (float *)next}, next_n);
}

void concealnet_extrapolation(ConcealNet *s, float *out, int n) {
    if (!s || !out || n <= 0) return;
    concealnet_extrapolation_begin(&s->other, &s->engine, s->gap_samples ? s->past : history(s), predictor_of(s), 0);
    concealnet_extrapolation_read(&s->other, &s->engine, out, n);
    for (int i = 0; i < n; i++) out[i] *= 1 / INT16_SCALE;
}
