// Libraries get past access checks by writing at the offsets that HotSpot gives two fields, and then read what it keeps.
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.util.ArrayList;
import sun.misc.Unsafe;

public class GuessedOffsets {
    /** Lombok takes the offset of AccessibleObject.override from a class of the same shape. */
    static class Twin {
        boolean first;
        volatile Object second;
    }

    public static void main(String[] args) throws Throwable {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);

        for (long offset : new long[] {12, unsafe.objectFieldOffset(Twin.class.getDeclaredField("first"))}) {
            Field coder = String.class.getDeclaredField("coder");
            unsafe.putBoolean(coder, offset, true);
            System.out.println(coder.get("€"));
        }

        MethodHandles.Lookup lookup = MethodHandles.lookup();
        unsafe.putInt(lookup, 12L, -1);
        System.gc();
        System.out.println(lookup.lookupClass() + " " + lookup.previousLookupClass());
        System.out.println(lookup.findGetter(String.class, "coder", byte.class).invoke("€"));
        Runnable hidden = () -> {};
        hidden.run();
        System.out.println(lookup.findGetter(ClassLoader.class, "classes", ArrayList.class).invoke(Twin.class.getClassLoader()));
    }
}
