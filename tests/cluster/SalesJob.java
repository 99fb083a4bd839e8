// Joins, aggregates and ranks generated sales on a Spark cluster, and says when half of the first shuffle is written.
// libraries: org.apache.spark:spark-sql_2.13:4.0.2
// javac: -Xlint:-path,-classfile
import java.nio.file.Path;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.*;
import org.apache.spark.sql.*;

public class SalesJob {
    static final int PARTITIONS = 24;

    public static void main(String[] args) throws Exception {
        SparkSession spark = SparkSession.builder().master(args[0]).appName("sales")
                .config("spark.ui.enabled", "false").config("spark.log.level", "WARN")
                .config("spark.executor.memory", "1g").config("spark.executor.extraClassPath", Path.of("classes").toAbsolutePath().toString())
                .config("spark.sql.shuffle.partitions", 8).config("spark.shuffle.io.maxRetries", 1).config("spark.shuffle.io.retryWait", "1s")
                .getOrCreate();
        JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
        Set<String> executors = new TreeSet<>();
        while (executors.size() < 2) {
            executors.addAll(context.parallelize(List.of(1, 2, 3, 4), 4)
                    .map(task -> SparkEnv.get().executorId() + " " + System.getProperty("java.vm.name")).collect());
        }
        System.err.println("executors on Peaberry: " + executors.stream().filter(it -> it.contains("Peaberry")).count() + " of 2");

        AtomicInteger tasks = new AtomicInteger(), lost = new AtomicInteger();
        CountDownLatch loss = new CountDownLatch(1);
        spark.sparkContext().addSparkListener(new SparkListener() {
            @Override
            public void onTaskEnd(SparkListenerTaskEnd end) {
                if (end.taskType().equals("ShuffleMapTask") && tasks.incrementAndGet() == PARTITIONS / 2) System.out.println("halfway");
            }

            @Override
            public void onExecutorRemoved(SparkListenerExecutorRemoved removed) {
                lost.incrementAndGet();
                loss.countDown();
            }
        });
        spark.range(0, 12_000_000, 1, PARTITIONS)
                .selectExpr("pmod(hash(id), 200000) as customer", "pmod(hash(id, 1), 500) as product", "pmod(hash(id, 2), 9000) + 100 as cents")
                .createOrReplaceTempView("sales");
        spark.range(500).selectExpr("id as product", "concat('family ', id % 12) as family").createOrReplaceTempView("products");
        List<Row> rows = spark.sql("""
                with totals as (select family, customer, sum(cents) as cents, count(*) as orders from sales join products using (product)
                                group by family, customer),
                     ranked as (select *, row_number() over (partition by family order by cents desc, customer) as place from totals)
                select family, count(*), sum(orders), sum(cents), bit_xor(xxhash64(customer, place)), min_by(customer, place)
                from ranked group by family order by family""").collectAsList();
        rows.forEach(System.out::println);
        loss.await();
        System.out.println("lost executors: " + lost);
        spark.stop();
    }
}
