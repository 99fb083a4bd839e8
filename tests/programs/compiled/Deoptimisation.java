// Compiled code meets what its profile never saw, and the interpreter finishes the work.
// options: -XX:-OmitStackTraceInFastThrow
// gc-stress: 256
public class Deoptimisation {
    static final int WARM = 20_000;

    static double unreached(int i, long l, float f, double d, String text, boolean rare) {
        return i + l * (rare ? text.length() + f : 1) - d;
    }

    interface Source { int next(); }

    static class One implements Source { public int next() { return 1; } }

    static class Two implements Source { public int next() { return 2; } }

    static int receiver(Source source) { return 10 * source.next(); }

    static class Pair {
        long left;
        Pair partner;
        final int[] cells = new int[2];
    }

    static Pair escaped;

    /** No object is made, and no lock taken, until the rare path needs them. */
    static long removed(int seed, boolean rare) {
        Pair a = new Pair(), b = new Pair();
        a.partner = b;
        b.partner = a;
        a.left = seed;
        b.cells[1] = seed + 1;
        synchronized (a) {
            if (rare) {
                escaped = a;
                System.out.println("locked " + Thread.holdsLock(a) + ", cyclic " + (a.partner.partner == a));
            }
        }
        return a.left + b.cells[1];
    }

    static int outer(int n) { return 3 + middle(n, 5L) * 2; }

    static synchronized int middle(int n, long wide) { return (int) (wide + inner(n)); }

    static int inner(int n) {
        if (n < 0) {
            StackTraceElement[] trace = new Throwable().getStackTrace();
            System.out.println(trace[0] + " " + trace[1] + " " + trace[2]);
        }
        return n;
    }

    static int handler(int[] cells, int index) {
        try {
            return 100 / cells[index];
        } catch (ArithmeticException | ArrayIndexOutOfBoundsException | NullPointerException e) {
            return -e.getMessage().length();
        }
    }

    static class Base { int value() { return 1; } }

    static class Late extends Base { @Override int value() { return 1000; } }

    static Base current = new Base();

    /** The override is loaded while this frame waits for the call. */
    static int invalidated(Runnable between) {
        int before = current.value();
        between.run();
        return before + current.value();
    }

    static void loadLate() {
        try {
            current = (Base) Class.forName("Deoptimisation$Late").getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) {
        Runnable[] idle = {() -> {}, () -> {}, () -> {}, () -> {}, () -> {}, () -> {}};
        Source one = new One();
        int[] cells = {5, 0};
        double sum = 0;
        for (int round = 0; round < WARM; round++) {
            sum += unreached(round, 2, 3, 4, "text", false) + receiver(one) + removed(round, false);
            sum += outer(round) + handler(cells, 0) + invalidated(idle[round % 6]);
        }
        System.out.println(sum);
        System.out.println(unreached(1, 1L << 40, 0.5f, 0.25, "text", true));
        System.out.println(receiver(new Two()));
        System.out.println(removed(7, true) + " " + escaped.partner.cells[1] + " " + Thread.holdsLock(escaped));
        System.out.println(outer(-1) + " " + Thread.holdsLock(Deoptimisation.class));
        System.out.println(handler(cells, 1) + " " + handler(cells, 2) + " " + handler(null, 0));
        System.out.println(invalidated(Deoptimisation::loadLate));

        // Now the rare paths are common, and the methods are compiled again.
        for (int round = 0; round < WARM; round++) {
            sum += unreached(round, 2, 3, 4, "text", round % 2 == 0) + receiver(round % 2 == 0 ? one : new Two());
            sum += handler(cells, round % 50 == 0 ? 1 : 0) + invalidated(idle[round % 6]);
        }
        System.out.println(sum);
    }
}
