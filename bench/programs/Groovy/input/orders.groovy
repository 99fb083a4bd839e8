class Order {
    def customer, product, quantity, price

    def getTotal() { quantity * price }

    String toString() { "$customer: $quantity x $product" }
}

def random = new Random(7)
def customers = (1..60).collect { "customer-${it}".toString() }
def products = ['tea', 'coffee', 'cocoa', 'mate', 'chicory', 'rooibos', 'barley']
def discount = { rate -> { order -> order.total - (order.total * rate).intdiv(100) } }
def rules = [small: discount(0), regular: discount(5), bulk: discount(12)]

def band(order) {
    switch (order.quantity) {
        case 1..3: return 'small'
        case { it < 15 }: return 'regular'
        default: return 'bulk'
    }
}

def collatz(n) {
    def steps = 0
    while (n != 1) {
        n = n % 2 == 0 ? n.intdiv(2) : 3 * n + 1
        steps++
    }
    steps
}

def checksum = 0L
120.times { round ->
    def orders = (1..2000).collect {
        new Order(customer: customers[random.nextInt(60)], product: products[random.nextInt(7)],
                quantity: 1 + random.nextInt(25), price: 100 + random.nextInt(900))
    }
    def revenue = orders.groupBy { it.product }.collectEntries { product, sold -> [product, sold.sum { rules[band(it)](it) }] }
    def best = orders.findAll { it.total > 5000 }.countBy { it.customer }.sort { a, b -> b.value <=> a.value ?: a.key <=> b.key }.take(3)
    def words = orders*.toString().collectMany { it.tokenize(' :-') }.inject([:].withDefault { 0 }) { counts, word ->
        counts[word.capitalize().reverse()] += 1
        counts
    }
    def report = revenue.collect { product, sum -> "${product.padRight(8)}|${sum}" }.sort().join('\n')
    checksum = (checksum * 31 + report.hashCode() + best.keySet().join().hashCode() + words.size() + (1..300).sum { collatz(it + round) }) % 1000000007L
    if (round % 40 == 0) println "$round $best $checksum"
}
println checksum
