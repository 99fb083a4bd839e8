// A jdb session stops, inspects and steps a virtual thread across a change of carrier.
// jdk: 21
// javac: -g
// modes: default batch
import java.io.PrintStream;
import java.io.Reader;
import java.nio.file.Path;
import java.util.regex.Pattern;

public class DebuggedVirtualThread {
    static class Program {
        static void work(int size) throws InterruptedException {
            int doubled = size * 2;
            Thread.sleep(20);
            System.out.println("result " + doubled + " " + Thread.currentThread().isVirtual());
        }

        public static void main(String[] args) throws Exception {
            Thread.ofVirtual().name("worker").start(() -> {
                try {
                    work(21);
                } catch (InterruptedException unexpected) {
                    throw new AssertionError(unexpected);
                }
            }).join();
        }
    }

    static Reader replies;
    static PrintStream commands;

    /** Gives the command, and shows the first group of what the reply has to match. */
    static void ask(String command, String expected) throws Exception {
        commands.println(command);
        commands.flush();
        var reply = new StringBuilder();
        var matcher = Pattern.compile(expected, Pattern.DOTALL).matcher(reply);
        while (!matcher.reset().find()) {
            int next = replies.read();
            if (next < 0) throw new AssertionError(command + " gave " + reply);
            reply.append((char) next);
        }
        System.out.println(command + " => " + matcher.group(1));
    }

    public static void main(String[] args) throws Exception {
        String jdb = Path.of(System.getProperty("java.home"), "bin", "jdb").toString(), program = Program.class.getName();
        Process process = new ProcessBuilder(jdb, "-classpath", System.getProperty("java.class.path"), program).redirectErrorStream(true).start();
        replies = process.inputReader();
        commands = new PrintStream(process.getOutputStream());
        String stop = "(\"thread=worker\"[^\n]*bci=\\d+)\\s.*worker\\[1\\] ";
        ask("stop in " + program + ".work", "(Deferring)");
        ask("run", stop);
        ask("where", "(\\[1\\] \\S+ \\S+).*VirtualThread.run.*worker\\[1\\] ");
        ask("next", stop);
        ask("next", stop);
        ask("locals", "(doubled = \\d+)\\s");
        ask("set doubled = doubled + size", "( = \\d+)\\s");
        ask("print java.lang.Thread.currentThread().isVirtual()", "( = \\w+)\\s");
        ask("cont", "(result \\d+ \\w+)\\s");
        process.getInputStream().readAllBytes();
    }
}
