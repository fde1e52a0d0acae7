/* What the emotion tracker's scheduler and its generated routines share. Audio is floats within about +-1. */
#ifndef CONCEALNET_EMOTION_H
#define CONCEALNET_EMOTION_H

#include "emotion_generated.h"

typedef struct {
    int hertz, step, kept, scratch; /* A step's samples follow the `kept` ones that the resampler needs. */
    Routine *to_model_rate;         /* both -> audio */
} Rate;

typedef struct {
    Routine *step; /* audio, state -> (arousal, valence, speech), state */
#ifdef GRAPHS
    Routine *graphs[GRAPHS]; /* for Python */
#endif
    Rate rates[RATES];
} Routines;

extern INTERNAL const Routines concealnet_emotion_routines;
extern INTERNAL const Kernels concealnet_emotion_kernels_base, concealnet_emotion_kernels_avx2,
    concealnet_emotion_kernels_avx512;

#endif
