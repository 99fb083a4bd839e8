// passes: plan
// off: select
class Planning {
    /** The early call would take what the later, hotter ones leave no room for. */
    public static int hotCallsComeFirst(int x) {
        if (x > 0) {
            x = lukewarm(x);
        }
        return hot(hot(hot(hot(hot(hot(hot(hot(hot(hot(hot(hot(x))))))))))));
    }

    static int lukewarm(int x) {
        x = x * 3 + (x >> 1);
        x = x * 5 + (x >> 2);
        x = x * 7 + (x >> 3);
        x = x * 9 + (x >> 4);
        x = x * 11 + (x >> 5);
        x = x * 13 + (x >> 6);
        x = x * 17 + (x >> 7);
        return x;
    }

    /** Large to the plan, though it folds away. */
    static int hot(int x) {
        int zero = 0;
        x += zero * zero + zero * zero + zero * zero;
        x += zero * zero + zero * zero + zero * zero;
        x += zero * zero + zero * zero + zero * zero;
        x += zero * zero + zero * zero + zero * zero;
        return x + 1;
    }
}
