// Compiled code locks objects that have a hash, while they are nested, awaited, contended, left by exceptions and moved.
import java.util.Random;

public class HotHashedLocks {
    static final class Cell {
        final int hash = System.identityHashCode(this);
        long count;
    }

    static final Cell[] CELLS = new Cell[6];
    static Object garbage;

    static void step(Random random) throws InterruptedException {
        int low = random.nextInt(CELLS.length), choice = random.nextInt(2000);
        Cell outer = CELLS[low], inner = CELLS[low + random.nextInt(CELLS.length - low)];
        synchronized (outer) {
            outer.count++;
            if (choice < 600) {
                synchronized (inner) {
                    inner.count++;
                    garbage = new byte[2000];
                }
            } else if (choice < 700 && !Thread.holdsLock(outer) || outer.hash != System.identityHashCode(outer)) {
                throw new AssertionError();
            } else if (choice == 700) {
                outer.wait(0, 1);
            } else if (choice == 701) {
                outer.notifyAll();
            } else if (choice == 702 && random.nextInt(8) == 0) {
                System.gc();
            } else if (choice > 1990) {
                throw new IllegalStateException();
            }
        }
    }

    static void work(int seed) {
        Random random = new Random(seed);
        for (int i = 0; i < 60_000; i++) {
            try {
                step(random);
            } catch (IllegalStateException | InterruptedException e) {
                for (Cell cell : CELLS) {
                    if (Thread.holdsLock(cell)) throw new AssertionError();
                }
            }
        }
    }

    public static void main(String[] args) throws Exception {
        java.util.Arrays.setAll(CELLS, i -> new Cell());
        work(0);
        Thread[] threads = new Thread[3];
        for (int i = 0; i < threads.length; i++) {
            int seed = i + 1;
            (threads[i] = new Thread(() -> work(seed))).start();
        }
        for (Thread thread : threads) thread.join();
        for (Cell cell : CELLS) System.out.println(cell.count);
    }
}
