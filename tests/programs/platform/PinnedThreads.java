// With jdk.tracePinnedThreads, a virtual thread that parks inside monitors is reported with them, and goes on.
// options: -Djdk.tracePinnedThreads=short
// jdk: 21
// max-jdk: 21
public class PinnedThreads {
    static synchronized void outer(Object first, Object second) throws InterruptedException {
        inner(first, second);
    }

    static void inner(Object first, Object second) throws InterruptedException {
        synchronized (first) {
            synchronized (second) {
                Thread.sleep(5);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        var out = System.out;
        var trace = new java.io.ByteArrayOutputStream();
        System.setOut(new java.io.PrintStream(trace, true));
        Thread.ofVirtual().start(() -> Probe.once("slept", () -> {
            outer(new Object(), "second");
            return true;
        })).join();
        trace.toString().lines().filter(line -> !line.contains("Thread[")).forEach(out::println);
    }
}
