// A hidden class is not the ordinary class whose name its class file has. Only `this_class` stands for it.
// libraries: org.ow2.asm:asm:9.8
// modes: default comp
import java.lang.invoke.MethodHandles;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

public class HiddenNamesakes implements Opcodes {
    static final String NAME = "HiddenNamesakes$Token", TYPE = "L" + NAME + ";";

    static class Token {
        static Token shared = new Token();
        int weight = 7;
    }

    static Object take(Token token) { return token.weight; }
    static Object takeAll(Token[] tokens) { return tokens.length; }
    static Token give() { return Token.shared; }

    public static void main(String[] args) {
        for (int version : new int[] {V1_8, V17}) {
            attempt(version, "its own field", m -> {
                m.visitVarInsn(ALOAD, 0);
                m.visitFieldInsn(GETFIELD, NAME, "text", "Ljava/lang/String;");
            });
            attempt(version, "itself as an argument", m -> {
                m.visitVarInsn(ALOAD, 0);
                m.visitMethodInsn(INVOKESTATIC, "HiddenNamesakes", "take", "(" + TYPE + ")Ljava/lang/Object;", false);
            });
            attempt(version, "an array of itself as an argument", m -> {
                m.visitInsn(ICONST_1);
                m.visitTypeInsn(ANEWARRAY, NAME);
                m.visitMethodInsn(INVOKESTATIC, "HiddenNamesakes", "takeAll", "([" + TYPE + ")Ljava/lang/Object;", false);
            });
            attempt(version, "itself in a field of the named type", m -> {
                m.visitVarInsn(ALOAD, 0);
                m.visitInsn(DUP);
                m.visitFieldInsn(PUTSTATIC, NAME, "self", TYPE);
            });
            attempt(version, "the namesake as its receiver", m -> {
                m.visitMethodInsn(INVOKESTATIC, "HiddenNamesakes", "give", "()" + TYPE, false);
                m.visitFieldInsn(GETFIELD, NAME, "text", "Ljava/lang/String;");
            });
            attempt(version, "the namesake cast to it", m -> {
                m.visitMethodInsn(INVOKESTATIC, "HiddenNamesakes", "give", "()" + TYPE, false);
                m.visitTypeInsn(CHECKCAST, NAME);
            });
            attempt(version, "the namesake passed on", m -> {
                m.visitMethodInsn(INVOKESTATIC, "HiddenNamesakes", "give", "()" + TYPE, false);
                m.visitMethodInsn(INVOKESTATIC, "HiddenNamesakes", "take", "(" + TYPE + ")Ljava/lang/Object;", false);
            });
        }
        for (String name : new String[] {"a.b", "a;b", "a[b", "a/b", "", "a<b"}) {
            ClassWriter writer = new ClassWriter(0);
            writer.visit(V17, ACC_PUBLIC, "Named" + name.hashCode(), null, "java/lang/Object", null);
            writer.visitField(0, name, "I", null, null);
            Probe.exact("a field named '" + name + "'", () -> MethodHandles.lookup().defineClass(writer.toByteArray()));
        }
    }

    static void attempt(int version, String label, Consumer<MethodVisitor> body) {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(version, ACC_PUBLIC, NAME, null, "java/lang/Object", new String[] {"java/util/function/Supplier"});
        writer.visitField(0, "text", "Ljava/lang/String;", null, null);
        writer.visitField(ACC_STATIC, "self", TYPE, null, null);
        MethodVisitor m = writer.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        m.visitVarInsn(ALOAD, 0);
        m.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
        m.visitInsn(RETURN);
        m.visitMaxs(0, 0);
        m = writer.visitMethod(ACC_PUBLIC, "get", "()Ljava/lang/Object;", null, null);
        body.accept(m);
        m.visitInsn(ARETURN);
        m.visitMaxs(0, 0);
        Probe.once(label, () -> {
            Class<?> hidden = MethodHandles.lookup().defineHiddenClass(writer.toByteArray(), true).lookupClass();
            return ((Supplier<?>) hidden.getConstructor().newInstance()).get();
        });
    }
}
