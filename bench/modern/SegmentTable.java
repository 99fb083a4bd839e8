// Stresses loops with long indices over a MemorySegment, by offset and by layout: updates a table off the heap.
// jdk: 25
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.VarHandle;
import java.util.Random;
import java.util.function.LongSupplier;

public final class SegmentTable implements LongSupplier {
    private static final StructLayout ROW = MemoryLayout.structLayout(JAVA_INT.withName("units"), JAVA_INT.withName("price"), JAVA_LONG.withName("total"));
    private static final VarHandle UNITS = column("units"), PRICE = column("price"), TOTAL = column("total");
    private static final long ROWS = 50_000;

    private final MemorySegment table = Arena.ofShared().allocate(ROW, ROWS);

    private static VarHandle column(String name) {
        return ROW.arrayElementVarHandle(MemoryLayout.PathElement.groupElement(name));
    }

    public SegmentTable(long seed) {
        Random random = new Random(seed);
        for (long i = 0; i < ROWS * 4; i++) table.setAtIndex(JAVA_INT, i, random.nextInt(1000));
    }

    @Override
    public long getAsLong() {
        for (long row = 0; row < ROWS; row++) {
            TOTAL.set(table, 0L, row, (long) (int) UNITS.get(table, 0L, row) * (int) PRICE.get(table, 0L, row));
        }
        long checksum = 0;
        for (long at = 0; at < table.byteSize(); at += 8) checksum += table.get(JAVA_LONG, at);
        return checksum;
    }
}
