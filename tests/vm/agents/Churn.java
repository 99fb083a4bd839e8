// Redefines a hot class again and again while two threads call it. Prints how many answers were stale, the memory in
// use after a third of the rounds and at the end, and the number of calls.
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;

public class Churn {
    static class Target {
        static int number() { return Integer.parseInt("0000000"); }
    }

    static volatile int round;
    static volatile boolean isOver;

    static String residentKib() throws Exception {
        return Files.readString(Path.of("/proc/self/status")).split("VmRSS:")[1].strip().split(" ")[0];
    }

    public static void main(String[] args) throws Exception {
        byte[] original = SelfAgent.bytesOf(Target.class);
        AtomicLong stale = new AtomicLong(), calls = new AtomicLong();
        SelfAgent.get();
        Runnable load = () -> {
            long made = 0;
            for (; !isOver; made++) {
                int least = round;
                if (Target.number() < least) stale.incrementAndGet();
            }
            calls.addAndGet(made);
        };
        Thread[] threads = {new Thread(load), new Thread(load)};
        for (Thread thread : threads) thread.start();
        int rounds = Integer.getInteger("rounds");
        String early = "0";
        for (int next = 1; next <= rounds; next++) {
            SelfAgent.redefine(Target.class, SelfAgent.replace(original, "0000000", Integer.toString(10_000_000 + next).substring(1)));
            round = next;
            // Long enough for the new version to be compiled and inlined.
            if (next % 40 == 0) Thread.sleep(10);
            if (next == rounds / 3) early = residentKib();
        }
        isOver = true;
        for (Thread thread : threads) thread.join();
        System.out.println(stale + " " + early + " " + residentKib() + " " + calls);
    }
}
