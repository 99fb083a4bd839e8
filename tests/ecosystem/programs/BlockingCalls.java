// BlockHound wraps the JDK's blocking methods, native ones too, and reports those that a thread may not call.
// options: -XX:+AllowRedefinitionToAddDeleteMethods -XX:+EnableDynamicAgentLoading
// libraries: io.projectreactor.tools:blockhound:1.0.14.RELEASE
import java.io.FileInputStream;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import reactor.blockhound.BlockHound;

public class BlockingCalls {
    static void on(String name, Callable<?> work) throws Exception {
        var task = new FutureTask<>(() -> {
            try {
                return work.call();
            } catch (Error reported) {
                return reported.getMessage();
            }
        });
        new Thread(task, name).start();
        System.out.println(name + ": " + task.get());
    }

    public static void main(String[] args) throws Exception {
        BlockHound.install(builder -> builder.nonBlockingThreadPredicate(others -> others.or(it -> it.getName().equals("event loop"))));
        for (String name : new String[] {"event loop", "worker"}) {
            on(name, () -> { Thread.sleep(1); return "slept"; });
            on(name, () -> { LockSupport.parkNanos(1000); return "parked"; });
            on(name, () -> new FileInputStream("/dev/zero").read(new byte[8]));
        }
    }
}
