// Times each family of methods for which HotSpot has intrinsics. Prints nanoseconds for each operation.
// Run it on both VMs: `peaberry bench/intrinsics/Families.java [FAMILY...]`. Those that a JDK lacks are left out.
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.KeyPairGenerator;
import java.security.MessageDigest;
import java.security.Signature;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

public class Families {
    interface Operation {
        long run() throws Throwable;
    }

    static final Random RANDOM = new Random(1);
    static final byte[] BYTES = new byte[4096], OUT = new byte[8192];
    static final long[] LONGS = RANDOM.longs(256).toArray();
    static final double[] REALS = RANDOM.doubles(256, 0.1, 9).toArray();
    static final MethodHandle COMPRESS = newer(Long.class, "compress", MethodType.methodType(long.class, long.class, long.class));
    static final MethodHandle EXPAND = newer(Long.class, "expand", MethodType.methodType(long.class, long.class, long.class));
    static final MethodHandle TO_HALF = newer(Float.class, "floatToFloat16", MethodType.methodType(short.class, float.class));
    static final MethodHandle FROM_HALF = newer(Float.class, "float16ToFloat", MethodType.methodType(float.class, short.class));
    static List<String> wanted;
    static long sink;
    static int nonce;

    public static void main(String[] arguments) throws Throwable {
        wanted = List.of(arguments);
        RANDOM.nextBytes(BYTES);
        ciphers();
        digests();
        numbers();
        text();
        arrays();
        classes();
    }

    static MethodHandle newer(Class<?> holder, String name, MethodType type) {
        try {
            return MethodHandles.lookup().findStatic(holder, name, type);
        } catch (ReflectiveOperationException absent) {
            return null;
        }
    }

    /** The best of several periods, after as many in which the code is compiled. */
    static void time(String family, Operation operation) throws Throwable {
        if (!wanted.isEmpty() && !wanted.contains(family)) return;
        double best = Double.MAX_VALUE;
        for (int period = 0; period < 10; period++) {
            long start = System.nanoTime(), count = 0, elapsed;
            do {
                for (int i = 0; i < 16; i++, count++) sink += operation.run();
            } while ((elapsed = System.nanoTime() - start) < 50_000_000);
            best = Math.min(best, (double) elapsed / count);
        }
        System.out.printf("%-22s %12.1f%n", family, best);
    }

