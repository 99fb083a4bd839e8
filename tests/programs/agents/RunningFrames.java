// Frames that have inlined a method see its redefinition, though the agent comes after they were compiled.
// options: -Djdk.attach.allowAttachSelf -XX:+EnableDynamicAgentLoading
// gc-stress: 2048
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.SynchronousQueue;

public class RunningFrames {
    static class Target {
        static String name() { return "version-0"; }

        static Throwable outlast(CountDownLatch entered, CountDownLatch released) throws InterruptedException {
            entered.countDown();
            released.await();
            return new Throwable("version-0 " + name());
        }
    }

    static final String FIRST = "version-0";
    static volatile int round;

    static Thread start(Runnable body) {
        Thread thread = new Thread(body);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    public static void main(String[] args) throws Exception {
        byte[] original = SelfAgent.bytesOf(Target.class);
        Thread spinning = start(() -> { while (Target.name() == FIRST) {} });
        Thread counting = start(() -> { for (long i = 0; i < Long.MAX_VALUE && Target.name() == FIRST; i++) {} });
        SynchronousQueue<String> asked = new SynchronousQueue<>(), answered = new SynchronousQueue<>();
        start(() -> {
            try {
                while (true) {
                    asked.take();
                    answered.put(Target.name());
                }
            } catch (InterruptedException end) {
                throw new AssertionError(end);
            }
        });
        for (int i = 0; i < 3000; i++) {
            asked.put("");
            answered.take();
        }
        SelfAgent.redefine(Target.class, SelfAgent.replace(original, FIRST, "version-1"));
        spinning.join();
        counting.join();
        asked.put("");
        System.out.println("after a wait: " + answered.take());

        // The old body of a later version is kept by its frame, and then by a stack trace.
        CountDownLatch entered = new CountDownLatch(1), released = new CountDownLatch(1);
        Throwable[] made = {null};
        Thread old = start(() -> {
            try {
                made[0] = Target.outlast(entered, released);
            } catch (InterruptedException end) {
                throw new AssertionError(end);
            }
        });
        entered.await();
        int stale = 0;
        for (int i = 0; i < 200_000; i++) {
            if (i % 10_000 == 0) {
                SelfAgent.redefine(Target.class, SelfAgent.replace(original, FIRST, "version-" + (round = i / 10_000 % 8 + 2)));
            }
            stale += Target.name().charAt(8) - '0' == round ? 0 : 1;
        }
        System.gc();
        released.countDown();
        old.join();
        System.gc();
        System.out.println(stale + " stale; " + made[0].getMessage() + " in " + made[0].getStackTrace()[0].getMethodName());
    }
}
