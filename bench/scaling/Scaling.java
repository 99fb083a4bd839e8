import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadFactory;
import java.util.function.IntUnaryOperator;

/** One job at a chosen size, to see how time and memory grow: {@code Scaling heap|classes|threads|virtual|method SIZE}. */
public class Scaling {
    record Node(Node left, Node right, long value) {}

    public static void main(String[] args) throws Exception {
        int size = Integer.parseInt(args[1]);
        long start = System.nanoTime();
        long checksum = switch (args[0]) {
            case "heap" -> heap(size);
            case "classes" -> classes(size);
            case "threads" -> threads(size, Thread::new);
            case "virtual" -> threads(size, virtualThreads());
            case "method" -> method(size);
            default -> throw new IllegalArgumentException(args[0]);
        };
        long milliseconds = (System.nanoTime() - start) / 1_000_000;
        String peak = Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmHWM")).findFirst().orElseThrow().replaceAll("\\D", "");
        System.out.printf("%s %d: %d ms, %d MB, checksum %d%n",
                args[0], size, milliseconds, Long.parseLong(peak) / 1024, checksum);
    }

    /** Keeps so many megabytes of small objects alive, and replaces each of them twice. */
    static long heap(int megabytes) {
        Node[] trees = new Node[megabytes * 4 / 3];
        for (int round = 0; round < 3 * trees.length; round++) trees[round % trees.length] = tree(15, round);
        long sum = 0;
        for (Node tree : trees) sum += tree.value();
        return sum;
    }

    static Node tree(int depth, long value) {
        return depth == 0 ? null : new Node(tree(depth - 1, value + 1), tree(depth - 1, value + 2), value);
    }

    /** Defines so many classes, keeps them, and calls each through one site. */
    static long classes(int count) throws Exception {
        Loader loader = new Loader();
        List<IntUnaryOperator> instances = new ArrayList<>();
        for (int index = 0; index < count; index++) instances.add(loader.operator("C" + index, 4));
        return instances.stream().mapToLong(instance -> instance.applyAsInt(3)).sum();
    }

    /** Has so many threads alive at once, and collects while they are. */
    /** By reflection, so that the other jobs compile on JDK 17. */
    static ThreadFactory virtualThreads() throws ReflectiveOperationException {
        Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
        return (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
    }

    static long threads(int count, ThreadFactory factory) throws InterruptedException {
        CountDownLatch started = new CountDownLatch(count);
        CountDownLatch release = new CountDownLatch(1);
        List<Thread> threads = new ArrayList<>();
        for (int index = 0; index < count; index++) {
            threads.add(factory.newThread(() -> {
                started.countDown();
                try {
                    release.await();
                } catch (InterruptedException e) {
                    throw new IllegalStateException(e);
                }
            }));
            threads.get(index).start();
        }
        started.await();
        System.gc();
        release.countDown();
        for (Thread thread : threads) thread.join();
        return threads.size();
    }

    /** Makes a method of so many bytes hot. */
    static long method(int bytes) throws Exception {
        IntUnaryOperator operator = new Loader().operator("Large", bytes / Loader.STEP.length);
        long sum = 0;
        for (int call = 0; call < 200_000; call++) sum += operator.applyAsInt(call);
        return sum;
    }

    static final class Loader extends ClassLoader {
        /** {@code if ((x & 4) != 0) x += 7; x = 5 * x + 1;} */
        static final byte[] STEP =
                {0x1b, 0x07, 0x7e, (byte) 0x99, 0, 6, (byte) 0x84, 1, 7, 0x1b, 0x08, 0x68, 0x04, 0x60, 0x3c};

        IntUnaryOperator operator(String name, int steps) throws IOException, ReflectiveOperationException {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            DataOutputStream out = new DataOutputStream(bytes);
            // Version 49 needs no stack maps.
            shorts(out, 0xCAFE, 0xBABE, 0, 49, 14);
            for (String text : List.of(name, "java/lang/Object", "java/util/function/IntUnaryOperator", "Code",
                    "<init>", "()V", "applyAsInt", "(I)I")) {
                out.write(1);
                out.writeUTF(text);
            }
            out.write(new byte[] {7, 0, 1, 7, 0, 2, 7, 0, 3, 12, 0, 5, 0, 6, 10, 0, 10, 0, 12});
            shorts(out, 0x21, 9, 10, 1, 11, 0, 2);
            method(out, 5, new byte[] {0x2a, (byte) 0xb7, 0, 13, (byte) 0xb1});
            ByteArrayOutputStream code = new ByteArrayOutputStream();
            for (int step = 0; step < steps; step++) code.write(STEP);
            code.write(new byte[] {0x1b, (byte) 0xac});
            method(out, 7, code.toByteArray());
            shorts(out, 0);
            Class<?> defined = defineClass(name, bytes.toByteArray(), 0, bytes.size());
            return (IntUnaryOperator) defined.getConstructor().newInstance();
        }

        /** The descriptor follows the name in the constant pool. */
        static void method(DataOutputStream out, int name, byte[] code) throws IOException {
            shorts(out, 1, name, name + 1, 1, 4);
            out.writeInt(12 + code.length);
            shorts(out, 2, 2);
            out.writeInt(code.length);
            out.write(code);
            shorts(out, 0, 0);
        }

        static void shorts(DataOutputStream out, int... values) throws IOException {
            for (int value : values) out.writeShort(value);
        }
    }
}
