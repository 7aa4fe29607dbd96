package dev.attention4j.internal.cpu;

/** A strip with the state of its softmax. */
final class ForwardStrip extends Strip {
    private StripSoftmax softmax;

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

    /** Takes another state of its form, and gives its own away. */
    StripSoftmax exchange(StripSoftmax other) {
        StripSoftmax own = softmax;
        softmax = other;
        return own;
    }
}
