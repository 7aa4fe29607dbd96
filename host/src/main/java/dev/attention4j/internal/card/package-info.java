/** An NVIDIA card as a place: its memory, its streams and graphs, and the copies to, from and within it. */
package dev.attention4j.internal.card;
