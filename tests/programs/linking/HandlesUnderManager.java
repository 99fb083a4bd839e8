// The program's first call site is linked under a security manager that has call sites of its own. Method handles have
// read their settings before that, and before the program could change them.
// options: -Djava.security.manager=allow
// max-jdk: 21
import java.lang.invoke.MethodHandles;
import java.security.Permission;
import java.util.PropertyPermission;

public class HandlesUnderManager {
    static String asked;
    static boolean sawAllProperties;

    @SuppressWarnings("removal")
    public static void main(String[] arguments) {
        System.setProperty("java.lang.invoke.MethodHandle.DEBUG_NAMES", "true");
        System.setSecurityManager(new SecurityManager() {
            @Override
            public void checkPermission(Permission permission) {
                if (permission instanceof PropertyPermission && permission.getName().equals("*")) {
                    for (StackTraceElement frame : new Throwable().getStackTrace()) {
                        sawAllProperties |= frame.getClassName().endsWith("MethodHandleStatics");
                    }
                }
                asked = permission.getName() + ", " + arguments.length + " and " + permission.hashCode();
            }
        });
        System.getProperty("user.dir");
        System.out.println(asked.substring(0, 11));
        System.out.println(sawAllProperties);
        System.out.println(MethodHandles.identity(int.class));
    }
}
