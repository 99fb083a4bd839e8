// A program's own events and the VM's reach a recording whole: across chunks and threads, from memory, and as a stream.
// options: -Xmx96m
// modes: default int
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import jdk.jfr.AnnotationElement;
import jdk.jfr.Event;
import jdk.jfr.EventFactory;
import jdk.jfr.EventType;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Name;
import jdk.jfr.Period;
import jdk.jfr.Recording;
import jdk.jfr.Registered;
import jdk.jfr.SettingControl;
import jdk.jfr.SettingDefinition;
import jdk.jfr.ValueDescriptor;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import jdk.jfr.consumer.RecordingStream;

public class FlightRecordings {
    abstract static class Base extends Event {
        long inherited = -1;
    }

    @Name("Order")
    static class Order extends Base {
        byte small = -2;
        char letter = '名';
        float part = 0.5f;
        int number;
        String text;
        Class<?> type = int[].class;
        Thread by = Thread.currentThread();
    }

    @Name("Tick")
    @Period("beginChunk")
    static class Tick extends Event {}

    @Registered(false)
    static class Unlisted extends Event {}

    public static class Even extends SettingControl {
        @Override public String combine(Set<String> values) { return "on"; }
        @Override public void setValue(String value) {}
        @Override public String getValue() { return "on"; }
    }

    @Name("Filtered")
    static class Filtered extends Event {
        int number;

        @SettingDefinition
        boolean even(Even setting) { return number % 2 == 0; }
    }

    interface Work {
        void run(Recording recording) throws Exception;
    }

    static List<RecordedEvent> record(boolean toDisk, Work work, String... enabled) throws Exception {
        try (Recording recording = new Recording()) {
            for (String name : enabled) recording.enable(name).withThreshold(Duration.ZERO).withStackTrace();
            recording.setToDisk(toDisk);
            recording.start();
            work.run(recording);
            Path file = Files.createTempFile(Path.of(""), "events", ".jfr");
            recording.dump(file);
            return RecordingFile.readAllEvents(file);
        }
    }

    static Stream<RecordedEvent> named(List<RecordedEvent> events, String name) {
        return events.stream().filter(event -> event.getEventType().getName().equals(name));
    }

    static String text(int number) {
        return number % 100 == 0 ? "large \ud800".repeat(9000) : "a string that is long enough to be pooled " + number % 3;
    }

    static void order(int number) {
        Order order = new Order();
        order.number = number;
        order.text = text(number);
        order.commit();
    }

    static boolean isWhole(RecordedEvent order) {
        return order.getString("text").equals(text(order.getInt("number")))
                && order.getThread().getJavaName().equals(order.getThread("by").getJavaName())
                && order.getClass("type").getName().equals("[I")
                && order.getStackTrace().getFrames().get(0).getMethod().getName().equals("order");
    }

    static void own() throws Exception {
        System.out.println("before any recording: " + new Order().isEnabled() + " " + EventType.getEventType(Order.class).getName());
        for (boolean toDisk : new boolean[] {true, false}) {
            var order = named(record(toDisk, recording -> order(7)), "Order").findAny().get();
            var top = order.getStackTrace().getFrames().get(0);
            System.out.println(List.of(order.getLong("inherited"), order.getByte("small"), (int) order.getChar("letter"),
                    order.getFloat("part"), isWhole(order), top.getLineNumber(), top.getMethod().getDescriptor(),
                    top.getMethod().getType().getClassLoader().getName(), order.getThread().getThreadGroup().getParent().getName()));
        }
        FlightRecorder.addPeriodicEvent(Tick.class, () -> new Tick().commit());
        var factory = EventFactory.create(List.of(new AnnotationElement(Name.class, "Made")), List.of(new ValueDescriptor(int.class, "n")));
        var events = record(true, recording -> {
            Event made = factory.newEvent();
            made.set(0, 42);
            made.commit();
            new Unlisted().commit();
            for (int number = 0; number < 5; number++) {
                Filtered filtered = new Filtered();
                filtered.number = number;
                filtered.commit();
            }
        });
        System.out.println(new TreeSet<>(events.stream().map(event -> event.getEventType().getName()).toList())
                + " " + named(events, "Made").findAny().get().getInt("n") + " " + named(events, "Filtered").count());
    }

