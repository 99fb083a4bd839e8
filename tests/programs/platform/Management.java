// The platform's beans give figures that follow what the program does, also through JMX.
// options: -Xmx64m -XX:ActiveProcessorCount=3 -XX:+UseSerialGC -Dmarker=1
// modes: default int
import com.sun.management.GarbageCollectionNotificationInfo;
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.concurrent.LinkedBlockingQueue;
import javax.management.Notification;
import javax.management.NotificationEmitter;
import javax.management.ObjectName;
import javax.management.openmbean.CompositeData;

public class Management {
    public static class Passing {}

    static Object kept;

    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
    }

    static void memory() throws Exception {
        var memory = ManagementFactory.getMemoryMXBean();
        memory.gc();
        long used = memory.getHeapMemoryUsage().getUsed(), count = collections();
        kept = new byte[8 << 20];
        memory.gc();
        long grown = memory.getHeapMemoryUsage().getUsed() - used;
        System.out.println("grown by " + Math.round(grown / 4e6) * 4 + " MB, collected " + (collections() > count));
        System.out.println("max " + (memory.getHeapMemoryUsage().getMax() == Runtime.getRuntime().maxMemory())
                + ", outside the heap " + (memory.getNonHeapMemoryUsage().getUsed() > 0));

        var heard = new LinkedBlockingQueue<Notification>();
        MemoryPoolMXBean old = ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getType() == MemoryType.HEAP && pool.isUsageThresholdSupported()).findAny().get();
        ((NotificationEmitter) memory).addNotificationListener((event, unused) -> heard.add(event), null, null);
        old.setCollectionUsageThreshold(4 << 20);
        memory.gc();
        System.out.println(old.getName() + " " + heard.take().getType() + " " + (old.getPeakUsage().getUsed() > 8 << 20));
        old.setCollectionUsageThreshold(0);

        var reports = new LinkedBlockingQueue<GarbageCollectionNotificationInfo>();
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            ((NotificationEmitter) collector).addNotificationListener(
                    (event, unused) -> reports.add(GarbageCollectionNotificationInfo.from((CompositeData) event.getUserData())), null, null);
        }
        // The report of the last collection may still be on its way.
        long earlier = ManagementFactory.getGarbageCollectorMXBeans().stream()
                .filter(collector -> collector.getName().equals("MarkSweepCompact")).findAny().get().getCollectionCount();
        kept = null;
        memory.gc();
        var report = reports.take();
        while (!report.getGcCause().equals("System.gc()") || report.getGcInfo().getId() <= earlier) report = reports.take();
        long freed = report.getGcInfo().getMemoryUsageBeforeGc().get(old.getName()).getUsed()
                - report.getGcInfo().getMemoryUsageAfterGc().get(old.getName()).getUsed();
        System.out.println(report.getGcName() + ", " + report.getGcAction() + ", freed " + (freed > 4 << 20));
        System.out.println(report.getGcInfo().containsKey("GcThreadCount"));
    }

    static void classes() throws Exception {
        var classes = ManagementFactory.getClassLoadingMXBean();
        long total = classes.getTotalLoadedClassCount(), unloaded = classes.getUnloadedClassCount();
        URL[] path = {Management.class.getProtectionDomain().getCodeSource().getLocation()};
        for (int i = 0; i < 20; i++) {
            try (var loader = new URLClassLoader(path, null)) {
                loader.loadClass("Management$Passing");
            }
        }
        System.gc();
        System.gc();
        System.out.println("loaded " + (classes.getTotalLoadedClassCount() - total >= 20)
                + ", unloaded " + (classes.getUnloadedClassCount() - unloaded >= 19));
    }

    public static void main(String[] arguments) throws Exception {
        memory();
        classes();
        var runtime = ManagementFactory.getRuntimeMXBean();
        System.out.println(runtime.getInputArguments().subList(0, 4) + " " + runtime.getName().startsWith(ProcessHandle.current().pid() + "@")
                + " " + (Math.abs(runtime.getStartTime() + runtime.getUptime() - System.currentTimeMillis()) < 5000));
        var system = ManagementFactory.getPlatformMXBean(com.sun.management.UnixOperatingSystemMXBean.class);
        System.out.println(system.getAvailableProcessors() + " " + (system.getOpenFileDescriptorCount() > 2) + " " + (system.getTotalMemorySize() > 0));
        var diagnostic = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        System.out.println(diagnostic.getVMOption("MaxHeapSize").getValue() + " " + diagnostic.getVMOption("UseCompressedOops").getValue());

        var server = ManagementFactory.getPlatformMBeanServer();
        for (ObjectName name : server.queryNames(new ObjectName("java.lang:*"), null)) {
            for (var attribute : server.getMBeanInfo(name).getAttributes()) {
                try {
                    server.getAttribute(name, attribute.getName());
                } catch (javax.management.RuntimeMBeanException refused) {
                    if (!(refused.getCause() instanceof UnsupportedOperationException)) throw refused;
                }
            }
        }
        var heap = (CompositeData) server.getAttribute(new ObjectName("java.lang:type=Memory"), "HeapMemoryUsage");
        System.out.println("through JMX " + ((Long) heap.get("used") > 0));
    }
}
