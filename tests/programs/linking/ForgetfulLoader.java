// Reflection goes on working once it has generated an accessor, though the class's loader no longer finds the class.
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;

public class ForgetfulLoader extends ClassLoader {
    public static class Counter {
        int count;

        public int add(Counter[] others) {
            return count += others.length;
        }
    }

    ForgetfulLoader() {
        super(null);
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        if (name.startsWith("ForgetfulLoader")) throw new ClassNotFoundException(name);
        return super.loadClass(name, resolve);
    }

    public static void main(String[] arguments) throws Exception {
        byte[] file = getSystemResourceAsStream("ForgetfulLoader$Counter.class").readAllBytes();
        Class<?> counter = new ForgetfulLoader().defineClass(null, file, 0, file.length);
        Constructor<?> constructor = counter.getConstructor();
        Method add = counter.getMethod("add", counter.arrayType());
        Object others = java.lang.reflect.Array.newInstance(counter, 3);
        Probe.steady("reflective call", () -> add.invoke(constructor.newInstance(), others));
    }
}
