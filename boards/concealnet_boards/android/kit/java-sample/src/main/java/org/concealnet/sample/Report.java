package org.concealnet.sample;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.concealnet.Concealer;

/** Replays the golden vectors through the Java library, and times it. */
public final class Report {
  private Report() {}

  static String of(InputStream goldenFile, double pacedSeconds, String machine) throws IOException {
    Concealer model = Concealer.load();
    Golden golden = new Golden(model, goldenFile);
    return golden.report + "\n\n" + LatencyReport.measure(model, golden.speech, pacedSeconds, machine);
  }

  /** On a desktop JVM. Takes the path of golden.bin, and the seconds of the paced loop. */
  public static void main(String[] args) throws IOException {
    System.out.print(of(new FileInputStream(args[0]), Double.parseDouble(args[1]), System.getProperty("os.arch")));
  }
}
