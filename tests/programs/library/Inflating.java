// The VM's own Inflater gives the bytes, counts and errors of the JDK's, whole or in pieces, from arrays and direct buffers.
// modes: default int
// gc-stress: 2048
import java.nio.ByteBuffer;
import java.util.*;
import java.util.zip.*;

public class Inflating {
    static final Random RANDOM = new Random(7);

    static byte[] text(int length) {
        byte[] bytes = new byte[length];
        for (int i = 0; i < length; i++) bytes[i] = i > 40 && RANDOM.nextInt(9) > 0 ? bytes[i - 37] : (byte) RANDOM.nextInt(90);
        return bytes;
    }

    static byte[] deflate(byte[] bytes, int level, boolean raw, byte[] dictionary) {
        Deflater deflater = new Deflater(level, raw);
        if (dictionary != null) deflater.setDictionary(dictionary);
        deflater.setInput(bytes);
        deflater.finish();
        byte[] out = new byte[bytes.length + bytes.length / 100 + 100];
        int length = 0;
        while (!deflater.finished()) length += deflater.deflate(out, length, out.length - length);
        deflater.end();
        // With bytes after the end, which must be left.
        return Arrays.copyOf(out, length + 3);
    }

    static ByteBuffer buffer(int length, boolean direct) {
        return direct ? ByteBuffer.allocateDirect(length) : ByteBuffer.allocate(length);
    }

    static String inflate(Inflater inflater, byte[] packed, int inStep, int outStep, int kind, byte[] dictionary) {
        CRC32 sum = new CRC32();
        ByteBuffer out = buffer(outStep, (kind & 1) != 0), in = buffer(packed.length, (kind & 2) != 0).put(packed);
        String end = "";
        try {
            for (int given = 0; !inflater.finished(); ) {
                if (inflater.inflate(out.clear()) > 0) {
                    sum.update(out.flip());
                } else if (inflater.needsDictionary()) {
                    end += " dictionary " + inflater.getAdler();
                    inflater.setDictionary(buffer(dictionary.length, (kind & 1) != 0).put(dictionary).flip());
                } else if (inflater.needsInput() && given == packed.length) {
                    return "cut off after " + inflater.getBytesWritten();
                } else if (inflater.needsInput()) {
                    inflater.setInput(in.slice(given, Math.min(inStep, packed.length - given)));
                    given = Math.min(given + inStep, packed.length);
                }
            }
        } catch (DataFormatException | IllegalArgumentException e) {
            return e + " after " + inflater.getBytesWritten();
        }
        return sum.getValue() + " " + inflater.getBytesRead() + " " + inflater.getBytesWritten() + " " + inflater.getAdler() + end;
    }

    public static void main(String[] args) throws Exception {
        byte[] dictionary = text(500);
        for (boolean raw : new boolean[] {false, true}) {
            Inflater inflater = new Inflater(raw);
            for (int length : new int[] {0, 1, 5000, 900_000}) {
                for (int kind = 0; kind < 4; kind++) {
                    byte[] packed = deflate(text(length), kind * 3, raw, raw || kind != 1 ? null : dictionary);
                    for (int[] steps : new int[][] {{1 << 20, 1 << 20}, {length > 5000 ? 999 : 1, 4096}, {512, length > 5000 ? 777 : 1}}) {
                        System.out.println(inflate(inflater, packed, steps[0], steps[1], kind, dictionary));
                        inflater.reset();
                    }
                }
            }
            byte[] whole = deflate(text(3000), 6, raw, null);
            for (int round = 0; round < 400; round++) {
                byte[] damaged = whole.clone();
                damaged[RANDOM.nextInt(round % 2 == 0 ? 60 : damaged.length)] ^= (byte) (1 << RANDOM.nextInt(8));
                System.out.println(inflate(inflater, damaged, 1 << 20, 1 << 16, round % 2, dictionary));
                inflater.reset();
            }
            System.out.println(inflater.inflate(new byte[0]) + " " + inflater.inflate(ByteBuffer.allocateDirect(0)));
            inflater.end();
        }
        System.out.println(inflate(new Inflater(), deflate(text(99), 6, false, dictionary), 99, 99, 0, text(9)));
    }
}
