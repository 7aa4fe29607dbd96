package dev.attention4j.internal.events;

import dev.attention4j.Device;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;

@Name("dev.attention4j.Copy")
@Label("Copy")
@Description("The host's part in copying a call's tensors to or from an engine's buffers")
@Category("attention4j")
@StackTrace(false)
final class CopyEvent extends Event implements Trace {
    String device;
    boolean inward;

    @DataAmount
    long bytes;

    static Trace start() {
        var event = new CopyEvent();
        event.begin();
        return event;
    }

    @Override
    public void copied(Device where, boolean toDevice, long copied) {
        if (shouldCommit()) {
            device = where.id();
            inward = toDevice;
            bytes = copied;
            commit();
        }
    }
}
