// Random class hierarchies called with all four invoke instructions, method handles and reflection.
// HotSpot's compilers select wrongly in cases that docs/compatibility.md lists.
// hotspot-options: -Xint
// libraries: org.ow2.asm:asm:9.8
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.objectweb.asm.Opcodes;

/**
 * Usage: RandomHierarchies [SEED COUNT [audit]]
 *
 * <p>Generates COUNT random hierarchies, prints each one and then what every generated call site
 * selects or throws for every receiver. With "audit" it prints only the calls on which the
 * running JVM and {@link Rules} disagree, disputed ones included.
 */
public final class RandomHierarchies implements Opcodes {
    private static final String[] NAMES = {"f", "g"};
    private static final int SITES = 36, HOT_SITES = 4;

    private final Dice dice;
    private final Forge forge = new Forge();
    private final Rules rules = new Rules(forge);
    private final List<Forge.Type> faces = new ArrayList<>(), classes = new ArrayList<>(), all = new ArrayList<>();
    private final List<Forge.Site> sites = new ArrayList<>();
    private final StringBuilder listing = new StringBuilder();

    private RandomHierarchies(Dice dice) { this.dice = dice; }

    public static void main(String[] args) {
        long seed = args.length > 0 ? Long.parseLong(args[0]) : 1;
        int count = args.length > 0 ? Integer.parseInt(args[1]) : 24;
        boolean audit = args.length > 2 && args[2].equals("audit");
        for (int n = 0; n < count; n++) {
            RandomHierarchies h = new RandomHierarchies(new Dice(seed * 1_000_003 + n));
            h.declareTypes();
            while (h.sites.size() < SITES) h.declareSite();
            if (audit) {
                h.audit(n);
            } else {
                h.declareIndirectSites();
                h.run(n);
            }
        }
    }

    private void declareTypes() {
        int faceCount = 1 + dice.below(5), classCount = 4 + dice.below(6);
        boolean twoLoaders = dice.percent(30);
        for (int i = 0; i < faceCount + classCount; i++) declareType(i < faceCount, i, twoLoaders);
        for (Forge.Type t : classes) {
            for (Forge.Method m : t.methods.values()) {
                if (!m.is(ACC_ABSTRACT) && dice.percent(25) && !overridden(m)) m.flags |= ACC_FINAL;
            }
        }
        Forge.Type host = dice.pick(all);
        List<String> members = new ArrayList<>();
        for (Forge.Type t : all) {
            if (t == host || !dice.percent(40)) continue;
            t.host = host.name; // only a claim: it fails across packages or if the host omits it
            if (dice.percent(85)) members.add(t.name);
        }
        host.members = members.toArray(new String[0]);
        for (Forge.Type t : all) describe(t);
    }

    private void declareType(boolean isFace, int index, boolean twoLoaders) {
        Forge.Type place = new Forge.Type();
        place.name = dice.pick("a/", "a/", "a/", "b/", "b/", "c/") + (isFace ? "I" : "C") + index;
        place.loader = twoLoaders ? dice.below(2) : 0;
        StringBuilder header = new StringBuilder(dice.percent(92) ? "public " : "");
        if (!isFace && dice.percent(15)) header.append("abstract ");
        header.append(isFace ? "interface " : "class ").append(place.name);
        if (!isFace && !classes.isEmpty() && dice.percent(90)) {
            Forge.Type parent = dice.percent(65) ? classes.get(classes.size() - 1) : dice.pick(classes);
            if (Rules.visible(parent, place)) header.append(" extends ").append(place.parent = parent.name);
        }
        Set<String> implemented = new LinkedHashSet<>();
        for (int i = faces.isEmpty() ? 0 : dice.below(3); i > 0; i--) {
            Forge.Type face = dice.pick(faces);
            if (Rules.visible(face, place)) implemented.add(face.name);
        }
        if (!implemented.isEmpty()) header.append(" implements ").append(String.join(",", implemented));
        if (place.loader != 0) header.append(" loader 1");
        List<String> methods = new ArrayList<>();
        for (String name : NAMES) {
            // "f" is mostly a matter between classes and "g" mostly between interfaces.
            if (!dice.percent(name.equals("f") ? (isFace ? 35 : 65) : (isFace ? 70 : 18))) continue;
            if (isFace) {
                methods.add(dice.pick("public", "public", "public", "public", "public abstract", "public abstract",
                        "public abstract", "public static", "private", "private static") + " " + name);
            } else {
                String access = dice.pick("public", "public", "public", "protected", "protected", "package", "package", "package", "private");
                String kind = dice.percent(12) ? " static" : !access.equals("private") && dice.percent(12) ? " abstract" : "";
                // HotSpot mis-sizes its vtables, and can crash, below a package-private method that
                // overrides one which the superclass inherits from an interface.
                if (access.equals("package") && !rules.maximallySpecific(rules.parent(place), name).isEmpty()) access = "protected";
                methods.add(access + kind + " " + name);
            }
        }
        Forge.Type t = forge.type(header.toString(), methods.toArray(new String[0]));
        (isFace ? faces : classes).add(t);
        all.add(t);
    }

