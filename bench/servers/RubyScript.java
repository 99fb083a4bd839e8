// JRuby compiles and runs a script of objects, blocks, hashes, strings and regular expressions through invokedynamic.
// options: -Xmx1g --enable-native-access=ALL-UNNAMED --add-opens=java.base/java.io=ALL-UNNAMED --add-opens=java.base/sun.nio.ch=ALL-UNNAMED
// libraries: org.jruby:jruby-complete:10.0.2.0
// jdk: 21
import org.jruby.embed.ScriptingContainer;

/** The optional argument is the number of rounds. */
public class RubyScript {
    static final String SCRIPT = """
        Request = Struct.new(:user, :verb, :path, :status, :millis)

        class Report
          LINE = /\\A(\\w+) "(GET|POST) ([^"]+)" (\\d+) (\\d+)ms\\z/

          def run(seed)
            @random = Random.new(seed)
            requests = Array.new(40_000) { line }.filter_map { |text| parse(text) }
            [summary(requests).sum, route(grid(220)), alignment(requests.first(40).map(&:path).join)].join(" ")
          end

          def line
            verb = @random.rand(4).zero? ? "POST" : "GET"
            "user#{@random.rand(900)} \\"#{verb} /shop/#{@random.rand(60)}\\" #{[200, 200, 404, 500][@random.rand(4)]} #{@random.rand(800)}ms"
          end

          def parse(text)
            match = LINE.match(text) or return
            Request.new(match[1], match[2].downcase.to_sym, match[3], match[4].to_i, match[5].to_i)
          end

          def summary(requests)
            requests.reject { |r| r.status >= 500 }.group_by { |r| [r.verb, r.path] }.sort_by { |key, _| key.join }.map do |(verb, path), group|
              times = group.map(&:millis).sort
              format("%s %-10s %5d %4d", verb, path, times.sum, group.map(&:user).uniq.size)
            end.join("\\n")
          end

          def grid(size) = Array.new(size) { Array.new(size) { @random.rand(5).zero? ? :wall : :floor } }

          def route(grid)
            start = [grid.size / 2, grid.size / 2]
            steps, queue = { start => 0 }, [start]
            while (here = queue.shift)
              [[0, 1], [1, 0], [0, -1], [-1, 0]].each do |dx, dy|
                there = [here[0] + dx, here[1] + dy]
                next if steps.key?(there) || there.min < 0 || grid.dig(*there) != :floor
                steps[there] = steps[here] + 1
                queue << there
              end
            end
            steps.values.sum
          end

          def alignment(text)
            left, right = text.bytes, text.reverse.bytes * 8
            left.each_with_index.inject((0..right.size).to_a) do |above, (a, i)|
              row = [i + 1]
              right.each_with_index { |b, j| row << [row[j] + 1, above[j + 1] + 1, above[j] + (a == b ? 0 : 1)].min }
              row
            end.last
          end
        end

        Report.new
        """;

    public static void main(String[] args) {
        int rounds = args.length > 0 ? Integer.parseInt(args[0]) : 12;
        ScriptingContainer ruby = new ScriptingContainer();
        ruby.setCompileMode(org.jruby.RubyInstanceConfig.CompileMode.JIT);
        Object report = ruby.runScriptlet(SCRIPT);
        for (int round = 0; round < rounds; round++) {
            System.out.println("round " + round + ": " + ruby.callMethod(report, "run", new Object[] {round}, String.class));
        }
    }
}
