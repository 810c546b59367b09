import java.util.ArrayList;
import java.util.List;

/** Keeps as many MiB as it is told, and leaves the young generation part full of garbage. */
public class Garbage {
    static final List<byte[]> kept = new ArrayList<>();
    static volatile Object dropped;

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < Integer.parseInt(arguments[0]) * 256; i++)
            kept.add(new byte[4096]);
        System.gc();
        for (int i = 0; i < 2560; i++)
            dropped = new byte[4096];
        System.out.println();
        System.in.read();
    }
}
