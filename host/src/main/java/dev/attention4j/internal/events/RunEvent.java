package dev.attention4j.internal.events;

import dev.attention4j.Device;
import dev.attention4j.internal.problem.Problem;
import java.util.Set;
import jdk.jfr.Category;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;

@Name("dev.attention4j.Run")
@Label("Run")
@Description("Running passes; on tensor-core, enqueueing them")
@Category("attention4j")
@StackTrace(false)
final class RunEvent extends Event implements Trace {
    String device;
    String passes;
    String problem;

    static Trace start() {
        var event = new RunEvent();
        event.begin();
        return event;
    }

    @Override
    public void ran(Device where, Set<?> run, Problem of) {
        if (shouldCommit()) {
            device = where.id();
            passes = run.toString();
            problem = of.inWords();
            commit();
        }
    }
}
