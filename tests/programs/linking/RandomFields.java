// Random hierarchies of fields and initialisers, used by each instruction that resolves a class or a field.
// HotSpot's C1 can miss that an old class writes its own static final field through a subclass's name.
// hotspot-options: -Xint
// libraries: org.ow2.asm:asm:9.8
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Handle;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/**
 * Usage: RandomFields [SEED COUNT]
 *
 * <p>Prints each hierarchy, then the outcome of each use, with the initialisers that it ran in their order. Initialisers
 * use other classes, so they form cycles, and some throw.
 */
public final class RandomFields implements Opcodes {
    static final String OBJECT = "java/lang/Object", UNARY = "(Ljava/lang/Object;)Ljava/lang/Object;";
    static final String[] FIELDS = {"x I", "x J", "y B"};
    static final int USES = 40, HOT_USES = 3;
    static final StringBuilder EVENTS = new StringBuilder();

    static final class Type {
        String name, parent = OBJECT;
        int flags, version;
        boolean hasDefault, throwsWhenInitialised;
        final Set<String> faces = new LinkedHashSet<>();
        final Map<String, Integer> fields = new LinkedHashMap<>();
        /** Makes its initialiser initialise another type. */
        Type needed;
        final List<Use> uses = new ArrayList<>();

        boolean is(int flag) { return (flags & flag) != 0; }

        @Override
        public String toString() {
            return name + " flags " + flags + " version " + version + " extends " + parent + faces + " " + fields
                    + (hasDefault ? " default" : "") + (needed == null ? "" : " needs " + needed.name)
                    + (throwsWhenInitialised ? " throws" : "");
        }
    }

    record Use(Type user, int index, String kind, Type named, String field, boolean byHandle, Type receiver) {
        @Override
        public String toString() {
            return user.name + ": " + kind + " " + named.name + " " + field + (byHandle ? " handle" : "") + " on " + receiver.name;
        }
    }

