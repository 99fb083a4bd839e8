// JDK Mission Control's parser reads a recording, with the program's own event, samples and collections.
// libraries: org.openjdk.jmc:flightrecorder:9.1.0
// time-limit: 900
import java.nio.file.Path;
import jdk.jfr.Configuration;
import jdk.jfr.Event;
import jdk.jfr.Name;
import jdk.jfr.Recording;
import org.openjdk.jmc.common.item.Aggregators;
import org.openjdk.jmc.common.item.IItemCollection;
import org.openjdk.jmc.common.item.ItemFilters;
import org.openjdk.jmc.flightrecorder.JfrLoaderToolkit;
import org.openjdk.jmc.flightrecorder.stacktrace.tree.StacktraceTreeModel;

public class MissionControl {
    @Name("shop.Order")
    static class Order extends Event {
        int number;
    }

    static volatile Object kept;

    public static void main(String[] args) throws Exception {
        Path file = Path.of("recording.jfr");
        try (Recording recording = new Recording(Configuration.getConfiguration("profile"))) {
            recording.start();
            for (int number = 0; number < 100; number++) {
                Order order = new Order();
                order.number = number;
                for (int i = 0; i < 200_000; i++) kept = Integer.toString(i);
                order.commit();
            }
            System.gc();
            recording.dump(file);
        }
        IItemCollection all = JfrLoaderToolkit.loadEvents(file.toFile());
        System.out.println(all.apply(ItemFilters.type("shop.Order")).getAggregate(Aggregators.count()).longValue());
        for (String type : "ExecutionSample GarbageCollection ObjectAllocationSample JVMInformation".split(" ")) {
            System.out.println(type + " " + all.apply(ItemFilters.type("jdk." + type)).hasItems());
        }
        var samples = new StacktraceTreeModel(all.apply(ItemFilters.type("jdk.ExecutionSample")));
        System.out.println(samples.getRoot().getChildren().stream()
            .anyMatch(node -> node.getFrame().getMethod().getType().getFullName().equals("MissionControl")));
    }
}
