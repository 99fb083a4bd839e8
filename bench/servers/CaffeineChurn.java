// A Caffeine cache holds about 1 GB of small objects while two threads read it and replace its entries.
// options: -Xmx3g
// libraries: com.github.ben-manes.caffeine:caffeine:3.2.2
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;

/** The optional argument is the number of rounds. A value depends on its key alone, so eviction cannot change the result. */
public class CaffeineChurn {
    record Profile(long id, String name, List<String> tags, byte[] picture) {}

    static final int ENTRIES = 1_500_000;
    static final List<Long> pauses = Collections.synchronizedList(new ArrayList<>());

    public static void main(String[] args) throws Exception {
        int rounds = args.length > 0 ? Integer.parseInt(args[0]) : 4;
        LoadingCache<Long, Profile> cache = Caffeine.newBuilder().maximumSize(ENTRIES).executor(Runnable::run).build(CaffeineChurn::load);
        Thread watch = new Thread(CaffeineChurn::watchPauses);
        watch.setDaemon(true);
        watch.start();
        for (long key = 0; key < ENTRIES; key++) cache.get(key);
        for (int round = 0; round < rounds; round++) {
            int seed = round;
            FutureTask<Long> other = new FutureTask<>(() -> serve(cache, ~seed));
            new Thread(other).start();
            System.out.println("round " + round + ": " + serve(cache, seed) + " " + other.get());
        }
        List<Long> longest = new ArrayList<>(pauses);
        longest.sort(Collections.reverseOrder());
        System.err.println("pauses of 20 ms or more: " + longest.size() + ", in all " + longest.stream().mapToLong(p -> p).sum()
            + " ms, longest " + longest.subList(0, Math.min(8, longest.size())));
    }

    static long serve(LoadingCache<Long, Profile> cache, int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        long checksum = 0;
        for (int i = 0; i < 800_000; i++) {
            long key = random.nextLong(ENTRIES * 2L >> random.nextInt(4));
            if (i % 4 == 0) cache.put(key, load(key));
            Profile profile = cache.get(key);
            String reply = profile.name() + " " + String.join(",", profile.tags());
            checksum = checksum * 31 + reply.hashCode() + profile.picture().length;
        }
        return checksum;
    }

    static Profile load(long key) {
        List<String> tags = List.of("group-" + key % 97, "city-" + key % 1013, "plan-" + key % 5);
        return new Profile(key, "user-" + key, tags, new byte[200 + (int) (key % 256)]);
    }

    /** Notes how late a thread wakes that sleeps for a millisecond at a time. */
    static void watchPauses() {
        for (long before = System.nanoTime(); ; ) {
            LockSupport.parkNanos(1_000_000);
            long now = System.nanoTime();
            if (now - before >= 20_000_000) pauses.add((now - before) / 1_000_000);
            before = now;
        }
    }
}
