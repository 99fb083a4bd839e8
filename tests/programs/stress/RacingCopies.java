// A thread that reads an array while another copies into it sees whole elements, each either old or new.
// modes: default int
import java.util.Arrays;

public class RacingCopies {
    static volatile boolean done;

    public static void main(String[] args) throws Exception {
        int length = 20_001;
        long[] longs = new long[length], zeroes = new long[length], ones = new long[length];
        Arrays.fill(ones, -1);
        Object[] objects = new Object[length], texts = new Object[length], numbers = new Object[length];
        Arrays.fill(texts, "text");
        Object[] spacing = new Object[1 << 20];
        Arrays.fill(numbers, spacing);
        Thread writer = new Thread(() -> {
            for (int round = 0; !done; round++) {
                int start = round % 5, count = round % 3 == 0 ? round % 40 : length - 5;
                System.arraycopy(round % 2 == 0 ? ones : zeroes, 0, longs, start, count);
                System.arraycopy(round % 2 == 0 ? texts : numbers, 0, objects, start, count);
                System.arraycopy(objects, start, objects, round % 4, count);
            }
        });
        writer.start();
        int torn = 0;
        for (int round = 0; round < 300; round++) {
            long[] copy = longs.clone();
            for (int i = 0; i < length; i++) {
                long value = longs[i];
                Object object = objects[i];
                if (value != 0 && value != -1 || copy[i] != 0 && copy[i] != -1) torn++;
                if (object != null && object != texts[0] && object != spacing) torn++;
            }
        }
        done = true;
        writer.join();
        System.out.println("torn: " + torn);
    }
}
