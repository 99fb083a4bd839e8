import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.lang.invoke.VarHandle;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.IntUnaryOperator;

/** Calls a generated method until it is compiled, then upsets its guesses, and prints a hash of all that it did. */
abstract class Trial {
    private static final int CALM_CALLS = 1800;
    private static final int CALLS = 3200;
    private static final int CALLS_PER_SET = 40;

    static final Shape[] SHAPES = {() -> 1, () -> 20, () -> 300, () -> 4000, () -> Trial.counter++};
    static final int[] TABLE = {3, -1, 4, 1, -5, 9, 2, 6};
    static final VarHandle LONGS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
    static final VarHandle VALUE;
    static Object sink;
    static int counter;
    private static int described;

    static {
        try {
            VALUE = MethodHandles.lookup().findVarHandle(Node.class, "v", int.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    abstract long run(Inputs in, int a, long b, Node node);

    final void report(long seed) {
        Inputs in = new Inputs(seed);
        long hash = counter = described = 0;
        Indirect.retarget(0);
        for (int call = 0; call < CALLS; call++) {
            if (call % CALLS_PER_SET == 0) {
                hash = hash * 31 + in.renew(call >= CALM_CALLS);
            }
            in.vary(call >= CALM_CALLS && in.below(6) == 0);
            try {
                hash = hash * 31 + run(in, in.integer(), in.wide(), in.node);
            } catch (RuntimeException e) {
                hash = hash * 31 + describe(e);
            }
            hash = hash * 31 + counter + contents(sink) + (sink instanceof Node && Thread.holdsLock(sink) ? 1 : 0);
            sink = null;
        }
        System.out.println(seed + " " + (hash + in.renew(false)));
    }

    static int describe(RuntimeException e) {
        int hash = e instanceof Failure failure ? failure.code : e.getClass().getName().length();
        if (described++ % 61 == 0) {
            hash += Objects.hashCode(e.getMessage());
            for (StackTraceElement frame : e.getStackTrace()) {
                hash = frame.getClassName().contains(".") ? hash : hash * 31 + frame.getLineNumber();
            }
        }
        return hash;
    }

    static int classify(Object object) {
        return object instanceof Node ? 0 : object instanceof Shape ? 1 : object == null ? counter & 3 : 2;
    }

    static int hash(int[] array) {
        int hash = 0;
        for (int element : array) {
            hash = hash * 31 + element;
        }
        return hash;
    }

    static long contents(Object object) {
        if (object instanceof Node node) {
            return node.v + node.w * 3 + node.b + node.c + node.shared + (node.next == null ? 0 : node.next.v);
        } else if (object instanceof Pair pair) {
            return pair.first() + pair.second();
        } else if (object instanceof Integer box) {
            return box + (box == Integer.valueOf(box.intValue()) ? 1 : 0);
        }
        return object instanceof byte[] bytes ? bytes[1] : object instanceof Shape ? object.hashCode() : 0;
    }
}

/** Constant handles, which the compiler sees through. Each method handle takes an int and a node. */
final class Indirect {
    static final VarHandle INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
    static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(int[].class);
    static final VarHandle OBJECTS = MethodHandles.arrayElementVarHandle(Object[].class);
    static final VarHandle NEXT, SMALL, COUNTER;
    private static final MethodType TYPE = MethodType.methodType(int.class, int.class, Node.class);
    private static final MutableCallSite SITE = new MutableCallSite(TYPE);
    private static final MethodHandle GUARDED, CAUGHT, SPREAD, CONVERTED, LOOPED, AREA, SWITCHED = SITE.dynamicInvoker();
    private static final Field FIELD;

    static {
        try {
            MethodHandles.Lookup lookup = MethodHandles.lookup();
            NEXT = lookup.findVarHandle(Node.class, "next", Node.class);
            SMALL = lookup.findVarHandle(Node.class, "b", byte.class);
            COUNTER = lookup.findStaticVarHandle(Trial.class, "counter", int.class);
            FIELD = Node.class.getDeclaredField("v");
            AREA = lookup.findVirtual(Shape.class, "area", MethodType.methodType(int.class));
            MethodHandle divide = lookup.findStatic(Indirect.class, "divide", TYPE);
            MethodHandle read = MethodHandles.dropArguments(lookup.findGetter(Node.class, "v", int.class), 0, int.class);
            MethodHandle isOdd = MethodHandles.explicitCastArguments(MethodHandles.identity(int.class),
                    MethodType.methodType(boolean.class, int.class));
            GUARDED = MethodHandles.guardWithTest(isOdd, divide, read);
            CAUGHT = MethodHandles.catchException(divide, ArithmeticException.class,
                    MethodHandles.dropArguments(read, 0, ArithmeticException.class));
            SPREAD = CAUGHT.asSpreader(Object[].class, 2).asCollector(Object[].class, 2).asType(TYPE);
            CONVERTED = MethodHandles.explicitCastArguments(MethodHandles.explicitCastArguments(GUARDED,
                    MethodType.methodType(float.class, byte.class, Object.class)), TYPE);
            LOOPED = MethodHandles.countedLoop(MethodHandles.dropArguments(MethodHandles.constant(int.class, 3), 0, int.class, Node.class),
                    read, MethodHandles.dropArguments(CAUGHT, 1, int.class, int.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    private static int divide(int x, Node node) {
        return node.v++ / (x >> 1);
    }

    private static int call(MethodHandle handle, int x, Node node) {
        try {
            return (int) handle.invokeExact(x, node);
        } catch (Throwable e) {
            throw (RuntimeException) e;
        }
    }

    static int guarded(int x, Node node) {
        return call(GUARDED, x, node);
    }

    static int caught(int x, Node node) {
        return call(CAUGHT, x, node);
    }

    static int spread(int x, Node node) {
        return call(SPREAD, x, node);
    }

    static int converted(int x, Node node) {
        return call(CONVERTED, x, node);
    }

    static int looped(int x, Node node) {
        return call(LOOPED, x, node);
    }

    static int switched(int x, Node node) {
        return call(SWITCHED, x, node);
    }

    static void retarget(int choice) {
        SITE.setTarget((choice & 1) == 0 ? CAUGHT : GUARDED);
    }

    static int areaOf(Shape shape) {
        return shape.area();
    }

    static int area(Object shape) {
        try {
            return (int) AREA.invoke(shape);
        } catch (Throwable e) {
            throw (RuntimeException) e;
        }
    }

    static void setReflectively(Node node, int value) {
        try {
            FIELD.setInt(Objects.requireNonNull(node), value);
        } catch (IllegalAccessException e) {
            throw new AssertionError(e);
        }
    }

    static int recurse(int depth, Node node) {
        return depth == 0 ? node.v : recurse(depth - 1, depth == 3 ? node.next : new Node(node.v + depth)) * 3 + node.b;
    }
}

final class Inputs {
    private static final int[] EDGES = {0, -1, 1, 127, -128, 65536, Integer.MAX_VALUE, Integer.MIN_VALUE};
    private static final double[] REALS = {0, -0.0, 1e10, -1e19, 1e-320, Double.NaN, Double.POSITIVE_INFINITY, 2.5};

    private long state;
    private int length;
    int rare, big, n, off, step, i, field;
    double d;
    int[] ia, ib;
    byte[] ba, bb;
    short[] sa;
    char[] ca;
    boolean[] za;
    long[] la;
    float[] fa;
    double[] da, db;
    Object[] oa, others;
    Object untyped, usuallyNode;
    Node node, list;
    Shape shape;
    String text, word;

    Inputs(long seed) {
        state = seed;
    }

    long wide() {
        state = state * 6364136223846793005L + 1442695040888963407L;
        return state >> (state >>> 58);
    }

    int below(int bound) {
        wide();
        return (int) (state >>> 33) % bound;
    }

    int integer() {
        return below(8) == 0 ? EDGES[below(8)] : (int) wide();
    }

    private double real() {
        return below(12) == 0 ? REALS[below(8)] : (below(2000) - 1000) / 8.0;
    }

    void vary(boolean upsets) {
        rare = upsets ? below(8) : 0;
        big = upsets && below(2) == 0 ? Integer.MAX_VALUE - 24 + below(32) : 0;
        n = upsets && below(2) == 0 ? below(length + 8) - 2 : length - 4 - below(8);
        off = upsets && below(2) == 0 ? below(12) - 4 : below(3);
        step = upsets && below(8) == 0 ? Integer.MAX_VALUE - 3 : 1 + below(3);
        i = integer();
        d = real();
        shape = upsets && below(3) == 0 ? new Ring(i) : new Square(i);
        usuallyNode = upsets && below(3) == 0 ? (below(2) == 0 ? null : text) : list;
    }

    /** Makes new arrays and objects. Gives a hash of the old ones. */
    long renew(boolean upsets) {
        long hash = field;
        for (int k = 0; k < length; k++) {
            hash = hash * 31 + ia[k] + ba[k] * 3 + sa[k] * 5 + ca[k] * 7 + la[k] + (za[k] ? 1 : 0);
            hash = hash * 31 + (k < ib.length ? ib[k] : 0) + bb[k] * 3 + Float.floatToIntBits(fa[k]);
            hash = hash * 31 + Double.doubleToLongBits(da[k]) + Double.doubleToLongBits(db[k]) * 3;
            hash = hash * 31 + Trial.contents(oa[k]) + Trial.contents(others[k]) * 3;
        }
        hash += Trial.contents(node) + Trial.contents(list) + (untyped instanceof int[] ints ? Trial.hash(ints) : 0);

        length = 40 + below(40);
        ia = new int[length];
        ib = upsets && below(3) == 0 ? ia : new int[upsets && below(4) == 0 ? below(length) : length];
        ba = new byte[length];
        bb = upsets && below(3) == 0 ? ba : new byte[length];
        da = new double[length];
        db = upsets && below(3) == 0 ? da : new double[length];
        sa = new short[length];
        ca = new char[length];
        za = new boolean[length];
        la = new long[length];
        fa = new float[length];
        oa = upsets && below(4) == 0 ? new Node[length] : new Object[length];
        others = upsets && below(4) == 0 ? new Shape[length] : new Object[length];
        untyped = upsets && below(4) == 0 ? ia : new int[length];
        int letters = below(3) == 0 ? 400 : 4;
        for (int k = 0; k < length; k++) {
            ia[k] = integer();
            ba[k] = (byte) below(256);
            bb[k] = below(30) == 0 ? 0 : ba[k];
            sa[k] = (short) integer();
            ca[k] = (char) ('a' + below(letters));
            za[k] = below(2) == 0;
            la[k] = wide();
            fa[k] = (float) real();
            da[k] = real();
            db[k] = real();
            oa[k] = upsets && below(9) == 0 ? null : new Node(k);
        }
        for (int k = 0; k < ib.length; k++) {
            ib[k] = integer();
        }
        text = new String(ca);
        word = text.substring(below(3) * 9).substring(0, 1 + below(20));
        node = upsets && below(8) == 0 ? null : new Node(integer());
        list = new Node(1);
        list.next = new Node(2);
        return hash;
    }
}

final class Node implements Cloneable {
    int v;
    long w;
    byte b;
    char c;
    volatile int shared;
    Node next;

    Node(int v) {
        this.v = v;
    }

    Node copy() {
        try {
            return (Node) clone();
        } catch (CloneNotSupportedException e) {
            throw new AssertionError(e);
        }
    }

    synchronized int read() {
        return v;
    }

    synchronized void add(int amount) {
        v = read() + amount;
        if (amount == Integer.MIN_VALUE) {
            throw new Failure(v);
        }
    }
}

record Pair(int first, long second) {
    Pair plus(Pair other) {
        return new Pair(first + other.first, second ^ other.second);
    }
}

interface Shape {
    int area();
}

record Square(int side) implements Shape {
    public int area() {
        return side * side;
    }
}

record Strip(int area) implements Shape {}

record Ring(int radius) implements Shape {
    public int area() {
        return 1000 / radius;
    }
}

@SuppressWarnings("serial")
final class Failure extends RuntimeException {
    final int code;

    Failure(int code) {
        this.code = code;
    }
}
