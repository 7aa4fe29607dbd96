/**
 * Score and mask functions. A lambda or a text is read into a {@link dev.attention4j.internal.function.Formula}; a call
 * composes that with softcap, bias and ALiBi into a {@link dev.attention4j.internal.function.ScoreProgram}, which each
 * engine lowers to its own code.
 */
package dev.attention4j.internal.function;
