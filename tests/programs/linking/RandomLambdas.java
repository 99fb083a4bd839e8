// Lambdas with seeded types link, convert and fail as the JDK's own do, also where no compiler would write them so.
// libraries: org.ow2.asm:asm:9.8
// modes: default batch
import static org.objectweb.asm.Opcodes.*;

import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Handle;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Type;

public class RandomLambdas extends ClassLoader {
    static final List<Class<?>> TYPES = List.of(boolean.class, byte.class, char.class, short.class, int.class, long.class, float.class, double.class,
            Boolean.class, Byte.class, Character.class, Short.class, Integer.class, Long.class, Float.class, Double.class,
            Object.class, Number.class, Comparable.class, String.class, int[].class, void.class);
    static final Object[] VALUES = {true, (byte) -3, '\u8041', (short) -300, 70001, -1L << 40, 1.5f, -2.25, "text", null};
    static final Handle FACTORY = new Handle(H_INVOKESTATIC, "java/lang/invoke/LambdaMetafactory", "metafactory",
            MethodType.methodType(CallSite.class, MethodHandles.Lookup.class, String.class, MethodType.class, MethodType.class,
                    MethodHandle.class, MethodType.class).descriptorString(), false);
    static Random random;

    static Class<?> any(boolean mayBeVoid) {
        return TYPES.get(random.nextInt(TYPES.size() - (mayBeVoid ? 0 : 1)));
    }

    /** Often a type that fits. */
    static Class<?> near(Class<?> type, boolean mayBeVoid) {
        MethodType holder = MethodType.methodType(type);
        Class<?> found = switch (random.nextInt(6)) {
            case 0, 1 -> type;
            case 2 -> holder.wrap().returnType();
            case 3 -> holder.unwrap().returnType();
            case 4 -> Object.class;
            default -> any(mayBeVoid);
        };
        return found == void.class && !mayBeVoid ? int.class : found;
    }

    static void make(ClassWriter writer, String name, MethodType type, java.util.function.Consumer<MethodVisitor> body) {
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, name, type.descriptorString(), null, null);
        body.accept(code);
        code.visitInsn(Type.getType(type.returnType()).getOpcode(IRETURN));
        code.visitMaxs(0, 0);
    }

    Class<?> define(ClassWriter writer) {
        byte[] bytes = writer.toByteArray();
        return defineClass(null, bytes, 0, bytes.length);
    }

    /** The target gives back its last argument, or drops it. */
    String run() throws Exception {
        Class<?> taken = any(false), given = random.nextInt(8) == 0 ? void.class : taken, captured = any(false);
        Class<?> argument = near(taken, false), result = near(given, true);
        MethodType target = MethodType.methodType(given, captured, taken), dynamic = MethodType.methodType(result, argument);
        MethodType declared = MethodType.methodType(random.nextBoolean() ? result : near(result, true), random.nextBoolean() ? argument : near(argument, false));
        Class<?> passed = random.nextInt(12) == 0 ? near(captured, false) : captured;

        ClassWriter face = new ClassWriter(0), host = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        face.visit(V17, ACC_PUBLIC | ACC_INTERFACE | ACC_ABSTRACT, "Face", null, "java/lang/Object", null);
        face.visitMethod(ACC_PUBLIC | ACC_ABSTRACT, "apply", declared.descriptorString(), null, null);
        Class<?> faceClass = define(face);
        host.visit(V17, ACC_PUBLIC, "Host", null, "java/lang/Object", null);
        make(host, "target", target, code -> code.visitVarInsn(Type.getType(taken).getOpcode(ILOAD), Type.getType(captured).getSize()));
        make(host, "make", MethodType.methodType(faceClass), code -> {
            code.visitInsn(!passed.isPrimitive() ? ACONST_NULL
                    : passed == long.class ? LCONST_1 : passed == float.class ? FCONST_1 : passed == double.class ? DCONST_1 : ICONST_1);
            code.visitInvokeDynamicInsn("apply", MethodType.methodType(faceClass, passed).descriptorString(), FACTORY,
                    Type.getType(declared.descriptorString()), new Handle(H_INVOKESTATIC, "Host", "target", target.descriptorString(), false),
                    Type.getType(dynamic.descriptorString()));
        });
        StringBuilder outcome = new StringBuilder(declared + " " + dynamic + " " + target + ":");
        try {
            Object lambda = define(host).getMethod("make").invoke(null);
            for (Object value : VALUES) outcome.append(" ").append(call(faceClass.getMethods()[0], lambda, value));
        } catch (InvocationTargetException e) {
            outcome.append(" ").append(e.getCause().getClass().getSimpleName());
        }
        return outcome.toString();
    }

    static String call(Method method, Object lambda, Object value) throws IllegalAccessException {
        try {
            Object result = method.invoke(lambda, value);
            return result == null ? "null" : result.getClass().getSimpleName() + result.hashCode();
        } catch (IllegalArgumentException e) {
            return "-";
        } catch (InvocationTargetException e) {
            return e.getCause().getClass().getSimpleName();
        }
    }

    public static void main(String[] args) throws Exception {
        for (int seed = 0; seed < (args.length > 0 ? Integer.parseInt(args[0]) : 1500); seed++) {
            random = new Random(seed * 7919L);
            System.out.println(seed + " " + new RandomLambdas().run());
        }
    }
}
