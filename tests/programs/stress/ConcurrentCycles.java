// The old generation is marked, swept and evacuated while threads rewire it, with references, classes and long copies.
// options: -Xmx200m -XX:+ExplicitGCInvokesConcurrent
// peaberry-options: -XX:+GCContinuously -XX:ParallelGCThreads=4 -XX:ConcGCThreads=2 -XX:+VerifyHeap
// modes: default
import java.lang.invoke.MethodHandles;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntSupplier;

public class ConcurrentCycles {
    static class Node {
        final int id;
        final byte[] payload;
        Node next;

        Node(int id) {
            this.id = id;
            payload = new byte[id % 64 == 0 ? id % 9000 : id % 40];
            Arrays.fill(payload, (byte) id);
        }

        long check() {
            if (payload.length > 0 && payload[payload.length - 1] != (byte) id) throw new AssertionError(id);
            return id;
        }
    }

    /** Chains move between slots, and for a while only a local or a weak reference knows of one. */
    static long rewire(int seed, int slots) {
        SplittableRandom random = new SplittableRandom(seed);
        Node[] heads = new Node[slots];
        Arrays.setAll(heads, Node::new);
        Node held = new Node(0);
        long sum = 0;
        for (int n = 0; n < 400_000; n++) {
            int at = random.nextInt(slots);
            Node taken = heads[at];
            switch (random.nextInt(5)) {
                case 0 -> heads[at] = new Node(n);
                case 1 -> taken.next = new Node(n);
                case 2 -> {
                    heads[at] = held;
                    held = taken;
                }
                case 3 -> {
                    Node other = heads[random.nextInt(slots)], next = other.next;
                    other.next = taken.next;
                    taken.next = next;
                }
                default -> {
                    WeakReference<Node> weak = new WeakReference<>(taken);
                    heads[at] = null;
                    heads[at] = weak.get();
                    Reference.reachabilityFence(taken);
                }
            }
            sum = sum * 31 + held.check() + (taken.next == null ? 0 : taken.next.check());
        }
        return sum + Arrays.stream(heads).mapToLong(Node::check).sum();
    }

    public static class Plugin implements IntSupplier {
        static final List<Node> NODES = List.of(new Node(1), new Node(2));

        @Override
        public int getAsInt() {
            return NODES.get(1).id;
        }
    }

    /** Each class is kept only by an instance, which changes places. */
    static long plugins() throws Exception {
        byte[] file;
        try (var in = ConcurrentCycles.class.getResourceAsStream("ConcurrentCycles$Plugin.class")) {
            file = in.readAllBytes();
        }
        IntSupplier[] kept = new IntSupplier[50];
        long sum = 0;
        for (int n = 0; n < 3000; n++) {
            kept[n * 7 % 50] = kept[n % 50];
            kept[n % 50] = (IntSupplier) MethodHandles.lookup().defineHiddenClass(file, true).lookupClass().getConstructor().newInstance();
            sum += kept[n % 3] == null ? 0 : kept[n % 3].getAsInt();
        }
        return sum;
    }

    /** Copies that are too long to go without a safepoint, in both directions within one array. */
    static long copies() {
        Object[] objects = new Object[700_000];
        int[] numbers = new int[900_000];
        Arrays.setAll(objects, n -> n % 50 == 0 ? "item " + n : null);
        Arrays.setAll(numbers, n -> n);
        long sum = 0;
        for (int n = 1; n < 12; n++) {
            int from = n % 2 * n, to = n - from;
            System.arraycopy(objects, from, objects, to, objects.length - n);
            System.arraycopy(numbers, from, numbers, to, numbers.length - n);
            objects = n % 3 == 0 ? objects.clone() : objects;
            sum = sum * 31 + Arrays.hashCode(numbers.clone()) + Arrays.hashCode(Arrays.copyOf(objects, 600_000, String[].class));
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        List<Callable<Long>> jobs = List.of(() -> rewire(1, 3000), () -> rewire(2, 140_000), ConcurrentCycles::plugins, ConcurrentCycles::copies);
        for (var result : pool.invokeAll(jobs)) {
            System.out.println(result.get());
        }
        pool.shutdown();

        ReferenceQueue<Node> queue = new ReferenceQueue<>();
        List<Node> kept = new ArrayList<>();
        List<WeakReference<Node>> references = new ArrayList<>();
        for (int n = 0; n < 1000; n++) {
            kept.add(new Node(n));
            references.add(new WeakReference<>(kept.get(n), queue));
        }
        System.gc();
        kept.removeIf(node -> node.id % 4 != 0);
        for (int enqueued = 0; enqueued < 750; ) {
            if (queue.remove(20) == null) System.gc(); else enqueued++;
        }
        System.out.println(references.stream().filter(reference -> !reference.refersTo(null)).count() + " of " + kept.size());
    }
}
