package dev.attention4j.examples;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** A language model that has read some text. */
interface Decoder {
    int STORY_TOKENS = 200;

    /** Returns the most tokens that the text can have. */
    int context();

    /** Appends a token to the text, and returns the logits of the one after it. */
    float[] next(int token);

    /** Returns the likeliest token each time, until there are so many, the context is full or a new story starts. */
    default List<Integer> tell(int most) {
        List<Integer> tokens = new ArrayList<>();
        while (tokens.size() < Math.min(most, context())) {
            float[] logits = next(tokens.isEmpty() ? Vocabulary.START : tokens.getLast());
            int token = IntStream.range(0, logits.length)
                    .reduce((best, other) -> logits[other] > logits[best] ? other : best)
                    .orElseThrow();
            if (token == Vocabulary.START) {
                break;
            }
            tokens.add(token);
        }
        return tokens;
    }

    /** Reads a story from its start, and returns e to the mean of −ln of the probability that each token had. */
    default double perplexity(List<Integer> tokens) {
        double surprise = 0;
        for (int n = 0; n < tokens.size(); n++) {
            float[] logits = next(n == 0 ? Vocabulary.START : tokens.get(n - 1));
            double own = logits[tokens.get(n)];
            surprise += Math.log(IntStream.range(0, logits.length)
                    .mapToDouble(token -> Math.exp(logits[token] - own))
                    .sum());
        }
        return Math.exp(surprise / tokens.size());
    }
}
