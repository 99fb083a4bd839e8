// Code that is compiled again for what its probes have found still calls the right methods when the receivers change.
// modes: default batch
import java.util.List;

public class ScopedProfiles {
    interface Step {
        int apply(int x);
    }

    record Add(int n) implements Step {
        public int apply(int x) { return x + n; }
    }

    record Shift(int n) implements Step {
        public int apply(int x) { return x << n | x >>> 29; }
    }

    record Flip(int n) implements Step {
        public int apply(int x) { return x ^ n; }
    }

    record Scale(int n) implements Step {
        public int apply(int x) { return x * n; }
    }

    record Fail(int n) implements Step {
        public int apply(int x) { return x / n; }
    }

    interface Lonely {
        int value();
    }

    static class First implements Lonely {
        public int value() { return 1; }
    }

    static class Second extends First {}

    static class Stranger implements Lonely {
        public int value() { return 2; }
    }

    /** Every caller adds its classes to the one profile of this call. */
    static int shared(Step step, int x) {
        return step.apply(x);
    }

    static int sum(Step[] steps, int x) {
        for (Step step : steps) x = shared(step, x);
        return x;
    }

    static int rarely(int x) {
        return x % 1000 == 7 ? shared(new Add(x), shared(new Flip(5), x * 3 + 1) >> 2) + x / 3 : 0;
    }

    static int total(Lonely[] all) {
        int total = 0;
        for (Lonely each : all) total += each.value();
        return total;
    }

    public static void main(String[] arguments) {
        Step[] all = {new Fail(3), new Scale(7), new Flip(9), new Shift(3), new Add(5)};
        for (int i = 0; i < 5000; i++) shared(all[i % all.length], i);
        for (List<Integer> phase : List.of(List.of(4), List.of(4, 3, 2), List.of(1, 2, 3, 4), List.of(0, 1, 2, 3, 4), List.of(0))) {
            Step[] steps = phase.stream().map(nth -> all[nth]).toArray(Step[]::new);
            int x = 1;
            for (int i = 0; i < 1_500_000; i++) x = sum(steps, x + i) + rarely(phase.size() == 4 ? 7 : i);
            System.out.println(phase + " " + x);
        }
        Probe.exact("division", () -> sum(new Step[] {new Fail(0)}, 1));
        Lonely[] related = {new First(), new Second(), new Second() {}};
        for (int i = 0; i < 200_000; i++) total(related);
        System.out.println(total(related) + " " + total(new Lonely[] {new Stranger(), related[1], () -> 4}));
    }
}
