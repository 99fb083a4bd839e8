// An agent rewrites a string constant in a class of the program and in one of the JDK.
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.security.ProtectionDomain;
import java.util.Arrays;

public class Agent {
    static Instrumentation instrumentation;

    static class Target {
        static String word() { return "[before]"; }
    }

    record Replace(String target, String from, String to) implements ClassFileTransformer {
        @Override
        public byte[] transform(Module module, ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
            if (!target.equals(name)) return null;
            System.out.println(name + " in " + module.getName() + ", " + (loader != null) + " " + old + " " + (domain != null));
            return new String(bytes, StandardCharsets.ISO_8859_1).replace(from, to).getBytes(StandardCharsets.ISO_8859_1);
        }
    }

    public static void premain(String options, Instrumentation given) {
        System.out.println("premain " + options);
        instrumentation = given;
        given.addTransformer(new Replace("Agent$Target", "[during]", "[after.]"), true);
        given.addTransformer(new Replace("Agent$Target", "[before]", "[during]"));
        given.addTransformer(new Replace("java/util/BitSet", "nbits < 0", "NBITS < 0"));
    }

    public static void agentmain(String options, Instrumentation given) {
        premain("of the launcher '" + options + "'", given);
    }

    public static void main(String[] arguments) {
        System.out.println(Target.word() + " " + (ClassLoader.getPlatformClassLoader().getResource("Agent.class") != null));
        try {
            new java.util.BitSet(-1);
        } catch (NegativeArraySizeException thrown) {
            System.out.println(thrown.getMessage());
        }
        System.out.println(Arrays.asList(instrumentation.getAllLoadedClasses()).contains(Target.class)
                + " " + Arrays.asList(instrumentation.getInitiatedClasses(null)).contains(Target.class)
                + " " + instrumentation.getObjectSize(new long[10]));
    }
}
