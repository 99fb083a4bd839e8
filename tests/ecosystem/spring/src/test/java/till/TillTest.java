package till;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.CALLS_REAL_METHODS;
import static org.mockito.Mockito.mockStatic;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.when;

import java.time.LocalDate;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.test.context.bean.override.mockito.MockitoBean;

@SpringBootTest
class TillTest {
    @Autowired Till till;
    @MockitoBean Till.Rates rates;

    @Test
    void runsOnTheVmThatWasAskedFor() {
        assertThat(System.getProperty("java.vm.name")).startsWith(System.getProperty("vm"));
    }

    @Test
    void usesTheMockedBeanAndTheMockedDate() {
        when(rates.percent("FI")).thenReturn(25);
        LocalDate day = LocalDate.of(2001, 2, 3);
        try (var dates = mockStatic(LocalDate.class, CALLS_REAL_METHODS)) {
            dates.when(LocalDate::now).thenReturn(day);
            assertThat(till.receipt(400, "FI")).isEqualTo("2001-02-03: 500");
        }
        verify(rates).percent("FI");
    }
}
