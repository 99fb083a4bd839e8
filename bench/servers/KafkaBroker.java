// A Kafka broker, a producer and a consumer in one process pass records over loopback.
// options: -Xmx1g
// libraries: org.apache.kafka:kafka_2.13:4.1.0 org.apache.kafka:kafka-metadata:4.1.0 org.apache.kafka:kafka-server:4.1.0 org.apache.kafka:kafka-server-common:4.1.0
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import java.util.concurrent.FutureTask;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.metadata.storage.Formatter;

/** The optional argument is the number of rounds. */
public class KafkaBroker {
    static final int RECORDS = 300_000;

    public static void main(String[] args) throws Exception {
        int rounds = args.length > 0 ? Integer.parseInt(args[0]) : 8;
        String address = "127.0.0.1:" + freePort();
        KafkaRaftServer broker = startBroker(address, "127.0.0.1:" + freePort());
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", address))) {
            admin.createTopics(List.of(new NewTopic("events", 6, (short) 1))).all().get();
        }
        Map<String, Object> producing = Map.of("bootstrap.servers", address, "acks", "all");
        Map<String, Object> consuming = Map.of("bootstrap.servers", address, "group.id", "readers", "auto.offset.reset", "earliest");
        try (var producer = new KafkaProducer<>(producing, new StringSerializer(), new ByteArraySerializer());
             var consumer = new KafkaConsumer<>(consuming, new StringDeserializer(), new ByteArrayDeserializer())) {
            consumer.subscribe(List.of("events"));
            Random random = new Random(1);
            for (int round = 0; round < rounds; round++) {
                FutureTask<Long> reader = new FutureTask<>(() -> consume(consumer));
                new Thread(reader).start();
                for (int i = 0; i < RECORDS; i++) {
                    String event = "{\"sequence\":" + i + ",\"page\":\"/shop/item/" + random.nextInt(100_000)
                        + "\",\"session\":\"" + Long.toHexString(random.nextLong()) + "\"}";
                    producer.send(new ProducerRecord<>("events", "user-" + random.nextInt(5000), event.getBytes(StandardCharsets.UTF_8)));
                }
                producer.flush();
                System.out.println("round " + round + ": " + reader.get());
            }
        }
        broker.shutdown();
        broker.awaitShutdown();
    }

    static long consume(KafkaConsumer<String, byte[]> consumer) {
        long checksum = 0;
        for (int seen = 0; seen < RECORDS; ) {
            for (var record : consumer.poll(Duration.ofMillis(200))) {
                checksum += (record.offset() + record.partition()) * (record.key().hashCode() ^ Arrays.hashCode(record.value()));
                seen++;
            }
        }
        consumer.commitSync();
        return checksum;
    }

    static KafkaRaftServer startBroker(String address, String controller) throws Exception {
        String directory = Path.of("log").toAbsolutePath().toString();
        new Formatter().setPrintStream(System.err).setNodeId(1).setClusterId("AAAAAAAAAAAAAAAAAAAQAA")
            .setControllerListenerName("CONTROLLER").addDirectory(directory).setMetadataLogDirectory(directory).run();
        Properties config = new Properties();
        config.put("process.roles", "broker,controller");
        config.put("node.id", "1");
        config.put("log.dirs", directory);
        config.put("listeners", "PLAINTEXT://" + address + ",CONTROLLER://" + controller);
        config.put("controller.listener.names", "CONTROLLER");
        config.put("controller.quorum.voters", "1@" + controller);
        config.put("offsets.topic.replication.factor", "1");
        config.put("offsets.topic.num.partitions", "2");
        config.put("group.initial.rebalance.delay.ms", "0");
        config.put("log.cleaner.dedupe.buffer.size", "4194304");
        KafkaRaftServer broker = new KafkaRaftServer(KafkaConfig.fromProps(config, false), Time.SYSTEM);
        broker.startup();
        return broker;
    }

    static int freePort() throws Exception {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
            return socket.getLocalPort();
        }
    }
}
