/** Turns the named tensors of files, as people save them, into the inputs of a call. */
package dev.attention4j.cli.input;
