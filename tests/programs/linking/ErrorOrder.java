// Where several things are wrong with one instruction or one class, the same error comes first.
// libraries: org.ow2.asm:asm:9.8
// modes: default int comp
import java.lang.reflect.InvocationTargetException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Vector;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Handle;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

public class ErrorOrder implements Opcodes {
    static final String OBJECT = "java/lang/Object";
    static final int INTERFACE = ACC_INTERFACE | ACC_ABSTRACT;
    static final Map<String, byte[]> CLASSES = new HashMap<>();
    static final String[] OWNERS = {"Fine", "Missing", "Hidden", "Failing", "Unverifiable", "Abstract", "Interface", "HiddenInterface"};
    static final Map<String, Integer> MEMBERS = Map.of("plain", ACC_PUBLIC, "shared", ACC_PUBLIC | ACC_STATIC, "secret", ACC_PRIVATE,
            "sharedSecret", ACC_PRIVATE | ACC_STATIC, "fixed", ACC_PUBLIC | ACC_FINAL, "sharedFixed", ACC_PUBLIC | ACC_STATIC | ACC_FINAL);

    static class Loader extends ClassLoader {
        static { registerAsParallelCapable(); }

        final List<String> asked = new Vector<>();

        @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
            asked.add(name);
            byte[] bytes = CLASSES.get(name.replace('.', '/'));
            if (bytes == null) throw new ClassNotFoundException(name);
            return defineClass(name, bytes, 0, bytes.length);
        }
    }

    static void define(int access, String name, String superclass, String[] interfaces, Consumer<ClassWriter> members) {
        ClassWriter writer = new ClassWriter(0);
        writer.visit(V17, access, name, null, superclass, interfaces);
        members.accept(writer);
        CLASSES.put(name, writer.toByteArray());
    }

    static void method(ClassWriter writer, int access, String name, Consumer<MethodVisitor> body) {
        MethodVisitor m = writer.visitMethod(access, name, "()V", null, null);
        body.accept(m);
        m.visitInsn(RETURN);
        m.visitMaxs(4, 1);
    }

    static void owner(int access, String name, Consumer<ClassWriter> more) {
        boolean isInterface = (access & ACC_INTERFACE) != 0;
        define(access, "p/" + name, OBJECT, null, more.andThen(writer -> MEMBERS.forEach((member, flags) -> {
            if (!isInterface || member.equals("sharedFixed")) writer.visitField(flags, member, "I", null, null);
            if (!isInterface || (flags & ACC_FINAL) == 0) method(writer, flags, member, m -> {});
        })));
    }

    static String outcome(Probe.Call call) {
        try {
            call.run();
            return "fine";
        } catch (Throwable thrown) {
            return (thrown instanceof InvocationTargetException ? thrown.getCause() : thrown).getClass().getSimpleName();
        }
    }

    /** Twice, because a failure is remembered. */
    static void run(String label, Consumer<MethodVisitor> body) {
        define(ACC_PUBLIC, "q/User", OBJECT, null, writer -> method(writer, ACC_PUBLIC | ACC_STATIC, "run", body));
        Loader loader = new Loader();
        Probe.Call call = () -> loader.loadClass("q.User").getMethod("run").invoke(null);
        System.out.println(label + ": " + outcome(call) + " " + outcome(call));
    }

    static void instructions(String owner) {
        for (int opcode : new int[] {NEW, ANEWARRAY, CHECKCAST, INSTANCEOF, MULTIANEWARRAY}) {
            run(opcode + " " + owner, m -> {
                m.visitInsn(opcode == ANEWARRAY || opcode == MULTIANEWARRAY ? ICONST_M1 : ACONST_NULL);
                if (opcode == MULTIANEWARRAY) m.visitMultiANewArrayInsn("[[L" + owner + ";", 1);
                else m.visitTypeInsn(opcode, owner);
            });
        }
        for (String member : "plain shared secret sharedSecret fixed sharedFixed absent".split(" ")) {
            String label = " " + owner + "." + member;
            for (int opcode = GETSTATIC; opcode <= PUTFIELD; opcode++) {
                int field = opcode;
                run(opcode + label, m -> {
                    m.visitInsn(ACONST_NULL);
                    if (field == PUTSTATIC || field == PUTFIELD) m.visitInsn(ICONST_0);
                    m.visitFieldInsn(field, owner, member, "I");
                });
            }
            for (int opcode : new int[] {INVOKEVIRTUAL, INVOKESTATIC, -INVOKESTATIC, -INVOKEINTERFACE}) {
                run(opcode + label, m -> {
                    m.visitInsn(ACONST_NULL);
                    m.visitMethodInsn(Math.abs(opcode), owner, member, "()V", opcode < 0);
                });
            }
            for (int kind : new int[] {H_GETFIELD, H_PUTSTATIC, H_INVOKEVIRTUAL, H_INVOKESTATIC, H_INVOKEINTERFACE}) {
                Handle handle = new Handle(kind, owner, member, kind < H_INVOKEVIRTUAL ? "I" : "()V", kind == H_INVOKEINTERFACE);
                run("handle " + kind + label, m -> m.visitLdcInsn(handle));
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        owner(ACC_PUBLIC, "Fine", writer -> {});
        owner(0, "Hidden", writer -> {});
        owner(ACC_PUBLIC | ACC_ABSTRACT, "Abstract", writer -> method(writer, ACC_STATIC, "<clinit>", ErrorOrder::fail));
        owner(ACC_PUBLIC, "Failing", writer -> method(writer, ACC_STATIC, "<clinit>", ErrorOrder::fail));
        owner(ACC_PUBLIC, "Unverifiable", writer -> method(writer, 0, "broken", m -> m.visitInsn(POP)));
        owner(ACC_PUBLIC | INTERFACE, "Interface", writer -> {});
        owner(INTERFACE, "HiddenInterface", writer -> {});
        for (String owner : OWNERS) instructions("p/" + owner);
        run("no method, and no type", m -> m.visitLdcInsn(new Handle(H_INVOKESTATIC, "p/Fine", "absent", "(Lp/Missing;)V", false)));
        run("no field, and no type", m -> m.visitLdcInsn(new Handle(H_GETSTATIC, "p/Fine", "absent", "Lp/Missing;", false)));

        owner(ACC_PUBLIC | ACC_FINAL, "Final", writer -> {});
        owner(ACC_FINAL, "HiddenFinal", writer -> {});
        owner(ACC_PUBLIC, "Sealed", writer -> writer.visitPermittedSubclass("p/Fine"));
        owner(0, "HiddenSealed", writer -> writer.visitPermittedSubclass("p/Fine"));
        owner(ACC_PUBLIC | INTERFACE, "SealedInterface", writer -> writer.visitPermittedSubclass("p/Fine"));
        define(ACC_PUBLIC, "p/Circular", "q/Child", null, writer -> {});
        for (String parent : "Fine Missing Hidden Unverifiable Interface HiddenInterface Final HiddenFinal Sealed HiddenSealed Circular".split(" ")) {
            for (String implemented : "Interface Absent HiddenInterface Fine Hidden SealedInterface".split(" ")) {
                for (String method : new String[] {"fresh", "fixed"}) {
                    String[] interfaces = {"p/" + implemented};
                    define(ACC_PUBLIC, "q/Child", "p/" + parent, interfaces, writer -> method(writer, ACC_PUBLIC, method, m -> {}));
                    Loader loader = new Loader();
                    String outcome = outcome(() -> Class.forName("q.Child", true, loader));
                    System.out.println(parent + " " + implemented + " " + method + ": " + outcome + " " + loader.asked);
                }
            }
        }
        circleFromBothSides();
        conflictAcrossLoaders();
        for (int version : new int[] {V1_6, V1_7}) overridePastNarrowedMethod(version);
    }

    /** Two threads enter a circular hierarchy at different classes, each with the lock of its own. */
    static void circleFromBothSides() throws InterruptedException {
        define(ACC_PUBLIC, "p/Hen", "p/Egg", null, writer -> {});
        define(ACC_PUBLIC, "p/Egg", "p/Hen", null, writer -> {});
        CountDownLatch bothLocked = new CountDownLatch(2);
        class Parallel extends Loader {
            static { registerAsParallelCapable(); }

            @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
                bothLocked.countDown();
                outcome(() -> bothLocked.await(10, TimeUnit.SECONDS));
                return super.findClass(name);
            }
        }
        Loader loader = new Parallel();
        Thread other = new Thread(() -> System.out.println(outcome(() -> loader.loadClass("p.Hen"))));
        other.start();
        System.out.println(outcome(() -> loader.loadClass("p.Egg")));
        other.join();
    }

    /** Two loaders that disagree on a class in the signature of methods that can never be called. */
    static void conflictAcrossLoaders() throws ClassNotFoundException {
        for (String name : new String[] {"p/Left", "p/Right"}) {
            define(ACC_PUBLIC | INTERFACE, name, OBJECT, null, writer -> {
                MethodVisitor m = writer.visitMethod(ACC_PUBLIC, "take", "(Lp/Fine;)V", null, null);
                m.visitInsn(RETURN);
                m.visitMaxs(0, 2);
            });
        }
        define(ACC_PUBLIC, "p/Both", OBJECT, new String[] {"p/Left", "p/Right"}, writer -> {});
        Loader lower = new Loader(), upper = new Loader() {
            @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
                return name.equals("p.Right") ? lower.loadClass(name) : super.findClass(name);
            }
        };
        for (Loader loader : List.of(lower, upper)) Class.forName("p.Fine", true, loader);
        System.out.println("conflict: " + outcome(() -> Class.forName("p.Both", true, upper)));
    }

    /** The middle class makes a public method package-private, and the last is in another package. */
    static void overridePastNarrowedMethod(int version) {
        String[] chain = {OBJECT, "p/Wide", "p/Narrow", "q/Last"};
        for (int i = 1; i < chain.length; i++) {
            String parent = chain[i - 1];
            ClassWriter writer = new ClassWriter(0);
            writer.visit(version, ACC_PUBLIC, chain[i], null, parent, null);
            method(writer, i == 2 ? 0 : ACC_PUBLIC, "plain", i == 3 ? ErrorOrder::fail : m -> {});
            method(writer, ACC_PUBLIC, "<init>", m -> {
                m.visitVarInsn(ALOAD, 0);
                m.visitMethodInsn(INVOKESPECIAL, parent, "<init>", "()V", false);
            });
            CLASSES.put(chain[i], writer.toByteArray());
        }
        run("version " + version, m -> {
            m.visitTypeInsn(NEW, "q/Last");
            m.visitInsn(DUP);
            m.visitMethodInsn(INVOKESPECIAL, "q/Last", "<init>", "()V", false);
            m.visitMethodInsn(INVOKEVIRTUAL, "p/Wide", "plain", "()V", false);
        });
    }

    static void fail(MethodVisitor m) {
        m.visitInsn(ACONST_NULL);
        m.visitInsn(ARRAYLENGTH);
    }
}
