// Stresses starting, parking and ending virtual threads: gives each request a thread that waits for another.
// jdk: 21
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.*;
import java.util.function.LongSupplier;

public final class TaskPerRequest implements LongSupplier {
    private final long seed;

    public TaskPerRequest(long seed) {
        this.seed = seed;
    }

    @Override
    public long getAsLong() {
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Future<Long>> replies = new ArrayList<>();
            for (int i = 0; i < 3000; i++) {
                long request = seed + i;
                replies.add(threads.submit(() -> threads.submit(() -> request * 7).get() ^ request));
            }
            long checksum = 0;
            for (Future<Long> reply : replies) checksum = checksum * 31 + reply.get();
            return checksum;
        } catch (InterruptedException | ExecutionException e) {
            throw new AssertionError(e);
        }
    }
}
