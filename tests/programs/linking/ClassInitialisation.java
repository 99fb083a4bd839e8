// What triggers initialisation, in which order, and what a failed initialiser leaves behind, also in hot code.
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

public class ClassInitialisation {
    static int say(String what) { System.out.println("  init " + what); return what.length(); }

    static class Root { static int inherited = say("Root"); static int passedDown() { return 1; } }
    static class Branch extends Root { static { say("Branch"); } static int own() { return 2; } }
    static class Constants { static final int FIXED = 42; static final int COMPUTED = say("Constants"); }
    static class Element { static { say("Element"); } }

    interface Bare { int X = say("Bare"); void nothing(); }
    interface Top { int X = say("Top"); default int top() { return 1; } }
    interface Middle extends Top, Bare { int X = say("Middle"); }
    interface Side { int X = say("Side"); private int hidden() { return 2; } }
    static class Stem { static { say("Stem"); } }
    static class Leaf extends Stem implements Middle, Side {
        static { say("Leaf"); }
        public void nothing() {}
    }
    interface Above { int X = say("Above"); default void something() {} }
    interface Utility extends Above { int X = say("Utility"); static int call() { return 3; } }

    /** Late is initialised while Early, which also implements Shared, waits for its own superclass. */
    interface Shared { int X = say("Shared"); default void shared() {} }
    static class Eager { static { new Late(); say("Eager"); } }
    static class Early extends Eager implements Shared { static { say("Early"); } }
    static class Late extends Early implements Shared { static { say("Late"); } }

    static class Built {
        int a = say("Built field");
        { say("Built block"); }
        Built(int ignored) { say("Built constructor"); }
    }
    static class Extended extends Built {
        static { say("Extended class"); }
        int b = say("Extended field");
        Extended(int ignored) { super(say("super argument")); say("Extended constructor"); }
    }

    static class Hen { static int early = 1; static int value = Egg.value + 10; static int late = 5; }
    static class Egg { static int value = Hen.early * 100 + Hen.late + Hen.value; }

    static class Broken { static int value = 1 / (say("Broken") - 6); static int get() { return value; } }
    static class BrokenChild extends Broken { static { say("BrokenChild"); } }
    static class Fatal { static { if (say("Fatal") > 0) throw new AssertionError(); } static void touch() {} }

    /** Its own code gets hot while it is being initialised, and then the initialiser fails. */
    static class Doomed {
        static Doomed escaped;
        static long work(int i) { return i * 3L; }
        long viaInstance() { return work(2); }
        int plain() { return 77; }
        static {
            long sum = 0;
            for (int i = 0; i < 100_000; i++) sum += callDoomed(i) + new Doomed().viaInstance();
            survivor = new Doomed();
            if (say("Doomed " + sum) > 0) throw new IllegalStateException();
        }
    }
    static Doomed survivor;
    static long callDoomed(int i) { return Doomed.work(i); }

    static class LateCall { static { bias += 1000; say("LateCall"); } static int get() { return 1; } }
    static class LateField { static int value; static { bias += 1000; say("LateField"); } }
    static class LateNew { static { bias += 1000; say("LateNew"); } }
    static int bias;

    static class ViaHandle { static { say("ViaHandle"); } static int get() { return 4; } }
    static class ViaName { static { say("ViaName"); } }

    public static void main(String[] args) throws Throwable {
        Probe.steady("inherited static field", () -> Branch.inherited);
        Probe.steady("inherited static method", () -> Branch.passedDown());
        Probe.steady("own static method", () -> Branch.own());
        Probe.steady("constant", () -> Constants.FIXED);
        Probe.steady("computed constant", () -> Constants.COMPUTED);
        Object text = "text";
        Probe.steady("array, literal, instanceof", () -> new Element[2][2].length + Element.class.getName() + (text instanceof Element));
        Probe.steady("superinterfaces with code", () -> new Leaf().top());
        Probe.steady("interface field", () -> Middle.X);
        Probe.steady("static interface method", () -> Utility.call());
        Probe.once("construction", () -> new Extended(say("argument")).b);
        Probe.once("superinterface of an unfinished superclass", () -> new Early().getClass());
        Probe.steady("cycle", () -> Hen.value + " " + Egg.value);

        try {
            Broken.get();
        } catch (ExceptionInInitializerError e) {
            System.out.println("first failure wraps " + e.getCause().getClass().getName());
        }
        Probe.steady("later call", () -> Broken.get());
        Probe.steady("later field", () -> Broken.value);
        Probe.steady("subclass of a failed class", () -> new BrokenChild());
        Probe.once("errors are not wrapped", () -> { Fatal.touch(); return null; });
        Probe.steady("after an error", () -> { Fatal.touch(); return null; });

        Probe.once("hot, then failing", () -> callDoomed(1));
        Probe.steady("the hot static site afterwards", () -> callDoomed(1));
        Probe.steady("escaped instance, instance method", () -> survivor.plain());
        Probe.steady("escaped instance, own static method", () -> survivor.viaInstance());

        long sum = 0;
        for (int i = 0; i < 200_000; i++) {
            sum += bias;
            if (i > 120_000) sum += LateCall.get();
            if (i > 150_000) LateField.value = i;
            if (i > 180_000) new LateNew();
            sum += bias;
        }
        System.out.println("first use inside a hot loop: " + sum);

        Probe.once("forName without initialising", () -> Class.forName("ClassInitialisation$ViaName", false, ClassInitialisation.class.getClassLoader()).getName());
        Probe.once("forName", () -> Class.forName("ClassInitialisation$ViaName").getName());
        MethodHandle get = MethodHandles.lookup().findStatic(ViaHandle.class, "get", MethodType.methodType(int.class));
        Probe.steady("method handle", () -> (int) get.invokeExact());
    }
}
