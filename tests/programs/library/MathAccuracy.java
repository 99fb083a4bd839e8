// Math's routines keep their specified bounds, against arithmetic with 1,500 bits, and give one result cold and hot.
// modes: default int batch
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.DoubleFunction;
import java.util.function.DoubleUnaryOperator;

public class MathAccuracy {
    /** Fixed-point numbers. Arguments are reduced with WIDE bits, and series summed with BITS. */
    static final int WIDE = 1500, BITS = 260;
    static final BigInteger ONE = BigInteger.ONE.shiftLeft(BITS);
    static final BigInteger HALF_PI = arcCotangent(5).shiftLeft(3).subtract(arcCotangent(239).shiftLeft(1));
    static final BigInteger LN_2 = lnNearOne(ONE.shiftLeft(1));

    /** mantissa * 2^exponent */
    record Exact(BigInteger mantissa, int exponent) {
        static Exact of(double x) {
            int exponent = Math.max(Math.getExponent(x), Double.MIN_EXPONENT) - 52;
            return new Exact(BigInteger.valueOf((long) Math.scalb(x, -exponent)), exponent);
        }

        BigInteger fixed(int bits) { return mantissa.shiftLeft(exponent + bits); }

        double ulpsFrom(double y) {
            int bits = 20 - Math.getExponent(Math.scalb(Math.ulp(y), 200)) + 200;
            return Math.abs(fixed(bits).subtract(of(y).fixed(bits)).doubleValue()) / (1 << 20);
        }
    }

    static BigInteger times(BigInteger a, BigInteger b) { return a.multiply(b).shiftRight(BITS); }
    static BigInteger over(BigInteger a, BigInteger b) { return a.shiftLeft(BITS).divide(b); }

    static BigInteger arcCotangent(int n) {
        BigInteger sum = BigInteger.ZERO, power = BigInteger.ONE.shiftLeft(WIDE).divide(BigInteger.valueOf(n));
        for (int k = 1; power.signum() != 0; k += 2, power = power.divide(BigInteger.valueOf(-n * n))) {
            sum = sum.add(power.divide(BigInteger.valueOf(k)));
        }
        return sum;
    }

    static BigInteger lnNearOne(BigInteger x) {
        BigInteger power = over(x.subtract(ONE), x.add(ONE)), square = times(power, power), sum = BigInteger.ZERO;
        for (int k = 1; power.bitLength() > 0; k += 2, power = times(power, square)) {
            sum = sum.add(power.divide(BigInteger.valueOf(k)));
        }
        return sum.shiftLeft(1);
    }

    static BigInteger ln(double x) {
        int exponent = Math.getExponent(x * 1.4);
        return lnNearOne(Exact.of(x).fixed(BITS - exponent)).add(LN_2.multiply(BigInteger.valueOf(exponent)));
    }

    /** The sums of the terms of exp's series whose powers are 0, 1, 2 and 3 modulo 4. */
    static BigInteger[] series(BigInteger x) {
        BigInteger[] sums = {BigInteger.ZERO, BigInteger.ZERO, BigInteger.ZERO, BigInteger.ZERO};
        BigInteger term = ONE;
        for (int k = 0; term.bitLength() > 0; term = times(term, x).divide(BigInteger.valueOf(++k))) {
            sums[k % 4] = sums[k % 4].add(term);
        }
        return sums;
    }

    static Exact exp(BigInteger x) {
        BigInteger[] parts = x.divideAndRemainder(LN_2), sums = series(parts[1]);
        return new Exact(sums[0].add(sums[1]).add(sums[2]).add(sums[3]), parts[0].intValue() - BITS);
    }

    /** The sine of x and so many quarter turns. */
    static BigInteger sin(double x, int turns) {
        BigInteger wide = Exact.of(x).fixed(WIDE), rest = wide.mod(HALF_PI);
        int quadrant = (wide.subtract(rest).divide(HALF_PI).intValue() + turns) & 3;
        BigInteger[] sums = series(rest.shiftRight(WIDE - BITS));
        return sums[(5 - quadrant) % 4].subtract(sums[(7 - quadrant) % 4]);
    }