    static void acrossChunks() throws Exception {
        var events = record(true, recording -> {
            List<Thread> threads = new ArrayList<>();
            for (int nth = 0; nth < 4; nth++) {
                threads.add(new Thread(() -> { for (int number = 0; number < 3000; number++) order(number); }, "writer " + nth));
            }
            threads.forEach(Thread::start);
            for (int turn = 0; turn < 5; turn++) {
                try (Recording other = new Recording()) {
                    other.start();
                }
            }
            for (Thread thread : threads) thread.join();
        });
        // HotSpot loses the constants of any number of events as a chunk ends. tests/vm/recorder.rs allows no such loss.
        var complete = named(events, "Order").filter(it -> Stream.of("text", "stackTrace", "eventThread", "by", "type")
                .allMatch(field -> it.getValue(field) != null)).toList();
        System.out.println(named(events, "Order").count() + " orders, whole "
                + (!complete.isEmpty() && complete.stream().allMatch(FlightRecordings::isWhole)));
    }

    static class Late {}

    static void ofTheVm() throws Exception {
        Object lock = new StringBuilder();
        var events = record(true, recording -> {
            Thread rival = new Thread(() -> { synchronized (lock) { LockSupport.parkNanos(lock, 1_000_000); } }, "rival");
            synchronized (lock) {
                rival.start();
                while (rival.getState() != Thread.State.BLOCKED) Thread.onSpinWait();
                lock.wait(5);
            }
            rival.join();
            Class.forName("FlightRecordings$Late");
            System.gc();
        }, "jdk.JavaMonitorEnter", "jdk.JavaMonitorWait", "jdk.ThreadPark", "jdk.ThreadStart", "jdk.ThreadEnd", "jdk.ClassLoad",
                "jdk.GarbageCollection", "jdk.SystemGC", "jdk.JVMInformation", "jdk.InitialSystemProperty");
        var entry = named(events, "jdk.JavaMonitorEnter").filter(it -> it.getThread().getJavaName().equals("rival")).findAny().get();
        System.out.println(entry.getClass("monitorClass").getName() + " had been owned by " + entry.getThread("previousOwner").getJavaName());
        named(events, "jdk.JavaMonitorWait").filter(it -> it.getClass("monitorClass").getName().endsWith("StringBuilder"))
                .forEach(it -> System.out.println("waited " + it.getDuration("timeout") + " " + it.getBoolean("timedOut")));
        named(events, "jdk.ThreadPark").filter(it -> it.getThread().getJavaName().equals("rival"))
                .forEach(it -> System.out.println("parked on " + it.getClass("parkedClass").getName() + " " + it.getDuration("timeout")));
        for (String name : List.of("jdk.ThreadStart", "jdk.ThreadEnd")) {
            named(events, name).filter(it -> it.getThread("thread") != null && "rival".equals(it.getThread("thread").getJavaName())).limit(1)
                    .forEach(it -> System.out.println(name + " " + (it.hasField("parentThread") ? it.getThread("parentThread").getJavaName() : "")));
        }
        named(events, "jdk.ClassLoad").filter(it -> it.getClass("loadedClass").getName().endsWith("$Late")).limit(1)
                .forEach(it -> System.out.println("loaded by " + it.getValue("definingClassLoader.name")));
        System.out.println(named(events, "jdk.GarbageCollection").anyMatch(it -> it.getString("cause").equals("System.gc()"))
                + " " + named(events, "jdk.SystemGC").count()
                + " " + named(events, "jdk.JVMInformation").allMatch(it -> it.getLong("pid") == ProcessHandle.current().pid())
                + " " + named(events, "jdk.InitialSystemProperty").anyMatch(it -> it.getString("key").equals("java.class.path")));
    }

    static void streamed() throws Exception {
        var sum = new AtomicInteger();
        var seen = new CountDownLatch(2);
        try (RecordingStream stream = new RecordingStream()) {
            stream.onEvent("Order", order -> {
                sum.addAndGet(isWhole(order) ? order.getInt("number") : 0);
                seen.countDown();
            });
            stream.startAsync();
            order(1);
            try (Recording other = new Recording()) {
                other.start();
            }
            order(200);
            seen.await();
        }
        System.out.println("streamed " + sum);
    }

    public static void main(String[] args) throws Exception {
        System.out.println(new TreeSet<>(Arrays.stream(Unlisted.class.getDeclaredMethods()).map(method -> method.getName()).toList()));
        own();
        acrossChunks();
        ofTheVm();
        streamed();
    }
}
