// An agent that changes all of java.base from its premain, even the classes that load because of the first change.
// libraries: com.google.code.java-allocation-instrumenter:java-allocation-instrumenter:3.3.4
// modes: default
// max-jdk: 21
import com.google.monitoring.runtime.instrumentation.AllocationRecorder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

public class EveryAllocation {
    static void count() {
        Thread main = Thread.currentThread();
        int[] arrays = {0};
        AllocationRecorder.addSampler((length, type, object, size) -> {
            if (Thread.currentThread() == main && length == 77) arrays[0]++;
        });
        List<Object> kept = new ArrayList<>();
        for (int i = 0; i < 30_000; i++) kept.add(i % 2 == 0 ? new ArrayList<>(77) : new byte[77]);
        System.out.println(arrays[0] + " of " + kept.size());
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            count();
            return;
        }
        Path agent = Path.of(AllocationRecorder.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        var child = new ProcessBuilder(java, "-javaagent:" + agent, "-cp", System.getProperty("java.class.path"), "EveryAllocation", "count");
        System.exit(child.inheritIO().start().waitFor());
    }
}