    final Dice dice;
    final Map<String, Type> types = new LinkedHashMap<>();
    final List<Use> uses = new ArrayList<>();
    final ClassLoader loader = new ClassLoader(RandomFields.class.getClassLoader()) {
        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            Type type = types.get(name.replace('.', '/').replace("$Door", ""));
            if (type == null) throw new ClassNotFoundException(name);
            byte[] bytes = name.endsWith("$Door") ? door(type) : bytes(type);
            return defineClass(name, bytes, 0, bytes.length);
        }
    };

    RandomFields(Dice dice) { this.dice = dice; }

    public static void main(String[] args) throws Exception {
        long seed = args.length > 0 ? Long.parseLong(args[0]) : 1;
        for (int n = 0; n < (args.length > 0 ? Integer.parseInt(args[1]) : 24); n++) {
            System.out.println("== hierarchy " + n);
            new RandomFields(new Dice(seed * 1_000_003 + n)).run();
        }
    }

    public static void note(String event) { EVENTS.append(' ').append(event); }

    public static void fail() { throw new IllegalStateException(); }

    void run() throws Exception {
        int faces = 1 + dice.below(4), count = faces + 3 + dice.below(5);
        for (int nth = 0; nth < count; nth++) declareType(nth, nth < faces);
        List<Type> all = List.copyOf(types.values());
        for (Type type : all) {
            if (dice.percent(35)) type.needed = dice.pick(all);
            System.out.println("  " + type);
        }
        while (uses.size() < USES) declareUse(all);
        int hotLeft = HOT_USES;
        for (Use use : uses) {
            Forge.Door maker = door(use.receiver.name), door = door(use.user.name);
            Object made = attempt(maker::make), receiver = made instanceof String ? null : made;
            if (receiver == null && use.kind.endsWith("field")) continue;
            Supplier<Object> call = () -> door.call(use.index, receiver);
            Object first = attempt(call), second = attempt(call);
            int calls = String.valueOf(second).startsWith("!") ? 3 : hotLeft-- > 0 ? 20_000 : 100, same = 0;
            for (int i = 0; i < calls; i++) if (attempt(call).equals(second)) same++;
            System.out.println(use + "\n    ran" + EVENTS + " -> " + first + ", " + second + "\n    hot: same " + same + "/" + calls);
            EVENTS.setLength(0);
        }
    }

    Forge.Door door(String name) throws Exception {
        return (Forge.Door) loader.loadClass(name.replace('/', '.') + "$Door").getConstructor().newInstance();
    }

    static Object attempt(Supplier<Object> call) {
        try {
            return call.get();
        } catch (Throwable thrown) {
            return "!".concat(thrown.getClass().getName());
        }
    }

    void declareType(int nth, boolean isFace) {
        Type type = new Type();
        type.name = dice.pick("a/", "a/", "b/") + (isFace ? "I" : "C") + nth;
        type.version = dice.pick(V1_8, V17);
        type.flags = (dice.percent(92) ? ACC_PUBLIC : 0) | (isFace ? ACC_INTERFACE | ACC_ABSTRACT : ACC_SUPER);
        if (dice.percent(8)) type.flags |= ACC_ABSTRACT;
        type.hasDefault = isFace && dice.percent(60);
        type.throwsWhenInitialised = dice.percent(5);
        for (Type other : types.values()) {
            if (!other.is(ACC_PUBLIC) && other.name.charAt(0) != type.name.charAt(0)) continue;
            if (other.is(ACC_INTERFACE) && dice.percent(35)) type.faces.add(other.name);
            if (!other.is(ACC_INTERFACE) && dice.percent(65)) type.parent = other.name;
        }
        for (String field : FIELDS) {
            int flags = dice.pick(ACC_PUBLIC, ACC_PUBLIC, ACC_PROTECTED, 0, ACC_PRIVATE) | dice.pick(0, ACC_STATIC)
                    | dice.pick(0, 0, ACC_FINAL, ACC_VOLATILE);
            if (dice.percent(isFace ? 25 : 45)) type.fields.put(field, isFace ? ACC_PUBLIC | ACC_STATIC | ACC_FINAL : flags);
        }
        types.put(type.name, type);
    }

    boolean isSubclass(Type type, Type of) { return type == of || type != null && isSubclass(types.get(type.parent), of); }

    void declareUse(List<Type> all) {
        Type user = dice.pick(all), named = dice.percent(30) ? user : dice.pick(all), receiver = dice.pick(all);
        String kind = dice.pick("getfield", "getfield", "putfield", "getstatic", "getstatic", "putstatic", "new", "instanceof",
                "checkcast", "anewarray");
        // The verifier wants a receiver of the named class, and of the user's for a protected field.
        if (kind.endsWith("field") && !(isSubclass(receiver, named) && (!isSubclass(user, named) || isSubclass(receiver, user)))) return;
        boolean isMember = kind.startsWith("get") || kind.startsWith("put");
        Use use = new Use(user, user.uses.size(), kind, named, isMember ? dice.pick(FIELDS) : "-",
                (isMember || kind.equals("new")) && dice.percent(25), receiver);
        user.uses.add(use);
        uses.add(use);
    }

    byte[] bytes(Type type) {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(type.version, type.flags, type.name, null, type.parent, type.faces.toArray(new String[0]));
        type.fields.forEach((field, flags) -> writer.visitField(flags, field.substring(0, 1), field.substring(2), null, null));
        if (type.hasDefault) finish(writer.visitMethod(ACC_PUBLIC, "m" + type.name.substring(3), "()V", null, null), RETURN);
        finish(writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "touch", "()V", null, null), RETURN);
        if (!type.is(ACC_INTERFACE)) {
            MethodVisitor constructor = constructor(writer, type.parent);
            setFields(constructor, type, 0);
            finish(constructor, RETURN);
        }
        MethodVisitor code = writer.visitMethod(ACC_STATIC, "<clinit>", "()V", null, null);
        code.visitLdcInsn(type.name);
        code.visitMethodInsn(INVOKESTATIC, "RandomFields", "note", "(Ljava/lang/String;)V", false);
        if (type.needed != null) code.visitMethodInsn(INVOKESTATIC, type.needed.name, "touch", "()V", type.needed.is(ACC_INTERFACE));
        setFields(code, type, ACC_STATIC);
        if (type.throwsWhenInitialised) code.visitMethodInsn(INVOKESTATIC, "RandomFields", "fail", "()V", false);
        finish(code, RETURN);
        for (Use use : type.uses) use(writer.visitMethod(ACC_PUBLIC | ACC_STATIC, Forge.siteName(use.index), UNARY, null, null), use);
        return writer.toByteArray();
    }

    /** Each field starts with its class's number, so a read reveals which one was resolved. */
    static void setFields(MethodVisitor code, Type type, int staticFlag) {
        type.fields.forEach((field, flags) -> {
            if ((flags & ACC_STATIC) != staticFlag) return;
            if (staticFlag == 0) code.visitVarInsn(ALOAD, 0);
            push(code, field, 1 + Integer.parseInt(type.name.substring(3)));
            code.visitFieldInsn(staticFlag == 0 ? PUTFIELD : PUTSTATIC, type.name, field.substring(0, 1), field.substring(2));
        });
    }

    static void push(MethodVisitor code, String field, int value) {
        code.visitLdcInsn(value);
        if (field.endsWith("J")) code.visitInsn(I2L);
    }

    void use(MethodVisitor code, Use use) {
        String named = use.named.name;
        switch (use.kind) {
            case "new" -> {
                if (use.byHandle) {
                    code.visitLdcInsn(new Handle(H_NEWINVOKESPECIAL, named, "<init>", "()V", false));
                    code.visitMethodInsn(INVOKEVIRTUAL, "java/lang/invoke/MethodHandle", "invoke", "()V", false);
                } else {
                    code.visitTypeInsn(NEW, named);
                    code.visitMethodInsn(INVOKESPECIAL, named, "<init>", "()V", false);
                }
                code.visitInsn(LCONST_0);
            }
            case "anewarray" -> {
                code.visitInsn(ICONST_1);
                code.visitTypeInsn(ANEWARRAY, named);
                code.visitInsn(ICONST_0);
                code.visitVarInsn(ALOAD, 0);
                code.visitInsn(AASTORE);
                code.visitInsn(LCONST_0);
            }
            case "instanceof", "checkcast" -> {
                code.visitVarInsn(ALOAD, 0);
                if (use.kind.equals("checkcast")) code.visitTypeInsn(CHECKCAST, named);
                code.visitTypeInsn(INSTANCEOF, named);
                code.visitInsn(I2L);
            }
            default -> access(code, use);
        }
        code.visitMethodInsn(INVOKESTATIC, "java/lang/Long", "valueOf", "(J)Ljava/lang/Long;", false);
        finish(code, ARETURN);
    }

    void access(MethodVisitor code, Use use) {
        boolean isPut = use.kind.startsWith("put"), isStatic = use.kind.endsWith("static");
        String name = use.field.substring(0, 1), type = use.field.substring(2);
        int kind = H_GETFIELD + (isPut ? 2 : 0) + (isStatic ? 1 : 0);
        if (use.byHandle) code.visitLdcInsn(new Handle(kind, use.named.name, name, type, false));
        if (!isStatic) code.visitVarInsn(ALOAD, 0);
        if (!isStatic && !use.byHandle) code.visitTypeInsn(CHECKCAST, isSubclass(use.user, use.named) ? use.user.name : use.named.name);
        if (isPut) push(code, use.field, 100 + use.index);
        if (use.byHandle) {
            String descriptor = (isStatic ? "(" : "(Ljava/lang/Object;") + (isPut ? type + ")V" : ")" + type);
            code.visitMethodInsn(INVOKEVIRTUAL, "java/lang/invoke/MethodHandle", "invoke", descriptor, false);
        } else {
            code.visitFieldInsn((isStatic ? GETSTATIC : GETFIELD) + (isPut ? 1 : 0), use.named.name, name, type);
        }
        if (isPut) code.visitInsn(LCONST_0);
        else if (!type.equals("J")) code.visitInsn(I2L);
    }

    /** Calls into the type from its own package, as {@link Forge.Door}, so that no reflection is involved. */
    static byte[] door(Type type) { return Forge.doorBytes(type.name, type.is(ACC_INTERFACE), type.uses.size()); }

    static MethodVisitor constructor(ClassWriter writer, String parent) {
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, parent, "<init>", "()V", false);
        return code;
    }

    static void finish(MethodVisitor code, int returnOpcode) {
        code.visitInsn(returnOpcode);
        code.visitMaxs(0, 0);
    }
}
