// A switch over types takes the first label that fits, and goes on to the next when a guard fails.
// jdk: 21
import java.util.*;

public class PatternSwitches {
    sealed interface Shape {}
    record Circle(int radius) implements Shape {}
    record Box(Object inside) implements Shape {}
    enum Dot implements Shape { SMALL, LARGE }

    static String byClass(Object value) {
        return switch (value) {
            case null -> "null";
            case Circle c when c.radius > 5 -> "large circle";
            case Box(Circle(int radius)) when radius == 0 -> "boxed point";
            case Box(String text) -> "boxed " + text;
            case Shape shape -> "shape " + shape;
            case int[] numbers -> "ints";
            case Object[] objects when objects.length > 0 -> "objects";
            case CharSequence text -> "text";
            default -> "other";
        };
    }

    static String withConstants(Shape shape) {
        return switch (shape) {
            case Dot.SMALL -> "small";
            case Dot dot -> "dot";
            case Circle circle -> "circle";
            case Box box -> "box";
        };
    }

    public static void main(String[] args) {
        Object[] values = {null, new Circle(9), new Circle(1), new Box(new Circle(0)), new Box("x"), new Box(null), Dot.SMALL, Dot.LARGE,
            new int[0], new String[1], new String[0], new StringBuilder(), 1};
        Map<String, Integer> counts = new TreeMap<>();
        for (int i = 0; i < 20_000; i++) {
            Object value = values[i % values.length];
            counts.merge(byClass(value) + (value instanceof Shape shape ? ", " + withConstants(shape) : ""), 1, Integer::sum);
        }
        System.out.println(counts);
    }
}
