package dev.attention4j.internal.card;

import dev.attention4j.Engine;
import dev.attention4j.internal.cuda.Context;
import dev.attention4j.internal.events.Trace;
import dev.attention4j.kernels.attention.KernelRecipe;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;

/** The kernels loaded in one context: those in use, and a bounded number of idle ones. Safe between threads. */
public final class KernelCache {
    private final Context context;
    private final int idleLimit;
    private final Map<KernelRecipe, Entry> inUse = new HashMap<>();
    private final SequencedMap<KernelRecipe, Entry> idle = new LinkedHashMap<>();

    public KernelCache(Context context, int idleLimit) {
        this.context = context;
        this.idleLimit = idleLimit;
    }

    /** Returns a kernel, which stays loaded until it is released. Only threads that need the same one wait for it. */
    public Context.Function acquire(KernelRecipe recipe) {
        Entry entry = hold(recipe);
        try {
            return entry.load(recipe);
        } catch (RuntimeException e) {
            release(recipe);
            throw e;
        }
    }

    /** Ends one use of a kernel, whose launches have all finished. */
    public synchronized void release(KernelRecipe recipe) {
        if (--inUse.get(recipe).users == 0) {
            idle.put(recipe, inUse.remove(recipe));
        }
        while (idle.size() > idleLimit) {
            idle.pollFirstEntry().getValue().unload();
        }
    }

    private synchronized Entry hold(KernelRecipe recipe) {
        Entry entry = inUse.computeIfAbsent(recipe, _ -> idle.containsKey(recipe) ? idle.remove(recipe) : new Entry());
        entry.users++;
        return entry;
    }

    private final class Entry {
        private int users;
        private Context.Function function;

        synchronized Context.Function load(KernelRecipe recipe) {
            if (function == null) {
                Trace trace = Trace.compiling();
                function = context.load(recipe.build());
                trace.compiled(Engine.TENSOR_CORE, recipe);
            }
            return function;
        }

        synchronized void unload() {
            if (function != null) {
                function.unload();
            }
        }
    }
}
