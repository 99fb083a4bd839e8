// What a redefinition may not change, and damaged class files. A refusal leaves every class as it was.
// options: -Djdk.attach.allowAttachSelf -XX:+EnableDynamicAgentLoading
// libraries: org.ow2.asm:asm:9.8 org.ow2.asm:asm-tree:9.8
// modes: default batch
import static org.objectweb.asm.Opcodes.*;

import java.lang.instrument.ClassDefinition;
import java.util.Arrays;
import java.util.function.Consumer;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.tree.*;

public class RefusedChanges {
    static class Subject {
        int first, second;

        static String name() { return "subject-0"; }

        private static void spare() {}
    }

    static class Other {
        static String name() { return "other-0"; }
    }

    static String attempt(Class<?> type, byte[] file) throws Exception {
        byte[] other = SelfAgent.replace(SelfAgent.bytesOf(Other.class), "other-0", "other-1");
        try {
            SelfAgent.get().redefineClasses(new ClassDefinition(Other.class, other), new ClassDefinition(type, file));
            return "accepted";
        } catch (Exception | LinkageError refusal) {
            return refusal + "; " + Subject.name() + " " + Other.name();
        }
    }

    static void change(String what, Consumer<ClassNode> edit) throws Exception {
        var node = new ClassNode();
        new ClassReader(SelfAgent.replace(SelfAgent.bytesOf(Subject.class), "subject-0", "subject-1")).accept(node, 0);
        edit.accept(node);
        var writer = new ClassWriter(0);
        node.accept(writer);
        System.out.println(what + ": " + attempt(Subject.class, writer.toByteArray()));
    }

    public static void main(String[] args) throws Exception {
        change("field added", node -> node.fields.add(new FieldNode(0, "third", "I", null, null)));
        change("fields swapped", node -> node.fields.add(node.fields.remove(0)));
        change("method added", node -> node.methods.add(new MethodNode(ACC_NATIVE, "more", "()V", null, null)));
        change("method deleted", node -> node.methods.remove(2));
        change("method modifiers", node -> node.methods.get(1).access |= ACC_SYNCHRONIZED);
        change("class modifiers", node -> node.access |= ACC_FINAL);
        change("interface", node -> node.interfaces.add("java/io/Serializable"));
        change("nest", node -> node.nestHostClass = null);
        change("name", node -> node.name = "Elsewhere");
        change("version", node -> node.version = 200);
        change("unverifiable", node -> node.methods.get(1).instructions.insert(new InsnNode(POP)));
        Runnable hidden = () -> {};
        byte[] file = SelfAgent.bytesOf(Subject.class);
        for (Class<?> type : new Class<?>[] {int.class, Subject[].class, hidden.getClass()}) {
            System.out.println(SelfAgent.get().isModifiableClass(type) + " " + attempt(type, file));
        }
        int refused = 0;
        for (int length = 1; length < file.length; length++) {
            refused += attempt(Subject.class, Arrays.copyOf(file, length)).startsWith("java.lang.ClassFormatError") ? 1 : 0;
        }
        System.out.println("every truncation is refused: " + (refused == file.length - 1));
        change("methods reordered", node -> node.methods.add(node.methods.remove(0)));
        System.out.println(Subject.name() + " " + Other.name());
    }
}
