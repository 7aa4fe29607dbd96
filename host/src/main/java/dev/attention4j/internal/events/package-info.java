/** Events for the JDK Flight Recorder, which is optional. */
package dev.attention4j.internal.events;
