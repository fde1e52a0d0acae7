package org.concealnet;

/**
 * One call's state, for mono 16-bit audio in packets of any length. It adds no delay, and allocates nothing once it is
 * made. One thread at a time may use it.
 */
public final class Stream implements AutoCloseable {
  private long handle;

  Stream(int sampleRate) {
    handle = Native.made(Native.create(sampleRate), sampleRate);
  }

  /** Takes received audio, in place. It stays as it is, apart from a cross-fade of at most 5 ms after a gap. */
  public void process(short[] pcm, int offset, int length) {
    Native.checkRange(pcm, offset, length);
    Native.process(Native.open(handle), pcm, offset, length);
  }

  /** Writes {@code length} samples in place of lost ones. */
  public void conceal(short[] out, int offset, int length) {
    conceal(out, offset, length, null, 0, 0);
  }

  /**
   * Conceals from both sides, where {@code next} holds the audio right after the lost samples. Hand that audio to {@link
   * #process} afterwards, as usual. If it has not arrived, {@code next} may be null.
   */
  public void conceal(short[] out, int offset, int length, short[] next, int nextOffset, int nextLength) {
    Native.checkRange(out, offset, length);
    if (next != null) {
      Native.checkRange(next, nextOffset, nextLength);
    }
    Native.conceal(Native.open(handle), out, offset, length, next, nextOffset, nextLength);
  }

  /** Makes this equal to a new stream. */
  public void reset() {
    Native.reset(Native.open(handle));
  }

  /** Frees the native memory. */
  @Override
  public void close() {
    Native.destroy(handle);
    handle = 0;
  }
}
