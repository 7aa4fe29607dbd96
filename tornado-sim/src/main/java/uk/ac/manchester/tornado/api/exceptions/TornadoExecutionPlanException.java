package uk.ac.manchester.tornado.api.exceptions;

/** What closing a plan may throw. */
public class TornadoExecutionPlanException extends Exception {
    private static final long serialVersionUID = 1;

    public TornadoExecutionPlanException(String reason) {
        super(reason);
    }
}
