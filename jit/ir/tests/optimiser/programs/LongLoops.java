// passes: range-checks
// off: unroll vectorise
import java.util.Objects;

class LongLoops {
    static void never() {}

    public static long offsetsAndAlignment(long address, long size, long count) {
        long sum = 0;
        for (long row = 0; row < count; row++) {
            long offset = Objects.checkIndex(Math.multiplyExact(row, 16L) + 8, size);
            if ((address + offset & 7) != 0) {
                never();
            }
            sum += offset;
        }
        return sum;
    }
}
