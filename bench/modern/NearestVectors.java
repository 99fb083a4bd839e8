// Stresses the Vector API on floats and bytes, as search engines use it: finds the nearest embedding.
// options: --add-modules jdk.incubator.vector
// javac: --add-modules jdk.incubator.vector -nowarn
import java.util.Random;
import java.util.function.LongSupplier;
import jdk.incubator.vector.*;

public final class NearestVectors implements LongSupplier {
    private static final VectorSpecies<Float> FLOATS = FloatVector.SPECIES_PREFERRED;
    private static final int SIZE = 384;

    private final float[][] points = new float[300][SIZE];
    private final byte[][] quantised = new byte[300][SIZE];

    public NearestVectors(long seed) {
        Random random = new Random(seed);
        for (int p = 0; p < points.length; p++) {
            // Small whole numbers, so that the order of additions cannot change a sum.
            for (int i = 0; i < SIZE; i++) points[p][i] = quantised[p][i] = (byte) (random.nextInt(31) - 15);
        }
    }

    private static float dot(float[] a, float[] b) {
        FloatVector sum = FloatVector.zero(FLOATS);
        for (int i = 0; i < a.length; i += FLOATS.length()) {
            sum = FloatVector.fromArray(FLOATS, a, i).fma(FloatVector.fromArray(FLOATS, b, i), sum);
        }
        return sum.reduceLanes(VectorOperators.ADD);
    }

    private static int dot(byte[] a, byte[] b) {
        IntVector sum = IntVector.zero(IntVector.SPECIES_128);
        for (int i = 0; i < a.length; i += 8) {
            Vector<Short> product = widen(a, i).mul(widen(b, i));
            sum = sum.add(product.convert(VectorOperators.S2I, 0)).add(product.convert(VectorOperators.S2I, 1));
        }
        return sum.reduceLanes(VectorOperators.ADD);
    }

    private static Vector<Short> widen(byte[] bytes, int at) {
        return ByteVector.fromArray(ByteVector.SPECIES_64, bytes, at).convertShape(VectorOperators.B2S, ShortVector.SPECIES_128, 0);
    }

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int query = 0; query < 8; query++) {
            for (int p = 0; p < points.length; p++) {
                checksum = checksum * 31 + (long) dot(points[query], points[p]) + dot(quantised[query], quantised[p]);
            }
        }
        return checksum;
    }
}
