// A program that has dropped most of its data and then does nothing gets its memory back to the system.
// options: -Xmx600m
// hotspot-options: -XX:+UseG1GC -Xms8m -XX:G1PeriodicGCInterval=500 -XX:-G1PeriodicGCInvokesConcurrent
// modes: default
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Objects;

public class IdleMemory {
    static long residentMegabytes() throws Exception {
        String line = Files.readAllLines(Path.of("/proc/self/status")).stream().filter(it -> it.startsWith("VmRSS")).findFirst().get();
        return Long.parseLong(line.replaceAll("\\D", "")) >> 10;
    }

    public static void main(String[] args) throws Exception {
        long[][] data = new long[1_400_000][];
        Arrays.setAll(data, n -> new long[] {n, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
        long busy = residentMegabytes();
        // What is left is spread over all of the heap.
        Arrays.setAll(data, n -> n % 20 == 0 ? data[n] : null);
        for (int waits = 0; waits < 300 && residentMegabytes() > busy - 200; waits++) {
            Thread.sleep(200);
        }
        System.out.println("gave memory back: " + (residentMegabytes() <= busy - 200));
        System.out.println(Arrays.stream(data).filter(Objects::nonNull).mapToLong(row -> row[0]).sum());
    }
}
