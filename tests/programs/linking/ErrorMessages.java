// The wording of the exception messages that users rely on, cold and after the site is hot.
// libraries: org.ow2.asm:asm:9.8
/** The one case that compares HotSpot's wording. Only fields and calls are named, never locals. */
public class ErrorMessages {
    interface Fault { Object run(boolean fail) throws Throwable; }

    static class Link {
        Link next;
        int[] cells = new int[3];
        long value;
        Link follow() { return next; }
        int size(String unit, int[] extra) { return 1; }
    }
    static class Fragile { static int value = Integer.parseInt("x"); }

    static final Link GOOD = new Link(), BAD = new Link();
    static Link link;
    static Runnable task;
    static Object thing;
    static Object[] slots;
    static RuntimeException problem;

    static String message(Probe.Call call) {
        try {
            return "returned " + call.run();
        } catch (Throwable t) {
            // A custom loader is described by an identity hash.
            return t.toString().replaceAll("@[0-9a-f]+", "@hash");
        }
    }

    /** Fails once cold and once after many good calls; a site that fails often may lose its message. */
    static void show(Fault fault) throws Throwable {
        String cold = message(() -> fault.run(true));
        for (int i = 0; i < Probe.HOT; i++) fault.run(false);
        String hot = message(() -> fault.run(true));
        System.out.println(cold + (hot.equals(cold) ? "" : "\n  but hot: " + hot));
    }

    public static void main(String[] args) throws Throwable {
        GOOD.next = GOOD;
        BAD.cells = null;
        show(fail -> { link = fail ? null : GOOD; return link.size("m", null); });
        show(fail -> { link = fail ? BAD : GOOD; return link.next.value; });
        show(fail -> { link = fail ? BAD : GOOD; return link.follow().value = 1; });
        show(fail -> { link = fail ? BAD : GOOD; return link.cells[1]; });
        show(fail -> { link = fail ? BAD : GOOD; return link.cells[1] = 2; });
        show(fail -> { link = fail ? BAD : GOOD; return link.cells.length; });
        show(fail -> { slots = new Object[] {"a", fail ? null : "b"}; return slots[1].hashCode(); });
        show(fail -> { task = fail ? null : () -> {}; task.run(); return null; });
        show(fail -> { thing = fail ? null : 1; return (Integer) thing + 1; });
        show(fail -> { thing = fail ? null : GOOD; synchronized (thing) { return null; } });
        show(fail -> { if (fail) throw problem; return null; });
        show(fail -> { if (fail) throw new NullPointerException(); return null; });

        show(fail -> { thing = fail ? (Object) 1 : "s"; return ((String) thing).length(); });
        show(fail -> { thing = fail ? "s" : GOOD; return ((Link) thing).value; });
        show(fail -> GOOD.cells[fail ? 3 : 2]);
        show(fail -> GOOD.cells[fail ? -1 : 0] = 1);
        show(fail -> new int[fail ? -4 : 4].length);
        show(fail -> { slots = new String[1]; return slots[0] = fail ? (Object) 1 : "s"; });
        show(fail -> 1 / (fail ? 0 : 1));
        show(fail -> 1L % (fail ? 0L : 1L));
        show(fail -> { System.arraycopy(GOOD.cells, fail ? 2 : 0, GOOD.cells, 0, 2); return null; });
        show(fail -> { System.arraycopy(GOOD.cells, 0, fail ? new long[3] : GOOD.cells, 0, 2); return null; });

        System.out.println(message(() -> Fragile.value));
        System.out.println(message(() -> Fragile.value));
        System.out.println(message(() -> Class.forName("no.such.Thing")));

        Forge f = new Forge();
        f.type("public interface p/Face", "public abstract m");
        f.type("public abstract class p/Base", "public abstract m", "private secret", "public native unbound");
        f.type("public class p/Lazy extends p/Base implements p/Face");
        f.type("public class p/Caller");
        f.type("public class p/Heir extends p/Lazy");
        f.type("public class p/Statics", "public static s", "public i");
        f.type("public class p/MoreStatics extends p/Statics");
        f.type("public interface p/Utility", "public static s", "public d");
        f.type("public interface p/Withdrawn implements p/Utility", "public abstract d");
        f.type("public class p/Without implements p/Withdrawn");
        f.type("public interface p/Rival", "public d");
        f.type("public interface p/Undecided", "public abstract d");
        f.type("public class p/Torn implements p/Utility,p/Undecided,p/Rival");
        f.type("public abstract class p/Again extends p/Statics", "public abstract i");
        f.type("public class p/Below extends p/Again");
        f.type("public class p/Stranger host p/Base");
        Forge.Site[] sites = {
            f.site("p/Caller", "virtual p/Base.m", "p/Lazy"),
            f.site("p/Caller", "interface p/Face.m", "p/Lazy"),
            f.site("p/Caller", "interface p/Face.m", "p/Caller"),
            f.site("p/Caller", "virtual p/Base.absent", "p/Lazy"),
            f.site("p/Caller", "virtual p/Base.secret", "p/Lazy"),
            f.site("p/Caller", "virtual p/Base.unbound", "p/Lazy"),
            f.site("p/Caller", "static p/Base.unbound"),
            f.site("p/Caller", "static p/Nowhere.m"),
            f.site("p/Caller", "static p/MoreStatics.i"),
            f.site("p/Caller", "virtual p/MoreStatics.s", "p/MoreStatics"),
            f.site("p/MoreStatics", "special p/MoreStatics.s", "p/MoreStatics"),
            f.site("p/Caller", "interface p/Utility.s", "p/Without"),
            f.site("p/Caller", "virtual p/Without.d", "p/Without"),
            f.site("p/Caller", "interface p/Utility.d", "p/Without"),
            f.site("p/Caller", "virtual p/Torn.d", "p/Torn"),
            f.site("p/Caller", "virtual p/Statics.i", "p/Below"),
            f.site("p/Heir", "special p/Lazy.m", "p/Heir"),
            f.site("p/Stranger", "virtual p/Base.secret", "p/Lazy"),
        };
        for (Forge.Site s : sites) System.out.println(message(() -> f.door(s.caller).call(s.index, f.make(s.receivers[0]))));
    }
}
