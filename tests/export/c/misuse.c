/* Bad arguments must do no harm. Returns the line of the first check that fails. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "concealnet.h"

#define CHECK(condition) if (!(condition)) return __LINE__

int main(void) {
    static char memory[1000];
    static float floats[4000];
    static int16_t pcm[4000];
    const int rates[] = {0, -16000, 15999, INT_MAX, INT_MIN};
    for (int i = 0; i < 5; i++) {
        CHECK(!concealnet_create(rates[i]) && !concealnet_size(rates[i]) && !concealnet_init(memory, -1, rates[i]));
        CHECK(!concealnet_emotion_create(rates[i]) && !concealnet_emotion_init(memory, -1, rates[i]));
    }
    CHECK(!concealnet_init(memory, sizeof memory, 16000) && !concealnet_init(NULL, -1, 16000));
    CHECK(!concealnet_emotion_init(memory, sizeof memory, 16000) && !concealnet_emotion_init(NULL, -1, 16000));

    ConcealNet *stream = concealnet_create(48000);
    ConcealNetEmotion *tracker = concealnet_emotion_create(16000);
    for (int wrong = 0; wrong < 3; wrong++) {
        ConcealNet *s = wrong == 0 ? NULL : stream;
        int n = wrong == 2 ? INT_MIN : 320;
        concealnet_process(s, wrong == 1 ? NULL : pcm, n);
        concealnet_process_float(s, wrong == 1 ? NULL : floats, n);
        concealnet_conceal(s, wrong == 1 ? NULL : pcm, n, pcm, n);
        concealnet_conceal_float(s, wrong == 1 ? NULL : floats, n, floats, n);
        concealnet_extrapolation(s, wrong == 1 ? NULL : floats, n);
        CHECK(!concealnet_emotion_process(wrong ? tracker : NULL, wrong == 1 ? NULL : pcm, n, 0, NULL, 9));
    }
    concealnet_conceal(stream, pcm, 960, NULL, 960);
    concealnet_conceal(stream, pcm, 960, pcm, -1);
    concealnet_conceal(stream, pcm, 960, pcm, 960);
    for (int i = 0; i < 960; i++) CHECK(!pcm[i]);

    const float odd[] = {NAN, INFINITY, -INFINITY, 1e38f, -1e-44f};
    for (int kind = 0; kind < 5; kind++) {
        ConcealNetReading reading;
        float concealed[1920];
        for (int i = 0; i < 4000; i++) floats[i] = i % 97 < 50 ? odd[kind] : 0.1f;
        CHECK(concealnet_emotion_process_float(tracker, floats, 3200, 0, &reading, 1) == 1);
        CHECK(fabsf(reading.arousal) <= 1 && fabsf(reading.valence) <= 1);
        CHECK(!concealnet_emotion_process_float(tracker, floats, 3200, 0, &reading, 0));
        concealnet_process_float(stream, floats, 4000);
        concealnet_conceal_float(stream, concealed, 960, NULL, 0);
        concealnet_conceal_float(stream, concealed + 960, 960, floats + 1000, 3000);
        for (int i = 0; i < 1920; i++) CHECK(fabsf(concealed[i]) <= 1);
    }
    concealnet_reset(NULL), concealnet_destroy(NULL), concealnet_emotion_reset(NULL), concealnet_emotion_destroy(NULL);
    concealnet_destroy(stream);
    concealnet_emotion_destroy(tracker);
    return 0;
}
