// Under the OpenTelemetry agent, a trace follows a task into a thread pool.
// options: -Xmx256m
// libraries: io.opentelemetry.javaagent:opentelemetry-javaagent:2.20.1 io.opentelemetry:opentelemetry-api:1.54.1
import io.opentelemetry.api.GlobalOpenTelemetry;
import io.opentelemetry.api.trace.Span;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;

/** Starts the same VM again, with the agent's jar moved from the class path to -javaagent. Nothing is exported. */
public class TracedTasks {
    public static void main(String[] args) throws Exception {
        var path = new ArrayList<>(List.of(System.getProperty("java.class.path").split(File.pathSeparator)));
        String agent = path.stream().filter(entry -> entry.contains("opentelemetry-javaagent")).findFirst().orElseThrow();
        path.remove(agent);
        var command = new ArrayList<>(List.of(ProcessHandle.current().info().command().orElseThrow()));
        command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.addAll(List.of("-javaagent:" + agent,
                "-Dotel.traces.exporter=none", "-Dotel.metrics.exporter=none", "-Dotel.logs.exporter=none",
                "-cp", String.join(File.pathSeparator, path), "TracedTasks$Traced"));
        System.exit(new ProcessBuilder(command).inheritIO().start().waitFor());
    }

    static class PluginLoader extends ClassLoader {
        @Override
        public Class<?> loadClass(String name) throws ClassNotFoundException {
            return super.loadClass(name);
        }
    }

    static class CurrentTrace implements Callable<String> {
        @Override
        public String call() {
            return Span.current().getSpanContext().getTraceId();
        }
    }

    static class Traced {
        public static void main(String[] args) throws Exception {
            try {
                System.out.println("own loader: " + new PluginLoader().loadClass("java.util.List"));
            } catch (LinkageError error) {
                System.out.println("own loader: " + error);
            }
            var pool = Executors.newFixedThreadPool(1);
            try {
                Span span = GlobalOpenTelemetry.getTracer("orders").spanBuilder("checkout").startSpan();
                try (var scope = span.makeCurrent()) {
                    System.out.println("recording: " + span.isRecording());
                    String inPool = pool.submit(new CurrentTrace()).get();
                    System.out.println("same trace in the pool: " + inPool.equals(span.getSpanContext().getTraceId()));
                }
            } finally {
                pool.shutdown();
            }
        }
    }
}
