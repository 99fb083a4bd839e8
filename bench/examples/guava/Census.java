import com.google.common.base.CharMatcher;
import java.util.Random;

/** Counts four kinds of character with Guava. With the argument `split`, each kind has a loop of its own. */
public class Census {
    static final CharMatcher DIGIT = CharMatcher.inRange('0', '9'), COMMA = CharMatcher.is(','),
        QUOTE = CharMatcher.anyOf("\"'"), ASCII = CharMatcher.ascii();

    static int shared(String line) {
        int count = 0;
        for (CharMatcher kind : new CharMatcher[] {DIGIT, COMMA, QUOTE, ASCII}) count += kind.countIn(line);
        return count;
    }

    static int split(String line) {
        int count = 0;
        for (int i = 0; i < line.length(); i++) if (DIGIT.matches(line.charAt(i))) count++;
        for (int i = 0; i < line.length(); i++) if (COMMA.matches(line.charAt(i))) count++;
        for (int i = 0; i < line.length(); i++) if (QUOTE.matches(line.charAt(i))) count++;
        for (int i = 0; i < line.length(); i++) if (ASCII.matches(line.charAt(i))) count++;
        return count;
    }

    public static void main(String[] args) {
        StringBuilder text = new StringBuilder();
        new Random(1).ints(1000, ' ', '~').forEach(text::appendCodePoint);
        String line = text.toString();
        long total = 0;
        for (int round = 0; round < 200_000; round++) total += args.length == 0 ? shared(line) : split(line);
        System.out.println(total);
    }
}
