/** Reads and writes .safetensors, .npy and .npz files. Nothing here knows what a tensor's name means. */
package dev.attention4j.cli.files;
