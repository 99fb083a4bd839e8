// An object is finalized once Object's constructor has run on it, or if it is a clone, and not otherwise (JLS 12.6.1).
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.util.concurrent.atomic.AtomicInteger;

@SuppressWarnings({"deprecation", "removal"})
public class Finalizers {
    static final int COUNT = 20_000;
    static final AtomicInteger finalized = new AtomicInteger();
    static Object sink;

    /** Its constructor is hot for instances without a finalizer before it meets one. */
    static class Base {
        Base(int argument) {}
    }

    static class Resource extends Base implements Cloneable {
        Resource(int argument) {
            super(argument < 0 ? fail() : argument);
            if (argument == 1) fail();
        }

        @Override protected void finalize() { finalized.incrementAndGet(); }

        Object copy() throws CloneNotSupportedException { return clone(); }
    }

    static class Stored implements Serializable {
        @Override protected void finalize() { finalized.incrementAndGet(); }
    }

    static final RuntimeException FAILURE = new IllegalStateException();

    static int fail() { throw FAILURE; }

    static void count(String label, int times, int expected, Probe.Call make) throws InterruptedException {
        for (int i = 0; i < times; i++) {
            try {
                sink = make.run();
            } catch (Throwable thrown) {
                if (thrown != FAILURE) throw new AssertionError(thrown);
            }
        }
        sink = null;
        for (int round = 0; round < 2 || (round < 200 && finalized.get() < expected); round++) {
            System.gc();
            System.runFinalization();
            Thread.sleep(10);
        }
        System.out.println(label + ": " + finalized.getAndSet(0));
    }

    public static void main(String[] args) throws Throwable {
        Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        sun.misc.Unsafe unsafe = (sun.misc.Unsafe) field.get(null);
        MethodHandle handle = MethodHandles.lookup().findConstructor(Resource.class, MethodType.methodType(void.class, int.class));
        Resource original = new Resource(0);
        Stored stored = new Stored();
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        new ObjectOutputStream(bytes).writeObject(stored);

        count("without a finalizer", COUNT, 0, () -> new Base(0));
        count("constructed", COUNT, COUNT, () -> new Resource(0));
        count("an argument fails", COUNT, 0, () -> new Resource(fail()));
        count("fails before super", COUNT, 0, () -> new Resource(-1));
        count("fails after super", COUNT, COUNT, () -> new Resource(1));
        count("only allocated", COUNT, 0, () -> unsafe.allocateInstance(Resource.class));
        count("through a handle", COUNT, COUNT, () -> handle.invoke(0));
        count("cloned", COUNT, COUNT, original::copy);
        count("deserialised", 1000, 1000, () -> new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject());
        java.lang.ref.Reference.reachabilityFence(original);
        java.lang.ref.Reference.reachabilityFence(stored);
    }
}
