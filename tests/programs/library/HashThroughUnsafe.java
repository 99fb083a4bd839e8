// Model checkers such as Lincheck make identity hashes repeatable by writing them where HotSpot keeps them.
// max-jdk: 21
// gc-stress: 64
import java.lang.reflect.Field;
import sun.misc.Unsafe;

public class HashThroughUnsafe {
    record Pair(int first, int second) {}

    public static void main(String[] args) throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);

        Probe.folded("fresh", i -> {
            Object object = i % 2 == 0 ? new Pair(i, 2) : new int[3];
            unsafe.putInt(object, 1L, i + 1);
            synchronized (object) {
                return System.identityHashCode(object) + (object instanceof Pair pair ? pair.first : 0);
            }
        });
        Object kept = new Object();
        Probe.folded("hashed before", i -> {
            kept.hashCode();
            unsafe.putInt(kept, 1L, i + 7);
            return kept.hashCode();
        });
        long firstElement = unsafe.arrayBaseOffset(int[].class);
        Probe.folded("either", i -> {
            int[] array = {0};
            unsafe.putInt(array, i < 50_000 ? firstElement : 1, i + 1);
            return i < 50_000 ? array[0] : array.hashCode() + array[0];
        });
        System.gc();
        System.out.println(kept + " " + kept.getClass());
    }
}
