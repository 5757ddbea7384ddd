import java.io.*;
import java.nio.file.*;
import java.text.ParseException;
import java.util.*;
import org.apache.lucene.analysis.*;
import org.apache.lucene.analysis.boost.DelimitedBoostTokenFilter;
import org.apache.lucene.analysis.core.WhitespaceAnalyzer;
import org.apache.lucene.analysis.en.EnglishAnalyzer;
import org.apache.lucene.analysis.standard.StandardAnalyzer;
import org.apache.lucene.analysis.synonym.*;
import org.apache.lucene.document.*;
import org.apache.lucene.index.*;
import org.apache.lucene.search.*;
import org.apache.lucene.store.ByteBuffersDirectory;
import org.apache.lucene.util.QueryBuilder;

/** Searches with synonyms files, for benchmarks/lucene.py. Its folder has a document, query or rule on each line. */
public class Lucene {
    /** The arguments are the folder, k, and then a run each: "english:rules.txt", "standard:…" or "weighted:…". */
    public static void main(String[] arguments) throws Exception {
        Path folder = Path.of(arguments[0]);
        BooleanQuery.setMaxClauseCount(1 << 20);
        Map<Boolean, IndexSearcher> searchers = new HashMap<>();
        for (String run : Arrays.copyOfRange(arguments, 2, arguments.length)) {
            boolean english = run.startsWith("english"), weighted = run.startsWith("weighted");
            Analyzer analyzer = english ? new EnglishAnalyzer() : new StandardAnalyzer();
            if (!searchers.containsKey(english)) searchers.put(english, index(folder.resolve("documents"), analyzer));
            SynonymMap rules = parse(folder.resolve(run.split(":")[1]), weighted ? new WhitespaceAnalyzer() : analyzer);
            QueryBuilder builder = new QueryBuilder(rules.fst == null ? analyzer : expanding(analyzer, rules, weighted));
            for (String text : Files.readAllLines(folder.resolve("queries"))) {
                Query query = builder.createBooleanQuery("text", text);
                StringBuilder line = new StringBuilder();
                if (query != null) {
                    for (ScoreDoc hit : searchers.get(english).search(query, Integer.parseInt(arguments[1])).scoreDocs)
                        line.append(hit.doc).append(':').append(hit.score).append(' ');
                }
                System.out.println(line);
            }
        }
    }

    static IndexSearcher index(Path file, Analyzer analyzer) throws IOException {
        ByteBuffersDirectory directory = new ByteBuffersDirectory();
        IndexWriterConfig inOrder = new IndexWriterConfig(analyzer).setMergePolicy(NoMergePolicy.INSTANCE);
        try (IndexWriter writer = new IndexWriter(directory, inOrder)) {
            for (String text : Files.readAllLines(file))
                writer.addDocument(List.of(new TextField("text", text, Field.Store.NO)));
        }
        return new IndexSearcher(DirectoryReader.open(directory));
    }

    /** Prints the numbers of the lines that are rejected, from 0, and keeps the others. */
    static SynonymMap parse(Path file, Analyzer analyzer) throws IOException {
        SolrSynonymParser parser = new SolrSynonymParser(true, true, analyzer);
        List<String> lines = Files.readAllLines(file);
        for (int number = 0; number < lines.size(); number++) {
            try {
                parser.parse(new StringReader(lines.get(number)));
            } catch (ParseException rejected) {
                System.out.print(number + " ");
            }
        }
        System.out.println();
        return parser.build();
    }

    static Analyzer expanding(Analyzer analyzer, SynonymMap rules, boolean weighted) {
        return new AnalyzerWrapper(Analyzer.GLOBAL_REUSE_STRATEGY) {
            protected Analyzer getWrappedAnalyzer(String field) {
                return analyzer;
            }

            protected TokenStreamComponents wrapComponents(String field, TokenStreamComponents parts) {
                TokenStream tokens = new SynonymGraphFilter(parts.getTokenStream(), rules, true);
                if (weighted) tokens = new DelimitedBoostTokenFilter(tokens, '|');
                return new TokenStreamComponents(parts.getSource(), tokens);
            }
        };
    }
}
