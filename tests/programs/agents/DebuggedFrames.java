// A debugger reads, changes, drops and steps through frames that were compiled, with objects that had been removed.
// javac: -g
// modes: default batch
// gc-stress: 4096
import com.sun.jdi.*;
import com.sun.jdi.event.*;
import com.sun.jdi.request.*;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

public class DebuggedFrames {
    static class Program {
        record Pair(int low, long high) {}

        static int stopAt, calls;
        static final Object LOCK = new Object();

        static void rare() {}

        static void maybeStop(int round) {
            // No branch, so that compiled code never deoptimises by itself.
            ACTIONS[Math.min(1, Math.abs(round - stopAt))].run();
        }

        static final Runnable[] ACTIONS = {Program::rare, () -> {}};

        static int inner(int round, double scale) {
            calls++;
            synchronized (LOCK) {
                maybeStop(round);
            }
            return round + (int) scale;
        }

        static long outer(int round) {
            Pair pair = new Pair(round, 5L << 32);
            int[] cells = {1, 2};
            String unused = "kept";
            int result = inner(round, 2.5);
            return result + pair.high() + cells[1];
        }

        static void thrower(int round) {
            int[] empty = new int[round == stopAt ? 0 : 1];
            empty[0] = round;
        }

        public static void main(String[] args) {
            for (int session = 0; session < 4; session++) {
                stopAt = 60_000;
                calls = 0;
                long last = 0;
                for (int round = 0; round <= 60_000; round++) last = outer(round);
                System.out.println(last + " " + calls + " " + Thread.holdsLock(LOCK));
            }
            for (int round = 0; round <= 60_000; round++) {
                try {
                    thrower(round);
                } catch (ArrayIndexOutOfBoundsException expected) {
                    System.out.println("caught in " + round);
                }
            }
        }
    }

    static VirtualMachine vm;

    static <T extends Event> T await(Class<T> kind) throws Exception {
        vm.resume();
        while (true) {
            EventSet events = vm.eventQueue().remove();
            for (Event event : events) {
                if (kind.isInstance(event)) return kind.cast(event);
            }
            events.resume();
        }
    }

    static int depthOf(ThreadReference thread, String method) throws Exception {
        int depth = 0;
        while (!thread.frame(depth).location().method().name().equals(method)) depth++;
        return depth;
    }

    static String show(Value value) {
        if (value instanceof ArrayReference array) return array.getValues().toString();
        if (value instanceof ObjectReference object && object.referenceType().name().endsWith("Pair")) {
            return object.referenceType().fields().stream().map(object::getValue).toList().toString();
        }
        return String.valueOf(value);
    }

    static void showLocals(StackFrame frame) throws Exception {
        List<String> shown = new ArrayList<>();
        for (LocalVariable variable : frame.visibleVariables()) shown.add(variable.name() + "=" + show(frame.getValue(variable)));
        System.out.println(frame.location().method().name() + ":" + frame.location().lineNumber() + " " + shown);
    }

    static void stepOut(ThreadReference thread, String method) throws Exception {
        while (depthOf(thread, method) > 0) {
            StepRequest step = vm.eventRequestManager().createStepRequest(thread, StepRequest.STEP_LINE, StepRequest.STEP_OUT);
            step.enable();
            await(StepEvent.class);
            vm.eventRequestManager().deleteEventRequest(step);
        }
    }

    public static void main(String[] args) throws Exception {
        var connector = Bootstrap.virtualMachineManager().defaultConnector();
        var arguments = connector.defaultArguments();
        arguments.get("main").setValue(Program.class.getName());
        List<String> own = ManagementFactory.getRuntimeMXBean().getInputArguments();
        arguments.get("options").setValue(String.join(" ", own) + " -cp " + System.getProperty("java.class.path"));
        vm = connector.launch(arguments);
        vm.eventQueue().remove();
        EventRequestManager requests = vm.eventRequestManager();
        ClassPrepareRequest prepare = requests.createClassPrepareRequest();
        prepare.addClassFilter(Program.class.getName());
        prepare.enable();
        ReferenceType program = await(ClassPrepareEvent.class).referenceType();
        requests.createBreakpointRequest(program.methodsByName("rare").get(0).location()).enable();

        ThreadReference thread = await(BreakpointEvent.class).thread();
        StackFrame outer = thread.frame(depthOf(thread, "outer"));
        showLocals(thread.frame(depthOf(thread, "inner")));
        showLocals(outer);
        System.out.println(thread.ownedMonitors().size() + " monitor");
        ((ArrayReference) outer.getValue(outer.visibleVariableByName("cells"))).setValue(1, vm.mirrorOf(1000));
        StackFrame inner = thread.frame(depthOf(thread, "inner"));
        inner.setValue(inner.visibleVariableByName("scale"), vm.mirrorOf(100.0));
        showLocals(inner);

        await(BreakpointEvent.class);
        stepOut(thread, "outer");
        showLocals(thread.frame(0));

        await(BreakpointEvent.class);
        stepOut(thread, "inner");
        thread.popFrames(thread.frame(0));
        showLocals(thread.frame(0));
        await(BreakpointEvent.class);

        await(BreakpointEvent.class);
        stepOut(thread, "inner");
        thread.forceEarlyReturn(vm.mirrorOf(-7));

        ExceptionRequest thrown = requests.createExceptionRequest(null, true, true);
        thrown.addClassFilter(Program.class.getName());
        thrown.enable();
        ExceptionEvent event = await(ExceptionEvent.class);
        showLocals(thread.frame(0));
        System.out.println(event.exception().referenceType().name() + " to line " + event.catchLocation().lineNumber());
        await(VMDeathEvent.class);
        vm.process().getInputStream().transferTo(System.out);
        vm.process().getErrorStream().transferTo(System.out);
    }
}
