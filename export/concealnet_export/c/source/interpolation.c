/* Fills a whole gap from both of its sides, as concealnet.plc.interpolation does. */
#include <math.h>
#include <string.h>

#include "concealer.h"

#if HAS_INTERPOLATOR
enum { PADDING = 2 * HOP }; /* after the synthesis, for the resampler's last block */

void concealnet_interpolation_allocate(Interpolation *g, const Rate *rate, Arena *arena) {
    g->future = arena_floats(arena, rate->history);
    g->edges = arena_floats(arena, 2 * rate->edge);
    g->sides = arena_floats(arena, 2 * HISTORY_SAMPLES);
    g->synthesis = arena_floats(arena, SYNTHESIS_SAMPLES + PADDING);
    Arena network = *arena;
    g->plan = arena_floats(&network, PLAN_FLOATS);
    g->network_scratch = arena_floats(&network, GAP_SCRATCH);
    g->noises = arena_floats(arena, rate->high_band ? 2 * NOISE_BLOCKS * rate->block : 0);
    g->block = arena_floats(arena, most(rate->block, HISTORY_SAMPLES));
    g->work = arena_floats(arena, rate->history);
    g->scratch = arena_floats(arena, rate->gap_scratch);
    arena_cover(arena, &network);
}

/* Each side's noise comes from its audio as it runs toward the gap. */
static void make_noises(Interpolation *g, const Engine *engine, float *past) {
    const Rate *rate = engine->rate;
    reverse(g->future, rate->history);
    for (int side = 0; side < 2; side++) {
        for (int i = 0; i < HISTORY_SAMPLES; i++) g->block[i] = g->sides[side * HISTORY_SAMPLES + i] * g->gain;
        RUN(rate->high_band, engine, side ? g->future : past, g->block, g->noises + side * NOISE_BLOCKS * rate->block,
            g->treble_levels + side);
        g->noise_gains[side] = 1;
    }
}

void concealnet_interpolation_begin(Interpolation *g, const Engine *engine, float *past, const int *lengths) {
    const Engine network = {engine->kernels, engine->rate, g->network_scratch};
    const Rate *rate = engine->rate;
    float low_lengths[3];
    for (int i = 0; i < 3; i++) low_lengths[i] = rintf((float)lengths[i] * (float)((double)MODEL_RATE / rate->hertz));
    g->samples = lengths[0], g->blocks = 0;
    RUN(rate->gap_sides, engine, past, g->future, g->sides, &g->gain, g->edges);
    RUN(concealnet_routines.gap_plan, &network, g->sides, low_lengths, g->plan);
    int end = (int)low_lengths[0] + HOP, one_block = end <= BLOCK_SAMPLES;
    memset(g->synthesis, 0, ((one_block ? BLOCK_SAMPLES + HOP : SYNTHESIS_SAMPLES) + PADDING) * sizeof *g->synthesis);
    for (int start = 0; start < end; start += BLOCK_SAMPLES) {
        float place[] = {(float)start, low_lengths[0]};
        RUN(concealnet_routines.gap_frames, &network, place, g->plan, g->synthesis + start, g->synthesis + start);
    }
    Routine *join = one_block ? concealnet_routines.gap_join_block : concealnet_routines.gap_join;
    RUN(join, &network, g->synthesis, g->sides, &g->gain, low_lengths, g->plan, g->synthesis);
    if (rate->high_band) make_noises(g, engine, past);
}

int concealnet_interpolation_block(Interpolation *g, const Engine *engine) {
    const Rate *rate = engine->rate;
    int length = rate->block ? rate->block : HOP, index = g->blocks++;
    float *low = g->synthesis + HOP + index * (rate->block ? rate->low_block : HOP) - rate->margin;
    if (rate->block) RUN(rate->to_stream_rate, engine, low, g->block);
    else memcpy(g->block, low, length * sizeof *low);
    for (int side = 0; side < 2 && rate->high_band; side++) {
        float place[] = {(float)(index * length), (float)g->samples}, which = (float)side;
        float *gain = g->noise_gains + side;
        float *noise = g->noises + (side * NOISE_BLOCKS + index % NOISE_BLOCKS) * length;
        RUN(rate->gap_fade_noise, engine, noise, place, &which, g->work);
        RUN(rate->add_high_band, engine, g->block, low, g->work, g->treble_levels + side, gain, g->block, gain);
    }
    if (rate->edge && !index) RUN(rate->gap_ease, engine, g->block, g->edges, g->block);
    return least(length, g->samples - index * length);
}

void concealnet_interpolation_end(Interpolation *g, const Engine *engine, float *edge) {
    const Rate *rate = engine->rate;
    if (!rate->edge) return;
    reverse(edge, rate->edge);
    RUN(rate->gap_ease, engine, edge, g->edges + rate->edge, edge);
    reverse(edge, rate->edge);
}
#endif
