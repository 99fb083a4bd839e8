// A debugger suspends and resumes virtual threads at any point of parking, where JDK 21 makes their carrier current.
// jdk: 21
// modes: default
import com.sun.jdi.*;
import java.util.concurrent.locks.LockSupport;

public class SuspendedWhileParking {
    static class Program {
        static volatile boolean isDone;

        public static void main(String[] args) throws Exception {
            Thread[] workers = new Thread[40];
            for (int i = 0; i < workers.length; i++) {
                workers[i] = Thread.ofVirtual().name("worker").start(() -> {
                    while (!isDone) LockSupport.parkNanos(1000);
                });
            }
            System.out.println();
            System.in.read();
            isDone = true;
            for (Thread worker : workers) worker.join();
            System.out.println("all ended");
        }
    }

    public static void main(String[] args) throws Exception {
        var connector = Bootstrap.virtualMachineManager().defaultConnector();
        var arguments = connector.defaultArguments();
        arguments.get("main").setValue("-cp " + System.getProperty("java.class.path") + " SuspendedWhileParking$Program");
        arguments.get("includevirtualthreads").setValue("y");
        VirtualMachine vm = connector.launch(arguments);
        vm.eventQueue().remove().resume();
        Process process = vm.process();
        process.getInputStream().read();
        for (int round = 0; round < 100; round++) {
            Thread.sleep(2);
            vm.suspend();
            for (ThreadReference thread : vm.allThreads()) {
                if (round % 10 == 0 && thread.isVirtual()) thread.frames();
            }
            vm.resume();
        }
        vm.dispose();
        process.getOutputStream().close();
        System.out.print(new String(process.getInputStream().readAllBytes()));
    }
}
