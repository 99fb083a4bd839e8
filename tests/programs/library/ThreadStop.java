// Thread.stop ends a thread wherever it is, as REPLs and test runners need of it. Its finally blocks run and its locks are freed.
// max-jdk: 17
// gc-stress: 256
// hotspot-options: -Xint
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;

/** HotSpot interprets it, because its compiled code sometimes misses the stop of the regular expression. */
@SuppressWarnings({"deprecation", "removal"})
public class ThreadStop {
    interface Work { void run() throws Exception; }
    record Pair(long a, long b) {}

    static final Object LOCK = new Object();
    static long sink;
    static Exception caught;
    static volatile boolean isInitialising;

    static long branching(int depth) { return depth == 0 ? 1 : branching(depth - 1) + branching(depth - 1); }
    // It locks only once, because HotSpot often fails to stop a recursion that locks at each call.
    static synchronized long lockedBranching(int depth) { return branching(depth); }

    static class Endless { static { isInitialising = true; for (long n = 1; n != 0; n += 2) sink++; } static void touch() {} }

    static void stop(String name, Work work, Thread.State state, int delay) throws Exception {
        stop(name, work, state, delay, () -> true);
    }

    static void stop(String name, Work work, Thread.State state, int delay, BooleanSupplier hasArrived) throws Exception {
        CountDownLatch began = new CountDownLatch(1);
        StringBuffer story = new StringBuffer();
        Thread thread = new Thread(() -> {
            try {
                began.countDown();
                work.run();
            } catch (Throwable e) {
                story.append(e).append(", holds the lock: ").append(Thread.holdsLock(LOCK) || Thread.holdsLock(ThreadStop.class));
            } finally {
                story.append(", finally");
            }
        });
        thread.start();
        began.await();
        Thread.sleep(delay);
        while (thread.getState() != state || !hasArrived.getAsBoolean()) Thread.sleep(1);
        thread.stop();
        thread.join();
        System.out.println(name + ": " + story);
    }

    public static void main(String[] args) throws Exception {
        Map<String, Work> busy = new LinkedHashMap<>();
        busy.put("arithmetic", () -> { for (long n = 1; n != 0; n += 2) sink ^= n; });
        busy.put("arrays", () -> { int[] a = new int[5000]; for (long n = 1; n != 0; n += 2) for (int i = 0; i < a.length; i++) a[i] += i; });
        busy.put("removed objects", () -> { Pair p = new Pair(1, 1); while (p.a() != 0) p = new Pair(p.a() + 2, p.b() * 3); });
        busy.put("recursion", () -> branching(60));
        busy.put("locked loop", () -> { synchronized (LOCK) { for (long n = 1; n != 0; n += 2) sink += n; } });
        busy.put("locked recursion", () -> lockedBranching(60));
        busy.put("exceptions", () -> { while (true) try { Integer.parseInt("x"); } catch (NumberFormatException e) { sink++; } });
        busy.put("failed checks", () -> { int[] a = new int[1]; for (int n = 0; ; n++) try { a[n & 1]++; } catch (IndexOutOfBoundsException e) { caught = e; } });
        Pattern backtracking = Pattern.compile("(.*){1,32}[b]");
        backtracking.matcher("aab").matches();
        busy.put("a regular expression", () -> backtracking.matcher("a".repeat(60)).matches());
        // The second time, each starts in code that has been compiled.
        for (int delay : new int[] {200, 50}) {
            for (var entry : busy.entrySet()) stop(entry.getKey(), entry.getValue(), Thread.State.RUNNABLE, delay);
        }
        stop("sleep", () -> Thread.sleep(1_000_000), Thread.State.TIMED_WAITING, 20);
        stop("wait", () -> { synchronized (LOCK) { LOCK.wait(); } }, Thread.State.WAITING, 20);
        stop("park", () -> { while (true) LockSupport.park(); }, Thread.State.WAITING, 20);
        stop("initialiser", Endless::touch, Thread.State.RUNNABLE, 200, () -> isInitialising);
        try {
            Endless.touch();
        } catch (NoClassDefFoundError e) {
            System.out.println(e.getMessage());
        }

        Thread unborn = new Thread(() -> System.out.println("ran"));
        unborn.stop();
        unborn.start();
        unborn.join();
        unborn.stop();
        System.out.println("stopped before its start: " + unborn.getState());

        // It survives the first two, and the group hears of the third.
        AtomicInteger rounds = new AtomicInteger();
        ThreadGroup group = new ThreadGroup("group") {
            @Override public void uncaughtException(Thread thread, Throwable e) { System.out.println("uncaught " + e + " in round " + rounds); }
        };
        Thread survivor = new Thread(group, () -> {
            while (true) {
                try {
                    rounds.incrementAndGet();
                    branching(60);
                } catch (ThreadDeath e) {
                    if (rounds.get() == 3) throw e;
                }
            }
        });
        survivor.start();
        for (int round = 1; round <= 3; round++) {
            while (rounds.get() < round) Thread.sleep(1);
            if (round == 2) survivor.suspend();
            group.stop();
        }
        survivor.join();

        // A thread that is starting or ending is not left half made.
        for (int i = 0; i < 300; i++) {
            Thread brief = new Thread(() -> {});
            brief.setUncaughtExceptionHandler((thread, e) -> {});
            brief.start();
            brief.stop();
            brief.join();
        }
        System.out.println("in the group: " + group.activeCount());
    }
}
