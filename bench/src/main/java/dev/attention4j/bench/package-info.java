/** JMH benchmarks. Each checks its result against the float64 reference once it has been timed. */
package dev.attention4j.bench;
