/* One call's arousal and valence, from audio in pieces of any length, as in concealnet.emotion.tracker. */
#include "emotion.h"

#include <stdlib.h>
#include <string.h>

#include "concealnet.h"

struct ConcealNetEmotion {
    const Kernels *kernels;
    const Rate *rate;
    void *allocated;
    float *buffer, *audio, *state, *scratch;
    int filled, synthesized;
    int64_t steps;
};

static ConcealNetReading finish_step(ConcealNetEmotion *t) {
    const Rate *rate = t->rate;
    float values[3];
    if (rate->to_model_rate) RUN(rate->to_model_rate, t, t->buffer, t->audio);
    RUN(concealnet_emotion_routines.step, t, rate->to_model_rate ? t->audio : t->buffer, t->state, values, t->state);
    memcpy(t->buffer, t->buffer + rate->step, rate->kept * sizeof *t->buffer);
    double time = (double)(++t->steps * rate->step) / rate->hertz;
    ConcealNetReading reading = {time, values[0], values[1], (float)t->synthesized / (float)rate->step, values[2] > 0};
    t->filled = t->synthesized = 0;
    return reading;
}

static int process(ConcealNetEmotion *t, const int16_t *pcm, const float *floats, int n, int synthesized,
                   ConcealNetReading *readings, int room) {
    int written = 0;
    if (!t || !(pcm || floats)) return 0;
    for (int done = 0, count; done < n; done += count) {
        float *to = t->buffer + t->rate->kept + t->filled;
        count = least(n - done, t->rate->step - t->filled);
        for (int i = 0; i < count; i++) to[i] = pcm ? pcm[done + i] * (1 / 32768.0f) : bounded(floats[done + i]);
        t->synthesized += synthesized ? count : 0;
        if ((t->filled += count) == t->rate->step) {
            ConcealNetReading reading = finish_step(t);
            if (readings && written < room) readings[written++] = reading;
        }
    }
    return written;
}

/* Scratch comes last, with room after it, because routines read a little past their tensors. */
static void allocate(ConcealNetEmotion *t, const Rate *rate, Arena *arena) {
    t->buffer = arena_floats(arena, rate->kept + rate->step);
    t->audio = arena_floats(arena, rate->to_model_rate ? STEP_SAMPLES : 0);
    t->state = arena_floats(arena, STATE_FLOATS);
    t->scratch = arena_floats(arena, rate->scratch + 16);
}

static const Rate *rate_of(int sample_rate) {
    for (int i = 0; i < RATES; i++)
        if (concealnet_emotion_routines.rates[i].hertz == sample_rate) return concealnet_emotion_routines.rates + i;
    return NULL;
}

size_t concealnet_emotion_size(int sample_rate) {
    const Rate *rate = rate_of(sample_rate);
    Arena arena = {NULL, 0};
    if (!rate) return 0;
    arena_take(&arena, sizeof(ConcealNetEmotion));
    allocate(&(ConcealNetEmotion){0}, rate, &arena);
    return arena.used + ARENA_ALIGNMENT;
}

ConcealNetEmotion *concealnet_emotion_init(void *memory, size_t size, int sample_rate) {
    size_t needed = concealnet_emotion_size(sample_rate);
    if (!memory || !needed || size < needed) return NULL;
    Arena arena = arena_in(memset(memory, 0, needed));
    ConcealNetEmotion *t = arena_take(&arena, sizeof *t);
    t->kernels = FASTEST(concealnet_emotion_kernels);
    t->rate = rate_of(sample_rate);
    allocate(t, t->rate, &arena);
    return t;
}

ConcealNetEmotion *concealnet_emotion_create(int sample_rate) {
    size_t size = concealnet_emotion_size(sample_rate);
    void *memory = size ? malloc(size) : NULL;
    ConcealNetEmotion *t = concealnet_emotion_init(memory, size, sample_rate);
    if (t) t->allocated = memory;
    return t;
}

void concealnet_emotion_destroy(ConcealNetEmotion *t) {
    if (t) free(t->allocated);
}

void concealnet_emotion_reset(ConcealNetEmotion *t) {
    if (!t) return;
    memset(t->buffer, 0, t->rate->kept * sizeof *t->buffer);
    memset(t->state, 0, STATE_FLOATS * sizeof *t->state);
    t->steps = t->filled = t->synthesized = 0;
}

int concealnet_emotion_process(ConcealNetEmotion *t, const int16_t *pcm, int n, int synthesized,
                               ConcealNetReading *readings, int room) {
    return process(t, pcm, NULL, n, synthesized, readings, room);
}

int concealnet_emotion_process_float(ConcealNetEmotion *t, const float *pcm, int n, int synthesized,
                                     ConcealNetReading *readings, int room) {
    return process(t, NULL, pcm, n, synthesized, readings, room);
}
