/**
 * Adds attention to a TornadoVM task graph of your own, on your own arrays. This is the only package whose API has
 * TornadoVM's types; start with {@link dev.attention4j.tornado.AttentionTask}.
 */
package dev.attention4j.tornado;
