// Frames can be dropped wherever a running thread happens to be suspended, even between a call and its callee.
// javac: -g
// modes: default
import com.sun.jdi.*;
import com.sun.jdi.event.*;

public class DroppedAnywhere {
    static class Program {
        static boolean isDone;

        static int paths(int right, int down) { return right == 0 || down == 0 ? 1 : paths(right - 1, down) + paths(right, down - 1); }

        public static void main(String[] args) throws Exception {
            int wrong = 0;
            while (!isDone) {
                wrong += paths(9, 9) == 48620 ? 0 : 1;
                Thread.yield();
            }
            System.out.println(wrong + " wrong");
            // A debugger that leaves after the program has ended gets an exception.
            System.in.read();
        }
    }

    public static void main(String[] args) throws Exception {
        var connector = Bootstrap.virtualMachineManager().defaultConnector();
        var arguments = connector.defaultArguments();
        arguments.get("main").setValue("-cp " + System.getProperty("java.class.path") + " DroppedAnywhere$Program");
        VirtualMachine vm = connector.launch(arguments);
        ThreadReference thread = ((VMStartEvent) vm.eventQueue().remove().iterator().next()).thread();
        vm.resume();
        ClassType program = null;
        for (int dropped = 0; dropped < 150; ) {
            Thread.sleep(dropped % 10 == 0 ? 10 : 1);
            thread.suspend();
            var frames = thread.frames().stream().takeWhile(frame -> frame.location().method().name().equals("paths")).toList();
            if (!frames.isEmpty()) {
                program = (ClassType) frames.get(0).location().declaringType();
                thread.popFrames(frames.get(Math.min(dropped++ % 4, frames.size() - 1)));
            }
            thread.resume();
        }
        program.setValue(program.fieldByName("isDone"), vm.mirrorOf(true));
        Process process = vm.process();
        vm.dispose();
        process.getOutputStream().close();
        System.out.print(new String(process.getInputStream().readAllBytes()));
        System.out.println("exit code " + process.waitFor());
    }
}
