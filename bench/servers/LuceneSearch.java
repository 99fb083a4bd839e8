// Lucene indexes generated text into a memory-mapped directory and answers term, Boolean, phrase, range and sorted
// queries.
// options: -Xmx1g --enable-native-access=ALL-UNNAMED
// libraries: org.apache.lucene:lucene-core:10.3.1
// jdk: 21
import java.nio.file.Path;
import java.util.Random;
import org.apache.lucene.analysis.standard.StandardAnalyzer;
import org.apache.lucene.document.*;
import org.apache.lucene.index.*;
import org.apache.lucene.search.*;
import org.apache.lucene.store.MMapDirectory;

/** The optional argument is the number of rounds. Each adds documents and then searches all of them. */
public class LuceneSearch {
    static final Random random = new Random(1);
    static final String[] WORDS = new String[50_000];

    public static void main(String[] args) throws Exception {
        int rounds = args.length > 0 ? Integer.parseInt(args[0]) : 6;
        for (int i = 0; i < WORDS.length; i++) WORDS[i] = Long.toString(random.nextLong() >>> (20 + random.nextInt(30)), 36);
        IndexWriterConfig config = new IndexWriterConfig(new StandardAnalyzer())
            .setMergeScheduler(new SerialMergeScheduler())
            .setMergePolicy(new LogDocMergePolicy())
            .setMaxBufferedDocs(10_000)
            .setRAMBufferSizeMB(IndexWriterConfig.DISABLE_AUTO_FLUSH);
        try (var directory = new MMapDirectory(Path.of("index")); var writer = new IndexWriter(directory, config)) {
            for (int round = 0; round < rounds; round++) {
                for (int i = 0; i < 20_000; i++) writer.addDocument(document());
                try (DirectoryReader reader = DirectoryReader.open(writer)) {
                    System.out.println(reader.numDocs() + " documents: " + search(new IndexSearcher(reader)));
                }
            }
        }
    }

    /** Word frequencies follow Zipf's law. */
    static String word() {
        return WORDS[(WORDS.length >> random.nextInt(15)) * random.nextInt(1024) >> 10];
    }

    static Document document() {
        StringBuilder text = new StringBuilder();
        for (int n = 20 + random.nextInt(100); n > 0; n--) text.append(word()).append(n % 12 == 0 ? ". " : " ");
        Document document = new Document();
        document.add(new TextField("text", text.toString(), Field.Store.YES));
        document.add(new KeywordField("tag", word(), Field.Store.NO));
        document.add(new LongField("price", random.nextInt(100_000), Field.Store.NO));
        return document;
    }

    static long search(IndexSearcher searcher) throws Exception {
        Sort cheapest = new Sort(LongField.newSortField("price", false, SortedNumericSelector.Type.MIN));
        StoredFields stored = searcher.storedFields();
        long checksum = 0;
        for (int i = 0; i < 2000; i++) {
            Query query = query(i % 6);
            TopDocs top = i % 5 == 0 ? searcher.search(query, 10, cheapest) : searcher.search(query, 10);
            for (ScoreDoc hit : top.scoreDocs) checksum = checksum * 31 + hit.doc;
            if (top.scoreDocs.length > 0) checksum += stored.document(top.scoreDocs[0].doc).get("text").hashCode();
        }
        return checksum;
    }

    static Query query(int kind) {
        BooleanQuery.Builder all = new BooleanQuery.Builder();
        return switch (kind) {
            case 0 -> term();
            case 1 -> all.add(term(), BooleanClause.Occur.MUST).add(term(), BooleanClause.Occur.MUST).build();
            case 2 -> all.add(term(), BooleanClause.Occur.SHOULD).add(term(), BooleanClause.Occur.SHOULD)
                .add(term(), BooleanClause.Occur.SHOULD).build();
            case 3 -> new PhraseQuery("text", word(), word());
            case 4 -> all.add(term(), BooleanClause.Occur.MUST)
                .add(LongField.newRangeQuery("price", 0, random.nextInt(50_000)), BooleanClause.Occur.FILTER).build();
            default -> new PrefixQuery(new Term("text", (word() + "aa").substring(0, 3)));
        };
    }

    static Query term() {
        return new TermQuery(new Term("text", word()));
    }
}
