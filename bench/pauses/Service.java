import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;

/**
 * java Service MINUTES COMMAND...: starts a Netty service with 2 GB of baskets on the VM of that command, and sends it
 * 2,000 requests a second on loopback. Each replaces a basket and is answered from the one that it replaces. Latency counts
 * from when a request was due, so a stall is charged to all that it delays.
 */
public class Service {
    static final int BASKETS = 160_000, LINES = 100, CLIENTS = 4, PER_MINUTE = 30_000;

    record Line(String article, long price, int[] quantities) {}

    static List<Line> basket(int id, int version) {
        List<Line> lines = new ArrayList<>();
        for (int n = 0; n < LINES; n++) {
            lines.add(new Line("article " + (id + n), price(id, version, n), new int[2 + (id + n + version) % 9]));
        }
        return lines;
    }

    static long price(int id, int version, int line) {
        return (id * 31L + version * 17L + line) % 1000;
    }

    static void serve() throws InterruptedException {
        Map<Integer, List<Line>> baskets = new ConcurrentHashMap<>();
        for (int id = 0; id < BASKETS; id++) {
            baskets.put(id, basket(id, 0));
        }
        class Handler extends SimpleChannelInboundHandler<FullHttpRequest> {
            @Override
            protected void channelRead0(ChannelHandlerContext context, FullHttpRequest request) {
                int[] path = Arrays.stream(request.uri().substring(1).split("/")).mapToInt(Integer::parseInt).toArray();
                List<Line> old = baskets.put(path[0], basket(path[0], path[1]));
                String bill = old.stream().map(line -> line.article + "=" + line.price).collect(Collectors.joining(","));
                byte[] body = (old.stream().mapToLong(Line::price).sum() + " " + bill + "\n").getBytes(StandardCharsets.UTF_8);
                var response = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK, Unpooled.wrappedBuffer(body));
                HttpUtil.setContentLength(response, body.length);
                context.writeAndFlush(response);
            }
        }
        var pipeline = new ChannelInitializer<Channel>() {
            @Override
            protected void initChannel(Channel channel) {
                channel.pipeline().addLast(new HttpServerCodec(), new HttpObjectAggregator(1 << 16), new Handler());
            }
        };
        Channel server = new ServerBootstrap().group(new NioEventLoopGroup(2)).channel(NioServerSocketChannel.class)
                .childHandler(pipeline).bind(InetAddress.getLoopbackAddress(), 0).sync().channel();
        System.out.println(((InetSocketAddress) server.localAddress()).getPort());
    }

    /** Has the baskets whose numbers leave {@code nth}. */
    static void request(int port, int nth, long start, long[] latencies) throws IOException {
        int[] versions = new int[BASKETS];
        SplittableRandom random = new SplittableRandom(nth);
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.setTcpNoDelay(true);
            var in = new BufferedReader(new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
            for (int n = 0; n < latencies.length; n++) {
                long due = start + (n * (long) CLIENTS + nth) * (60_000_000_000L / PER_MINUTE / CLIENTS), total = 0;
                while (System.nanoTime() < due) {
                    LockSupport.parkNanos(due - System.nanoTime());
                }
                int id = random.nextInt(BASKETS / CLIENTS) * CLIENTS + nth, version = versions[id]++;
                socket.getOutputStream().write(("PUT /" + id + "/" + (version + 1) + " HTTP/1.1\r\n\r\n").getBytes(StandardCharsets.UTF_8));
                for (String header = in.readLine(); !header.isEmpty(); ) {
                    header = in.readLine();
                }
                String body = in.readLine();
                latencies[n] = System.nanoTime() - due;
                for (int line = 0; line < LINES; line++) {
                    total += price(id, version, line);
                }
                if (!body.startsWith(total + " article " + id + "=") || !body.endsWith((id + LINES - 1) + "=" + price(id, version, LINES - 1))) {
                    throw new IllegalStateException("a wrong answer for basket " + id + ": " + body);
                }
            }
        }
    }

    static String percentiles(long[][] latencies, int fromMinute, int toMinute) {
        long[] sorted = Arrays.stream(latencies).flatMapToLong(all -> Arrays.stream(all, fromMinute * PER_MINUTE, toMinute * PER_MINUTE)).sorted().toArray();
        return Arrays.stream(new double[] {50, 99, 99.9, 100})
                .mapToObj(share -> String.format("%s%% %.1f ms", share, sorted[(int) ((sorted.length - 1) * share / 100)] / 1e6))
                .collect(Collectors.joining(", "));
    }

    public static void main(String[] args) throws Exception {
        if (args.length == 0) {
            serve();
            return;
        }
        int minutes = Integer.parseInt(args[0]);
        List<String> command = new ArrayList<>(List.of(args).subList(1, args.length));
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), "Service"));
        Process service = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
        Runtime.getRuntime().addShutdownHook(new Thread(service::destroy));
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            System.exit(1);
        });
        int port = Integer.parseInt(service.inputReader().readLine());
        long[][] latencies = new long[CLIENTS][minutes * PER_MINUTE];
        long start = System.nanoTime();
        List<Thread> clients = new ArrayList<>();
        for (int n = 0; n < CLIENTS; n++) {
            int nth = n;
            clients.add(new Thread(() -> {
                try {
                    request(port, nth, start, latencies[nth]);
                } catch (IOException e) {
                    throw new java.io.UncheckedIOException(e);
                }
            }));
        }
        clients.forEach(Thread::start);
        List<String> resident = new ArrayList<>();
        for (int minute = 1; minute <= minutes; minute++) {
            Thread.sleep(Math.max(0, (start - System.nanoTime()) / 1_000_000 + minute * 60_000L));
            resident.addAll(Files.readAllLines(Path.of("/proc/" + service.pid() + "/status")).stream().filter(line -> line.startsWith("VmRSS")).toList());
        }
        for (Thread client : clients) {
            client.join();
        }
        for (int minute = 0; minute < minutes; minute++) {
            System.out.println("minute " + (minute + 1) + ": " + percentiles(latencies, minute, minute + 1) + "; " + resident.get(minute));
        }
        System.out.println("after the first: " + percentiles(latencies, Math.min(1, minutes - 1), minutes));
        System.exit(0);
    }
}
