// Writes records to three Kafka brokers, says when half are acknowledged, and then looks for every one of them.
// libraries: org.apache.kafka:kafka_2.13:4.1.0 org.apache.kafka:kafka-metadata:4.1.0 org.apache.kafka:kafka-server:4.1.0 org.apache.kafka:kafka-server-common:4.1.0
// javac: -Xlint:-path,-classfile
import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

public class LedgerClient {
    static final int RECORDS = 1_000_000, PARTITIONS = 6;

    static String entry(int number) {
        return ("account " + number % 9973 + " pays " + number * 31L % 10007 + "; ").repeat(6);
    }

    public static void main(String[] args) throws Exception {
        Map<String, Object> servers = Map.of("bootstrap.servers", args[0]);
        try (Admin admin = Admin.create(servers)) {
            while (admin.describeCluster().nodes().get().size() < 3) Thread.sleep(50);
            admin.createTopics(List.of(new NewTopic("ledger", PARTITIONS, (short) 3).configs(Map.of("min.insync.replicas", "2")))).all().get();
        }

        BitSet acknowledged = new BitSet(), found = new BitSet();
        int[] count = {0};
        Map<String, Object> durable = new HashMap<>(servers);
        durable.putAll(Map.of("acks", "all", "enable.idempotence", true, "batch.size", 65536, "buffer.memory", 8 << 20));
        try (Producer<Integer, String> producer = new KafkaProducer<>(durable, new IntegerSerializer(), new StringSerializer())) {
            for (int i = 0; i < RECORDS; i++) {
                int number = i;
                producer.send(new ProducerRecord<>("ledger", i % PARTITIONS, i, entry(i)), (written, failure) -> {
                    if (failure != null) return;
                    acknowledged.set(number);
                    if (++count[0] == RECORDS / 2) System.out.println("halfway");
                });
            }
        }
        System.out.println("acknowledged: " + acknowledged.cardinality());

        int disordered = 0;
        int[] last = new int[PARTITIONS];
        Arrays.fill(last, -1);
        try (Consumer<Integer, String> consumer = new KafkaConsumer<>(servers, new IntegerDeserializer(), new StringDeserializer())) {
            List<TopicPartition> partitions = new ArrayList<>();
            for (int i = 0; i < PARTITIONS; i++) partitions.add(new TopicPartition("ledger", i));
            consumer.assign(partitions);
            consumer.seekToBeginning(partitions);
            Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
            while (partitions.stream().anyMatch(it -> consumer.position(it) < ends.get(it))) {
                for (ConsumerRecord<Integer, String> record : consumer.poll(Duration.ofMillis(200))) {
                    if (record.value().equals(entry(record.key()))) found.set(record.key());
                    if (record.key() <= last[record.partition()]) disordered++;
                    last[record.partition()] = record.key();
                }
            }
            System.out.println("brokers left: " + consumer.partitionsFor("ledger").stream().mapToInt(it -> it.inSyncReplicas().length).max().getAsInt());
        }
        acknowledged.andNot(found);
        System.out.println("lost: " + acknowledged.cardinality() + ", repeated or out of order: " + disordered);
    }
}
