/** A plan in words and as a picture. */
package dev.attention4j.cli.explain;
