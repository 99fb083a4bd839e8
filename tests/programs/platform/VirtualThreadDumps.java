// A parked virtual thread is in jcmd's thread dump, and a heap dump has its stack and what only that refers to.
// jdk: 25
// modes: default
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

public class VirtualThreadDumps {
    static String tool(String name, String... arguments) throws Exception {
        List<String> command = new ArrayList<>(List.of(System.getProperty("java.home") + "/bin/" + name));
        command.addAll(List.of(arguments));
        return new String(new ProcessBuilder(command).redirectErrorStream(true).start().getInputStream().readAllBytes());
    }

    static void hold() {
        float[] held = new float[77_777];
        while (Thread.currentThread().isAlive()) {
            LockSupport.park();
        }
        Reference.reachabilityFence(held);
    }

    public static void main(String[] args) throws Exception {
        Thread parked = Thread.ofVirtual().name("holder \"one\"").start(VirtualThreadDumps::hold);
        while (parked.getState() != Thread.State.WAITING) {
            Thread.sleep(5);
        }
        String id = "" + ProcessHandle.current().pid();
        System.out.println("listed: " + tool("jcmd", "-l").lines().anyMatch(line -> line.equals(id + " VirtualThreadDumps")));
        for (String format : List.of("plain", "json")) {
            Path file = Path.of("threads").toAbsolutePath();
            tool("jcmd", id, "Thread.dump_to_file", "-overwrite", "-format=" + format, file.toString());
            String text = Files.readString(file);
            System.out.println(format + ": " + text.startsWith("{") + " " + text.contains("VirtualThreadDumps.hold"));
        }

        Path file = Path.of("heap").toAbsolutePath();
        tool("jcmd", id, "GC.heap_dump", file.toString());
        ByteBuffer dump = ByteBuffer.wrap(Files.readAllBytes(file));
        final int primitiveArray = 0x23, floats = 6, frameRoot = 0x03;
        long array = 0;
        boolean isRooted = false;
        for (int at = 0; at + 18 < dump.limit(); at++) {
            array = dump.get(at) == primitiveArray && dump.getInt(at + 13) == 77_777 && dump.get(at + 17) == floats ? dump.getLong(at + 1) : array;
        }
        for (int at = 0; at + 18 < dump.limit(); at++) {
            isRooted |= array != 0 && dump.get(at) == frameRoot && dump.getLong(at + 1) == array;
        }
        System.out.println("a frame holds the array: " + isRooted);
    }
}
