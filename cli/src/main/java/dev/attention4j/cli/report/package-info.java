/** Rows of results, and their forms: a table, JSON, CSV and an HTML page. */
package dev.attention4j.cli.report;
