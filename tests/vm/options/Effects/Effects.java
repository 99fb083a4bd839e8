// The probes of effects.txt. Each prints something that an option changes.
// javac: --add-exports=java.base/jdk.internal.vm.annotation=ALL-UNNAMED -XDignore.symbol.file
import java.lang.management.ManagementFactory;
import java.lang.ref.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.*;
import java.util.regex.Pattern;
import jdk.internal.vm.annotation.Contended;

public class Effects {
    static final long PROCESS = ProcessHandle.current().pid();
    static final AtomicInteger COUNT = new AtomicInteger();
    static Object sink;
    static int number;

    static class Padded {
        int first;
        @Contended int second;
    }

    static class Small {
        static int answer() { return 0x7123; }
    }

    static class Loader extends ClassLoader {
        static { registerAsParallelCapable(); }

        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }

        @Override public Class<?> loadClass(String name) throws ClassNotFoundException {
            if (Thread.holdsLock(this)) say("locked");
            return super.loadClass(name);
        }
    }

    record Pair(int left, int right) {}

    static void say(Object what) { System.out.println(what); }

    static byte[] small() throws Exception { return Files.readAllBytes(Path.of("classes/Effects$Small.class")); }

    static sun.misc.Unsafe unsafe() throws Exception {
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        return (sun.misc.Unsafe) field.get(null);
    }

    static int recurse(int depth) { return depth == 0 ? new Throwable().getStackTrace().length : recurse(depth - 1); }

    static int callee(int x) { return x + 1; }

    static int caller(int x) { return callee(x) * 3; }

    static int pair(int x) { return new Pair(x, 2).left; }

    static int bits(int x) { return Integer.bitCount(x); }

    static void relock(Object lock) {
        synchronized (lock) { synchronized (lock) { number++; } }
    }

    static int sum(int[] values, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += values[i];
        return sum;
    }

    static int mix(int[] values) {
        int mixed = 0;
        for (int i = 0; i < values.length; i++) mixed = mixed * 12345 ^ values[i];
        return mixed;
    }

    static double special(int x, int y, double z) {
        COUNT.compareAndSet(x, y);
        return Math.fma(z, z * z, Integer.bitCount(x) + Integer.numberOfLeadingZeros(x) + Integer.numberOfTrailingZeros(y) + (x << y));
    }

    static void hot() {
        int[] values = new int[64];
        for (int i = 0; i < 100_000; i++) {
            number += caller(i) + pair(i) + bits(i) + sum(values, 60) + mix(values) + (int) special(i, i + 1, i);
            relock(values);
        }
    }

    static void calls(List<IntSupplier> suppliers) {
        for (IntSupplier supplier : suppliers) number += supplier.getAsInt();
    }

    /** Looks for instructions in the machine code of `special`, which the map for `perf` finds. */
    @SuppressWarnings("removal")
    static void instructions() throws Exception {
        hot();
        Path map = Path.of("/tmp/perf-" + PROCESS + ".map");
        String[] entry = Files.readAllLines(map).stream().filter(line -> line.contains("special")).findFirst().get().split(" ");
        Files.delete(map);
        byte[] code = new byte[Integer.parseInt(entry[1], 16)];
        for (int i = 0; i < code.length; i++) code[i] = unsafe().getByte(Long.parseLong(entry[0], 16) + i);
        Map.of("vmulsd", "c5 .[3b] 59", "popcnt", "f3 (4. )?0f b8", "lzcnt", "f3 (4. )?0f bd", "tzcnt", "f3 (4. )?0f bc",
                "shlx", "c4 .2 .[19] f7", "vfmadd", "c4 .2 .[19] [9ab]9", "casal", "f[c-f] [ef]. [8c]8").forEach((name, pattern) -> {
            if (Pattern.compile(pattern).matcher(HexFormat.ofDelimiter(" ").formatHex(code)).find()) say(name);
        });
    }

    /** A class that returns an int with `freturn`. */
    static void unverifiable() throws Exception {
        byte[] bytes = small();
        bytes[HexFormat.of().formatHex(bytes).indexOf("117123ac") / 2 + 3] = (byte) 0xae;
        Class.forName("Effects$Small", true, new Loader().define(bytes).getClassLoader());
    }

    /** Signals are handled in turn, so the process ends only once the first has had its effect. */
    static void signal(String name) throws Exception {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> say("hook ran")));
        new ProcessBuilder("sh", "-c", "kill -" + name + " $PPID; kill -TERM $PPID").start();
        Thread.sleep(Long.MAX_VALUE);
    }

    static class Renamed { private static void former() {} }

    public static void premain(String argument) { say("premain " + argument); }

    @SuppressWarnings({"removal", "deprecation", "restricted"})
    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "property" -> say(arguments[1] + "=" + System.getProperty(arguments[1]));
            case "file" -> Files.readAllLines(Path.of(arguments[1])).stream().filter(line -> line.contains(arguments[2])).forEach(Effects::say);
            case "heap" -> {
                var usage = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage();
                say("initial " + (usage.getInit() >> 20) + ", max " + (usage.getMax() >> 20));
            }
            case "collections" -> {
                for (int i = 0; i < 64; i++) for (int k = 0; k < 1000; k++) sink = new byte[1000];
                if (ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(it -> it.getCollectionCount()).sum() > 50) say("many collections");
            }
            case "churn" -> {
                // So many megabytes stay alive, and are replaced so many times.
                Object[] kept = new Object[Integer.parseInt(arguments[1]) << 10];
                long largest = 0;
                for (int i = 0; i < kept.length * Integer.parseInt(arguments[2]); i++) {
                    kept[i % kept.length] = new byte[1000];
                    if (i % 1000 == 0) largest = Math.max(largest, Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory());
                }
                say(largest < 450 << 20 ? "under 450 MB" : "more");
            }
            case "chain" -> {
                for (int i = 0; i < 3_000_000; i++) sink = new Object[] {sink};
                var eden = ManagementFactory.getMemoryPoolMXBeans().stream().filter(it -> it.getName().startsWith("Eden")).findFirst().get();
                if (eden.getUsage().getCommitted() < 6 << 20) say("eden has shrunk");
            }
            case "size" -> {
                var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
                long before = threads.getCurrentThreadAllocatedBytes();
                for (int i = 0; i < 100_000; i++) sink = new Object();
                say("an object takes " + (threads.getCurrentThreadAllocatedBytes() - before) / 100_000 + ".");
            }
            case "counters" -> {
                Path file = Path.of("/tmp/hsperfdata_" + System.getProperty("user.name"), "" + PROCESS);
                for (int waits = 0; waits < 100 && !Files.exists(file); waits++) Thread.sleep(20);
                if (Files.exists(file)) say("published");
            }
            case "tasks" -> {
                System.gc();
                Thread.sleep(200);
                // `cat` goes on past a thread that has ended meanwhile.
                new ProcessBuilder("sh", "-c", "cat /proc/$PPID/task/*/comm").inheritIO().start().waitFor();
            }
            case "resident" -> {
                String line = Files.readAllLines(Path.of("/proc/self/status")).stream().filter(it -> it.startsWith("VmRSS")).findFirst().get();
                if (Long.parseLong(line.replaceAll("\\D", "")) > 300 << 10) say("over 300 MB");
            }
            case "soft" -> {
                var soft = new SoftReference<>(new Object());
                for (int i = 0; i < 3; i++) { Thread.sleep(5); System.gc(); }
                say(soft.refersTo(null) ? "cleared" : "kept");
            }
            case "classes" -> {
                byte[] bytes = small();
                List<Object> classes = new ArrayList<>();
                try {
                    while (classes.size() < Integer.parseInt(arguments[1])) classes.add(new Loader().define(bytes));
                } finally {
                    classes.clear();
                }
            }
            case "unloading" -> {
                var weak = new WeakReference<>(new Loader().define(small()));
                System.gc();
                say(weak.refersTo(null) ? "unloaded" : "kept");
            }
            case "padding" -> {
                long first = unsafe().objectFieldOffset(Padded.class.getDeclaredField("first"));
                say("padded by " + Math.abs(unsafe().objectFieldOffset(Padded.class.getDeclaredField("second")) - first) / 64 * 64);
            }
            case "hash" -> say("hash " + new Object().hashCode() + ".");
            case "recursion" -> recurse(Integer.parseInt(arguments[1]));
            case "direct" -> java.nio.ByteBuffer.allocateDirect(2 << 20);
            case "collect" -> System.gc();
            case "finalizer" -> {
                CountDownLatch finalized = new CountDownLatch(1);
                new Object() { @Override protected void finalize() { finalized.countDown(); } };
                System.gc();
                System.runFinalization();
                say(finalized.await(1, TimeUnit.SECONDS) ? "done" : "not finalized");
            }
            case "boxes" -> say(Integer.valueOf(900) == Integer.valueOf(900) ? "cached" : "new");
            case "corrupt" -> {
                Object[] array = new Object[1];
                System.gc();
                unsafe().putInt(array, (long) unsafe().arrayBaseOffset(Object[].class), 1);
                System.gc();
                Reference.reachabilityFence(array);
            }
            case "processors" -> say(Runtime.getRuntime().availableProcessors());
            case "container" -> {
                var method = Class.forName("jdk.internal.platform.CgroupMetrics").getDeclaredMethod("isUseContainerSupport");
                method.setAccessible(true);
                say(method.invoke(null).equals(true) ? "contained if limited" : "not contained");
            }
            case "signal" -> signal(arguments[1]);
            case "listener" -> say(Files.exists(Path.of("/tmp/.java_pid" + PROCESS)) ? "listening" : "deaf");
            case "exhaust" -> sink = new long[1 << 24];
            case "rename-method" -> SelfAgent.redefine(Renamed.class, SelfAgent.replace(SelfAgent.bytesOf(Renamed.class), "former", "latter"));
            case "crash" -> unsafe().putInt(8, 0);
            case "modules" -> say(ModuleLayer.boot());
            case "access" -> {
                Module base = Object.class.getModule(), own = Effects.class.getModule();
                if (java.util.logging.Level.class.getModule().canRead(java.sql.Date.class.getModule())) say("reads");
                if (base.isExported("sun.nio.ch", own)) say("exported");
                if (base.isOpen("sun.nio.ch", own)) say("open");
            }
            case "resource" -> say(ClassLoader.getPlatformClassLoader().getResource("note.txt") == null ? "missing" : "found");
            case "library" -> System.loadLibrary("zip");
            case "preview" -> {
                byte[] bytes = small();
                bytes[4] = bytes[5] = -1;
                bytes[7] = (byte) (Runtime.version().feature() + 44);
                new Loader().define(bytes);
            }
            case "assertions" -> say("own " + (Effects.class.desiredAssertionStatus() ? "on" : "off")
                    + ", system " + (String.class.desiredAssertionStatus() ? "on" : "off"));
            case "unverifiable" -> unverifiable();
            case "loader-lock" -> new Loader().define(small());
            case "null" -> sink.toString();
            case "trace" -> ((Runnable) () -> say(Arrays.toString(new Throwable().getStackTrace()) + ", " + recurse(20) + " frames")).run();
            case "hot" -> hot();
            case "instructions" -> instructions();
            case "library-loops" -> {
                var digest = java.security.MessageDigest.getInstance("SHA-256");
                digest.digest(new byte[4 << 20]);
                for (int i = 0; i < 100_000; i++) number += Arrays.mismatch(new long[40], new long[40]);
            }
            case "calls" -> calls(List.of(() -> 1, () -> 2, () -> 3));
            default -> throw new IllegalArgumentException(arguments[0]);
        }
    }
}
