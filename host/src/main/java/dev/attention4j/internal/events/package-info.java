/** Events for the JDK Flight Recorder. Each starts when it is made, and costs next to nothing unless it is recorded. */
package dev.attention4j.internal.events;
