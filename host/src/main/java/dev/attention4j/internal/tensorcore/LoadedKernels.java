package dev.attention4j.internal.tensorcore;

import dev.attention4j.AttentionException;
import dev.attention4j.internal.card.Card;
import dev.attention4j.internal.cuda.Context;
import dev.attention4j.kernels.attention.KernelRecipe;
import java.util.HashMap;
import java.util.Map;

/** The kernels that one session keeps loaded. */
final class LoadedKernels {
    private final Card card;
    private final Map<KernelRecipe, Context.Function> functions = new HashMap<>();

    LoadedKernels(Card card) {
        this.card = card;
    }

    int count() {
        return functions.size();
    }

    Context.Function function(KernelRecipe recipe) {
        return functions.computeIfAbsent(recipe, card.kernels()::acquire);
    }

    Ready ready(Launch launch) {
        return ready(launch.recipe(), launch.blocks(), TensorMaps.parameters(card.context(), launch));
    }

    Ready ready(KernelRecipe recipe, long blocks, byte[] parameters) {
        if (blocks > Integer.MAX_VALUE) {
            throw new AttentionException("a kernel may have 2^31 - 1 blocks, but would need " + blocks
                    + "; use larger tiles, fewer splits or a smaller batch");
        }
        Context.Function function = function(recipe);
        return blocks == 0
                ? Ready.NOTHING
                : new Ready() {
                    @Override
                    public void enqueue(long stream) {
                        function.launch((int) blocks, parameters, stream);
                    }

                    @Override
                    public String name() {
                        return recipe.getClass().getSimpleName();
                    }
                };
    }

    /** Gives them back, once their launches have all finished. */
    void release() {
        functions.keySet().forEach(card.kernels()::release);
        functions.clear();
    }
}
