/** Four methods that are inlined into one loop, and take 50, 30, 15 and 5% of its time. */
public class Shares {
    static long step(long x) {
        return (x ^ x >>> 29) * 6364136223846793005L;
    }

    static long half(long x) {
        for (int i = 0; i < 50; i++) x = step(x);
        return x;
    }

    static long third(long x) {
        for (int i = 0; i < 30; i++) x = step(x);
        return x;
    }

    static long seventh(long x) {
        for (int i = 0; i < 15; i++) x = step(x);
        return x;
    }

    static long twentieth(long x) {
        for (int i = 0; i < 5; i++) x = step(x);
        return x;
    }

    public static void main(String[] args) {
        long x = 1;
        for (int round = 0; round < 15_000_000; round++) x = twentieth(seventh(third(half(x))));
        System.out.println(x);
    }
}
