package dev.attention4j;

/** The reference as an engine, which tests what lies between the API and every engine. */
class ReferenceConformanceTest extends Conformance {
    @Override
    protected Options where(Options options) {
        return options.withEngine(Engine.REFERENCE);
    }

    @Override
    protected long workLimit() {
        return 5_000_000;
    }
}
