// Each monitor is shown with the frame that entered it, also where compiled code holds several.
import java.lang.management.ManagementFactory;
import java.lang.management.MonitorInfo;

public class LockedFrames {
    record First() {}
    record Second() {}
    record Third() {}
    record Constant() {}

    static final Object CONSTANT = new Constant();
    static int count;

    static void show(boolean now) {
        count++;
        if (!now) return;
        long[] self = new long[1];
        for (long id : ManagementFactory.getThreadMXBean().getAllThreadIds()) {
            if (ManagementFactory.getThreadMXBean().getThreadInfo(id).getThreadName().equals("main")) self[0] = id;
        }
        var monitors = ManagementFactory.getThreadMXBean().getThreadInfo(self, true, false)[0].getLockedMonitors();
        System.out.println(java.util.Arrays.stream(monitors).map(LockedFrames::describe).sorted().toList());
    }

    static String describe(MonitorInfo monitor) { return monitor.getLockedStackFrame().getMethodName() + " " + monitor.getClassName(); }

    synchronized void inner(Object lock, boolean now) {
        synchronized (lock) { show(now); }
    }

    void middle(Object later, Object sooner, boolean now) {
        synchronized (sooner) { count++; }
        synchronized (CONSTANT) {
            synchronized (sooner) { inner(later, now); }
        }
    }

    void outer(Object third, Object second, Object first, boolean now) {
        synchronized (first) { middle(third, second, now); }
    }

    public static void main(String[] arguments) {
        LockedFrames frames = new LockedFrames();
        Object first = new First(), second = new Second(), third = new Third();
        synchronized (arguments) {
            for (int i = 1; i <= 300_000; i++) frames.outer(third, second, first, i % 20_000 == 0 || i < 4);
        }
    }
}
