// The Kotlin compiler builds a generated project again and again in one process, as a build daemon does.
// options: -Xmx1g
// libraries: org.jetbrains.kotlin:kotlin-compiler-embeddable:2.2.20
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import org.jetbrains.kotlin.cli.jvm.K2JVMCompiler;

/** The optional argument is the number of builds. */
public class KotlinBuild {
    static final String MODULE = """
        package shop.m%1$d

        data class Item(val name: String, val price: Long, val tags: Set<String> = emptySet())

        sealed interface Event {
            data class Added(val item: Item, val count: Int) : Event
            data class Removed(val name: String) : Event
            object Cleared : Event
        }

        enum class Tier(val discount: Int) { BASIC(0), SILVER(%2$d), GOLD(%2$d * 2) }

        inline fun <T, K> Iterable<T>.totalBy(key: (T) -> K, amount: (T) -> Long): Map<K, Long> =
            groupBy(key).mapValues { (_, group) -> group.sumOf(amount) }

        class Basket(private val tier: Tier) {
            private val counts = mutableMapOf<Item, Int>()
            val label by lazy { "basket %1$d of ${tier.name.lowercase()}" }

            fun handle(event: Event) = apply {
                when (event) {
                    is Event.Added -> counts[event.item] = (counts[event.item] ?: 0) + event.count
                    is Event.Removed -> counts.keys.removeAll { it.name == event.name }
                    Event.Cleared -> counts.clear()
                }
            }

            fun totals() = counts.entries.totalBy({ it.key.tags.firstOrNull() }) { it.key.price * it.value }

            fun receipt(): Sequence<String> = sequence {
                for ((item, count) in counts.toList().sortedBy { it.first.price }) yield("$count x ${item.name}")
                yieldAll(totals().filterKeys { it != null }.map { "${it.key}: ${it.value * (100 - tier.discount) / 100}" })
            }
        }

        fun total(depth: Int): Int {
            val basket = (1..%2$d).map { Event.Added(Item("item$it", it * 3L), it) }.fold(Basket(Tier.GOLD), Basket::handle)
            return basket.receipt().count() + if (depth > 0) shop.m%3$d.total(depth - 1) else 0
        }
        """;

    public static void main(String[] args) throws Exception {
        int rounds = args.length > 0 ? Integer.parseInt(args[0]) : 2;
        Path sources = Files.createDirectories(Path.of("src"));
        String library = Path.of(kotlin.Unit.class.getProtectionDomain().getCodeSource().getLocation().toURI()).toString();
        Random random = new Random(1);
        for (int round = 0; round < rounds; round++) {
            for (int module = 0; module < 20; module++) {
                String text = MODULE.formatted(module, 1 + random.nextInt(40), random.nextInt(module + 1));
                Files.writeString(sources.resolve("Module" + module + ".kt"), text);
            }
            Path output = Path.of("out" + round);
            Object status = new K2JVMCompiler().exec(System.err,
                "-no-stdlib", "-no-reflect", "-nowarn", "-cp", library, "-d", output.toString(), sources.toString());
            CRC32 checksum = new CRC32();
            try (Stream<Path> files = Files.walk(output)) {
                List<Path> classes = files.filter(file -> file.toString().endsWith(".class")).sorted().toList();
                for (Path file : classes) checksum.update(Files.readAllBytes(file));
                System.out.println("build " + round + ": " + status + ", " + classes.size() + " classes, " + checksum.getValue());
            }
        }
    }
}
