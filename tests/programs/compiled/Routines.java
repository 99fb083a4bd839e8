// The library methods that the VM does itself give the library's results, for good arguments and for bad ones.
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Random;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;

public class Routines {
    interface Trial {
        Object run() throws Exception;
    }

    static final Random RANDOM = new Random(1);
    static final Charset[] CHARSETS = {StandardCharsets.UTF_8, StandardCharsets.ISO_8859_1, StandardCharsets.US_ASCII};

    static void repeat(String name, int times, Trial trial) {
        long hash = 0;
        int thrown = 0;
        for (int i = 0; i < times; i++) {
            Object result;
            try {
                result = trial.run();
            } catch (Exception e) {
                result = e.getClass();
                thrown++;
            }
            for (char c : String.valueOf(result).toCharArray()) {
                hash = hash * 131 + c;
            }
        }
        System.out.println(name + " " + hash + ", " + thrown + " thrown");
    }

    static int length() {
        return RANDOM.nextInt(RANDOM.nextInt(4) == 0 ? 400 : 12);
    }

    /** Mostly one letter, so that two texts have much in common. */
    static String text() {
        char[] chars = new char[length()];
        char odd = "b\u00e9\u20ac\u0161".charAt(RANDOM.nextInt(4));
        for (int i = 0; i < chars.length; i++) {
            chars[i] = RANDOM.nextInt(1 + chars.length / 2) == 0 ? odd : 'a';
        }
        return new String(chars);
    }

    static byte[] bytes() {
        return text().getBytes(StandardCharsets.UTF_8);
    }

    static BigInteger number() {
        int bits = 1 + RANDOM.nextInt(1500);
        return RANDOM.nextInt(8) == 0 ? BigInteger.ONE.shiftLeft(bits).subtract(BigInteger.ONE) : new BigInteger(bits, RANDOM);
    }

    static Object array() {
        return switch (RANDOM.nextInt(6)) {
            case 0 -> new Object[] {"a", null, 1, "b"};
            case 1 -> new String[] {"c", "d", "e", "f"};
            case 2 -> new int[] {1, 2, 3, 4};
            case 3 -> new float[] {5, 6, 7, 8};
            case 4 -> new Comparable<?>[] {"g", "h", 2, 3};
            default -> RANDOM.nextBoolean() ? "no array" : null;
        };
    }

