import java.lang.invoke.MethodHandles;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.WeakHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;
import java.util.function.LongUnaryOperator;

/**
 * java Pauses SHAPE LIVE_MB: keeps about so much alive in one shape and churns it, while another thread notes how late it
 * wakes from sleeps of a millisecond.
 */
public class Pauses {
    record Item(long id, int[] values) {
        /** With its array and a reference to it. */
        static final int BYTES = 100;

        Item(long id) {
            this(id, new int[6 + (int) (id % 16)]);
        }

        long read() {
            return id + values.length;
        }
    }

    static final Map<String, LongUnaryOperator> SHAPES = Map.of(
            "list", Pauses::list, "weak", Pauses::weak, "array", Pauses::array, "threads", Pauses::threads,
            "classes", Pauses::classes, "shuffle", Pauses::shuffle, "sessions", Pauses::sessions,
            "growing", Pauses::growing, "copies", Pauses::copies, "map", Pauses::map);

    static final SplittableRandom RANDOM = new SplittableRandom(1);
    static volatile Object sink;

    static Item[] items(long bytes) {
        Item[] items = new Item[(int) (bytes / Item.BYTES)];
        Arrays.setAll(items, Item::new);
        return items;
    }

    /** Replaces so many items at random, among short-lived ones. */
    static long churn(Item[] items, long count, SplittableRandom random) {
        long sum = 0;
        for (long n = 0; n < count; n++) {
            int at = random.nextInt(items.length);
            sum += items[at].read();
            items[at] = new Item(n);
            sink = new long[32];
        }
        return sum;
    }

    /** A queue that only one thread can trace. */
    static long list(long bytes) {
        LinkedList<Item> list = new LinkedList<>();
        long count = bytes / (Item.BYTES + 24), sum = 0;
        for (long n = 0; n < 3 * count; n++) {
            list.add(new Item(n));
            sum += n >= count ? list.remove().read() : 0;
        }
        return sum;
    }

    /** One key in eight is also in a weak map, and has a weak and a soft reference. */
    static long weak(long bytes) {
        Item[] items = items(bytes * 4 / 5);
        Object[] references = new Object[items.length / 4 + 2];
        Map<Item, Long> notes = new WeakHashMap<>();
        long sum = 0;
        for (long n = 0; n < 2L * items.length; n++) {
            int at = RANDOM.nextInt(items.length);
            sum += items[at].read();
            items[at] = new Item(n);
            if (at % 8 == 0) {
                notes.put(items[at], n);
                references[at / 4] = new WeakReference<>(items[at]);
                references[at / 4 + 1] = new SoftReference<>(items[at].values);
            }
        }
        return sum;
    }

    /** One huge array holds everything. */
    static long array(long bytes) {
        Item[] items = items(bytes);
        return churn(items, 2L * items.length, RANDOM);
    }

    /** A table that is resized as it grows. */
    static long map(long bytes) {
        Map<Long, Item> map = new HashMap<>();
        long count = bytes / (Item.BYTES + 56), sum = 0;
        for (long n = 0; n < 3 * count; n++) {
            Item old = map.put(n < count ? n : RANDOM.nextLong(count), new Item(n));
            sum += old == null ? 0 : old.read();
        }
        return sum;
    }

    /** A thousand threads wait in deep stacks, and four work. */
    static long threads(long bytes) {
        CountDownLatch end = new CountDownLatch(1);
        for (int n = 0; n < 1000; n++) {
            new Thread(() -> descend(60, end)).start();
        }
        long[] sums = new long[4];
        List<Thread> workers = new ArrayList<>();
        for (int n = 0; n < sums.length; n++) {
            int nth = n;
            workers.add(new Thread(() -> {
                Item[] items = items(bytes / sums.length);
                sums[nth] = churn(items, 2L * items.length, new SplittableRandom(nth));
            }));
        }
        workers.forEach(Thread::start);
        workers.forEach(worker -> waitFor(worker::join));
        end.countDown();
        return Arrays.stream(sums).sum();
    }

