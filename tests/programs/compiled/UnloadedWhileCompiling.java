// A few requested collections free a class loader, though the compiler is busy with its classes.
// modes: default
// hotspot-options: -Xint
import java.lang.ref.WeakReference;
import java.util.TreeMap;
import java.util.function.IntUnaryOperator;

public class UnloadedWhileCompiling {
    public static class Plugin implements IntUnaryOperator {
        final TreeMap<Integer, String> names = new TreeMap<>();

        int first(int x) { return names.merge(x & 15, "a", (a, b) -> b).length() + second(x); }
        int second(int x) { return Integer.toString(x).hashCode() + third(x); }
        int third(int x) { return switch (x & 3) { case 0 -> x; case 1 -> names.size(); default -> fourth(x); }; }
        int fourth(int x) { return new StringBuilder().append(x).reverse().length(); }

        public int applyAsInt(int calls) {
            int sum = 0;
            for (int i = 0; i < calls; i++) sum += first(i);
            return sum;
        }
    }

    static WeakReference<ClassLoader> use(byte[] bytes, int calls) throws Exception {
        var loader = new ClassLoader(null) {
            final Class<?> plugin = defineClass(null, bytes, 0, bytes.length);
        };
        ((IntUnaryOperator) loader.plugin.getConstructor().newInstance()).applyAsInt(calls);
        return new WeakReference<>(loader);
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = ClassLoader.getSystemResourceAsStream(Plugin.class.getName() + ".class").readAllBytes();
        int kept = 0;
        for (int round = 0; round < 60; round++) {
            WeakReference<ClassLoader> loader = use(bytes, 520 + round * 40);
            for (int attempt = 0; attempt < 3 && !loader.refersTo(null); attempt++) System.gc();
            if (!loader.refersTo(null)) kept++;
        }
        System.out.println(kept + " loaders kept");
    }
}
