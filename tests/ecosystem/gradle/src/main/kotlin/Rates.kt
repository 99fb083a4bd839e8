class Rates {
    fun percent(country: String): Int = error("The rate of $country is not reachable")
}

object Rounding {
    fun apply(cents: Int) = cents / 5 * 5
}

fun total(cents: Int, rates: Rates) = Rounding.apply(cents + cents * rates.percent("FI") / 100)
