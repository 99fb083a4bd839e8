// JUnit 5 runs tests in which Mockito mocks an interface, a final class, static methods and a constructor.
// options: -Xmx256m
// libraries: org.junit.jupiter:junit-jupiter:5.12.2 org.junit.platform:junit-platform-launcher:1.12.2 org.mockito:mockito-core:5.20.0
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;
import static org.mockito.Mockito.*;

import java.util.UUID;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

public class MockedTests {
    interface Ledger {
        int balance(String account);
    }

    static final class Tariff {
        int price(int units) {
            return 2 * units;
        }
    }

    static class Tax {
        static int on(int amount) {
            return amount / 5;
        }
    }

    static long total(Tariff tariff, int rounds) {
        long sum = 0;
        for (int i = 0; i < rounds; i++) sum += tariff.price(10) + Tax.on(100);
        return sum;
    }

    @TestMethodOrder(MethodOrderer.MethodName.class)
    static class Mocks {
        /** Runs first, so that both classes are compiled and inlined before they are changed. */
        @Test
        void compiledCallers() {
            assertEquals(800_000_000L, total(new Tariff(), 20_000_000));
            Tariff tariff = when(mock(Tariff.class).price(10)).thenReturn(1).getMock();
            try (var tax = mockStatic(Tax.class)) {
                tax.when(() -> Tax.on(100)).thenReturn(2);
                assertEquals(30, total(tariff, 10));
            }
            assertEquals(400, total(new Tariff(), 10));
        }

        @Test
        void constructor() {
            try (var made = mockConstruction(Tariff.class, (mock, context) -> when(mock.price(1)).thenReturn(9))) {
                assertEquals(9, new Tariff().price(1));
                assertEquals(1, made.constructed().size());
            }
            assertEquals(2, new Tariff().price(1));
        }

        @Test
        void finalClass() {
            Tariff tariff = mock(Tariff.class);
            when(tariff.price(3)).thenReturn(100);
            assertEquals(100, tariff.price(3));
            verify(tariff).price(3);
            assertEquals(6, new Tariff().price(3));
        }

        @Test
        void plainInterface() {
            Ledger ledger = mock(Ledger.class);
            when(ledger.balance("cash")).thenReturn(12);
            assertEquals(12, ledger.balance("cash"));
        }

        @Test
        void staticMethod() {
            try (var tax = mockStatic(Tax.class)) {
                tax.when(() -> Tax.on(50)).thenReturn(1);
                assertEquals(1, Tax.on(50));
            }
            assertEquals(10, Tax.on(50));
        }

        @Test
        void staticMethodOfTheJdk() {
            UUID fixed = new UUID(1, 2);
            try (var ids = mockStatic(UUID.class)) {
                ids.when(UUID::randomUUID).thenReturn(fixed);
                assertEquals(fixed, UUID.randomUUID());
            }
            assertEquals(4, UUID.randomUUID().version());
        }
    }

    public static void main(String[] args) {
        var request = LauncherDiscoveryRequestBuilder.request().selectors(selectClass(Mocks.class)).build();
        LauncherFactory.create().execute(request, new TestExecutionListener() {
            @Override
            public void executionFinished(TestIdentifier test, TestExecutionResult result) {
                if (!test.isTest()) return;
                System.out.println(test.getDisplayName() + " " + result.getStatus());
                result.getThrowable().ifPresent(Throwable::printStackTrace);
            }
        });
    }
}
