import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.File;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import org.apache.iceberg.Files;
import org.apache.iceberg.aws.s3.S3FileIO;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.RESTSerializers;
import org.apache.iceberg.rest.requests.CreateNamespaceRequest;
import org.apache.iceberg.rest.requests.CreateTableRequest;
import org.apache.iceberg.rest.requests.RegisterTableRequest;
import org.apache.iceberg.rest.requests.RenameTableRequest;
import org.apache.iceberg.rest.requests.UpdateTableRequest;
import org.apache.iceberg.shaded.com.fasterxml.jackson.annotation.JsonAutoDetect.Visibility;
import org.apache.iceberg.shaded.com.fasterxml.jackson.annotation.PropertyAccessor;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.PropertyNamingStrategies;

/**
 * Routes the REST protocol to Apache Iceberg's own handlers and JDBC catalog. PUT /v1/PREFIX makes
 * an empty catalog with the properties in the body. Arguments: PORT OWNER.
 */
public class CatalogServer {
    static final ObjectMapper JSON = new ObjectMapper();
    static final Map<String, JdbcCatalog> CATALOGS = new ConcurrentHashMap<>();
    static final Map<String, Integer> CODES = Map.of(
        "NoSuchTableException", 404,
        "NoSuchNamespaceException", 404,
        "AlreadyExistsException", 409,
        "CommitFailedException", 409,
        "IllegalArgumentException", 400,
        "ValidationException", 400);

    public static void main(String[] arguments) throws IOException {
        ProcessHandle.of(Long.parseLong(arguments[1])).orElseThrow().onExit()
            .thenRun(() -> Runtime.getRuntime().halt(0));
        JSON.setVisibility(PropertyAccessor.FIELD, Visibility.ANY);
        JSON.setPropertyNamingStrategy(new PropertyNamingStrategies.KebabCaseStrategy());
        RESTSerializers.registerAll(JSON);
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        HttpServer server = HttpServer.create(address, 0);
        server.setExecutor(Executors.newCachedThreadPool());
        server.createContext("/v1/", CatalogServer::serve);
        server.start();
    }

    static void serve(HttpExchange exchange) throws IOException {
        int code = 200;
        Object answer;
        try {
            String[] path = exchange.getRequestURI().getRawPath().substring("/v1/".length()).split("/");
            answer = route(exchange.getRequestMethod(), path, exchange.getRequestBody().readAllBytes());
        } catch (Throwable failure) {
            String type = failure.getClass().getSimpleName();
            code = CODES.getOrDefault(type, 500);
            if (code == 500)
                failure.printStackTrace();
            answer = Map.of("error", Map.of("message", "" + failure.getMessage(), "type", type, "code", code));
        }
        byte[] body = JSON.writeValueAsBytes(answer);
        exchange.sendResponseHeaders(code, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }

    /** The path is PREFIX/namespaces/NAMESPACE/tables/TABLE, or a start of that. */
    static Object route(String method, String[] path, byte[] body) throws IOException {
        JdbcCatalog catalog = CATALOGS.get(path[0]);
        Namespace namespace = path.length > 2 ? Namespace.of(decode(path[2]).split("\u001f")) : null;
        TableIdentifier table = path.length > 4 ? TableIdentifier.of(namespace, decode(path[4])) : null;
        switch (method + " " + path.length) {
        case "PUT 1":
            CATALOGS.put(path[0], newCatalog(path[0], JSON.readerForMapOf(String.class).readValue(body)));
            return Map.of();
        case "GET 2":
            return CatalogHandlers.listNamespaces(catalog, Namespace.empty());
        case "POST 2":
            return CatalogHandlers.createNamespace(catalog, JSON.readValue(body, CreateNamespaceRequest.class));
        case "GET 3":
            return CatalogHandlers.loadNamespace(catalog, namespace);
        case "POST 3": // PREFIX/tables/rename
            CatalogHandlers.renameTable(catalog, JSON.readValue(body, RenameTableRequest.class));
            return Map.of();
        case "GET 4":
            return CatalogHandlers.listTables(catalog, namespace);
        case "POST 4":
            if (path[3].equals("register"))
                return CatalogHandlers.registerTable(catalog, namespace, JSON.readValue(body, RegisterTableRequest.class));
            return CatalogHandlers.createTable(catalog, namespace, JSON.readValue(body, CreateTableRequest.class));
        case "GET 5":
            return CatalogHandlers.loadTable(catalog, table);
        case "POST 5":
            return CatalogHandlers.updateTable(catalog, table, JSON.readValue(body, UpdateTableRequest.class));
        case "DELETE 5":
            CatalogHandlers.dropTable(catalog, table);
            return Map.of();
        default:
            throw new IllegalArgumentException("no such route");
        }
    }

    static String decode(String step) {
        return URLDecoder.decode(step, StandardCharsets.UTF_8);
    }

    static JdbcCatalog newCatalog(String name, Map<String, String> given) {
        var properties = new HashMap<>(given);
        properties.putAll(Map.of("uri", "jdbc:sqlite::memory:", "clients", "1", "jdbc.strict-mode", "true"));
        FileIO io = given.get("warehouse").startsWith("s3:") ? new S3FileIO() : new LocalFiles();
        io.initialize(given);
        var catalog = new JdbcCatalog(unused -> io, null, true);
        catalog.initialize(name, properties);
        return catalog;
    }

    /** In place of Hadoop's, which starts a process for each file. */
    static class LocalFiles implements FileIO {
        public InputFile newInputFile(String path) {
            return Files.localInput(file(path));
        }

        public OutputFile newOutputFile(String path) {
            return Files.localOutput(file(path));
        }

        public void deleteFile(String path) {
            file(path).delete();
        }

        public Map<String, String> properties() {
            return Map.of();
        }

        static File file(String path) {
            return new File(path.replaceFirst("^file:", ""));
        }
    }
}
