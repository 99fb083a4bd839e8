// Lambdas, concatenations, records and method handles, whose classes the VM writes itself, behave and look as the JDK's do.
// gc-stress: 512
import java.io.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.function.*;

public class SpunClasses {
    interface Marker {}
    interface Source<T> { T get(); }
    interface TextSource { String get(); }
    interface Both extends Source<String>, TextSource {}
    interface Widening { double apply(byte b, char c, Short s, Integer i, long l, Character d); }
    interface Greeter { default String greet() { return make().get(); } private String own() { return "own"; } private Supplier<String> make() { return this::own; } }
    interface Noisy { int NOISE = noise(); int get(); default int twice() { return 2 * get(); } }
    interface Broken { int FAULT = 1 / Integer.parseInt("0"); int get(); default int twice() { return 2 * get(); } }
    interface Kept extends Serializable { Object apply(int x); }
    static class Base { protected String guarded() { return "guarded"; } static String inherited() { return "inherited"; } }
    static class Derived extends Base {}

    record Empty() {}
    record All(boolean z, byte b, char c, short s, int i, long j, float f, double d, String text, int[] none, Object any) {}
    record Pair<A>(A left, A right) {}
    record Größe(long λ) {}

    static class Loud {
        final String name;
        Loud(String name) { this.name = name; }
        public String toString() { System.out.print("[" + name + "]"); return name.equals("null") ? null : name; }
        public boolean equals(Object other) { System.out.print("=" + name); return true; }
        public int hashCode() { System.out.print("#" + name); return name.length(); }
    }

    static int noise() { System.out.println("Noisy is initialised"); return 1; }
    static double sum(int b, long c, float s, double i, double l, int d) { return b + c + s + i + l + d; }
    static <T> T same(T value) { return value; }
    static String pick(boolean z, byte b, char c, short s) { return z + " " + b + " " + c + " " + s; }
    static String caller() { return StackWalker.getInstance().walk(it -> it.skip(1).findFirst()).get().getMethodName(); }

    static void show(String title, Callable<Object> action) {
        try {
            System.out.println(title + ": " + action.call());
        } catch (Throwable e) {
            System.out.println(title + ": " + e.getClass().getName() + ", " + (e.getCause() == null ? null : e.getCause().getClass()));
        }
    }

    static void describe(Object lambda) {
        Class<?> c = lambda.getClass();
        List<String> parts = new ArrayList<>();
        for (Field f : c.getDeclaredFields()) parts.add(f.getModifiers() + " " + f.getType() + " " + f.getName());
        for (Constructor<?> k : c.getDeclaredConstructors()) parts.add(k.getModifiers() + " " + List.of(k.getParameterTypes()));
        for (Method m : c.getDeclaredMethods()) parts.add(m.getModifiers() + " " + m.getReturnType() + " " + m.getName());
        Collections.sort(parts);
        System.out.println(c.getName().replaceAll("/.*|\\d", "") + " " + c.getModifiers() + " " + c.isHidden() + " " + c.getNestHost()
                + " " + (c.getProtectionDomain() == SpunClasses.class.getProtectionDomain()) + List.of(c.getInterfaces()) + parts);
    }

