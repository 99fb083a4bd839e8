// At the limit on class metadata, softly held loaders are freed, and a leak ends in an error that can be handled.
// options: -Xmx512m -XX:MaxMetaspaceSize=40m
// libraries: org.ow2.asm:asm:9.8
// modes: default
import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.List;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Opcodes;

public class ClassSpace implements Opcodes {
    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass("Wide", bytes, 0, bytes.length); }
    }

    static byte[] withMethods(int count) {
        ClassWriter writer = new ClassWriter(0);
        writer.visit(V17, ACC_PUBLIC | ACC_ABSTRACT, "Wide", null, "java/lang/Object", null);
        for (int i = 0; i < count; i++) writer.visitMethod(ACC_PUBLIC | ACC_ABSTRACT, "m" + i, "()V", null, null);
        return writer.toByteArray();
    }

    public static void main(String[] args) {
        List<Object> kept = new ArrayList<>();
        for (int methods : new int[] {2000, 300}) {
            byte[] bytes = withMethods(methods);
            for (int i = 0; i < 1_200_000 / methods; i++) kept.add(new SoftReference<>(new Loader().define(bytes)));
            System.out.println("softly held: " + kept.size());
        }
        byte[] bytes = withMethods(1000);
        try {
            while (kept.size() < 10_000) kept.add(new Loader().define(bytes));
        } catch (OutOfMemoryError error) {
            kept.clear();
            System.out.println(error.getMessage());
        }
        System.out.println(new Loader().define(bytes).getDeclaredMethods().length);
    }
}
