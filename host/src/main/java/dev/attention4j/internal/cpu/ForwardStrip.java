package dev.attention4j.internal.cpu;

/** A strip with the state of its softmax. */
final class ForwardStrip extends Strip {
    private StripSoftmax softmax;

    /** The state of the shares before the current one, made when first needed. */
    private StripSoftmax earlier;

    ForwardStrip(CpuCall job, Form form) {
        super(job, form);
        softmax = new StripSoftmax(form, job.valueSize);
    }

    @Override
    void load(StripStage queries) {
        super.load(queries);
        softmax.reset();
    }

    StripSoftmax softmax() {
        return softmax;
    }

    /** Merges a share's state with that of the earlier ones. The strip then has a fresh state, or after the last the whole. */
    void endShare(boolean isFirst, boolean isLast) {
        if (isFirst) {
            earlier = exchange(earlier != null ? earlier : new StripSoftmax(form, job.valueSize));
        } else {
            earlier.merge(softmax);
        }
        softmax.reset();
        if (isLast) {
            earlier = exchange(earlier);
        }
    }

    /** Takes another state of its form, and gives its own away. */
    StripSoftmax exchange(StripSoftmax other) {
        StripSoftmax own = softmax;
        softmax = other;
        return own;
    }
}
