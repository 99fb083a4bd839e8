// A Spring Boot service with Tomcat, JPA on H2 and Jackson starts, serves loopback requests, rolls back a transaction
// and stops.
// options: -Xmx512m
// libraries: org.springframework.boot:spring-boot-starter-web:3.5.6 org.springframework.boot:spring-boot-starter-data-jpa:3.5.6 com.h2database:h2:2.3.232
// command: library.SpringService
package library;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.http.HttpStatus;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.*;

@SpringBootApplication
@EnableJpaRepositories(considerNestedRepositories = true)
public class SpringService {
    public record View(String title, int copies) {}

    @Entity(name = "Book")
    public static class Book {
        @Id @GeneratedValue Long id;
        String title;
        int copies;

        View view() {
            return new View(title, copies);
        }
    }

    public interface Books extends JpaRepository<Book, Long> {
        List<Book> findByTitleContainingOrderByTitle(String part);
    }

    @Service
    public static class Desk {
        private final Books books;

        Desk(Books books) {
            this.books = books;
        }

        @Transactional
        public View lend(long id) {
            Book book = books.findById(id).orElseThrow();
            book.copies--;
            books.flush();
            if (book.copies < 0) throw new IllegalStateException("no copy of " + book.title);
            return book.view();
        }
    }

    @RestController
    public static class Routes {
        private final Books books;
        private final Desk desk;

        Routes(Books books, Desk desk) {
            this.books = books;
            this.desk = desk;
        }

        @PostMapping("/books")
        @ResponseStatus(HttpStatus.CREATED)
        long add(@RequestBody View view) {
            Book book = new Book();
            book.title = view.title();
            book.copies = view.copies();
            return books.save(book).id;
        }

        @GetMapping("/books")
        List<View> find(@RequestParam("title") String part) {
            return books.findByTitleContainingOrderByTitle(part).stream().map(Book::view).toList();
        }

        @PostMapping("/books/{id}/loans")
        View lend(@PathVariable("id") long id) {
            return desk.lend(id);
        }

        @ExceptionHandler(IllegalStateException.class)
        @ResponseStatus(HttpStatus.CONFLICT)
        String refused(IllegalStateException problem) {
            return problem.getMessage();
        }

        @ExceptionHandler(NoSuchElementException.class)
        @ResponseStatus(HttpStatus.NOT_FOUND)
        String unknown() {
            return "no such book";
        }
    }

    private static void call(HttpClient client, String port, String method, String path, String body) throws Exception {
        var request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .header("Content-Type", "application/json")
                .method(method, BodyPublishers.ofString(body))
                .build();
        var response = client.send(request, BodyHandlers.ofString());
        System.out.println(method + " " + path + " -> " + response.statusCode() + " " + response.body());
    }

    public static void main(String[] args) throws Exception {
        var application = new SpringApplication(SpringService.class);
        application.setDefaultProperties(Map.of(
                "server.address", "127.0.0.1",
                "server.port", "0",
                "spring.main.banner-mode", "off",
                "logging.level.root", "off"));
        try (var context = application.run()) {
            String port = context.getEnvironment().getProperty("local.server.port");
            var client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
            call(client, port, "POST", "/books", "{\"title\":\"Winter Birds\",\"copies\":1}");
            call(client, port, "POST", "/books", "{\"title\":\"Garden Birds\",\"copies\":3}");
            call(client, port, "POST", "/books/1/loans", "");
            call(client, port, "POST", "/books/1/loans", "");
            call(client, port, "POST", "/books/9/loans", "");
            call(client, port, "GET", "/books?title=Birds", "");
        }
        System.out.println("stopped");
    }
}
