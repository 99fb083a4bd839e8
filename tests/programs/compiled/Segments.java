// Hot loops over segments and buffers keep every check, and hot foreign calls keep their arguments and results.
// options: --enable-native-access=ALL-UNNAMED
// jdk: 25
// modes: default batch
// gc-stress: 4096
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;

public class Segments {
    static final Linker LINKER = Linker.nativeLinker();
    static final MethodHandle ABS = function("abs", FunctionDescriptor.of(JAVA_INT, JAVA_INT), Linker.Option.critical(false));
    static final MethodHandle LOW_BYTE = function("abs", FunctionDescriptor.of(JAVA_BYTE, JAVA_SHORT));
    static final MethodHandle IS_SET = function("ffs", FunctionDescriptor.of(JAVA_BOOLEAN, JAVA_INT));
    static final MethodHandle LDEXPF = function("ldexpf", FunctionDescriptor.of(JAVA_FLOAT, JAVA_FLOAT, JAVA_INT));
    static final MethodHandle FMA = function("fma", FunctionDescriptor.of(JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE));
    static final MethodHandle QSORT = function("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));

    static MethodHandle function(String name, FunctionDescriptor type, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), type, options);
    }

    static long sum(MemorySegment segment, long start, long end) {
        long sum = 0;
        for (long at = start; at < end; at += 8) sum += segment.get(JAVA_LONG, at);
        return sum;
    }

    static void add(MemorySegment from, MemorySegment to, int count) {
        for (int i = 0; i < count; i++) to.setAtIndex(JAVA_INT_UNALIGNED, i, from.getAtIndex(JAVA_INT_UNALIGNED, i) + 3);
    }

    static int drain(ByteBuffer buffer, int start, int[] to) {
        int all = 0;
        for (int i = 0; i < to.length; i++) all ^= to[i] = buffer.getInt(start + i * 4);
        return all;
    }

    static int compare(MemorySegment a, MemorySegment b) {
        // Enough to start collections while C is on the stack.
        return new int[200].length * Integer.compare(a.get(JAVA_INT, 0), b.get(JAVA_INT, 0));
    }

    static double call(int i, MemorySegment numbers, MemorySegment order) throws Throwable {
        int[] kept = {i};
        numbers.setAtIndex(JAVA_INT, i & 3, i * 7919 % 1000);
        QSORT.invokeExact(numbers, 4L, 4L, order);
        return (int) ABS.invokeExact(-i) + (byte) LOW_BYTE.invokeExact((short) -i) + ((boolean) IS_SET.invokeExact(i & 6) ? 1 : 0)
                + (float) LDEXPF.invokeExact(1.5f, i & 7) + (double) FMA.invokeExact(0.5, (double) i, -2.0) + numbers.get(JAVA_INT, 4) + kept[0];
    }

    static void calls() {
        try (Arena arena = Arena.ofConfined()) {
            var type = FunctionDescriptor.of(JAVA_INT, ADDRESS.withTargetLayout(JAVA_INT), ADDRESS.withTargetLayout(JAVA_INT));
            var order = LINKER.upcallStub(MethodHandles.lookup().findStatic(Segments.class, "compare", type.toMethodType()), type, arena);
            MemorySegment numbers = arena.allocate(JAVA_INT, 4);
            double sum = 0;
            for (int i = 0; i < 30_000; i++) sum += call(i, numbers, order);
            System.out.println(sum);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] arguments) throws Exception {
        MemorySegment all = Arena.global().allocate(40_000, 8);
        for (int i = 0; i < all.byteSize(); i++) all.set(JAVA_BYTE, i, (byte) (i * i >> 3));
        long hash = 0;
        for (int round = 0; round < 3000; round++) {
            hash = hash * 31 + sum(all, round % 5 * 8, round % 50 == 0 ? 40_000 : 800 + round % 9);
            // Some of these overlap within one vector.
            add(all.asSlice(64), all.asSlice(round < 2000 ? 4000 : 30 + round % 70), 100 + round % 9);
            ByteBuffer buffer = all.asByteBuffer().order(round % 2 == 0 ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN);
            int[] to = new int[90 + round % 7];
            hash = hash * 31 + drain(buffer, round % 11, to) + Arrays.hashCode(to);
        }
        System.out.println(hash + " " + Arrays.hashCode(all.toArray(JAVA_BYTE)));
        Probe.exact("past the end", () -> sum(all, 39_000, 40_001));
        Probe.exact("before the start", () -> sum(all, -8, 800));
        Probe.exact("far past the end", () -> sum(all, 0, Long.MAX_VALUE));
        Probe.exact("unbounded", () -> sum(all.reinterpret(Long.MAX_VALUE), 0, 800));
        System.out.println(outcome(() -> sum(all, 4, 800)) + " " + outcome(() -> drain(all.asByteBuffer(), Integer.MAX_VALUE - 9, new int[99])));
        System.out.println(outcome(() -> add(all, all.asSlice(39_900), 100)) + " " + Arrays.hashCode(all.toArray(JAVA_BYTE)));

        // The memory is large enough to be unmapped when it is freed.
        Arena shared = Arena.ofShared();
        MemorySegment doomed = shared.allocate(1 << 25, 8);
        CountDownLatch reading = new CountDownLatch(3);
        Thread reader = Thread.ofPlatform().start(() -> System.out.println(outcome(() -> {
            for (; ; reading.countDown()) sum(doomed, 0, doomed.byteSize());
        })));
        reading.await();
        shared.close();
        reader.join();

        calls();
        Thread.ofVirtual().start(Segments::calls).join();
    }

    static String outcome(Runnable action) {
        try {
            action.run();
            return "returns";
        } catch (RuntimeException e) {
            return e.getClass().getName();
        }
    }
}
