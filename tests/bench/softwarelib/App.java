// App PORT LEAK: answers requests with short-lived objects and a bounded cache, and keeps LEAK bytes of each.
import com.sun.net.httpserver.HttpServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;

public class App {
    static final byte[][] cache = new byte[500][];
    static final List<byte[]> kept = new ArrayList<>();
    static int requests;

    public static void main(String[] arguments) throws Exception {
        int port = Integer.parseInt(arguments[0]), leak = Integer.parseInt(arguments[1]);
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
        server.createContext("/", exchange -> {
            List<byte[]> garbage = new ArrayList<>();
            for (int i = 0; i < 400; i++)
                garbage.add(new byte[1000]);
            cache[requests++ % cache.length] = new byte[20 * garbage.get(0).length];
            for (int i = 0; i < leak; i += 1000)
                kept.add(new byte[1000]);
            exchange.sendResponseHeaders(204, -1);
            exchange.close();
        });
        server.start();
    }
}
