package dev.attention4j.sim;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.function.UnaryOperator;
import uk.ac.manchester.tornado.api.KernelContext;

/** A kernel, as the functional object that a task graph was given, with its arguments. */
public record Task(String id, Object code, List<Object> arguments) {
    boolean usesContext() {
        return arguments.stream().anyMatch(KernelContext.class::isInstance);
    }

    /** Calls the kernel with each argument replaced by what the device sees. */
    void call(UnaryOperator<Object> onDevice) {
        Method apply = code.getClass().getInterfaces()[0].getMethods()[0];
        try {
            apply.invoke(code, arguments.stream().map(onDevice).toArray());
        } catch (InvocationTargetException e) {
            throw new SimulationError("task " + id + " failed: " + e.getCause(), e.getCause());
        } catch (IllegalAccessException e) {
            throw new SimulationError("cannot call task " + id, e);
        }
    }
}
