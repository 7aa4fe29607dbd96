package dev.attention4j.internal.events;

import dev.attention4j.Engine;
import jdk.jfr.Category;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;

@Name("dev.attention4j.Compile")
@Label("Compile")
@Description("Building and compiling kernels; for cpu, waiting for the JIT compiler")
@Category("attention4j")
@StackTrace(false)
public final class CompileEvent extends Event {
    String engine;
    String kernel;

    public static CompileEvent start() {
        var event = new CompileEvent();
        event.begin();
        return event;
    }

    public void finish(Engine owner, Object compiled) {
        if (shouldCommit()) {
            engine = owner.toString();
            kernel = compiled.toString();
            commit();
        }
    }
}
