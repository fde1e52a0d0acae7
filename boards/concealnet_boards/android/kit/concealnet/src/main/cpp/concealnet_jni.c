/* The C side of org.concealnet.Native. Arrays are pinned for the length of a call, not copied. */
#include <jni.h>
#include <stdint.h>

#include "concealnet.h"

#define NATIVE(type, name, ...) \
    JNIEXPORT type JNICALL Java_org_concealnet_Native_##name(JNIEnv *env, jclass owner, ##__VA_ARGS__)
#define POINTER(handle) ((void *)(intptr_t)(handle))

/* NULL leaves an OutOfMemoryError pending. */
static jshort *pin(JNIEnv *env, jshortArray array) { return (*env)->GetPrimitiveArrayCritical(env, array, NULL); }

static void unpin(JNIEnv *env, jshortArray array, jshort *samples, jint mode) {
    if (samples) (*env)->ReleasePrimitiveArrayCritical(env, array, samples, mode);
}

NATIVE(jstring, vectors) { return (*env)->NewStringUTF(env, concealnet_vectors()); }

NATIVE(jlong, create, jint sample_rate) { return (intptr_t)concealnet_create(sample_rate); }

NATIVE(void, process, jlong stream, jshortArray pcm, jint offset, jint length) {
    jshort *samples = pin(env, pcm);
    if (samples) concealnet_process(POINTER(stream), samples + offset, length);
    unpin(env, pcm, samples, 0);
}

NATIVE(void, conceal, jlong stream, jshortArray out, jint offset, jint length, jshortArray next, jint from, jint next_length) {
    jshort *samples = pin(env, out), *following = samples && next ? pin(env, next) : NULL;
    if (samples) {
        concealnet_conceal(POINTER(stream), samples + offset, length, following ? following + from : NULL,
                           following ? next_length : 0);
    }
    unpin(env, next, following, JNI_ABORT);
    unpin(env, out, samples, 0);
}

NATIVE(void, reset, jlong stream) { concealnet_reset(POINTER(stream)); }

NATIVE(void, destroy, jlong stream) { concealnet_destroy(POINTER(stream)); }

NATIVE(jlong, createTracker, jint sample_rate) { return (intptr_t)concealnet_emotion_create(sample_rate); }

NATIVE(jboolean, track, jlong tracker, jshortArray pcm, jint offset, jint length, jboolean synthesized, jdoubleArray fields) {
    ConcealNetReading reading;
    jshort *samples = pin(env, pcm);
    int count = samples ? concealnet_emotion_process(POINTER(tracker), samples + offset, length, synthesized, &reading, 1) : 0;
    unpin(env, pcm, samples, JNI_ABORT);
    if (count) {
        jdouble values[] = {reading.time, reading.arousal, reading.valence, reading.speech, reading.synthesized};
        (*env)->SetDoubleArrayRegion(env, fields, 0, 5, values);
    }
    return count != 0;
}

NATIVE(void, resetTracker, jlong tracker) { concealnet_emotion_reset(POINTER(tracker)); }

NATIVE(void, destroyTracker, jlong tracker) { concealnet_emotion_destroy(POINTER(tracker)); }
