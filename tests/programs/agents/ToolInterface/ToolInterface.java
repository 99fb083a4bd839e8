// A native agent's view: tags, walks through the heap, threads, stacks, events, and the errors for wrong arguments.
// options: --enable-native-access=ALL-UNNAMED
// gc-stress: 1024
import java.util.concurrent.CountDownLatch;

public class ToolInterface {
    interface Marked {
        int MARK = 9;
    }

    static class Base implements Marked {
        static int shared = 3;
        long weight = 70;
    }

    static class Node extends Base {
        Node next;
        char[] letters = {'a', 'b'};

        Node(Node next) { this.next = next; }
    }

    static class Late {}

    static native void tag(Object object, long tag);

    static native long tagOf(Object object);

    static native void walk(Object start, Class<?> type);

    static native int collect();

    static native void inspect(Thread thread, Object monitor);

    static native int setSuspended(Thread thread, boolean isSuspended);

    static native String events();

    static native void misuse(Object plain);

    static volatile long progress;

    public static void main(String[] args) throws Exception {
        System.loadLibrary("agent");
        Node chain = new Node(new Node(new Node(null)));
        for (Node node = chain; node != null; node = node.next) tag(node, node.next == null ? 30 : node == chain ? 10 : 20);
        walk(chain, Node.class);
        System.out.println("tag after the walk: " + tagOf(chain.next));
        chain.next = null;
        System.out.println("freed: " + collect() + ", kept: " + tagOf(chain));

        Object monitor = new Object();
        CountDownLatch entered = new CountDownLatch(1);
        Thread worker = new Thread("worker") {
            @Override
            public void run() {
                new Late();
                synchronized (monitor) {
                    synchronized (monitor) {
                        entered.countDown();
                        while (!isInterrupted()) progress++;
                    }
                }
            }
        };
        worker.start();
        entered.await();
        while (progress == 0) Thread.onSpinWait();
        System.out.println(setSuspended(worker, true) + " " + setSuspended(worker, true));
        long before = progress;
        inspect(worker, monitor);
        System.gc();
        Thread.sleep(30);
        System.out.println("stood still: " + (progress == before));
        System.out.println(setSuspended(worker, false) + " " + setSuspended(worker, false));
        worker.interrupt();
        worker.join();
        System.out.println(setSuspended(worker, true) + events());
        misuse(monitor);
    }
}
