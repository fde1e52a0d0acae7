package org.concealnet.sample;

import java.util.Arrays;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import org.concealnet.Concealer;
import org.concealnet.Stream;

/** Times each 6.25 ms frame under the loss that `concealnet bench latency` uses, and reports in its format. */
final class LatencyReport {
  private static final int SAMPLE_RATE = 16000;
  private static final int FRAME_SAMPLES = 100;
  private static final long FRAME_NS = FRAME_SAMPLES * 1_000_000_000L / SAMPLE_RATE;
  private static final double STAYS_LOST = 0.5;
  private static final double STAYS_RECEIVED = 0.9;
  private static final int PACKET_SAMPLES = 320;
  private static final int TIGHT_REPEATS = 4;
  private static final double MAX_LATE_SHARE = 0.01;
  private static final String[] KINDS = {"received", "first lost", "later lost"};

  private final int frames;
  private final long[][] tookNs; // by kind of frame
  private final int[] counts = new int[KINDS.length];
  private int missed;
  private long busyNs;

  /** Runs one loop: paced in real time, or tight. */
  private LatencyReport(Stream stream, short[] speech, double seconds, boolean paced) {
    frames = (int) (seconds * SAMPLE_RATE / FRAME_SAMPLES);
    tookNs = new long[KINDS.length][frames];
    short[] frame = new short[FRAME_SAMPLES];
    Random random = new Random(0);
    boolean lost = false;
    stream.reset();
    long origin = System.nanoTime();
    for (int index = 0; index < frames; index++) {
      boolean wasLost = lost;
      if (index * FRAME_SAMPLES % PACKET_SAMPLES < FRAME_SAMPLES) {
        lost = random.nextDouble() < (lost ? STAYS_LOST : 1 - STAYS_RECEIVED);
      }
      System.arraycopy(speech, index % (speech.length / FRAME_SAMPLES) * FRAME_SAMPLES, frame, 0, FRAME_SAMPLES);
      long turn = origin + (index + 1) * FRAME_NS;
      while (paced && System.nanoTime() - turn < 0) {
        LockSupport.parkNanos(turn - System.nanoTime());
      }
      long start = System.nanoTime();
      if (lost) {
        stream.conceal(frame, 0, FRAME_SAMPLES);
      } else {
        stream.process(frame, 0, FRAME_SAMPLES);
      }
      long end = System.nanoTime();
      int kind = !lost ? 0 : wasLost ? 2 : 1;
      tookNs[kind][counts[kind]++] = end - start;
      busyNs += end - start;
      missed += end - (paced ? turn : start) > FRAME_NS ? 1 : 0;
    }
  }

  static String measure(Concealer model, short[] speech, double seconds, String machine) {
    try (Stream stream = model.stream(SAMPLE_RATE)) {
      new LatencyReport(stream, speech, seconds * TIGHT_REPEATS, false); // Lets the JIT compiler settle.
      LatencyReport tight = new LatencyReport(stream, speech, seconds * TIGHT_REPEATS, false);
      LatencyReport paced = new LatencyReport(stream, speech, seconds, true);
      String name = "native " + model.vectors();
      StringBuilder text = new StringBuilder();
      line(text, "The Java library on %s", machine);
      line(text, "Times are in microseconds. A frame's deadline is %d.\n", FRAME_NS / 1000);
      line(text, "%-10s%s%s", "frame", columns("tight: p50", "p99", "max"), columns("paced: p50", "p99", "max"));
      for (int kind = 0; kind < KINDS.length; kind++) {
        line(text, "%-10s%s%s", KINDS[kind], tight.spread(kind), paced.spread(kind));
      }
      String missed = "missed deadlines: %d of %d tight, %d of %d paced\n";
      line(text, missed, tight.missed, tight.frames, paced.missed, paced.frames);
      line(
          text,
          "This device %s on %s: %.1f%% of paced frames were late, and the stream was busy %.1f%% of the time.",
          paced.missed <= MAX_LATE_SHARE * paced.frames ? "keeps up" : "does NOT keep up",
          name,
          100.0 * paced.missed / paced.frames,
          100.0 * paced.busyNs / paced.frames / FRAME_NS);
      return text.toString();
    }
  }

  private String spread(int kind) {
    long[] sorted = Arrays.copyOf(tookNs[kind], counts[kind]);
    Arrays.sort(sorted);
    return columns(percentile(sorted, 0.5), percentile(sorted, 0.99), percentile(sorted, 1));
  }

  private static String percentile(long[] sortedNs, double share) {
    if (sortedNs.length == 0) {
      return "-";
    }
    double microseconds = sortedNs[(int) Math.round(share * (sortedNs.length - 1))] / 1e3;
    return String.format(Locale.ROOT, microseconds < 100 ? "%.1f" : "%.0f", microseconds);
  }

  private static String columns(String median, String high, String most) {
    return String.format("  %10s  %5s  %5s", median, high, most);
  }

  private static void line(StringBuilder text, String format, Object... values) {
    text.append(String.format(Locale.ROOT, format, values)).append('\n');
  }
}