    @SuppressWarnings("unchecked")
    static <T> T copy(T value) throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        new ObjectOutputStream(bytes).writeObject(value);
        System.out.println("serialised as " + Arrays.hashCode(bytes.toByteArray()));
        return (T) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    }

    static Runnable constant() { return () -> {}; }

    @SuppressWarnings({"unchecked", "rawtypes"})
    void lambdas(long big, double real, String text, int[] array) throws Exception {
        Supplier<String> capturing = () -> this.getClass() + " " + big + real + text + array.length;
        Both both = () -> "both";
        Object marked = (Runnable & Marker & Serializable) () -> System.out.println(big + text);
        for (Object lambda : List.of(constant(), capturing, both, marked, (Kept) x -> x + real)) describe(lambda);
        System.out.println(capturing.get() + ((Source<String>) both).get() + (constant() == constant()) + new Greeter() {}.greet());
        System.out.println(((Widening) SpunClasses::sum).apply((byte) -1, '\uffff', (short) -3, 4, 1L << 40, 'a'));
        show("unboxing null", () -> ((Widening) SpunClasses::sum).apply((byte) 1, 'c', null, 4, 5, 'a'));
        show("heap pollution", () -> ((Function) (Function<String, Integer>) String::length).apply(1));
        show("generic result", () -> ((ToLongFunction<Integer>) SpunClasses::same).applyAsLong(7));
        show("generic char", () -> ((Predicate<Boolean>) SpunClasses::same).test(true));
        show("polluted result", () -> ((ToLongFunction) (ToLongFunction<Integer>) Objects::requireNonNull).applyAsLong("x"));
        show("boxing", () -> ((IntFunction<Comparable<Integer>>) Math::abs).apply(-5));
        show("dropped result", () -> { ((LongConsumer) Long::reverse).accept(1); return 0; });
        show("constructor", () -> ((IntFunction<List<String>>) ArrayList::new).apply(-1));
        show("inherited", () -> ((ToIntFunction<StringBuilder>) StringBuilder::length).applyAsInt(new StringBuilder("abc")));
        show("of Object", () -> ((Function<List<?>, String>) List::toString).apply(List.of(1)));
        show("static inherited", ((Callable<Object>) Derived::inherited));
        show("protected", new Derived()::guarded);
        show("caller-sensitive", () -> ((Supplier<MethodHandles.Lookup>) MethodHandles::lookup).get().lookupClass().getNestHost());
        show("hidden frames", SpunClasses::caller);
        show("superinterface", () -> ((Noisy) () -> 4).twice());
        for (int i = 0; i < 2; i++) show("failed superinterface", () -> ((Broken) () -> 4).twice());
        ((Runnable) copy(marked)).run();
        System.out.println(copy((Kept) x -> x + real + text).apply(1) + " " + copy((Kept) Integer::valueOf).apply(2));
        System.out.println(copy((Kept) text::charAt).apply(0) + " " + copy((Kept) StringBuilder::new).apply(2));
        System.out.println(copy((Kept) List.of(5, 6)::get).apply(1));
        System.out.println(copy(Map.Entry.<String, String>comparingByKey()).compare(Map.entry("a", ""), Map.entry("c", "")));
    }

    static void concatenations(boolean z, byte b, char c, short s, int i, long j, float f, double d, String text, Object any) {
        String[] all = {
            "" + z, "" + b, "" + c, "" + s, "" + i, "" + j, "" + f, "" + d, "" + text, "" + any, "<" + any, any + ">", "<" + any + ">",
            text + any, text + i, c + text, "\u0001" + j + "\u0002" + d + "\0", "é" + c + "€", "\ud800" + i, f + "" + d + z + b + s,
            z + "," + b + "," + c + "," + s + "," + i + "," + j + "," + f + "," + d + "," + text + "," + any + "ÿ",
        };
        for (String made : all) {
            String again = new String(made.toCharArray());
            System.out.print(made.chars().boxed().toList().hashCode() + (made.equals(again) ? " " : " has the wrong coder "));
        }
        System.out.println(all[8] == text);
    }

    static void records() {
        All all = new All(true, (byte) -1, 'é', (short) -2, 3, -4L << 40, Float.NaN, -0.0, null, null, List.of("€"));
        All same = new All(true, (byte) -1, 'é', (short) -2, 3, -4L << 40, Float.NaN, -0.0, null, null, List.of("€"));
        All other = new All(true, (byte) -1, 'é', (short) -2, 3, -4L << 40, Float.NaN, 0.0, null, null, List.of("€"));
        record Local(double only) {}
        for (Object it : List.of(all, other, new Empty(), new Größe(1L << 33), new Local(1.5), new Pair<>(all, null))) {
            System.out.println(it.toString().chars().boxed().toList().hashCode() + " " + it.toString().replaceAll("[^ -~]", "?"));
            System.out.println(it.hashCode() + " " + it.equals(same) + it.equals(it) + it.equals(null) + it.equals(new Empty()));
        }
        Pair<Loud> loud = new Pair<>(new Loud("left"), new Loud("null"));
        System.out.println(loud.equals(new Pair<>(1, 2)) + " " + loud.hashCode() + " " + loud);
    }

    static void handles() throws Throwable {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        MethodHandle pick = lookup.findStatic(SpunClasses.class, "pick",
                MethodType.methodType(String.class, boolean.class, byte.class, char.class, short.class));
        MethodHandle fromInts = MethodHandles.explicitCastArguments(pick,
                MethodType.methodType(Object.class, int.class, int.class, long.class, double.class));
        MethodHandle bound = MethodHandles.insertArguments(pick, 1, (byte) -7, 'x');
        MethodHandle isEmpty = lookup.findVirtual(String.class, "isEmpty", MethodType.methodType(boolean.class));
        MethodHandle either = MethodHandles.guardWithTest(isEmpty,
                MethodHandles.empty(MethodType.methodType(long.class, String.class)),
                lookup.findStatic(Long.class, "parseLong", MethodType.methodType(long.class, String.class)));
        long total = 0;
        // Often enough for each handle to get a form of its own.
        for (int i = 0; i < 300; i++) {
            total += fromInts.invoke(i, i * 3, 65L + i % 20, -70000.5 * i).hashCode() + bound.invoke(i % 2 == 0, (short) i).hashCode();
            total += (long) either.invokeExact((String) (i % 3 == 0 ? "" : "" + i)) + pick.invokeWithArguments(true, (byte) i, 'c', (short) 1).hashCode();
        }
        System.out.println(total);
        for (Object value : List.of(true, (byte) -1, 'c', (short) -2, 3, 4L, 5f, 6.0, "text")) {
            Class<?> element = MethodType.methodType(value.getClass()).unwrap().returnType(), type = element.arrayType();
            Object array = MethodHandles.arrayConstructor(type).invoke(2);
            MethodHandles.arrayElementSetter(type).invoke(array, 1, value);
            MethodHandle get = MethodHandles.arrayElementGetter(type), collect = MethodHandles.identity(type).asCollector(type, 3);
            System.out.print(get.invoke(array, 1) + " " + MethodHandles.arrayLength(type).invoke(collect.invoke(value, value, value)));
            System.out.println(" " + String.valueOf((Object) MethodHandles.zero(element).invoke()).trim());
        }
    }

    public static void main(String[] args) throws Throwable {
        new SpunClasses().lambdas(1L << 50, 2.5, "text", new int[3]);
        concatenations(true, (byte) -128, 'c', (short) -1, Integer.MIN_VALUE, Long.MIN_VALUE, -0f, 1e300, "plain", new Loud("a"));
        concatenations(false, (byte) 1, '€', (short) 9, 10, 99, Float.NaN, 0.1, null, null);
        concatenations(false, (byte) 0, '\0', (short) 0, 0, 0, 0, 0, "", new Loud("null"));
        concatenations(true, (byte) 0, 'ÿ', (short) 0, 0, 0, 0, 0, "Ω", "");
        records();
        handles();
    }
}
