import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.concealnet.Concealer;
import org.concealnet.EmotionTracker;
import org.concealnet.Reading;
import org.concealnet.Stream;

/** See tests/boards/bindings.py. */
public final class Player {
  public static void main(String[] args) throws IOException {
    int rate = Integer.parseInt(args[0]);
    Path file = Path.of(args[2]);
    int[] lengths = Arrays.stream(args).skip(3).mapToInt(Integer::parseInt).toArray();
    ByteBuffer input = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.nativeOrder());
    ByteBuffer output = ByteBuffer.allocate(2 * input.capacity()).order(ByteOrder.nativeOrder());
    try (Stream stream = Concealer.load().stream(rate); EmotionTracker tracker = new EmotionTracker(rate)) {
      for (int round = 0; round < 2; round++) {
        short[] pcm = new short[input.capacity() / 2];
        input.asShortBuffer().get(pcm);
        for (int index = 0, at = 0; index < lengths.length; at += Math.abs(lengths[index++])) {
          int length = Math.abs(lengths[index]);
          if (lengths[index] >= 0) stream.process(pcm, at, length);
          else if (args[1].equals("1") || lengths[index + 1] <= 0) stream.conceal(pcm, at, length);
          else stream.conceal(pcm, at, length, pcm, at + length, lengths[index + 1]);
          for (Reading one : tracker.process(pcm, at, length, lengths[index] < 0)) {
            String scores = one.arousal + " " + one.valence + " " + (one.speech ? 1 : 0);
            if (round == 1) System.out.println(one.time + " " + one.synthesized + " " + scores);
          }
        }
        for (short sample : pcm) output.putShort(sample);
        stream.reset();
        tracker.reset();
      }
    }
    Files.write(file, output.array());
  }
}
