// Fields that are marked @Contended lie a cache line or more from all others, apart from those of their group.
// options: -XX:-RestrictContended
// javac: --add-exports=java.base/jdk.internal.vm.annotation=ALL-UNNAMED
// modes: default
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import jdk.internal.vm.annotation.Contended;

@SuppressWarnings({"deprecation", "removal"})
public class ContendedFields {
    static class Mixed {
        int plain;
        @Contended long alone;
        @Contended Object other;
        @Contended("pair") byte first;
        @Contended("pair") Object second;
    }

    static class Child extends Mixed { int own; }

    @Contended static class Whole { int a; long b; }

    static class After extends Whole { int c; }

    public static void main(String[] args) throws Exception {
        Field instance = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        sun.misc.Unsafe unsafe = (sun.misc.Unsafe) instance.get(null);
        for (Class<?> type : List.of(Child.class, After.class, Class.forName("java.util.concurrent.atomic.Striped64$Cell"))) {
            List<Field> fields = new ArrayList<>();
            for (Class<?> each = type; each != null; each = each.getSuperclass()) fields.addAll(List.of(each.getDeclaredFields()));
            fields.removeIf(field -> java.lang.reflect.Modifier.isStatic(field.getModifiers()));
            for (Field field : fields) {
                long offset = unsafe.objectFieldOffset(field);
                var near = fields.stream().filter(it -> it != field && Math.abs(unsafe.objectFieldOffset(it) - offset) < 64);
                System.out.println(field.getName() + (offset < 64 ? " is at the start, near " : " is near ") + near.map(Field::getName).toList());
            }
        }
        Child child = new Child();
        child.other = new int[] {1};
        child.second = new int[] {2};
        System.gc();
        System.out.println(((int[]) child.other)[0] + ((int[]) child.second)[0]);
    }
}
