// Stresses foreign downcalls to small C functions, and upcalls from qsort.
// options: --enable-native-access=ALL-UNNAMED
// jdk: 25
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.Random;
import java.util.function.LongSupplier;

public final class CallsIntoC implements LongSupplier {
    private static final Linker LINKER = Linker.nativeLinker();
    private static final MethodHandle STRLEN = function("strlen", FunctionDescriptor.of(JAVA_LONG, ADDRESS));
    private static final MethodHandle LDEXP = function("ldexp", FunctionDescriptor.of(JAVA_DOUBLE, JAVA_DOUBLE, JAVA_INT));
    private static final MethodHandle QSORT = function("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));

    private final MemorySegment word = Arena.global().allocateFrom("peaberry"), sorted = Arena.global().allocate(JAVA_INT, 500), order;
    private final int[] numbers;

    private static MethodHandle function(String name, FunctionDescriptor type) {
        return LINKER.downcallHandle(LINKER.defaultLookup().find(name).orElseThrow(), type);
    }

    private static int compare(MemorySegment a, MemorySegment b) {
        return Integer.compare(a.get(JAVA_INT, 0), b.get(JAVA_INT, 0));
    }

    public CallsIntoC(long seed) throws ReflectiveOperationException {
        numbers = new Random(seed).ints(500).toArray();
        var type = FunctionDescriptor.of(JAVA_INT, ADDRESS.withTargetLayout(JAVA_INT), ADDRESS.withTargetLayout(JAVA_INT));
        order = LINKER.upcallStub(MethodHandles.lookup().findStatic(CallsIntoC.class, "compare", type.toMethodType()), type, Arena.global());
    }

    @Override
    public long getAsLong() {
        try {
            long checksum = 0;
            for (int i = 0; i < 30_000; i++) checksum += (long) STRLEN.invokeExact(word) + (long) (double) LDEXP.invokeExact(1.5, i & 15);
            sorted.copyFrom(MemorySegment.ofArray(numbers));
            QSORT.invokeExact(sorted, 500L, 4L, order);
            return checksum * 31 + sorted.getAtIndex(JAVA_INT, 250);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }
}
