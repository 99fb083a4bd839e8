// Every operation of the Vector API gives in compiled code what the class library's own loops give, in every species.
// options: --add-modules jdk.incubator.vector
// javac: --add-modules jdk.incubator.vector -nowarn
// modes: default batch
// gc-stress: 4096
import static jdk.incubator.vector.VectorOperators.*;

import java.lang.invoke.MethodHandles;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiFunction;
import jdk.incubator.vector.*;

public class Vectors {
    /** Each case gets a copy of the class, so that its species and operator are constants, as they are in real programs. */
    record Choice(VectorSpecies<?> species, int form, Operator operator, VectorSpecies<?> other, int part) {}

    record Input(Object a, Object b, Object c, boolean[] flags, int[] indices, int at, int n, long bits, boolean isRare) {}

    static final int LANEWISE = 0, MASKED = 1, BY_SCALAR = 2, REDUCED = 3, CONVERTED = 4, OTHERS = 5, FORMS = 21;
    static Choice next;

    @SuppressWarnings({"unchecked", "rawtypes"})
    public static class Case implements BiFunction<Input, Object, Object> {
        static final VectorSpecies S = next.species(), OTHER = next.other();
        static final Operator OP = next.operator();
        static final int FORM = next.form(), PART = next.part();
        static final VectorShuffle REVERSED = VectorShuffle.iota(S, S.length() - 1, -1, true);

        @Override
        public Object apply(Input in, Object out) {
            Vector a = S.fromArray(in.a(), in.at()), b = S.fromArray(in.b(), 1), c = S.fromArray(in.c(), 0);
            VectorMask m = VectorMask.fromArray(S, in.flags(), in.at());
            return switch (FORM) {
                case LANEWISE -> lanewise(a, b, c);
                case MASKED -> masked(a, b, c, m);
                case BY_SCALAR -> OP instanceof Binary op ? a.lanewise(op, in.n()) : a.compare((Comparison) OP, in.n());
                case REDUCED -> a.reduceLanesToLong((Associative) OP) * 31 + a.reduceLanesToLong((Associative) OP, m);
                case CONVERTED -> a.convertShape((Conversion) OP, OTHER, PART);
                default -> FORM < 13 ? moves(in, a, b, m) : rest(in, a, b, m, out);
            };
        }

        static Object lanewise(Vector a, Vector b, Vector c) {
            if (OP instanceof Unary op) return a.lanewise(op);
            if (OP instanceof Binary op) return a.lanewise(op, b);
            if (OP instanceof Ternary op) return a.lanewise(op, b, c);
            return OP instanceof Test op ? a.test(op) : a.compare((Comparison) OP, b);
        }

        static Object masked(Vector a, Vector b, Vector c, VectorMask m) {
            if (OP instanceof Unary op) return a.lanewise(op, m);
            if (OP instanceof Binary op) return a.lanewise(op, b, m);
            if (OP instanceof Ternary op) return a.lanewise(op, b, c, m);
            return OP instanceof Test op ? a.test(op, m) : a.compare((Comparison) OP, b, m);
        }

        static Object moves(Input in, Vector a, Vector b, VectorMask m) {
            return switch (FORM) {
                case 5 -> a.blend(b, m).addIndex(1);
                case 6 -> a.rearrange(REVERSED).rearrange(VectorShuffle.iota(S, in.n() & 7, 1, true), m);
                case 7 -> a.slice(1 % S.length(), b).unslice(in.n() & S.length() - 1);
                case 8 -> a.rearrange(VectorShuffle.iota(S, in.n() & 3, 1, false), b);
                case 9 -> VectorShuffle.iota(S, in.n() & 7, 3, true).toVector().selectFrom(a);
                case 10 -> List.of(m.trueCount(), m.firstTrue(), m.lastTrue(), m.toLong(), m.anyTrue(), m.allTrue(), m.laneIsSet(0));
                case 11 -> VectorMask.fromLong(S, in.bits()).and(m.not()).or(S.indexInRange(in.at(), in.n())).eq(m);
                default -> m.toVector().reinterpretShape(OTHER, 0);
            };
        }

