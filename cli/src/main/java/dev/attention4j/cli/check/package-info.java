/** Checks of results: against a case file's expected values, and quick ones for problems of any size. */
package dev.attention4j.cli.check;
