// async-profiler finds the working method in processor time, and the sleeping one too in wall time.
// libraries: tools.profiler:async-profiler:4.1
// time-limit: 900
import one.profiler.AsyncProfiler;
import one.profiler.Counter;

public class AsyncProfiles {
    static long state;

    static void work() {
        for (long end = System.nanoTime() + 20_000_000; System.nanoTime() < end; ) {
            for (int i = 0; i < 100_000; i++) state = state * 31 + (state >>> 7) + i;
        }
    }

    static void rest() throws InterruptedException {
        Thread.sleep(20);
    }

    static long samples(String collapsed, String frames) {
        return collapsed.lines().filter(line -> line.contains(frames))
            .mapToLong(line -> Long.parseLong(line.substring(line.lastIndexOf(' ') + 1))).sum();
    }

    public static void main(String[] args) throws Exception {
        AsyncProfiler profiler = AsyncProfiler.getInstance();
        for (String event : new String[] {"cpu", "itimer", "wall"}) {
            profiler.execute("start,interval=2ms,event=" + event);
            for (int round = 0; round < 40; round++) {
                work();
                rest();
            }
            profiler.stop();
            String collapsed = profiler.dumpCollapsed(Counter.SAMPLES);
            long working = samples(collapsed, "AsyncProfiles.main;AsyncProfiles.work");
            long resting = samples(collapsed, "AsyncProfiles.main;AsyncProfiles.rest");
            System.out.println(event + ": works " + (working > 20) + ", rests " + (resting > working / 4));
        }
    }
}
