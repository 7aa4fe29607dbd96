package dev.attention4j.cli.input;

import dev.attention4j.Options;
import java.util.OptionalInt;

/**
 * What flags ask for, some of which becomes inputs or options only once the tensors are there.
 *
 * @param valueSize present if the values are the start of each key
 */
public record Request(Options options, OptionalInt valueSize, FunctionTexts functions) {}
