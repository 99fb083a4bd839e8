// Answers /N with a sum that a plug-in works out, and keeps replacing the plug-ins, loader and all.
// An agent sees each of them and keeps redefining the server, while the flight recorder runs.
// options: -Dsun.net.httpserver.nodelay=true -Djdk.attach.allowAttachSelf -XX:+IgnoreUnrecognizedVMOptions -XX:+EnableDynamicAgentLoading
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.ProtectionDomain;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.IntFunction;
import java.util.function.LongUnaryOperator;
import jdk.jfr.Configuration;
import jdk.jfr.Recording;

public class PluginServer {
    static final int REQUESTS_PER_PLUGIN = 10;
    static final AtomicReferenceArray<IntFunction<?>> PLUGINS = new AtomicReferenceArray<>(4);

    /** Its lambda and its concatenation make hidden classes, and it gets hot enough to be compiled. */
    public static class Plugin implements IntFunction<String> {
        @Override
        public String apply(int request) {
            LongUnaryOperator square = n -> n * n;
            long sum = 0;
            for (int n = request; n < request + 200; n++) sum += square.applyAsLong(n) % 1000;
            return request + "=" + sum;
        }
    }

    static IntFunction<?> load() throws IOException {
        try (InputStream in = PluginServer.class.getResourceAsStream("PluginServer$Plugin.class")) {
            byte[] bytes = in.readAllBytes();
            Class<?> plugin = new ClassLoader() {
                Class<?> define() { return defineClass(null, bytes, 0, bytes.length); }
            }.define();
            return (IntFunction<?>) plugin.getConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new IOException(e);
        }
    }

    public static void main(String[] args) throws Exception {
        Instrumentation agent = SelfAgent.get();
        agent.addTransformer(new ClassFileTransformer() {
            @Override
            public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
                return name == null || name.startsWith("PluginServer") ? bytes.clone() : null;
            }
        }, true);
        Recording recording = new Recording(Configuration.getConfiguration("default"));
        recording.setMaxSize(32 << 20);
        recording.start();
        for (int slot = 0; slot < PLUGINS.length(); slot++) PLUGINS.set(slot, load());
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 64);
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.createContext("/", exchange -> {
            try (exchange) {
                int request = Integer.parseInt(exchange.getRequestURI().getPath().substring(1));
                if (request % REQUESTS_PER_PLUGIN == 0) PLUGINS.set(request / REQUESTS_PER_PLUGIN % PLUGINS.length(), load());
                byte[] body = (PLUGINS.get(request % PLUGINS.length()).apply(request) + "\n").getBytes();
                exchange.sendResponseHeaders(200, body.length);
                exchange.getResponseBody().write(body);
            }
        });
        server.start();
        Runtime.getRuntime().addShutdownHook(new Thread(() ->
                System.out.println("unloaded " + ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount())));
        Files.writeString(Path.of("port"), Integer.toString(server.getAddress().getPort()));
        System.out.println("ready");
        while (true) {
            Thread.sleep(1000);
            agent.retransformClasses(PluginServer.class);
        }
    }
}
