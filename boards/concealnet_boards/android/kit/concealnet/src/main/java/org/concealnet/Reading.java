package org.concealnet;

/** How the voice sounded in the 200 ms that end {@code time} seconds into the call. */
public final class Reading {
  public final double time;

  /** From -1 to 1. Both mean little where {@code speech} is false. */
  public final double arousal, valence;

  public final boolean speech;

  /** The share of the audio that was concealed. */
  public final double synthesized;

  Reading(double[] fields) {
    time = fields[0];
    arousal = fields[1];
    valence = fields[2];
    speech = fields[3] != 0;
    synthesized = fields[4];
  }
}
