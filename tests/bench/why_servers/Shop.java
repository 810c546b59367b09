import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.handler.AbstractHandler;

/** A Jetty application: Shop PORT [leak]. With "leak", it never forgets a basket. */
public class Shop extends AbstractHandler {
    static class Basket {
        final List<String> notes = new ArrayList<>();
    }

    final Map<String, Basket> baskets = new ConcurrentHashMap<>();
    boolean leaks;

    @Override
    public void handle(String path, Request base, HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        String id = UUID.randomUUID().toString();
        baskets.computeIfAbsent(id, key -> new Basket()).notes.add(id.repeat(10));
        for (int item = 0; item < 200; item++)
            response.getWriter().println(String.format("item %d of %s", item, id));
        if (!leaks)
            baskets.remove(id);
        base.setHandled(true);
    }

    public static void main(String[] arguments) throws Exception {
        Shop shop = new Shop();
        shop.leaks = arguments.length > 1;
        Server server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
        server.setHandler(shop);
        server.start();
    }
}
