// A failed check reaches the right handler, with its exception only where something can see that.
public class IgnoredExceptions {
    static final int[] SHORT = {1, 2};
    static final Object[] MIXED = {"text", null, 3};

    static long ignored(int i) {
        long result = i;
        try {
            result += 100 / (i % 3);
            result += SHORT[i % 4];
            result += ((String) MIXED[i % 5 % 3]).length();
        } catch (ArithmeticException e) {
            result = -result;
        } catch (IndexOutOfBoundsException e) {
            result *= 3;
        } catch (RuntimeException e) {
            result ^= 0x55;
        }
        return result;
    }

    static long seenLater(int i) {
        Exception last = null;
        for (int n = 0; n < 2; n++) {
            try {
                if (SHORT[(i + n) % 3] == 0) return -1;
            } catch (ArrayIndexOutOfBoundsException e) {
                last = e;
            }
        }
        return last == null ? 0 : last.getClass().getName().length();
    }

    static long passedOn(int i) {
        try {
            synchronized (SHORT) {
                return 10 / (i & 1);
            }
        } catch (IllegalStateException e) {
            return -1;
        }
    }

    public static void main(String[] args) {
        Probe.folded("ignored", IgnoredExceptions::ignored);
        Probe.folded("seen later", IgnoredExceptions::seenLater);
        Probe.folded("passed on", IgnoredExceptions::passedOn);
    }
}
