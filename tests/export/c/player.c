/* Makes the calls that standard input names, each on buffers of exactly its size, and writes what they return. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "concealnet.h"

enum { OPEN, RESET, PROCESS, CONCEAL, EXTRAPOLATION, TRACK, VECTORS };

static void *received(int bytes) {
    void *buffer = malloc(bytes);
    if (bytes && fread(buffer, bytes, 1, stdin) != 1) exit(2);
    return buffer;
}

int main(void) {
    ConcealNet *stream = NULL;
    ConcealNetEmotion *tracker = NULL;
    char *memory = NULL;
    int32_t call[4];
    while (fread(call, sizeof call, 1, stdin)) {
        int n = call[1], more = call[2], size = call[3];
        void *audio = NULL, *other = NULL;
        switch (call[0]) {
        case OPEN: /* in dirty memory, at an odd address */
            free(memory);
            memory = memset(malloc(concealnet_size(n) + 1), 0xff, concealnet_size(n) + 1);
            stream = concealnet_init(memory + 1, concealnet_size(n), n);
            concealnet_emotion_destroy(tracker);
            tracker = concealnet_emotion_create(n);
            break;
        case RESET:
            concealnet_reset(stream);
            concealnet_emotion_reset(tracker);
            break;
        case PROCESS:
            audio = received(n * size);
            if (size == 2) concealnet_process(stream, audio, n);
            else concealnet_process_float(stream, audio, n);
            fwrite(audio, size, n, stdout);
            break;
        case CONCEAL:
            audio = malloc(n * size), other = more ? received(more * size) : NULL;
            if (size == 2) concealnet_conceal(stream, audio, n, other, more);
            else concealnet_conceal_float(stream, audio, n, other, more);
            fwrite(audio, size, n, stdout);
            break;
        case EXTRAPOLATION:
            concealnet_extrapolation(stream, audio = malloc(n * size), n);
            fwrite(audio, size, n, stdout);
            break;
        case TRACK: {
            int room = n / 1600 + 1;
            audio = received(n * size), other = malloc(room * sizeof(ConcealNetReading));
            int32_t count = size == 2 ? concealnet_emotion_process(tracker, audio, n, more, other, room)
                                      : concealnet_emotion_process_float(tracker, audio, n, more, other, room);
            fwrite(&count, sizeof count, 1, stdout);
            fwrite(other, sizeof(ConcealNetReading), count, stdout);
            break;
        }
        case VECTORS: printf("%-16s", concealnet_vectors());
        }
        fflush(stdout);
        free(audio);
        free(other);
    }
    free(memory);
    concealnet_emotion_destroy(tracker);
    return 0;
}