        static Object rest(Input in, Vector a, Vector b, VectorMask m, Object out) {
            switch (FORM) {
                case 13:
                    // A frame is rebuilt with vectors and masks in it.
                    Vector sum = a.add(b);
                    VectorMask less = sum.lt(b);
                    return in.isRare() ? List.of(sum, less, REVERSED).toString() : sum.reduceLanesToLong(MAX, less);
                case 14:
                    for (int i = 0; i < (in.n() & 15); i++) a = i % 3 == 0 ? a.max(b) : a.sub(b);
                    return a;
                case 15:
                    for (int i = 0; i < 5; i++) a = in.isRare() && i == 3 ? OTHER.zero() : a.neg();
                    return a;
                case 16:
                    try {
                        for (int i = 0; i < (in.n() & 7); i++) a = a.add(S.fromArray(in.c(), in.isRare() ? 1000 : i));
                    } catch (IndexOutOfBoundsException e) {
                        return a.toString();
                    }
                    return a;
                case 17:
                    return m.cast(S.length() == OTHER.length() ? OTHER : S).toVector().add(OTHER.length() == S.length() ? OTHER.broadcast(in.n()) : a);
                default:
                    return memory(in, a, m, out);
            }
        }

        /** The mask lets the vector hang over the end of the array. */
        static Object memory(Input in, Vector a, VectorMask m, Object out) {
            int end = Array.getLength(out), at = FORM == 18 ? in.at() : end - 1 - in.at();
            m = m.and(S.indexInRange(at, end));
            if (a instanceof ByteVector v) {
                ByteVector.fromArray(S, (byte[]) in.b(), at, m).add(v).withLane(1, (byte) 7).intoArray((byte[]) out, at, m);
            } else if (a instanceof ShortVector v) {
                ShortVector.fromArray(S, (short[]) in.b(), at, m).add(v.lane(1)).intoArray((short[]) out, at, m);
            } else if (a instanceof IntVector v) {
                if (FORM == 20) IntVector.fromArray(S, (int[]) in.b(), 1, in.indices(), 0).intoArray((int[]) out, 2, in.indices(), 1);
                else IntVector.fromArray(S, (int[]) in.b(), at, m).add(v).intoArray((int[]) out, at, m);
            } else if (a instanceof LongVector v) {
                LongVector.fromArray(S, (long[]) in.b(), at, m).add(v.lane(0)).intoArray((long[]) out, at, m);
            } else if (a instanceof FloatVector v) {
                if (FORM == 20) FloatVector.fromArray(S, (float[]) in.b(), 1, in.indices(), 0, m).intoArray((float[]) out, 2);
                else FloatVector.fromArray(S, (float[]) in.b(), at, m).withLane(0, v.lane(1)).intoArray((float[]) out, at, m);
            } else if (a instanceof DoubleVector v) {
                DoubleVector.fromArray(S, (double[]) in.b(), at, m).add(v).intoArray((double[]) out, at, m);
            }
            return out;
        }
    }

    /** Each case runs in one species out of so many. 1 tries them all. */
    static final int SAMPLING = Integer.getInteger("sampling", 24);
    static final int LENGTH = 80;
    static final Dice DICE = new Dice(Long.getLong("seed", 1));
    static final List<VectorSpecies<?>> ALL = new ArrayList<>();
    static byte[] template;

    public static void main(String[] arguments) throws Exception {
        template = Vectors.class.getResourceAsStream("Vectors$Case.class").readAllBytes();
        for (Class<?> lane : List.of(byte.class, short.class, int.class, long.class, float.class, double.class)) {
            for (int bits = 64; bits <= 512; bits *= 2) ALL.add(VectorSpecies.of(lane, VectorShape.forBitSize(bits)));
        }
        List<Operator> operators = new ArrayList<>();
        for (var field : VectorOperators.class.getFields()) {
            if (field.get(null) instanceof Operator operator && !(operator instanceof Conversion)) operators.add(operator);
        }
        operators.sort(Comparator.comparing(Operator::name));
        for (VectorSpecies<?> species : ALL) {
            for (Operator operator : operators) {
                if (!operator.compatibleWith(species.elementType()) || isApproximate(operator)) continue;
                run(new Choice(species, LANEWISE, operator, null, 0));
                run(new Choice(species, MASKED, operator, null, 0));
                if (operator instanceof Binary || operator instanceof Comparison) run(new Choice(species, BY_SCALAR, operator, null, 0));
                if (operator instanceof Associative) run(new Choice(species, REDUCED, operator, null, 0));
            }
            for (VectorSpecies<?> other : ALL) {
                Class<?> from = species.elementType(), to = other.elementType();
                int limit = species.partLimit(other, true);
                int part = limit == 0 ? 0 : Integer.signum(limit) * DICE.below(Math.abs(limit));
                // JDK 17 fails an assertion of its own in some reinterpretations.
                Operator conversion = DICE.percent(70) || Runtime.version().feature() == 17 ? Conversion.ofCast(from, to) : Conversion.ofReinterpret(from, to);
                run(new Choice(species, CONVERTED, conversion, other, part));
            }
            for (int form = OTHERS; form < FORMS; form++) {
                for (int i = 0; i < 2; i++) run(new Choice(species, form, null, DICE.pick(ALL), 0));
            }
        }
    }

