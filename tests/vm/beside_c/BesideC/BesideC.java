// The Java halves of the cases in beside_c.rs.
// options: --enable-native-access=ALL-UNNAMED
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

public class BesideC {
    static volatile double smallest = Double.MIN_NORMAL, three = 3;
    static int number;
    Object reference;

    static native void roundUp();
    static native boolean roundsUp();
    static native double callBack();
    static native void installHandler();
    static native void fault();
    static native void atExit();
    static native boolean isTornDown();
    static native void makeGlobals(int count);
    static native boolean isOnOwnStack();
    static native int recurse(int kilobytes);
    static native void misuse(String how, BesideC object, int[] array);

    static double third() { return 1 / three; }

    static void fail() { throw new IllegalStateException(); }

    static int deeper(int depth) { return depth == 0 ? recurse(100) : deeper(depth - 1) + 0 * depth; }

    static int nullChecks() {
        int caught = 0;
        for (int n = 0; n < 400_000; n++) {
            try {
                caught += length(n % 100_000 == 99_999 ? null : new int[0]);
            } catch (NullPointerException expected) {
                caught++;
            }
        }
        return caught;
    }

    static int length(int[] array) { return array.length; }

    static Thread virtual(Runnable body) throws Exception {
        return (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, body);
    }

    @SuppressWarnings("restricted")
    public static void main(String[] arguments) throws Exception {
        System.loadLibrary("beside");
        switch (arguments[0]) {
            case "arithmetic" -> {
                System.out.println("subnormal: " + (smallest / 2 != 0));
                roundUp();
                System.out.println(third() + " " + callBack() + " " + roundsUp() + " " + StrictMath.exp(-740));
            }
            case "handler" -> {
                installHandler();
                System.out.println("caught " + nullChecks());
                fault();
            }
            case "return", "exit", "halt" -> {
                atExit();
                Thread poller = new Thread(() -> {
                    while (!isTornDown()) Thread.onSpinWait();
                    System.out.println("Java ran during the exit handlers");
                });
                poller.setDaemon(true);
                poller.start();
                if (arguments[0].equals("exit")) System.exit(0);
                if (arguments[0].equals("halt")) Runtime.getRuntime().halt(0);
            }
            case "globals" -> {
                makeGlobals(2_000_000);
                System.out.println(java.lang.management.ManagementFactory.getMemoryMXBean().getNonHeapMemoryUsage().getUsed() >> 24);
            }
            case "deep" -> {
                Thread thread = new Thread(() -> System.out.println(recurse(5000)));
                thread.start();
                thread.join();
            }
            case "stacks" -> {
                CountDownLatch release = new CountDownLatch(1);
                List<Thread> threads = new ArrayList<>();
                for (int i = 0; i < 8; i++) {
                    threads.add(virtual(() -> Probe.outcome(() -> { release.await(); return null; })));
                }
                virtual(() -> System.out.println(isOnOwnStack() + " " + deeper(1000) + " " + callBack())).join();
                virtual(() -> System.out.println(recurse(1 << 20))).join();
                release.countDown();
            }
            default -> {
                Probe.outcome(() -> { misuse(arguments[0], new BesideC(), new int[4]); return null; });
                System.out.println("went on");
            }
        }
    }
}
