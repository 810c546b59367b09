import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/** Keeps as many MiB as it is told, and leaves the young generation part full of garbage. */
public class Garbage {
    static final List<byte[]> kept = new ArrayList<>();
    static volatile Object dropped;

    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(c -> c.getCollectionCount()).sum();
    }

    /** False if a collector ran meanwhile: a concurrent one takes what is allocated beside it for live. */
    static boolean leaveGarbage() throws Exception {
        System.gc();
        long before = collections();
        for (int i = 0; i < 2560; i++)
            dropped = new byte[4096];
        Thread.sleep(500);
        return collections() == before;
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < Integer.parseInt(arguments[0]) * 256; i++)
            kept.add(new byte[4096]);
        for (int tries = 0; tries < 10 && !leaveGarbage(); tries++)
            continue;
        System.out.println();
        System.in.read();
    }
}
