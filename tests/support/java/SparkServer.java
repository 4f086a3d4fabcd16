import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.temporal.Temporal;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.Executors;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericAppenderFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.spark.Spark3Util;
import org.apache.parquet.hadoop.ColumnIndexValidator;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.io.LocalInputFile;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import scala.jdk.javaapi.CollectionConverters;

/** Runs each POSTed SQL statement, and answers with its schema and rows. Arguments: PORT OWNER. */
public class SparkServer {
    static final ObjectMapper JSON = new ObjectMapper();

    public static void main(String[] arguments) throws IOException {
        ProcessHandle.of(Long.parseLong(arguments[1])).orElseThrow().onExit()
            .thenRun(() -> Runtime.getRuntime().halt(0));
        SparkSession spark = SparkSession.builder().getOrCreate();
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        HttpServer server = HttpServer.create(address, 0);
        server.setExecutor(Executors.newCachedThreadPool());
        server.createContext("/", exchange -> serve(exchange, body -> query(spark, body)));
        server.createContext("/equality-delete", exchange -> serve(exchange, body -> deleteEqual(spark, body)));
        server.createContext("/distinct-counts", exchange -> serve(exchange, body -> distinctCounts(spark, body)));
        server.createContext("/page-index", exchange -> serve(exchange, SparkServer::pageIndex));
        server.start();
    }

    interface Job {
        String run(String body) throws Exception;
    }

    static String query(SparkSession spark, String sql) throws IOException {
        SparkSession.setActiveSession(spark);
        Dataset<Row> result = spark.sql(sql);
        return "[" + result.schema().json() + "," + JSON.writeValueAsString(plain(result.collectAsList())) + "]";
    }

    /** What the cost-based planner knows of a query's columns, which no SQL shows. */
    static String distinctCounts(SparkSession shared, String sql) throws IOException {
        var spark = ((org.apache.spark.sql.classic.SparkSession) shared).cloneSession();
        SparkSession.setActiveSession(spark);
        spark.conf().set("spark.sql.cbo.enabled", true);
        var columns = spark.sql(sql).queryExecution().optimizedPlan().stats().attributeStats();
        var counts = JSON.createObjectNode();
        for (var column : CollectionConverters.asJavaCollection(columns))
            counts.put(column._1().name(), column._2().distinctCount().get().longValue());
        return JSON.writeValueAsString(counts);
    }

    /** The order of each ColumnIndex of a file, once Parquet's validator has compared them with the pages. */
    static String pageIndex(String path) throws IOException {
        var file = new LocalInputFile(Path.of(path));
        var violations = ColumnIndexValidator.checkContractViolations(file);
        if (!violations.isEmpty())
            throw new IOException(violations.toString());
        var orders = JSON.createObjectNode();
        try (var reader = ParquetFileReader.open(file)) {
            for (var group : reader.getRowGroups())
                for (var chunk : group.getColumns())
                    if (chunk.getColumnIndexReference() != null)
                        orders.put(chunk.getPath().toDotString(), reader.readColumnIndex(chunk).getBoundaryOrder().name());
        }
        return JSON.writeValueAsString(orders);
    }

    /** Deletes as Flink does, and Spark's SQL cannot. Takes [table, column, value]; no partitions. */
    static String deleteEqual(SparkSession spark, String body) throws Exception {
        SparkSession.setActiveSession(spark);
        List<?> words = JSON.readValue(body, List.class);
        Table table = Spark3Util.loadIcebergTable(spark, (String) words.get(0));
        Schema key = table.schema().select((String) words.get(1));
        int[] ids = {key.columns().get(0).fieldId()};
        var file = OutputFileFactory.builderFor(table, 0, 0).build().newOutputFile();
        var writer = new GenericAppenderFactory(table.schema(), table.spec(), ids, key, null)
            .newEqDeleteWriter(file, FileFormat.PARQUET, null);
        try (writer) {
            writer.write(GenericRecord.create(key).copy((String) words.get(1), words.get(2)));
        }
        table.newRowDelta().addDeletes(writer.toDeleteFile()).commit();
        return "null";
    }

    static void serve(HttpExchange exchange, Job job) throws IOException {
        String body = new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
        try {
            answer(exchange, 200, job.run(body));
        } catch (Throwable failure) {
            failure.printStackTrace();
            var causes = new StringBuilder();
            for (Throwable cause = failure; cause != null; cause = cause.getCause())
                causes.append(cause).append('\n');
            answer(exchange, 400, causes.toString());
        }
    }

    /** Structs and a map's entries become lists; the schema says which is which. */
    static Object plain(Object value) {
        if (value instanceof Row row)
            return plain(row.toSeq());
        if (value instanceof scala.Tuple2<?, ?> entry)
            return plain(Arrays.asList(entry._1(), entry._2()));
        if (value instanceof scala.collection.Iterable<?> items)
            return plain(CollectionConverters.asJavaCollection(items));
        if (value instanceof Collection<?> items)
            return items.stream().map(SparkServer::plain).toList();
        return value instanceof Temporal ? value.toString() : value;
    }

    static void answer(HttpExchange exchange, int code, String text) throws IOException {
        byte[] body = text.getBytes(StandardCharsets.UTF_8);
        exchange.sendResponseHeaders(code, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }
}
