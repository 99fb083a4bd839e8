import io.mockk.every
import io.mockk.mockk
import io.mockk.mockkObject
import io.mockk.verify
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertTrue

class RatesTest {
    private val rates = mockk<Rates> { every { percent(any()) } returns 24 }

    @Test
    fun runsOnPeaberry() = assertTrue(System.getProperty("java.vm.name").startsWith("Peaberry"))

    @Test
    fun aFinalClassIsMocked() {
        assertEquals(120, total(100, rates))
        verify { rates.percent("FI") }
    }

    @Test
    fun anObjectIsMocked() = mockkObject(Rounding) {
        every { Rounding.apply(any()) } answers { firstArg() }
        assertEquals(124, total(100, rates))
    }
}