    public static void main(String[] args) {
        repeat("compare", 3000, () -> {
            String a = text(), b = RANDOM.nextInt(4) == 0 ? new String(a.toCharArray()) : text();
            return a.compareTo(b) + " " + a.equals(b) + a.hashCode();
        });
        repeat("search", 3000, () -> {
            String a = text(), b = text();
            int from = RANDOM.nextInt(20) - 2;
            return a.indexOf(b) + " " + a.indexOf(b, from) + " " + a.indexOf('b', from) + " " + a.indexOf('\u0161', from);
        });
        repeat("code", 3000, () -> {
            Charset charset = CHARSETS[RANDOM.nextInt(3)];
            String text = text();
            return new String(text.getBytes(charset), charset) + charset.decode(charset.encode(text));
        });
        repeat("chars", 3000, () -> {
            char[] chars = new char[length()];
            text().getChars(RANDOM.nextInt(3) - 1, RANDOM.nextInt(9), chars, RANDOM.nextInt(3));
            return new StringBuilder(text()).append(chars).append(text()).substring(1);
        });
        repeat("arrays", 3000, () -> {
            byte[] a = bytes(), b = RANDOM.nextInt(20) == 0 ? null : bytes();
            int[] ints = text().chars().toArray();
            return Arrays.equals(a, b) + " " + Arrays.hashCode(b) + Arrays.hashCode(ints) + Arrays.mismatch(a, b)
                    + Arrays.compare(ints, text().chars().toArray()) + Arrays.hashCode(text().toCharArray())
                    + ByteBuffer.allocateDirect(a.length).put(a).flip().mismatch(ByteBuffer.wrap(b));
        });
        repeat("copy", 6000, () -> {
            Object from = array(), to = RANDOM.nextInt(4) == 0 ? from : array();
            String fault = "";
            try {
                System.arraycopy(from, RANDOM.nextInt(4) - 1, to, RANDOM.nextInt(2), RANDOM.nextInt(5) - 1);
            } catch (RuntimeException e) {
                fault = e.getClass().getName();
            }
            return fault + Arrays.deepToString(new Object[] {to}) + java.lang.reflect.Array.getLength(to);
        });
                repeat("sort fractions", 1000, () -> {
            double[] odd = {0.0, -0.0, Double.MIN_VALUE, Double.NEGATIVE_INFINITY, RANDOM.nextInt(4) == 0 ? Double.NaN : -1};
            double[] doubles = new double[length()];
            float[] floats = new float[doubles.length];
            for (int i = 0; i < doubles.length; i++) {
                doubles[i] = RANDOM.nextBoolean() ? RANDOM.nextGaussian() : odd[RANDOM.nextInt(odd.length)];
                floats[i] = (float) doubles[i];
            }
            Arrays.sort(floats);
            Arrays.sort(doubles, RANDOM.nextInt(3), doubles.length - RANDOM.nextInt(3));
            return Arrays.hashCode(doubles) + " " + Arrays.hashCode(floats);
        });
        repeat("search for a part", 2000, () -> {
            String text = RANDOM.nextBoolean() ? text() + '\u20ac' + text() : (text() + 'c' + text()).replaceAll("[^ -\u00ff]", "`");
            int start = RANDOM.nextInt(text.length());
            String word = text.substring(start, Math.min(text.length(), start + length()));
            return text.indexOf(word) + " " + text.indexOf(word, RANDOM.nextInt(text.length())) + " " + text.indexOf(word + 'b');
        });
        repeat("sort", 2000, () -> {
            int[] ints = RANDOM.ints(length()).toArray();
            long[] longs = RANDOM.longs(length(), -9, 9).toArray();
            Arrays.sort(longs);
            Arrays.sort(ints, RANDOM.nextInt(3), ints.length - RANDOM.nextInt(3));
            return Arrays.toString(ints) + Arrays.toString(longs);
        });
        repeat("multiply", 2000, () -> number().multiply(number()).pow(2).hashCode());
        repeat("power", 150, () -> number().modPow(BigInteger.valueOf(RANDOM.nextLong() >>> 1), number().setBit(0)));
        repeat("digest", 2000, () -> {
            byte[] bytes = bytes();
            CRC32 crc = new CRC32();
            crc.update(bytes, RANDOM.nextInt(2), bytes.length - 1);
            crc.update(RANDOM.nextInt());
            MessageDigest digest = MessageDigest.getInstance("SHA-" + new int[] {1, 224, 256, 384, 512}[RANDOM.nextInt(5)]);
            return crc.getValue() + Arrays.toString(digest.digest(bytes));
        });
        repeat("checksum", 3000, () -> {
            byte[] bytes = bytes(), back = new byte[bytes.length];
            Checksum sum = new Checksum[] {new CRC32(), new CRC32C(), new Adler32()}[RANDOM.nextInt(3)];
            ByteBuffer buffer = ByteBuffer.allocateDirect(bytes.length).put(bytes);
            sum.update(buffer.get(0, back).position(RANDOM.nextInt(3)));
            sum.update(back, RANDOM.nextInt(2), bytes.length - 1);
            return sum.getValue();
        });
        double[] special = {0, -0.0, 1, -1, 2, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY};
        repeat("elementary", 3000, () -> {
            double x = RANDOM.nextBoolean() ? special[RANDOM.nextInt(8)] : RANDOM.nextGaussian() * 9;
            double y = RANDOM.nextBoolean() ? special[RANDOM.nextInt(8)] : RANDOM.nextGaussian();
            return (float) Math.sin(x) + " " + (float) Math.cos(x) + (float) Math.tan(x) + (float) Math.exp(x)
                    + (float) Math.log(x) + (float) Math.pow(x, y) + Math.sqrt(x) + StrictMath.sqrt(y)
                    + Math.fma(x, y, -x * y) + Math.fma((float) x, (float) y, (float) -y);
        });
    }
}
