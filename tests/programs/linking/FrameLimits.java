// Methods that declare the largest frames, that lock without structure, or that call with a foreign receiver.
// libraries: org.ow2.asm:asm:9.8
// options: -Xss8m
// gc-stress: 256
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.Consumer;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

public class FrameLimits implements Opcodes {
    static final String SHAPE = "(Ljava/lang/Object;)Ljava/lang/Object;";
    static int count;

    static Object churn() { return new int[300].length; }

    public static void main(String[] args) throws Throwable {
        for (int first : new int[] {254, 255, 256, 257, 40_000, 65_531}) {
            MethodHandle roomy = define(0, 65_535, 65_535, m -> {
                m.visitLdcInsn(1L << 40);
                m.visitVarInsn(LSTORE, first);
                m.visitVarInsn(ALOAD, 0);
                m.visitVarInsn(ASTORE, first + 2);
                m.visitInsn(ICONST_5);
                m.visitVarInsn(ISTORE, first + 3);
                m.visitIincInsn(first + 3, 300);
                m.visitMethodInsn(INVOKESTATIC, "FrameLimits", "churn", "()Ljava/lang/Object;", false);
                m.visitVarInsn(ASTORE, 1);
                m.visitVarInsn(ALOAD, first + 2);
                m.visitTypeInsn(CHECKCAST, "java/lang/StringBuilder");
                m.visitVarInsn(LLOAD, first);
                m.visitVarInsn(ILOAD, first + 3);
                m.visitInsn(I2L);
                m.visitInsn(LADD);
                m.visitMethodInsn(INVOKEVIRTUAL, "java/lang/StringBuilder", "append", "(J)Ljava/lang/StringBuilder;", false);
                m.visitInsn(ARETURN);
            });
            Probe.once("locals from " + first, () -> {
                for (int i = 0; i < 1500; i++) roomy.invoke(new StringBuilder());
                return roomy.invoke(new StringBuilder("sum "));
            });
        }

        locking("returns while locked", m -> ops(m, MONITORENTER));
        locking("enters twice, leaves once", m -> ops(m, MONITORENTER, MONITORENTER, MONITOREXIT));
        locking("leaves what its caller has entered", m -> ops(m, MONITOREXIT));
        locking("balanced, with no handler", m -> {
            ops(m, MONITORENTER);
            m.visitMethodInsn(INVOKESTATIC, "FrameLimits", "churn", "()Ljava/lang/Object;", false);
            m.visitInsn(POP);
            ops(m, MONITOREXIT);
        });
        locking("throws while locked", m -> {
            ops(m, MONITORENTER);
            m.visitInsn(ACONST_NULL);
            m.visitInsn(ARRAYLENGTH);
            m.visitInsn(POP);
            ops(m, MONITOREXIT);
        });
        locking("enters and leaves in loops", m -> {
            for (int op : new int[] {MONITORENTER, MONITOREXIT}) {
                Label again = new Label();
                m.visitInsn(ICONST_3);
                m.visitVarInsn(ISTORE, 1);
                m.visitLabel(again);
                ops(m, op);
                m.visitIincInsn(1, -1);
                m.visitVarInsn(ILOAD, 1);
                m.visitJumpInsn(IFGT, again);
            }
        });

        MethodHandle press = define(ACC_INTERFACE | ACC_ABSTRACT, 1, 1, m -> {
            m.visitVarInsn(ALOAD, 0);
            m.visitMethodInsn(INVOKESPECIAL, "Made" + count, "own", "()Ljava/lang/Object;", true);
            m.visitInsn(ARETURN);
        });
        Probe.exact("invokespecial on a stranger", () -> press.invoke("stranger"));
        Probe.steady("invokespecial on a stranger", () -> press.invoke("stranger"));
    }

    static void ops(MethodVisitor m, int... opcodes) {
        for (int opcode : opcodes) {
            m.visitVarInsn(ALOAD, 0);
            m.visitInsn(opcode);
        }
    }

    static void locking(String label, Consumer<MethodVisitor> body) throws Throwable {
        MethodHandle method = define(0, 2, 2, body.andThen(m -> {
            m.visitLdcInsn("returned");
            m.visitInsn(ARETURN);
        }));
        Object lock = new Object();
        Probe.steady(label, () -> Probe.outcome(() -> method.invoke(lock)).substring(0, 8) + " " + Thread.holdsLock(lock));
        synchronized (lock) {
            Probe.once(label + ", inside a block", () -> method.invoke(lock));
        }
        System.out.println("still held: " + Thread.holdsLock(lock));
    }

    static MethodHandle define(int flags, int stack, int locals, Consumer<MethodVisitor> body) throws Throwable {
        ClassWriter writer = new ClassWriter(0);
        writer.visit(flags == 0 ? V1_5 : V11, ACC_PUBLIC | flags, "Made" + ++count, null, "java/lang/Object", null);
        MethodVisitor m = writer.visitMethod(ACC_PRIVATE, "own", "()Ljava/lang/Object;", null, null);
        m.visitLdcInsn("own");
        m.visitInsn(ARETURN);
        m.visitMaxs(1, 1);
        m = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "run", SHAPE, null, null);
        body.accept(m);
        m.visitMaxs(stack, locals);
        Class<?> made = MethodHandles.lookup().defineClass(writer.toByteArray());
        return MethodHandles.lookup().findStatic(made, "run", MethodType.fromMethodDescriptorString(SHAPE, null));
    }
}
