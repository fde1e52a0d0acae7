/* Decides when frames are predicted, limited and resampled, as concealnet.plc.extrapolation and .predictors do. */
#include <string.h>

#include "concealer.h"

/* Hands out up to n samples, and returns how many. */
static COMMON int read_some(Unread *unread, float *out, int n) {
    n = least(n, unread->left);
    copy(out, unread->next, n);
    unread->next += n, unread->left -= n;
    return n;
}

void concealnet_clip(const Engine *engine, float *audio, int n, float peak) {
    if (n < FRAME_SAMPLES) {
        float padded[FRAME_SAMPLES + 16] = {0};
        copy(padded, audio, n);
        RUN(concealnet_routines.clip, engine, padded, &peak, padded);
        copy(audio, padded, n);
        return;
    }
    for (int next = 0; next < n; next += FRAME_SAMPLES) { /* The last frame overlaps, and clipping twice is harmless. */
        float *frame = audio + least(next, n - FRAME_SAMPLES);
        RUN(concealnet_routines.clip, engine, frame, &peak, frame);
    }
}

#if HAS_ONSET
static void start_predicting(Extrapolation *e, const Engine *engine, float *low_history, const Predictor *predictor) {
    float backward = (float)e->backward;
    (void)predictor;
    RUN(concealnet_routines.onset, engine, low_history, &backward, e->predictor->predicted, e->predictor->state);
    e->predicted = (Unread){e->predictor->predicted, ONSET_SAMPLES};
}

static void predict(Predictor *p, const Engine *engine, int backward) {
    (void)backward;
    RUN(concealnet_routines.stride, engine, p->state, p->predicted, p->state);
}

#else
/* Steps the cell on its frame, of which the part that is not filled counts as lost. */
static void predict(Predictor *p, const Engine *engine, int backward) {
    Routine *step = backward ? concealnet_routines.backward_step : concealnet_routines.step;
    RUN(step, engine, p->frame, p->received, p->state, p->predicted, p->state);
    memset(p->frame, 0, sizeof p->frame);
    memset(p->received, 0, sizeof p->received);
    p->filled = 0;
}

void concealnet_predictor_update(Predictor *p, const Engine *engine, const float *received, int n, int backward) {
    for (int i = 0; i < n; i++) {
        p->frame[p->filled] = received[i], p->received[p->filled] = 1;
        if (++p->filled == FRAME_SAMPLES) predict(p, engine, backward);
    }
}

static void start_predicting(Extrapolation *e, const Engine *engine, float *low_history, const Predictor *predictor) {
    enum { SKIPPED = HISTORY_SAMPLES % FRAME_SAMPLES };
    Predictor *p = e->predictor;
    if (predictor) {
        *p = *predictor;
    } else {
        memset(p, 0, sizeof *p);
        concealnet_predictor_update(p, engine, low_history + SKIPPED, HISTORY_SAMPLES - SKIPPED, e->backward);
    }
    e->predicted = (Unread){p->predicted + p->filled, FRAME_SAMPLES - p->filled};
}
#endif

static void make_frame(Extrapolation *e, const Engine *engine) {
    float position = (float)e->position;
    e->limited = (Unread){e->frame, FRAME_SAMPLES};
    if (e->position >= FADE_END_SAMPLES) {
        memset(e->frame, 0, sizeof e->frame);
        return;
    }
    if (!e->predicted.left) {
        predict(e->predictor, engine, e->backward);
        e->predicted = (Unread){e->predictor->predicted, PREDICTED_SAMPLES};
    }
    e->limited.left = read_some(&e->predicted, e->frame, FRAME_SAMPLES);
    for (int i = e->limited.left; i < FRAME_SAMPLES; i++) e->frame[i] = 0; /* A gap can start inside a frame. */
    e->position += e->limited.left;
    RUN(concealnet_routines.limit_and_fade, engine, e->frame, &position, &e->ceiling, &e->gain, e->frame, &e->gain);
}

static COMMON void read_at_model_rate(Extrapolation *e, const Engine *engine, float *out, int n) {
    for (int done = 0; done < n; done += read_some(&e->limited, out + done, n - done))
        if (!e->limited.left) make_frame(e, engine);
}

static void make_block(Extrapolation *e, const Engine *engine) {
    const Rate *rate = engine->rate;
    e->resampled = (Unread){e->block, rate->block};
    if (e->blocks * rate->low_block >= FADE_END_SAMPLES) {
        memset(e->block, 0, rate->block * sizeof *e->block);
        return;
    }
    read_at_model_rate(e, engine, e->padded + 2 * rate->margin, rate->low_block);
    RUN(rate->to_stream_rate, engine, e->padded, e->block);
    if (rate->high_band)
        RUN(rate->add_high_band, engine, e->block, e->padded, e->noise + e->blocks % NOISE_BLOCKS * rate->block,
            &e->treble_level, &e->noise_gain, e->block, &e->noise_gain);
    copy(e->padded, e->padded + rate->low_block, 2 * rate->margin);
    e->blocks++;
}

void concealnet_extrapolation_allocate(Extrapolation *e, const Rate *rate, Arena *arena) {
    e->predictor = arena_take(arena, sizeof *e->predictor);
    e->padded = arena_floats(arena, rate->block ? most(HISTORY_SAMPLES, rate->low_block + 2 * rate->margin) : 0);
    e->block = arena_floats(arena, rate->block);
    e->noise = arena_floats(arena, rate->high_band ? NOISE_BLOCKS * rate->block : 0);
}

void concealnet_extrapolation_begin(Extrapolation *e, const Engine *engine, float *history, const Predictor *predictor,
                                    int backward) {
    const Rate *rate = engine->rate;
    float *low_history = rate->block ? e->padded : history; /* Only its end is needed there later. */
    e->position = e->blocks = e->limited.left = e->resampled.left = 0;
    e->gain = e->noise_gain = 1;
    e->backward = backward;
    if (rate->block) RUN(rate->to_model_rate, engine, history, low_history);
    if (rate->high_band) RUN(rate->high_band, engine, history, low_history, e->noise, &e->treble_level);
    RUN(rate->peak_ceiling, engine, history, &e->peak);
    RUN(concealnet_routines.limiter_ceiling, engine, low_history, &e->ceiling);
    start_predicting(e, engine, low_history, predictor);
    if (rate->block) {
        copy(e->padded, low_history + HISTORY_SAMPLES - rate->margin, rate->margin);
        read_at_model_rate(e, engine, e->padded + rate->margin, rate->margin);
    }
}

void concealnet_extrapolation_read(Extrapolation *e, const Engine *engine, float *out, int n) {
    if (!engine->rate->block) read_at_model_rate(e, engine, out, n);
    else
        for (int done = 0; done < n; done += read_some(&e->resampled, out + done, n - done))
            if (!e->resampled.left) make_block(e, engine);
    concealnet_clip(engine, out, n, e->peak);
}
