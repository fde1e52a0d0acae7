import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import org.concealnet.AssetFiles;
import org.concealnet.Concealer;
import org.concealnet.EmotionTracker;
import org.concealnet.LiteRtGraph;
import org.concealnet.Stream;

/** Prints the bytes that good calls allocate, and then what each bad call throws. */
public final class Misuse {
  public static void main(String[] args) throws IOException {
    Concealer model = Concealer.load(new AssetFiles(null), LiteRtGraph.LOADER); // as release 0.1.0 documents it
    Stream stream = model.stream(16000), closed = model.stream(16000);
    short[] pcm = new short[320];
    ThreadMXBean thread = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long allocated = 0;
    for (int round = 0; round < 2; round++) { // The first links the native methods.
      long before = thread.getCurrentThreadAllocatedBytes();
      stream.process(pcm, 0, 320);
      stream.conceal(pcm, 0, 320);
      stream.conceal(pcm, 0, 160, pcm, 160, 160);
      allocated = thread.getCurrentThreadAllocatedBytes() - before;
    }
    System.out.println(allocated);
    closed.close();
    closed.close();
    Runnable[] calls = {
      () -> model.stream(12345),
      () -> new EmotionTracker(0),
      () -> stream.process(pcm, 1, 320),
      () -> stream.conceal(pcm, 0, -1),
      () -> stream.conceal(pcm, 0, 10, pcm, Integer.MAX_VALUE, 2),
      () -> new EmotionTracker(8000).process(pcm, -1, 1, false),
      () -> stream.process(null, 0, 0),
      () -> closed.conceal(pcm, 0, 320),
    };
    for (Runnable call : calls) {
      try {
        call.run();
      } catch (RuntimeException error) {
        System.out.println(error.getClass().getSimpleName());
      }
    }
  }
}
