// Transformers on loaded classes, the JDK's too; what reflection then sees; and wrapped native methods.
// options: -Djdk.attach.allowAttachSelf -XX:+EnableDynamicAgentLoading -XX:+AllowRedefinitionToAddDeleteMethods
// libraries: org.ow2.asm:asm:9.8 org.ow2.asm:asm-tree:9.8
// gc-stress: 2048
import static org.objectweb.asm.Opcodes.*;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.Method;
import java.security.ProtectionDomain;
import java.util.Arrays;
import java.util.BitSet;
import java.util.function.Consumer;
import java.util.zip.Adler32;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.tree.*;

public class Retransformation {
    @Retention(RetentionPolicy.RUNTIME)
    @interface Label {
        String value();

        long[] numbers() default {};
    }

    @Label("class")
    static class Subject {
        @Label(value = "method", numbers = {1, 2})
        static String name() { return "start"; }
    }

    static ClassFileTransformer editing(String name, Consumer<ClassNode> edit) {
        return new ClassFileTransformer() {
            @Override
            public byte[] transform(ClassLoader loader, String loaded, Class<?> type, ProtectionDomain domain, byte[] file) {
                if (!name.equals(loaded)) return null;
                var node = new ClassNode();
                new ClassReader(file).accept(node, 0);
                edit.accept(node);
                var writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
                // The constants get other indices.
                for (int i = 0; i < 5; i++) writer.newUTF8("filler " + i + " " + file.length);
                node.accept(writer);
                return writer.toByteArray();
            }
        };
    }

    static MethodNode method(ClassNode node, String name) {
        return node.methods.stream().filter(method -> method.name.equals(name)).findFirst().orElseThrow();
    }

    static ClassFileTransformer appending(String suffix) {
        return editing("Retransformation$Subject", node -> {
            MethodNode method = method(node, "name");
            for (var instruction : method.instructions) {
                if (instruction instanceof LdcInsnNode constant) constant.cst += suffix;
            }
            method.visibleAnnotations.get(0).values.set(1, "method" + suffix);
            node.visibleAnnotations.get(0).values.set(1, "class" + suffix);
        });
    }

    static String describe(Method method) {
        Label label = method.getAnnotation(Label.class);
        return Subject.name() + " " + Subject.class.getAnnotation(Label.class).value() + " " + label.value() + Arrays.toString(label.numbers());
    }

    static int hot(BitSet set) {
        int sum = 0;
        for (int i = 0; i < 50_000; i++) sum += set.cardinality();
        return sum;
    }

    public static void main(String[] args) throws Exception {
        Instrumentation agent = SelfAgent.get();
        ClassFileTransformer first = appending("+first"), second = appending("+second");
        agent.addTransformer(first, true);
        agent.addTransformer(appending("+once"), false);
        Method early = Subject.class.getDeclaredMethod("name");
        agent.addTransformer(second, true);
        agent.retransformClasses(Subject.class, Subject.class);
        System.out.println(describe(early) + " / " + describe(Subject.class.getDeclaredMethod("name")));
        agent.removeTransformer(first);
        agent.removeTransformer(second);
        agent.retransformClasses(Subject.class);
        System.out.println(describe(Subject.class.getDeclaredMethod("name")) + " " + early.invoke(null));

        BitSet set = BitSet.valueOf(new long[] {7});
        ClassFileTransformer constant = editing("java/util/BitSet", node -> {
            MethodNode method = method(node, "cardinality");
            method.instructions.clear();
            method.localVariables = null;
            method.visitInsn(ICONST_5);
            method.visitInsn(IRETURN);
        });
        int before = hot(set);
        agent.addTransformer(constant, true);
        agent.retransformClasses(BitSet.class);
        int changed = hot(set);
        agent.removeTransformer(constant);
        agent.retransformClasses(BitSet.class);
        System.out.println(before + " " + changed + " " + hot(set));

        // The native method moves to a prefixed name, and a method that adds one to its result takes its place.
        ClassFileTransformer wrapping = editing("java/util/zip/Adler32", node -> {
            MethodNode method = node.methods.stream().filter(it -> (it.name + it.desc).equals("update(II)I")).findFirst().orElseThrow();
            node.methods.add(new MethodNode(method.access, "wrapped$update", method.desc, null, null));
            method.access &= ~ACC_NATIVE;
            method.visitVarInsn(ILOAD, 0);
            method.visitVarInsn(ILOAD, 1);
            method.visitMethodInsn(INVOKESTATIC, node.name, "wrapped$update", method.desc, false);
            method.visitInsn(ICONST_1);
            method.visitInsn(IADD);
            method.visitInsn(IRETURN);
        });
        for (int step = 0; step < 3; step++) {
            var sum = new Adler32();
            for (int i = 0; i < 3000; i++) sum.update(i);
            long natives = Arrays.stream(Adler32.class.getDeclaredMethods()).filter(it -> it.getName().startsWith("wrapped")).count();
            System.out.println(sum.getValue() + " " + natives);
            if (step == 0) {
                agent.addTransformer(wrapping, true);
                agent.setNativeMethodPrefix(wrapping, "wrapped$");
            } else {
                agent.removeTransformer(wrapping);
            }
            agent.retransformClasses(Adler32.class);
        }
    }
}
