/** What every other package stands on: checks of arguments, ranges, and the threads that share work on the host. */
package dev.attention4j.internal.base;
