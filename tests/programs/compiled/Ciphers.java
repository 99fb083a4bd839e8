// Ciphers and Base64 give the library's results for any lengths, offsets and ways of cutting the input.
import java.util.Arrays;
import java.util.Base64;
import java.util.Random;
import java.util.zip.CRC32;
import javax.crypto.Cipher;
import javax.crypto.spec.ChaCha20ParameterSpec;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

public class Ciphers {
    static final Random RANDOM = new Random(1);

    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        return bytes;
    }

    static int length() {
        return RANDOM.nextInt(RANDOM.nextInt(6) == 0 ? 5000 : 100);
    }

    static Cipher cipher(String name, int mode, byte[] key, byte[] iv) throws Exception {
        Cipher cipher = Cipher.getInstance(name);
        SecretKeySpec secret = new SecretKeySpec(key, name.split("[/-]")[0]);
        switch (name.contains("/") ? name.split("/")[1] : name) {
            case "ECB" -> cipher.init(mode, secret);
            case "GCM" -> cipher.init(mode, secret, new GCMParameterSpec(128, iv));
            case "ChaCha20" -> cipher.init(mode, secret, new ChaCha20ParameterSpec(Arrays.copyOf(iv, 12), iv[12] & 0xff));
            case "ChaCha20-Poly1305" -> cipher.init(mode, secret, new IvParameterSpec(iv, 0, 12));
            default -> cipher.init(mode, secret, new IvParameterSpec(iv, 0, cipher.getBlockSize()));
        }
        return cipher;
    }

    static byte[] inPieces(Cipher cipher, byte[] input) throws Exception {
        int start = RANDOM.nextInt(20), end = start, at = 0;
        byte[] output = new byte[start + input.length + 64];
        for (int piece; at + (piece = length()) < input.length; at += piece) {
            end += cipher.update(input, at, piece, output, end);
        }
        end += cipher.doFinal(input, at, input.length - at, output, end);
        return Arrays.copyOfRange(output, start, end);
    }

    static byte[] inPlace(Cipher cipher, byte[] input) throws Exception {
        int from = RANDOM.nextInt(3), to = RANDOM.nextInt(3);
        byte[] both = new byte[input.length + 64];
        System.arraycopy(input, 0, both, from, input.length);
        return Arrays.copyOfRange(both, to, to + cipher.doFinal(both, from, input.length, both, to));
    }

    static void check(String name, int... keyLengths) throws Exception {
        CRC32 sum = new CRC32();
        int restored = 0;
        for (int i = 0; i < 40; i++) {
            byte[] key = bytes(keyLengths[i % keyLengths.length]), iv = bytes(16), plain = bytes(length());
            // A counter that is about to carry, or to wrap around.
            Arrays.fill(iv, RANDOM.nextInt(3) == 0 ? 0 : 12, 16, (byte) -1);
            byte[] secret = inPieces(cipher(name, Cipher.ENCRYPT_MODE, key, iv), plain);
            sum.update(secret);
            Cipher back = cipher(name, Cipher.DECRYPT_MODE, key, iv);
            boolean isInPlace = i % 2 == 0 && !name.startsWith("ChaCha20");
            restored += Arrays.equals(isInPlace ? inPlace(back, secret) : inPieces(back, secret), plain) ? 1 : 0;
        }
        System.out.println(name + " " + sum.getValue() + ", " + restored + " restored");
    }

    static void check(String name, Base64.Encoder encoder, Base64.Decoder decoder) {
        CRC32 sum = new CRC32();
        for (int i = 0; i < 300; i++) {
            byte[] text = encoder.encode(bytes(length()));
            sum.update(text);
            if (i % 2 == 0 && text.length > 0) {
                int at = RANDOM.nextBoolean() ? RANDOM.nextInt(text.length) : Math.max(0, text.length - 1 - RANDOM.nextInt(4));
                text[at] = (byte) "=\n\r -+_/B*".charAt(RANDOM.nextInt(10));
            }
            try {
                sum.update(decoder.decode(text));
            } catch (IllegalArgumentException e) {
                sum.update(e.getMessage().getBytes());
            }
        }
        System.out.println(name + " " + sum.getValue());
    }

    public static void main(String[] args) throws Exception {
        for (String mode : new String[] {"ECB/PKCS5Padding", "CBC/PKCS5Padding", "CTR/NoPadding", "GCM/NoPadding"}) {
            check("AES/" + mode, 16, 24, 32);
        }
        check("DES/CBC/PKCS5Padding", 8);
        check("ChaCha20", 32);
        check("ChaCha20-Poly1305", 32);
        check("basic", Base64.getEncoder(), Base64.getDecoder());
        check("URL", Base64.getUrlEncoder().withoutPadding(), Base64.getUrlDecoder());
        check("MIME", Base64.getMimeEncoder(), Base64.getMimeDecoder());
        check("short lines", Base64.getMimeEncoder(10, new byte[] {'\n'}), Base64.getMimeDecoder());
    }
}
