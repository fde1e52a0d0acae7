/* ConcealNet: hides lost packets in live speech, and tracks how a voice sounds.
 *
 * Audio is mono: int16, or floats within about +-1. One thread at a time may use a stream, and streams share nothing.
 * Only the `create` functions allocate. A call with a NULL stream or buffer, or with n <= 0, does nothing.
 */
#ifndef CONCEALNET_H
#define CONCEALNET_H

#include <stddef.h>
#include <stdint.h>

#define CONCEALNET_HAS_CONCEALER $has_concealer
#define CONCEALNET_HAS_EMOTION $has_emotion

#ifdef __cplusplus
extern "C" {
#endif

/* What the arithmetic runs on here: "avx512", "avx2", "sse2", "neon", "wasm-simd" or "scalar". */
const char *concealnet_vectors(void);

#if CONCEALNET_HAS_CONCEALER
typedef struct ConcealNet ConcealNet;

/* NULL if there is no memory, or for any rate but
 * $rates. */
ConcealNet *concealnet_create(int sample_rate);
void concealnet_destroy(ConcealNet *stream);

/* A stream in the caller's memory, which needs no alignment and no destroy, and must not move.
 * `init` returns NULL if `size` is less than concealnet_size(), which is 0 for a rate that is not taken. */
size_t concealnet_size(int sample_rate);
ConcealNet *concealnet_init(void *memory, size_t size, int sample_rate);

/* Makes the stream equal to a new one. */
void concealnet_reset(ConcealNet *stream);

/* Takes received audio, in place and with no delay. Only the first 5 ms after a gap can change. */
void concealnet_process(ConcealNet *stream, int16_t *pcm, int n);
void concealnet_process_float(ConcealNet *stream, float *pcm, int n);

/* Writes n samples in place of lost ones. `next` is NULL, or the audio right after them if that has arrived already:
 * the gap is then concealed from both sides. It must not overlap `out`. Hand it to `process` afterwards, as usual. */
void concealnet_conceal(ConcealNet *stream, int16_t *out, int n, const int16_t *next, int next_n);
void concealnet_conceal_float(ConcealNet *stream, float *out, int n, const float *next, int next_n);

/* The first n samples of the open gap as concealed from one side, or of a gap that would start now.
 * Changes no later output. A codec can encode them to put its decoder's state right. */
void concealnet_extrapolation(ConcealNet *stream, float *out, int n);
#endif

#if CONCEALNET_HAS_EMOTION
typedef struct ConcealNetEmotion ConcealNetEmotion;

/* How the voice sounded in the 200 ms that end `time` seconds into the stream. */
typedef struct {
    double time;
    float arousal, valence; /* from -1 to 1; they mean little where `speech` is 0 */
    float synthesized;      /* the share of the audio that a concealer made up */
    int speech;
} ConcealNetReading;

ConcealNetEmotion *concealnet_emotion_create(int sample_rate);
void concealnet_emotion_destroy(ConcealNetEmotion *tracker);
size_t concealnet_emotion_size(int sample_rate);
ConcealNetEmotion *concealnet_emotion_init(void *memory, size_t size, int sample_rate);
void concealnet_emotion_reset(ConcealNetEmotion *tracker);

/* Takes audio, which is `synthesized` if a concealer made it up, and returns how many readings it wrote.
 * Those beyond `room` are dropped; n / (sample_rate / 5) + 1 always fit. */
int concealnet_emotion_process(ConcealNetEmotion *tracker, const int16_t *pcm, int n, int synthesized,
                               ConcealNetReading *readings, int room);
int concealnet_emotion_process_float(ConcealNetEmotion *tracker, const float *pcm, int n, int synthesized,
                                     ConcealNetReading *readings, int room);
#endif

#ifdef __cplusplus
}
#endif
#endif
