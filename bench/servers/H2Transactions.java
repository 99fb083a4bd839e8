// H2 runs a mix of order, payment and report transactions from two connections.
// options: -Xmx1g
// libraries: com.h2database:h2:2.3.232
import java.math.BigDecimal;
import java.sql.*;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.FutureTask;

/** The optional argument is the number of rounds. Each connection has its own shop, so the result is deterministic. */
public class H2Transactions {
    static final String URL = "jdbc:h2:mem:shops";
    static final int CUSTOMERS = 10_000, ITEMS = 20_000;

    final Connection connection = DriverManager.getConnection(URL);
    final Map<String, PreparedStatement> statements = new HashMap<>();
    final Random random;
    final int shop;
    int orders, delivered;
    long checksum;

    H2Transactions(int shop) throws SQLException {
        this.shop = shop;
        random = new Random(shop);
        run("insert into customer select ?, x, 'name-' || mod(x * 7919, 2000), 0 from system_range(0, " + CUSTOMERS + ")");
        run("insert into stock select ?, x, 100, mod(x * 31, 9000) / 100.0 from system_range(0, " + ITEMS + ")");
        connection.setAutoCommit(false);
    }

    public static void main(String[] args) throws Exception {
        int rounds = args.length > 0 ? Integer.parseInt(args[0]) : 20;
        try (Connection admin = DriverManager.getConnection(URL)) {
            admin.createStatement().execute("""
                create table customer(shop int, id int, name varchar, balance decimal(14, 2), primary key(shop, id));
                create index on customer(shop, name);
                create table stock(shop int, item int, quantity int, price decimal(8, 2), primary key(shop, item));
                create table line(shop int, sale int, n int, item int, amount decimal(10, 2), primary key(shop, sale, n))""");
            H2Transactions first = new H2Transactions(1), second = new H2Transactions(2);
            for (int round = 0; round < rounds; round++) {
                FutureTask<Long> other = new FutureTask<>(second::trade);
                new Thread(other).start();
                System.out.println("round " + round + ": " + first.trade() + " " + other.get());
            }
        }
    }

    long trade() throws SQLException {
        for (int i = 0; i < 6000; i++) {
            int choice = random.nextInt(100);
            if (choice < 40) order();
            else if (choice < 85) pay();
            else if (choice < 95) report();
            else deliver();
            if (choice == 0) connection.rollback();
            else connection.commit();
        }
        return checksum;
    }

    void order() throws SQLException {
        orders++;
        for (int n = 3 + random.nextInt(6); n > 0; n--) {
            int item = random.nextInt(ITEMS), quantity = 1 + random.nextInt(5);
            run("select price, quantity from stock where shop = ? and item = ? for update", item);
            run("update stock set quantity = quantity - ?3 where shop = ?1 and item = ?2", item, quantity);
            run("insert into line values (?, ?, ?, ?, ?)", orders, n, item, BigDecimal.valueOf(item * quantity, 2));
        }
    }

    void pay() throws SQLException {
        run("select id, balance from customer where shop = ? and name = ? order by id", "name-" + random.nextInt(2000));
        run("update customer set balance = balance + ?3 where shop = ?1 and id = ?2",
            random.nextInt(CUSTOMERS), BigDecimal.valueOf(random.nextInt(50_000), 2));
    }

    void report() throws SQLException {
        run("select count(distinct l.item), sum(amount) from line l left join stock s on s.shop = l.shop and s.item = l.item"
            + " where l.shop = ? and sale > ? and quantity < 99", orders - 20);
    }

    void deliver() throws SQLException {
        for (int i = 0; i < 5 && delivered < orders; i++) run("delete from line where shop = ? and sale = ?", ++delivered);
    }

    /** The first parameter of every statement is the shop. */
    void run(String sql, Object... values) throws SQLException {
        PreparedStatement statement = statements.get(sql);
        if (statement == null) statements.put(sql, statement = connection.prepareStatement(sql));
        statement.setInt(1, shop);
        for (int i = 0; i < values.length; i++) statement.setObject(i + 2, values[i]);
        if (!statement.execute()) {
            checksum += statement.getUpdateCount();
            return;
        }
        try (ResultSet rows = statement.getResultSet()) {
            while (rows.next()) checksum = checksum * 31 + (rows.getString(1) + rows.getString(2)).hashCode();
        }
    }
}
