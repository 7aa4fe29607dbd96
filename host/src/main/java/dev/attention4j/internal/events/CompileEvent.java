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
@Description("Building and compiling kernels; for cpu, having the JIT compile them")
@Category("attention4j")
@StackTrace(false)
final class CompileEvent extends Event implements Trace {
    String engine;
    String kernel;

    static Trace start() {
        var event = new CompileEvent();
        event.begin();
        return event;
    }

    @Override
    public void compiled(Engine owner, Object compiled) {
        if (shouldCommit()) {
            engine = owner.toString();
            kernel = compiled.toString();
            commit();
        }
    }
}
