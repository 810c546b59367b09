import java.util.ArrayDeque;

/** Keeps 10 MB a second for SECONDS, and lets go of the oldest once it holds MOST_MB. */
public class Keeper {
    static class Order {
        long a, b, c, d, e, f, g, h, i, j, k;
    }

    public static void main(String[] arguments) throws Exception {
        long seconds = Long.parseLong(arguments[0]), most = Long.parseLong(arguments[1]) * 10_000;
        ArrayDeque<Order> kept = new ArrayDeque<>();
        long start = System.nanoTime(), made = 0;
        for (long age = 0; age < seconds * 1_000_000_000; age = System.nanoTime() - start) {
            for (; made < age / 10_000; made++) {
                kept.add(new Order());
                if (kept.size() > most)
                    kept.remove();
            }
            Thread.sleep(20);
        }
    }
}
