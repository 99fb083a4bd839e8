// Compiled code follows a call site to each new target, and a loop without calls sees a switch point fall.
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.lang.invoke.SwitchPoint;

public class CallSites {
    static final MutableCallSite SITE = new MutableCallSite(MethodType.methodType(int.class));
    static final MethodHandle CURRENT = SITE.dynamicInvoker();
    static final SwitchPoint POINT = new SwitchPoint();
    static final MethodHandle IS_VALID =
        POINT.guardWithTest(MethodHandles.constant(boolean.class, true), MethodHandles.constant(boolean.class, false));

    static long sum() throws Throwable {
        long sum = 0;
        for (int i = 0; i < 3000; i++) {
            sum += (int) CURRENT.invokeExact();
        }
        return sum;
    }

    public static void main(String[] args) throws Throwable {
        for (int target = 1; target <= 8; target++) {
            SITE.setTarget(MethodHandles.constant(int.class, target));
            long total = 0;
            for (int round = 0; round < 10; round++) {
                total += sum();
            }
            System.out.println(total);
        }
        new Thread(() -> {
            try {
                Thread.sleep(300);
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
            SwitchPoint.invalidateAll(new SwitchPoint[] {POINT});
        }).start();
        while ((boolean) IS_VALID.invokeExact()) {
            continue;
        }
        System.out.println("invalidated");
    }
}
