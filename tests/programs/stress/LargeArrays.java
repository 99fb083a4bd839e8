// Arrays too large to copy keep what they refer to, die young, and let the collector run while C code has them.
// options: -Xmx160m
// peaberry-options: -XX:+VerifyHeap
// modes: default batch
import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.Random;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

public class LargeArrays {
    record Cell(int number, byte[] bytes) {}

    static Object sink;

    static void churn(int megabytes) {
        for (int i = 0; i < megabytes; i++) {
            sink = new byte[600_000 + i];
            sink = new byte[400_000];
        }
    }

    static void graph() {
        Random random = new Random(7);
        Object[][] tables = new Object[6][];
        long sum = 0;
        for (int round = 0; round < 120; round++) {
            int which = random.nextInt(tables.length);
            Object[] table = tables[which] == null || round % 5 == 0 ? new Object[150_000 + round] : tables[which].clone();
            for (int i = 0; i < 20; i++) {
                byte[] bytes = new byte[random.nextInt(60) == 0 ? 530_000 : 8];
                bytes[bytes.length - 1] = (byte) round;
                table[random.nextInt(200) * 701] = new Cell(round, bytes);
            }
            tables[which] = table;
            churn(1);
            for (Object[] each : tables) {
                for (int i = 0; each != null && i < each.length; i += 701) {
                    if (each[i] instanceof Cell cell) sum = sum * 31 + cell.number + cell.bytes[cell.bytes.length - 1];
                }
            }
            if (round == 70) System.gc();
        }
        System.out.println(sum);
    }

    static void references() throws InterruptedException {
        long[] kept = new long[200_000];
        var queue = new ReferenceQueue<Object>();
        WeakReference<long[]> toKept = new WeakReference<>(kept), toLost = new WeakReference<>(new long[200_000]);
        var phantom = new PhantomReference<Object>(new Object[300_000], queue);
        churn(40);
        System.out.println(toKept.get() == kept);
        System.gc();
        System.out.println((toKept.get() == kept) + " " + toLost.get() + " " + (queue.remove() == phantom));
    }

    static void compression() throws Exception {
        byte[] input = new byte[2 << 20], packed = new byte[3 << 20], unpacked = new byte[input.length];
        Random random = new Random(1);
        for (int i = 0; i < input.length; i++) input[i] = (byte) random.nextInt(8);
        Thread packing = new Thread(() -> {
            Deflater deflater = new Deflater();
            deflater.setInput(input);
            deflater.finish();
            deflater.deflate(packed);
        });
        packing.start();
        while (packing.isAlive()) System.gc();
        Inflater inflater = new Inflater();
        inflater.setInput(packed);
        System.out.println(inflater.inflate(unpacked) + " " + Arrays.equals(input, unpacked));
    }

    public static void main(String[] args) throws Exception {
        graph();
        references();
        compression();
    }
}
