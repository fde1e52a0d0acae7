package org.concealnet;

/** The functions of concealnet_jni.c, which trust their arguments, and the checks that must come before them. */
final class Native {
  private Native() {}

  static void load() {
    System.loadLibrary("concealnet_jni");
  }

  static long made(long handle, int sampleRate) {
    if (handle == 0) {
      throw new IllegalArgumentException(sampleRate + " Hz is not a rate that ConcealNet takes, such as 16000 or 48000");
    }
    return handle;
  }

  static long open(long handle) {
    if (handle == 0) {
      throw new IllegalStateException("this stream is closed");
    }
    return handle;
  }

  static void checkRange(short[] pcm, int offset, int length) {
    if (offset < 0 || length < 0 || length > pcm.length - offset) {
      throw new IndexOutOfBoundsException(length + " samples from " + offset + " do not fit in " + pcm.length);
    }
  }

  static native String vectors();

  static native long create(int sampleRate);

  static native void process(long stream, short[] pcm, int offset, int length);

  static native void conceal(long stream, short[] out, int offset, int length, short[] next, int from, int nextLength);

  static native void reset(long stream);

  static native void destroy(long stream);

  static native long createTracker(int sampleRate);

  /** Whether the audio completed a reading, which is then in {@code fields}. */
  static native boolean track(long tracker, short[] pcm, int offset, int length, boolean synthesized, double[] fields);

  static native void resetTracker(long tracker);

  static native void destroyTracker(long tracker);
}
