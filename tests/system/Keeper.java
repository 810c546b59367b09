import java.lang.management.ManagementFactory;
import java.util.ArrayDeque;

/** Keeps 2 MB a second, and lets go of the oldest once it holds MOST_MB. It ends after 16 full collections. */
public class Keeper {
    static class Order {
        long a, b, c, d, e, f, g, h, i, j, k;
    }

    public static void main(String[] arguments) throws Exception {
        long most = Long.parseLong(arguments[0]) * 10_000;
        var full = ManagementFactory.getGarbageCollectorMXBeans().stream()
            .filter(collector -> collector.getName().equals("MarkSweepCompact")).findAny().get();
        ArrayDeque<Order> kept = new ArrayDeque<>();
        long start = System.nanoTime(), made = 0;
        for (long age = 0; full.getCollectionCount() < 16; age = System.nanoTime() - start) {
            for (; made < age / 50_000; made++) {
                kept.add(new Order());
                if (kept.size() > most)
                    kept.remove();
            }
            Thread.sleep(20);
        }
    }
}