    static long descend(int depth, CountDownLatch end) {
        Item item = new Item(depth);
        if (depth == 0) {
            waitFor(end::await);
        }
        return (depth == 0 ? 0 : descend(depth - 1, end)) + item.read();
    }

    public static class Plugin implements IntSupplier {
        static final int[] TABLE = new int[200];

        @Override
        public int getAsInt() {
            return TABLE.length;
        }
    }

    /** Classes are defined and dropped all the time. */
    static long classes(long bytes) {
        Item[] items = items(bytes);
        long sum = 0;
        try (var in = Pauses.class.getResourceAsStream("Pauses$Plugin.class")) {
            byte[] file = in.readAllBytes();
            for (int n = 0; n < items.length / 200; n++) {
                Class<?> plugin = MethodHandles.lookup().defineHiddenClass(file, true).lookupClass();
                sum += ((IntSupplier) plugin.getConstructor().newInstance()).getAsInt() + churn(items, 200, RANDOM);
            }
        } catch (ReflectiveOperationException | java.io.IOException e) {
            throw new IllegalStateException(e);
        }
        return sum;
    }

    /** Old objects change places, and almost nothing is allocated. */
    static long shuffle(long bytes) {
        Item[] items = items(bytes);
        for (long n = 0; n < 4L * items.length; n++) {
            int from = RANDOM.nextInt(items.length), to = RANDOM.nextInt(items.length);
            Item moved = items[from];
            items[from] = items[to];
            items[to] = n % 16 == 0 ? new Item(n) : moved;
        }
        return items[0].read();
    }

    /** Most data stays, and 20 MB of it lives for about 100 MB of allocation. */
    static long sessions(long bytes) {
        Item[] items = items(bytes);
        ArrayDeque<Item> open = new ArrayDeque<>();
        long sum = 0;
        for (long n = 0; n < 3L * items.length; n++) {
            open.add(new Item(n));
            sum += open.size() > 200_000 ? open.remove().read() : 0;
            sink = new long[48];
        }
        return sum + items[0].read();
    }

    /** Each generation's objects are larger than the holes that the last leaves. */
    static long growing(long bytes) {
        List<byte[]> kept = new ArrayList<>();
        for (int size = 64; size <= 1 << 16; size *= 4) {
            kept.removeIf(array -> RANDOM.nextInt(4) != 0);
            for (long total = 0; total < bytes * 3 / 4; total += size + 20) {
                kept.add(new byte[size]);
            }
        }
        return kept.size();
    }

    /** The class library copies, fills and compares huge arrays. */
    static long copies(long bytes) {
        long[] numbers = new long[(int) (bytes / 32)];
        Object[] objects = new Object[(int) (bytes / 32)];
        long sum = 0;
        for (int n = 0; n < 12; n++) {
            Arrays.fill(numbers, n);
            Arrays.fill(objects, "item");
            long[] copy = numbers.clone();
            System.arraycopy(copy, 1, numbers, 0, copy.length - 1);
            sum += Arrays.mismatch(numbers, copy) + Arrays.hashCode(copy) + Arrays.copyOf(objects, objects.length / 2).length;
            sum += Arrays.copyOf(objects, objects.length / 4, String[].class).length;
        }
        return sum;
    }

    interface Wait {
        void run() throws InterruptedException;
    }

    static void waitFor(Wait wait) {
        try {
            wait.run();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static volatile boolean done;

    public static void main(String[] args) {
        long[] stalls = new long[2];
        Thread clock = new Thread(() -> {
            while (!done) {
                long before = System.nanoTime();
                LockSupport.parkNanos(1_000_000);
                long late = System.nanoTime() - before - 1_000_000;
                stalls[0] = Math.max(stalls[0], late);
                stalls[1] += late > 20_000_000 ? late : 0;
            }
        });
        clock.setDaemon(true);
        clock.start();
        long start = System.nanoTime();
        long checksum = SHAPES.get(args[0]).applyAsLong(Long.parseLong(args[1]) * 1_000_000);
        long nanos = System.nanoTime() - start;
        done = true;
        waitFor(clock::join);
        System.out.printf("checksum=%d nanos=%d longest=%d stalled=%d%n", checksum, nanos, stalls[0], stalls[1]);
    }
}
