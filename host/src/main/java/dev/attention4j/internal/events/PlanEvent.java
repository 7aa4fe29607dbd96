package dev.attention4j.internal.events;

import dev.attention4j.Plan;
import dev.attention4j.internal.problem.Problem;
import jdk.jfr.Category;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;

@Name("dev.attention4j.Plan")
@Label("Plan")
@Description("Choosing the engine, the tiles and the chunks of a problem")
@Category("attention4j")
@StackTrace(false)
final class PlanEvent extends Event implements Trace {
    String problem;
    String plan;

    static Trace start() {
        var event = new PlanEvent();
        event.begin();
        return event;
    }

    @Override
    public void planned(Problem planned, Plan chosen) {
        if (shouldCommit()) {
            problem = planned.inWords();
            plan = chosen.toString();
            commit();
        }
    }
}
