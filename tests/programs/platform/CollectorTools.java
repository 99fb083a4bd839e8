// GCViewer reads the collector's log without a complaint, and Micrometer makes its figures from the beans.
// libraries: com.github.chewiebug:gcviewer:1.36 io.micrometer:micrometer-core:1.16.3
// options: -Xmx150m -Xlog:gc*:file=gc.log
// hotspot-options: -XX:+UseSerialGC
// modes: default
import com.tagtraum.perf.gcviewer.imp.DataReaderFacade;
import com.tagtraum.perf.gcviewer.model.GCModel;
import com.tagtraum.perf.gcviewer.model.GcResourceFile;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.jvm.JvmGcMetrics;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.logging.Level;
import java.util.logging.Logger;

public class CollectorTools {
    public static void main(String[] args) throws Exception {
        MeterRegistry registry = new SimpleMeterRegistry();
        try (JvmGcMetrics metrics = new JvmGcMetrics()) {
            metrics.bindTo(registry);
            Object[] kept = new Object[40_000];
            for (int n = 0; n < 20 * kept.length; n++) {
                kept[n % kept.length] = new byte[1000];
            }
            for (int waits = 0; waits < 400 && registry.find("jvm.gc.pause").tag("action", "end of major GC").timer() == null; waits++) {
                Thread.sleep(50);
            }
            System.out.println("allocated: " + (registry.get("jvm.gc.memory.allocated").counter().count() > 50e6));
            System.out.println("promoted: " + (registry.get("jvm.gc.memory.promoted").counter().count() > 10e6));
            System.out.println("live: " + (registry.get("jvm.gc.live.data.size").gauge().value() > 5e6));
            for (String action : List.of("end of minor GC", "end of major GC")) {
                System.out.println(action + ": " + (registry.get("jvm.gc.pause").tag("action", action).timer().count() > 0));
            }
        }
        System.gc();

        String text = Files.readString(Path.of("gc.log"));
        text = text.substring(0, text.indexOf('\n', text.lastIndexOf("Pause Full (System.gc())")) + 1);
        GcResourceFile log = new GcResourceFile(Files.writeString(Path.of("copy.log"), text).toString());
        Logger logger = log.getLogger();
        boolean isHotSpot = text.contains("Using Serial");
        logger.setFilter(record -> {
            // Newer HotSpots print lines that this GCViewer does not know.
            if (record.getLevel() == Level.WARNING && !isHotSpot) System.out.println(record.getMessage());
            return false;
        });
        GCModel model = new DataReaderFacade().loadModel(log);
        long pauses = text.lines().filter(line -> line.matches(".*\\[gc *\\].* Pause .*ms")).count();
        System.out.println("all pauses: " + (pauses > 10 && model.getPause().getN() == pauses));
        System.out.println("generations: " + (isHotSpot || model.getTenuredUsedSizes().getMax() > 30_000 && model.getYoungUsedSizes().getMax() > 1000));
    }
}
