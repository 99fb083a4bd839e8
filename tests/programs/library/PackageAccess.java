// Under a security manager, each way of reaching a class of a restricted package asks for access to the package.
// options: -Djava.security.manager=allow
// max-jdk: 21
// modes: default comp
import java.io.InputStream;
import java.util.concurrent.Callable;

@SuppressWarnings("removal")
public class PackageAccess {
    public static class Constant implements Callable<Object> {
        public Object call() { return sun.misc.Signal.class; }
    }

    public static class Again implements Callable<Object> {
        public Object call() { return sun.misc.Signal.class; }
    }

    public static class Array implements Callable<Object> {
        public Object call() { return sun.misc.Signal[].class; }
    }

    public static class ByName implements Callable<Object> {
        public Object call() throws Exception { return Class.forName("sun.misc.Signal"); }
    }

    public static class Signature implements Callable<Object> {
        public static class Holder { public sun.misc.Signal field; }

        public Object call() { return Holder.class.getFields().length; }
    }

    public static class Supertype implements Callable<Object> {
        public static class Handler implements sun.misc.SignalHandler { public void handle(sun.misc.Signal signal) {} }

        public Object call() { return Handler.class; }
    }

    public static class Unrestricted implements Callable<Object> {
        public Object call() { return java.sql.Date.class; }
    }

    /** Gives its classes no permissions. */
    static class Sandbox extends ClassLoader {
        final java.util.Map<String, byte[]> files = new java.util.HashMap<>();

        Sandbox() throws Exception {
            super(getPlatformClassLoader());
            for (Class<?> member : PackageAccess.class.getNestMembers()) {
                try (InputStream in = getSystemResourceAsStream(member.getName() + ".class")) {
                    files.put(member.getName(), in.readAllBytes());
                }
            }
        }

        @Override protected Class<?> findClass(String name) {
            return defineClass(name, files.get(name), 0, files.get(name).length);
        }

        Callable<?> make(String name) throws Exception {
            return (Callable<?>) loadClass("PackageAccess$" + name).getConstructor().newInstance();
        }
    }

    public static void main(String[] args) throws Exception {
        var calls = new java.util.LinkedHashMap<String, Callable<?>>();
        for (String name : "Constant Array ByName Signature Supertype Unrestricted".split(" ")) {
            calls.put(name, new Sandbox().make(name));
        }
        Sandbox early = new Sandbox();
        early.make("Constant").call();
        calls.put("a class that the domain had before", early.make("Again"));
        System.setSecurityManager(new SecurityManager());
        calls.forEach((name, call) -> Probe.exact(name, call::call));
        // Some of them lie in restricted packages, which their own code may use.
        System.out.println(java.security.Security.getProviders().length);
    }
}
