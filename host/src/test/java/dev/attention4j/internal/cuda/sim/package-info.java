/**
 * A card in software, for tests: an interpreter for the PTX that our builder emits. It poisons memory that nobody has
 * written, and reports accesses that are out of bounds or misaligned, races in shared memory and divergent branches.
 */
package dev.attention4j.internal.cuda.sim;
