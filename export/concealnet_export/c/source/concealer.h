/* What the concealer's scheduler and its generated routines share. Audio is floats on the int16 scale. */
#ifndef CONCEALNET_CONCEALER_H
#define CONCEALNET_CONCEALER_H

#include "concealer_generated.h"

/* Marks the code that every lost packet may need, apart from the kernels. */
#define COMMON IN_SECTION(concealnet_common)
DECLARE_SECTION(concealnet_common)

/* One sample rate. Lengths are in its samples, apart from `low_block` and `margin`, which are at the model's rate. */
typedef struct {
    int hertz, history, overlap, scratch;
    Routine *peak_ceiling; /* real audio, as long as a history -> peak */
    Routine *cross_fade;   /* tail, received -> faded */

    int block, low_block, margin; /* of the resampler; 0 at the model's rate, where these routines are NULL */
    Routine *to_model_rate;  /* history -> low history */
    Routine *to_stream_rate; /* low block with margins -> block */
    Routine *high_band;      /* history, low history -> noise, treble level */
    Routine *add_high_band;  /* block, low block with margins, noise, treble level, gain -> block, gain */

    int merge_window, beyond, least_gap, least_future; /* The audio after a gap can change its merge window. */
#if HAS_INTERPOLATOR
    int edge, gap_scratch;
    Routine *gap_sides;      /* past, future -> sides, gain, each side predicted into the gap's edge */
    Routine *gap_fade_noise; /* noise, (start, length), side -> noise */
    Routine *gap_ease;       /* edge, predicted -> edge */
#else
    Routine *merge; /* playing, what the past leads to beyond it, backward, future, lengths -> playing */
#endif
} Rate;

typedef struct {
#if HAS_ONSET
    Routine *onset;  /* low history, backward -> predicted, state */
    Routine *stride; /* state -> predicted, state */
#else
    Routine *step, *backward_step; /* frame, received, state -> predicted, state */
#endif
    Routine *limiter_ceiling; /* low history -> ceiling */
    Routine *limit_and_fade;  /* frame, position, ceiling, gain -> frame, gain */
    Routine *clip;            /* frame, peak -> frame */
#if HAS_INTERPOLATOR
    Routine *gap_plan;   /* sides, lengths -> plan */
    Routine *gap_frames; /* (start, length), plan, segment -> segment */
    Routine *gap_join;   /* synthesis, sides, gain, length, plan -> the gap, with real audio around it */
    Routine *gap_join_block; /* the same, for a synthesis of one block */
#endif
#ifdef GRAPHS
    Routine *graphs[GRAPHS]; /* for Python */
#endif
    Rate rates[RATES];
} Routines;

extern INTERNAL const Routines concealnet_routines;
extern INTERNAL const Kernels concealnet_kernels_base, concealnet_kernels_avx2, concealnet_kernels_avx512;

/* What all parts of a stream use. */
typedef struct {
    const Kernels *kernels;
    const Rate *rate;
    float *scratch;
} Engine;

typedef struct {
    float state[STATE_FLOATS], predicted[PREDICTED_SAMPLES];
#if !HAS_ONSET
    float frame[FRAME_SAMPLES], received[FRAME_SAMPLES]; /* Both are 0 where a sample is lost or yet to come. */
    int filled;
#endif
} Predictor;

/* Samples that were made and not yet read. */
typedef struct {
    float *next;
    int left;
} Unread;

/* The audio that carries on from a history, computed only as far as it is read. */
typedef struct {
    Predictor *predictor;
    Unread predicted, limited, resampled;
    float frame[FRAME_SAMPLES], ceiling, gain, peak, treble_level, noise_gain;
    int position, blocks, backward;
    float *padded, *block, *noise; /* for other rates than the model's */
} Extrapolation;

INTERNAL COMMON void concealnet_clip(const Engine *, float *audio, int n, float peak);
INTERNAL void concealnet_extrapolation_allocate(Extrapolation *, const Rate *, Arena *);
/* `predictor` is NULL, or has followed the stream up to here. */
INTERNAL COMMON void concealnet_extrapolation_begin(Extrapolation *, const Engine *, float *history,
                                                    const Predictor *predictor, int backward);
INTERNAL COMMON void concealnet_extrapolation_read(Extrapolation *, const Engine *, float *out, int n);
#if !HAS_ONSET
INTERNAL void concealnet_predictor_update(Predictor *, const Engine *, const float *received, int n, int backward);
#endif

#if HAS_INTERPOLATOR
/* A gap that is filled from both sides. After `begin`, each call of `block` makes the next samples.
 * They take an engine whose scratch is this one's. */
typedef struct {
    float gain, treble_levels[2], noise_gains[2];
    int samples, blocks;
    float *future, *edges, *sides, *synthesis;
    float *plan, *network_scratch;         /* only while the network runs */
    float *noises, *block, *work, *scratch; /* only after that, in the same memory */
} Interpolation;

INTERNAL void concealnet_interpolation_allocate(Interpolation *, const Rate *, Arena *);
/* `future` has been filled. `lengths` are the samples in the gap, those known after it, and those concealed before. */
INTERNAL void concealnet_interpolation_begin(Interpolation *, const Engine *, float *past, const int *lengths);
/* Returns how many samples are now in `block`. */
INTERNAL int concealnet_interpolation_block(Interpolation *, const Engine *);
/* Joins the gap's last `edge` samples to the future. */
INTERNAL void concealnet_interpolation_end(Interpolation *, const Engine *, float *edge);
#endif

#endif
