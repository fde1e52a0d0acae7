package org.concealnet.sample;

import android.os.Build;

/** Shows the Java library's report. */
public final class JavaActivity extends ReportActivity {
  private static final double PACED_SECONDS = 5;

  @Override
  String report() throws Exception {
    String machine = Build.MANUFACTURER + " " + Build.MODEL + ", Android " + Build.VERSION.RELEASE;
    return Report.of(getAssets().open("golden.bin"), PACED_SECONDS, machine);
  }
}
