package org.concealnet;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** One call's arousal and valence, from mono 16-bit audio in pieces of any length. One thread at a time may use it. */
public final class EmotionTracker implements AutoCloseable {
  private final double[] fields = new double[5];
  private final int pieceSamples; // too few to complete two readings
  private long handle;

  /** Make it away from the audio thread, and close it afterwards. */
  public EmotionTracker(int sampleRate) {
    Native.load();
    handle = Native.made(Native.createTracker(sampleRate), sampleRate);
    pieceSamples = sampleRate / 10;
  }

  /**
   * Returns the readings that this audio completes, one for each 200 ms, and allocates only for those. {@code
   * synthesized} marks audio that a concealer made up.
   */
  public List<Reading> process(short[] pcm, int offset, int length, boolean synthesized) {
    Native.checkRange(pcm, offset, length);
    List<Reading> readings = Collections.emptyList();
    while (length > 0) {
      int count = Math.min(pieceSamples, length);
      if (Native.track(Native.open(handle), pcm, offset, count, synthesized, fields)) {
        if (readings.isEmpty()) {
          readings = new ArrayList<>();
        }
        readings.add(new Reading(fields));
      }
      offset += count;
      length -= count;
    }
    return readings;
  }

  /** Makes this equal to a new tracker. */
  public void reset() {
    Native.resetTracker(Native.open(handle));
  }

  /** Frees the native memory. */
  @Override
  public void close() {
    Native.destroyTracker(handle);
    handle = 0;
  }
}
