// Compiled code makes arrays of classes that it does not know: primitive ones, those that have no array class yet, and
// those that nothing but the call keeps loaded.
// gc-stress: 256
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Array;
import java.util.Arrays;

public class ReflectedArrays {
    static final Class<?>[] USUAL = {String.class, Runnable.class, int[].class, Object.class};
    static final Class<?>[] RARE = {int.class, double.class, boolean.class, void.class, null, Thread.State[][].class};

    static class Element {}

    static byte[] element;

    static Class<?> fresh() throws IllegalAccessException {
        return MethodHandles.lookup().defineHiddenClass(element, false).lookupClass();
    }

    static long describe(Object array) {
        return Array.getLength(array) * 31L + array.getClass().getName().replaceAll("/.*", "").hashCode();
    }

    static Object make(Class<?> of, int length) {
        return Array.newInstance(of, length);
    }

    static long makeSeveral(Class<?> of) {
        long lengths = 0;
        for (int i = 0; i < 5; i++) lengths += Array.getLength(Array.newInstance(of, i));
        return lengths;
    }

    static Object makeAndForget(Class<?>[] holder, int length) {
        Class<?> of = holder[0];
        holder[0] = null;
        return length % 2 == 0 ? Array.newInstance(of, length) : Arrays.copyOf(new Object[1], length, of.arrayType().asSubclass(Object[].class));
    }

    public static void main(String[] arguments) throws Exception {
        try (var in = ReflectedArrays.class.getResourceAsStream("ReflectedArrays$Element.class")) {
            element = in.readAllBytes();
        }
        Probe.folded("usual", i -> Array.getLength(make(USUAL[i % 4], i % 9)) + makeSeveral(USUAL[i % 4]));
        Probe.folded("rare", i -> i % 50 == 0 ? describe(make(RARE[i / 50 % 6], i % 7 - 1)) + makeSeveral(RARE[i / 50 % 6]) : 0);
        Probe.folded("fresh", i -> i % 200 == 0 ? describe(make(fresh(), 2)) + makeSeveral(fresh()) : makeSeveral(USUAL[i % 4]));
        Probe.folded("constant", i -> Array.getLength(Array.newInstance(long.class, i % 5 - (i % 999 == 0 ? 9 : 0))));
        Probe.folded("forgotten", i -> {
            if (i < 50_000 || i % 25 != 0) return Array.getLength(makeAndForget(new Class<?>[] {USUAL[i % 4]}, 1 + i % 2));
            return describe(makeAndForget(new Class<?>[] {fresh().arrayType().componentType()}, 70_000 + i % 2));
        });
    }
}
