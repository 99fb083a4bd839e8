import com.sun.tools.attach.VirtualMachine;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;

/** Attaches to its own VM, which needs {@code -Djdk.attach.allowAttachSelf}. */
public class SelfAgent {
    private static volatile Instrumentation instrumentation;

    public static void agentmain(String options, Instrumentation given) {
        instrumentation = given;
    }

    public static Instrumentation get() throws Exception {
        if (instrumentation == null) {
            var manifest = new Manifest();
            manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
            manifest.getMainAttributes().putValue("Agent-Class", "SelfAgent");
            for (String can : new String[] {"Redefine-Classes", "Retransform-Classes", "Set-Native-Method-Prefix"}) {
                manifest.getMainAttributes().putValue("Can-" + can, "true");
            }
            Path jar = Path.of("self agent.jar").toAbsolutePath();
            new JarOutputStream(Files.newOutputStream(jar), manifest).close();
            VirtualMachine own = VirtualMachine.attach(Long.toString(ProcessHandle.current().pid()));
            own.loadAgent(jar.toString());
            own.detach();
        }
        return instrumentation;
    }

    public static byte[] bytesOf(Class<?> type) throws Exception {
        try (var in = type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
            return in.readAllBytes();
        }
    }

    /** The class file with one text in the place of another of the same length. */
    public static byte[] replace(byte[] file, String from, String to) {
        return new String(file, StandardCharsets.ISO_8859_1).replace(from, to).getBytes(StandardCharsets.ISO_8859_1);
    }

    public static void redefine(Class<?> type, byte[] file) throws Exception {
        get().redefineClasses(new ClassDefinition(type, file));
    }
}
