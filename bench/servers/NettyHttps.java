// A Netty service prices JSON orders with Jackson over TLS 1.3 for eight clients on loopback.
// options: -Xmx1g
// libraries: io.netty:netty-codec-http:4.1.127.Final com.fasterxml.jackson.core:jackson-databind:2.19.2
import com.fasterxml.jackson.databind.ObjectMapper;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBufInputStream;
import io.netty.buffer.Unpooled;
import io.netty.channel.*;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.*;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.io.File;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** The optional argument is the number of rounds. */
public class NettyHttps {
    public record Line(String product, String description, int quantity, long cents) {}
    public record Order(long id, String customer, List<Line> lines) {}
    public record Invoice(long order, long total, List<Line> lines) {}

    static final ObjectMapper JSON = new ObjectMapper();
    static final String PASSWORD = "throwaway";

    public static void main(String[] args) throws Exception {
        int rounds = args.length > 0 ? Integer.parseInt(args[0]) : 8;
        KeyStore keys = makeKey();
        EventLoopGroup loops = new NioEventLoopGroup(2);
        URI uri = URI.create("https://127.0.0.1:" + serve(loops, keys) + "/invoices");
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(keys);
        SSLContext tls = SSLContext.getInstance("TLSv1.3");
        tls.init(null, trust.getTrustManagers(), null);
        HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).sslContext(tls).build();
        ExecutorService users = Executors.newFixedThreadPool(8);
        for (int round = 0; round < rounds; round++) {
            List<Callable<Long>> sessions = new ArrayList<>();
            for (int user = 0; user < 8; user++) {
                Random random = new Random(round * 8 + user);
                sessions.add(() -> shop(client, uri, random));
            }
            long checksum = 0;
            for (var session : users.invokeAll(sessions)) checksum = checksum * 31 + session.get();
            System.out.println("round " + round + ": " + checksum);
        }
        System.exit(0);
    }

    static long shop(HttpClient client, URI uri, Random random) throws Exception {
        long checksum = 0;
        for (int i = 0; i < 600; i++) {
            List<Line> lines = new ArrayList<>();
            for (int n = 5 + random.nextInt(50); n > 0; n--) {
                int product = random.nextInt(10_000);
                lines.add(new Line("P-" + product, "Article " + product + " in size " + n, 1 + random.nextInt(5), product * 7L));
            }
            byte[] body = JSON.writeValueAsBytes(new Order(random.nextLong(), "customer-" + i, lines));
            var request = java.net.http.HttpRequest.newBuilder(uri).POST(BodyPublishers.ofByteArray(body)).build();
            Invoice invoice = JSON.readValue(client.send(request, BodyHandlers.ofByteArray()).body(), Invoice.class);
            checksum = checksum * 31 + invoice.order() + invoice.total() + invoice.lines().get(0).description().hashCode();
        }
        return checksum;
    }

    static class Pricing extends SimpleChannelInboundHandler<FullHttpRequest> {
        @Override
        protected void channelRead0(ChannelHandlerContext context, FullHttpRequest request) throws Exception {
            Order order = JSON.readValue((InputStream) new ByteBufInputStream(request.content()), Order.class);
            long total = order.lines().stream().mapToLong(line -> line.quantity() * line.cents()).sum();
            byte[] body = JSON.writeValueAsBytes(new Invoice(order.id(), total, order.lines()));
            var response = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK, Unpooled.wrappedBuffer(body));
            response.headers().set(HttpHeaderNames.CONTENT_TYPE, "application/json").setInt(HttpHeaderNames.CONTENT_LENGTH, body.length);
            context.writeAndFlush(response);
        }
    }

    static int serve(EventLoopGroup loops, KeyStore keys) throws Exception {
        KeyManagerFactory managers = KeyManagerFactory.getInstance("PKIX");
        managers.init(keys, PASSWORD.toCharArray());
        SslContext tls = SslContextBuilder.forServer(managers).build();
        Channel listener = new ServerBootstrap().group(loops).channel(NioServerSocketChannel.class)
            .childHandler(new ChannelInitializer<>() {
                @Override
                protected void initChannel(Channel channel) {
                    channel.pipeline().addLast(tls.newHandler(channel.alloc()), new HttpServerCodec(),
                        new HttpObjectAggregator(1 << 20), new Pricing());
                }
            }).bind("127.0.0.1", 0).sync().channel();
        return ((InetSocketAddress) listener.localAddress()).getPort();
    }

    static KeyStore makeKey() throws Exception {
        new ProcessBuilder(System.getProperty("java.home") + "/bin/keytool", "-J-XX:TieredStopAtLevel=1", "-genkeypair",
            "-keyalg", "EC", "-dname", "CN=localhost", "-ext", "san=ip:127.0.0.1", "-keystore", "keys.p12", "-storepass", PASSWORD)
            .start().waitFor();
        return KeyStore.getInstance(new File("keys.p12"), PASSWORD.toCharArray());
    }
}