    static boolean isApproximate(Operator operator) {
        return operator.name().matches("A?(SIN|COS|TAN).?|EXP(M1)?|LOG.*|CBRT|POW|HYPOT");
    }

    @SuppressWarnings("unchecked")
    static void run(Choice choice) throws Exception {
        if (DICE.below(SAMPLING) != 0) return;
        next = choice;
        var copy = MethodHandles.lookup().defineHiddenClass(template, true).lookupClass();
        var function = (BiFunction<Input, Object, Object>) copy.getConstructor().newInstance();
        Class<?> lane = choice.species().elementType();
        boolean isExact = choice.form() == REDUCED && (choice.operator() == ADD || choice.operator() == MUL);
        Input[] inputs = new Input[24];
        Arrays.setAll(inputs, nth -> input(lane, isExact, choice.operator() == DIV, nth));
        // What the first round gives is the class library's own result.
        String[] expected = new String[inputs.length];
        for (int round = 0; round < 40; round++) {
            boolean isChecked = round == 0 || round >= 38;
            for (int nth = round == 0 || round == 39 ? 0 : 2; nth < inputs.length; nth++) {
                if (round == 0 && inputs[nth].isRare()) continue;
                Object result;
                try {
                    result = function.apply(inputs[nth], Array.newInstance(lane, LENGTH));
                } catch (RuntimeException e) {
                    result = e.getClass();
                }
                if (!isChecked) continue;
                String text = Arrays.deepToString(new Object[] {result});
                if (expected[nth] == null) expected[nth] = text;
                if (!text.equals(expected[nth])) System.out.println(choice + " changes from " + expected[nth] + " to " + text);
            }
        }
        System.out.println(choice + " " + Arrays.hashCode(expected));
    }

    static Input input(Class<?> lane, boolean isExact, boolean isDivisor, int nth) {
        boolean[] flags = new boolean[LENGTH];
        int[] indices = new int[LENGTH];
        for (int i = 0; i < LENGTH; i++) {
            flags[i] = nth % 8 == 2 || nth % 8 != 3 && DICE.percent(50);
            indices[i] = (i * 7 + nth) % 64;
        }
        Object a = numbers(lane, isExact, false), b = numbers(lane, isExact, isDivisor && nth > 1), c = numbers(lane, isExact, false);
        return new Input(a, nth % 5 == 4 && !isDivisor ? a : b, c, flags, indices, nth % 2, DICE.below(100) - 20, DICE.next(), nth == 0);
    }

    /** With `isExact`, no order of additions or multiplications changes a result. */
    static Object numbers(Class<?> lane, boolean isExact, boolean isDivisor) {
        double[] special = {0, -0.0, 1, -1, Double.NaN, Double.POSITIVE_INFINITY, -3e9, 1e19, 0.5, 300.7};
        Object array = Array.newInstance(lane, LENGTH);
        for (int i = 0; i < LENGTH; i++) {
            long bits = DICE.percent(25) ? DICE.pick(0, 1, -1, 127, -128, 32767, Integer.MIN_VALUE) : DICE.next() >> DICE.below(60);
            bits |= isDivisor ? 1 : 0;
            double real = isExact ? DICE.pick(1, -1, 2, -2) : DICE.percent(25) ? special[DICE.below(special.length)] : bits / 7.0;
            if (lane == byte.class) Array.setByte(array, i, (byte) bits);
            else if (lane == short.class) Array.setShort(array, i, (short) bits);
            else if (lane == int.class) Array.setInt(array, i, (int) bits);
            else if (lane == long.class) Array.setLong(array, i, bits);
            else if (lane == float.class) Array.setFloat(array, i, (float) real);
            else Array.setDouble(array, i, real);
        }
        return array;
    }
}