    private boolean overridden(Forge.Method m) {
        for (Forge.Type t : classes) {
            Forge.Method low = t.methods.get(m.name);
            if (low != null && low != m && rules.subclass(t, m.owner) && rules.canOverride(low, m)) return true;
        }
        return false;
    }

    private void describe(Forge.Type t) {
        listing.append("  ").append(t.header);
        if (t.host != null) listing.append(" host ").append(t.host);
        if (t.members.length > 0) listing.append(" members ").append(String.join(",", t.members));
        listing.append(" {");
        for (Forge.Method m : t.methods.values()) {
            for (String word : new String[] {"public", "protected", "private", "static", "final", "abstract"}) {
                if (m.is(Forge.flag(word))) listing.append(' ').append(word);
            }
            listing.append(' ').append(m.name).append(';');
        }
        listing.append(" }\n");
    }

    private void declareSite() {
        Forge.Type caller = dice.percent(80) ? dice.pick(classes) : dice.pick(faces);
        String kind = dice.pick("virtual", "virtual", "virtual", "interface", "interface", "special", "special", "static");
        String name = dice.pick(NAMES);
        Forge.Type named, cast;
        boolean wrongKind = dice.percent(4);
        if (kind.equals("special")) {
            // The verifier allows the caller, its superclasses and its direct superinterfaces.
            List<Forge.Type> allowed = new ArrayList<>();
            for (Forge.Type t = caller; t != null; t = rules.parent(t)) allowed.add(t);
            for (String face : caller.faces) allowed.add(forge.types.get(face));
            named = dice.pick(allowed);
            cast = caller;
        } else {
            named = dice.pick(kind.equals("static") ? all : kind.equals("interface") != wrongKind ? faces : classes);
            cast = named;
        }
        Forge.Method resolved = rules.resolve(named, name);
        // Most sites should get past resolution.
        boolean links = resolved != null && rules.accessible(resolved, named, caller)
                && resolved.is(ACC_STATIC) == kind.equals("static");
        if (!links && dice.percent(75)) return;
        String text = kind + " " + named.name + "." + name;
        if (kind.equals("static") && wrongKind) text += named.is(ACC_INTERFACE) ? " classref" : " interfaceref";
        if (kind.equals("virtual") || kind.equals("interface") && wrongKind) {
            // The verifier's protected check (4.10.1.8) wants a receiver of the caller's own type.
            if (resolved != null && resolved.is(ACC_PROTECTED) && named != caller && rules.subclass(caller, named)
                    && !Rules.samePackage(resolved.owner, caller)) {
                cast = caller;
                text += " as " + caller.name;
            }
        }
        Forge.Site s = forge.site(caller.name, text);
        List<String> receivers = new ArrayList<>();
        if (!kind.equals("static")) {
            for (Forge.Type t : classes) {
                if (!t.is(ACC_ABSTRACT) && (rules.subtype(t, cast) || s.cast == null && dice.percent(10))) receivers.add(t.name);
            }
            if (rules.linkError(s) != null && receivers.size() > 1) receivers.subList(1, receivers.size()).clear();
        }
        if (receivers.isEmpty() || dice.percent(8)) receivers.add("null");
        s.receivers = receivers.toArray(new String[0]);
        sites.add(s);
    }

    /** Repeats sites through a method handle or through reflection. */
    private void declareIndirectSites() {
        for (Forge.Site s : List.copyOf(sites)) {
            if (s.interfaceRef != forge.types.get(s.owner).is(ACC_INTERFACE)) continue;
            String route = dice.pick("handle", "handle", "found", "reflection", "unreflected");
            boolean isDeclared = forge.types.get(s.owner).methods.containsKey(s.name) && rules.linkError(s) == null;
            if (route.contains("reflect") && !isDeclared || route.equals("reflection") && s.opcode == INVOKESPECIAL) continue;
            sites.add(forge.site(s.caller.name, s.text + " " + route, s.receivers));
        }
    }

    private void run(int n) {
        StringBuilder out = new StringBuilder("== hierarchy " + n + "\n").append(listing);
        int hotLeft = HOT_SITES;
        for (Forge.Site s : sites) {
            List<String> kept = new ArrayList<>();
            for (String name : s.receivers) if (!rules.disputed(s, forge.types.get(name))) kept.add(name);
            if (kept.isEmpty()) continue;
            s.receivers = kept.toArray(new String[0]);
            if (sites.indexOf(s) == SITES) hotLeft = HOT_SITES / 2;
            boolean hot = kept.size() > 1 && hotLeft-- > 0;
            out.append(forge.exercise(s, hot ? 20_000 : 128, 3));
        }
        System.out.print(out);
    }

    private void audit(int n) {
        StringBuilder out = new StringBuilder();
        for (Forge.Site s : sites) {
            for (String name : s.receivers) {
                Forge.Type receiver = forge.types.get(name);
                String required = rules.required(s, receiver), actual = forge.outcome(s, forge.make(name));
                if (required.equals(actual)) continue;
                out.append(rules.disputed(s, receiver) ? "disputed " : "DIFFERENT ").append(s.caller.name).append(": ")
                        .append(s.text).append(" on ").append(name).append(": required ").append(required)
                        .append(", got ").append(actual).append('\n');
            }
        }
        if (out.length() > 0) System.out.print("== hierarchy " + n + "\n" + listing + out);
    }
}
