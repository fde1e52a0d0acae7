package org.concealnet;

import java.io.IOException;

/** The concealer that this library was compiled with. Safe to share between threads. */
public final class Concealer {
  private Concealer() {}

  /** Loads the native library. Call it away from the audio thread. */
  public static Concealer load() {
    Native.load();
    return new Concealer();
  }

  /** The call of release 0.1.0, with the checked exception that its callers catch. The same as {@link #load()}. */
  public static Concealer load(AssetFiles files, LiteRtGraph loader) throws IOException {
    return load();
  }

  /** A new call. Make it away from the audio thread, and close it afterwards. */
  public Stream stream(int sampleRate) {
    return new Stream(sampleRate);
  }

  /** The processor's vector instructions that are in use, such as "neon". */
  public String vectors() {
    return Native.vectors();
  }
}
