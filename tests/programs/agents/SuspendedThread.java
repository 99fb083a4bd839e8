// Thread.suspend holds a running thread, and ThreadMXBean says so.
// max-jdk: 17
// modes: default int
import java.lang.management.ManagementFactory;

public class SuspendedThread {
    static volatile long count;

    static boolean isSuspended(Thread thread) { return ManagementFactory.getThreadMXBean().getThreadInfo(thread.getId()).isSuspended(); }

    @SuppressWarnings("removal")
    public static void main(String[] args) throws Exception {
        Thread counter = new Thread(() -> { while (true) count++; });
        counter.setDaemon(true);
        counter.start();
        while (count == 0) Thread.yield();
        counter.suspend();
        long held = count;
        Thread.sleep(20);
        System.out.println(isSuspended(counter) + " " + (count == held));
        counter.resume();
        while (count == held) Thread.yield();
        System.out.println(isSuspended(counter));
    }
}
