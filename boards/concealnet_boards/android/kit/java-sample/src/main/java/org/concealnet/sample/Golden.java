package org.concealnet.sample;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.Locale;
import org.concealnet.Concealer;
import org.concealnet.Stream;

/** Replays the golden streams in golden.bin, as `concealnet board check` does. */
final class Golden {
  private static final int FRAME_SAMPLES = 100;

  /** A second of speech at 16 kHz. */
  final short[] speech;

  final String report;

  Golden(Concealer model, InputStream file) throws IOException {
    try (DataInputStream data = new DataInputStream(new BufferedInputStream(file))) {
      speech = samples(data);
      StringBuilder figures = new StringBuilder();
      boolean passed = true;
      for (int remaining = data.readInt(); remaining > 0; remaining--) {
        String name = data.readUTF();
        double neededDb = data.readDouble();
        double agreementDb = medianAgreementDb(model, data);
        passed &= agreementDb >= neededDb;
        figures.append(String.format(Locale.ROOT, "%s %.0f%s", name, agreementDb, remaining > 1 ? "; " : ""));
      }
      report = "The library " + (passed ? "matches" : "does NOT match") + " its golden vectors (dB: " + figures + ")";
    }
  }

  private static double medianAgreementDb(Concealer model, DataInputStream data) throws IOException {
    try (Stream stream = model.stream(data.readInt())) {
      boolean twoSided = data.readBoolean();
      boolean byLevel = data.readBoolean();
      double[] takes = new double[data.readInt()];
      for (int take = 0; take < takes.length; take++) {
        short[] before = samples(data), after = samples(data), expected = samples(data), scored = samples(data);
        int gap = expected.length - after.length;
        short[] played = new short[expected.length];
        System.arraycopy(after, 0, played, gap, after.length);
        stream.reset();
        stream.process(before, 0, before.length);
        stream.conceal(played, 0, gap, twoSided ? after : null, 0, after.length);
        stream.process(played, gap, after.length);
        takes[take] = agreementDb(expected, played, scored, byLevel);
      }
      Arrays.sort(takes);
      return takes[takes.length / 2];
    }
  }

  private static double agreementDb(short[] expected, short[] played, short[] scored, boolean byLevel) {
    double signal = 1e-9, error = 1e-9;
    for (int index = 0; index < expected.length; index += byLevel ? FRAME_SAMPLES : 1) {
      if (scored[index] != 0) {
        double wanted = byLevel ? level(expected, index) : expected[index];
        signal += wanted * wanted;
        error += Math.pow((byLevel ? level(played, index) : played[index]) - wanted, 2);
      }
    }
    return error == 1e-9 ? 120 : 10 * Math.log10(signal / error);
  }

  private static double level(short[] pcm, int start) {
    double energy = 0;
    for (int index = start; index < start + FRAME_SAMPLES; index++) {
      energy += pcm[index] * pcm[index];
    }
    return Math.sqrt(energy / FRAME_SAMPLES);
  }

  private static short[] samples(DataInputStream data) throws IOException {
    short[] pcm = new short[data.readInt()];
    for (int index = 0; index < pcm.length; index++) {
      pcm[index] = data.readShort();
    }
    return pcm;
  }
}
