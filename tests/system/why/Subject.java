import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Keeps listeners, and makes many more replies that it drops. */
public class Subject {
    static class BusyReply {
        byte[] body = new byte[8000];
    }

    static class StaleListener {
        byte[] state = Arrays.copyOf("PASSWORD".getBytes(), 1000);
    }

    static final List<StaleListener> kept = new ArrayList<>();
    static volatile BusyReply reply;

    public static void main(String[] arguments) throws InterruptedException {
        System.gc();
        System.out.println("ready");
        while (kept.size() < 40000) {
            for (int i = 0; i < 10; i++)
                reply = new BusyReply();
            kept.add(new StaleListener());
            Thread.sleep(10);
        }
    }
}
