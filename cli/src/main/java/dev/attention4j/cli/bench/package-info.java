/** Made-up problems, and the timing of them. */
package dev.attention4j.cli.bench;