    /** For many exponents, a double that is very near a multiple of pi/2, by continued fractions. */
    static List<Double> nearQuarterTurns() {
        List<Double> found = new ArrayList<>();
        for (int exponent = -52; exponent < 970; exponent += exponent < 20 ? 1 : 7) {
            BigInteger a = HALF_PI, b = BigInteger.ONE.shiftLeft(WIDE + exponent).mod(a), last = BigInteger.ZERO, best = BigInteger.ONE;
            for (BigInteger[] step; (step = a.divideAndRemainder(b))[0].multiply(best).add(last).bitLength() <= 53; a = b, b = step[1]) {
                BigInteger next = step[0].multiply(best).add(last);
                last = best;
                best = next;
            }
            found.add(Math.scalb(best.doubleValue(), exponent));
        }
        return found;
    }

    static void check(String name, DoubleUnaryOperator routine, DoubleFunction<Exact> exact, List<Double> arguments) {
        double[] cold = arguments.stream().mapToDouble(x -> x).map(routine).toArray();
        int inaccurate = 0, changed = 0;
        for (int i = 0; i < cold.length; i++) {
            if (!(exact.apply(arguments.get(i)).ulpsFrom(cold[i]) <= 1)) inaccurate++;
        }
        for (int i = 0; i < 100_000; i++) {
            if (Double.compare(routine.applyAsDouble(arguments.get(i % cold.length)), cold[i % cold.length]) != 0) changed++;
        }
        System.out.println(name + ": " + inaccurate + " over one ulp, " + changed + " changed when hot");
    }

    static List<Double> random(int lowest, int highest, boolean signed) {
        Random random = new Random(lowest);
        List<Double> all = new ArrayList<>();
        for (int i = 0; i < 300; i++) {
            double x = Math.scalb(1 + random.nextDouble(), lowest + random.nextInt(highest - lowest));
            all.add(signed && random.nextBoolean() ? -x : x);
        }
        return all;
    }

    public static void main(String[] args) {
        List<Double> angles = nearQuarterTurns();
        angles.addAll(random(-30, 30, true));
        angles.addAll(random(30, 1023, true));
        check("sin", Math::sin, x -> new Exact(sin(x, 0), -BITS), angles);
        check("cos", Math::cos, x -> new Exact(sin(x, 1), -BITS), angles);
        check("tan", Math::tan, x -> new Exact(over(sin(x, 0), sin(x, 1)), -BITS), angles);
        check("exp", Math::exp, x -> exp(Exact.of(x).fixed(BITS)), random(-30, 9, true));
        check("log", Math::log, x -> new Exact(ln(x), -BITS), random(-1000, 1000, false));
        check("log near 1", Math::log, x -> new Exact(ln(x), -BITS), random(-1, 1, false));
        for (double y : new double[] {0.5, -0.5, 2, 3, -1, 1 / 3.0, 17.25}) {
            check("pow " + y, x -> Math.pow(x, y), x -> exp(times(ln(x), Exact.of(y).fixed(BITS))), random(-50, 50, false));
        }
        System.out.println("pow 0.5 differs from sqrt: "
            + new Random(1).doubles(200_000).filter(x -> Math.pow(x, 0.5) != Math.sqrt(x)).count());
        double[] special = {0.0, -0.0, 1, -1, 0.5, -2, 2, 3, Double.MIN_VALUE, Double.NaN, 1 / 0.0, -1 / 0.0};
        int unlike = 0;
        for (double x : special) {
            for (double y : special) {
                double given = Math.pow(x, y), strict = StrictMath.pow(x, y);
                if (Double.compare(given, strict) != 0 && !(strict != 0 && Math.abs(given - strict) <= Math.ulp(strict))) unlike++;
            }
        }
        System.out.println("special powers unlike StrictMath's: " + unlike);
    }
}
