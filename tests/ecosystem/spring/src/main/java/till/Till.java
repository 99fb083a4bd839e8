package till;

import java.time.LocalDate;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.stereotype.Service;

@SpringBootApplication
public class Till {
    @Service
    public static final class Rates {
        public int percent(String country) {
            throw new IllegalStateException("The rates are not reachable");
        }
    }

    private final Rates rates;

    public Till(Rates rates) {
        this.rates = rates;
    }

    public String receipt(int cents, String country) {
        return LocalDate.now() + ": " + (cents <= 0 ? 0 : cents + cents * rates.percent(country) / 100);
    }
}