    static void ciphers() throws Throwable {
        var key = new SecretKeySpec(BYTES, 0, 16, "AES");
        for (String mode : List.of("ECB", "CBC", "CTR", "CFB")) {
            Cipher cipher = Cipher.getInstance("AES/" + mode + "/NoPadding");
            cipher.init(Cipher.ENCRYPT_MODE, key);
            time("aes-" + mode.toLowerCase(), () -> cipher.update(BYTES, 0, BYTES.length, OUT));
        }
        Cipher gcm = Cipher.getInstance("AES/GCM/NoPadding"), chacha = Cipher.getInstance("ChaCha20-Poly1305");
        time("aes-gcm", () -> {
            gcm.init(Cipher.ENCRYPT_MODE, key, new GCMParameterSpec(128, nextNonce()));
            return gcm.doFinal(BYTES, 0, BYTES.length, OUT);
        });
        time("chacha20-poly1305", () -> {
            chacha.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(BYTES, 0, 32, "ChaCha20"), new IvParameterSpec(nextNonce()));
            return chacha.doFinal(BYTES, 0, BYTES.length, OUT);
        });
        for (String[] scheme : new String[][] {{"EC", "SHA256withECDSA"}, {"RSA", "SHA256withRSA"}, {"ML-DSA", "ML-DSA"}}) {
            try {
                Signature signature = Signature.getInstance(scheme[1]);
                signature.initSign(KeyPairGenerator.getInstance(scheme[0]).generateKeyPair().getPrivate());
                time(scheme[0].toLowerCase(), () -> signature.sign().length);
            } catch (GeneralSecurityException absent) {
                continue;
            }
        }
    }

    static byte[] nextNonce() {
        return ByteBuffer.allocate(12).putInt(++nonce).array();
    }

    static void digests() throws Throwable {
        for (String name : List.of("MD5", "SHA-1", "SHA-256", "SHA-512", "SHA3-256")) {
            MessageDigest digest = MessageDigest.getInstance(name);
            time(name.toLowerCase(), () -> digest.digest(BYTES)[0]);
        }
        for (Checksum sum : List.of(new CRC32(), new CRC32C(), new Adler32())) {
            time(sum.getClass().getSimpleName().toLowerCase(), () -> {
                sum.update(BYTES);
                return sum.getValue();
            });
        }
    }

    static void numbers() throws Throwable {
        BigInteger a = new BigInteger(2048, RANDOM), b = new BigInteger(2048, RANDOM), odd = b.setBit(0);
        time("big-multiply", () -> a.multiply(b).bitLength() + a.multiply(a).bitLength());
        time("big-mod-pow", () -> a.modPow(BigInteger.valueOf(65537), odd).bitLength());
        time("big-shift", () -> a.shiftLeft(77).shiftRight(13).bitLength());
        time("sin-cos-tan", () -> { double sum = 0; for (double x : REALS) sum += Math.sin(x) + Math.cos(x) + Math.tan(x); return (long) sum; });
        time("exp-log-pow", () -> { double sum = 0; for (double x : REALS) sum += Math.exp(x) + Math.log(x) + Math.pow(x, 1.7); return (long) sum; });
        time("log10-cbrt-tanh", () -> { double sum = 0; for (double x : REALS) sum += Math.log10(x) + Math.cbrt(x) + Math.tanh(x); return (long) sum; });
        time("round-sign", () -> { double sum = 0; for (double x : REALS) sum += Math.round(x) + Math.signum(x - 4) + Math.copySign(2, x - 3); return (long) sum; });
        time("real-remainder", () -> { double sum = 0; for (double x : REALS) sum += x * 1000 % 7.3; return (long) sum; });
        time("exact", () -> { long sum = 0; for (long x : LONGS) sum = Math.addExact(sum >> 2, Math.multiplyExact(x >> 40, x >> 44)); return sum; });
        time("bits", () -> { long sum = 0; for (long x : LONGS) sum += Long.reverse(x) + Long.bitCount(x) + Long.compareUnsigned(x, sum); return sum; });
        if (COMPRESS == null) return;
        time("compress-expand", () -> { long sum = 0; for (long x : LONGS) sum += (long) COMPRESS.invokeExact(x, x * 3) + (long) EXPAND.invokeExact(x, x * 5); return sum; });
        time("float16", () -> { float sum = 0; for (double x : REALS) sum += (float) FROM_HALF.invokeExact((short) TO_HALF.invokeExact((float) x)); return (long) sum; });
    }

    static void text() throws Throwable {
        String latin = Base64.getEncoder().encodeToString(BYTES), copy = new String(latin.toCharArray()), wide = latin + '\u20ac';
        byte[] encoded = latin.getBytes(StandardCharsets.ISO_8859_1);
        char[] units = wide.toCharArray();
        time("base64-encode", () -> Base64.getEncoder().encode(BYTES, OUT));
        time("base64-decode", () -> Base64.getDecoder().decode(encoded, OUT));
        time("string-compare", () -> latin.compareTo(copy) + (latin.equals(copy) ? 1 : 0));
        time("mixed-compare", () -> latin.compareTo(wide) + wide.compareTo(latin));
        time("string-search", () -> latin.indexOf("absent") + latin.indexOf('?') + wide.indexOf("absent") + wide.indexOf('?'));
        time("string-coding", () -> new String(encoded, StandardCharsets.UTF_8).getBytes(StandardCharsets.UTF_8).length);
        time("string-from-chars", () -> new String(units).toCharArray().length + new String(units, 0, 4000).toCharArray().length);
        time("string-builder", () -> { long sum = 0; for (long x : LONGS) sum += new StringBuilder().append("n=").append((int) x).append(';').toString().length(); return sum; });
        time("character", () -> { long sum = 0; for (byte x : encoded) sum += Character.isDigit((char) x) || Character.isUpperCase((char) x) ? 1 : 0; return sum; });
    }

    static void arrays() throws Throwable {
        int[] ints = RANDOM.ints(4096).toArray(), same = ints.clone();
        time("sort", () -> { int[] copy = ints.clone(); Arrays.sort(copy); return copy[7]; });
        time("mismatch-hash", () -> Arrays.mismatch(ints, same) + Arrays.hashCode(ints) + Arrays.hashCode(BYTES));
        time("fill-copy", () -> { Arrays.fill(OUT, (byte) nonce); return Arrays.copyOfRange(OUT, 5, 3000)[3]; });
    }

    static void classes() throws Throwable {
        Object[] objects = {"a", 1, 2L, new int[0], new StringBuilder(), List.of(), 1.0, 'c'};
        ThreadLocal<Integer> local = ThreadLocal.withInitial(() -> 1);
        time("class-queries", () -> {
            long sum = 0;
            for (int i = 0; i < 256; i++) {
                Class<?> type = objects[i & 7].getClass();
                sum += type.getModifiers() + (type.getSuperclass() == Number.class ? 1 : 0) + (type.isInstance(objects[1]) ? 1 : 0);
            }
            return sum;
        });
        time("notify", () -> { for (int i = 0; i < 256; i++) synchronized (objects) { objects.notifyAll(); } return 0; });
        time("thread-local", () -> { long sum = 0; for (int i = 0; i < 256; i++) sum += local.get(); return sum; });
        time("reference-clear", () -> { var weak = new java.lang.ref.WeakReference<>(objects); for (int i = 0; i < 256; i++) weak.clear(); return 0; });
    }
}
