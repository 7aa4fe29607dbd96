package dev.attention4j.bench;

import java.util.List;
import java.util.Map;

/** ONNX Runtime's two ways to compute attention. Both take k and v as {@code [B,H,L,D]}. */
public enum OnnxOperator {
    /** The standard operator, with q and out as {@code [B,H,L,D]}. */
    ATTENTION,
    /** Microsoft's own, with q and out as {@code [B,L,H·D]}. It has a flash kernel, unless it is causal. */
    MULTI_HEAD_ATTENTION;

    static final List<String> INPUTS = List.of("q", "k", "v");
    static final String OUTPUT = "out";

    private static final String MICROSOFT = "com.microsoft";

    // Field numbers and constants of onnx.proto.
    private static final int NAME = 1;
    private static final int MODEL_IR_VERSION = 1, MODEL_GRAPH = 7, MODEL_OPSET = 8, OPSET_VERSION = 2;
    private static final int GRAPH_NODE = 1, GRAPH_NAME = 2, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12;
    private static final int NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_OPERATOR = 4, NODE_ATTRIBUTE = 5, NODE_DOMAIN = 7;
    private static final int ATTRIBUTE_INT = 3, ATTRIBUTE_TYPE = 20, INT = 2;
    private static final int VALUE_TYPE = 2, TYPE_TENSOR = 1, TENSOR_ELEMENT = 1, FLOAT = 1;

    /** Returns a model file that holds this operator alone. */
    byte[] model(int heads, boolean causal) {
        Message node = node(heads, causal ? 1 : 0).add(NODE_OUTPUT, OUTPUT);
        Message graph = new Message().add(GRAPH_NAME, "attention").add(GRAPH_OUTPUT, floats(OUTPUT));
        for (String input : INPUTS) {
            node.add(NODE_INPUT, input);
            graph.add(GRAPH_INPUT, floats(input));
        }
        return new Message()
                .add(MODEL_IR_VERSION, 10)
                .add(MODEL_OPSET, new Message().add(NAME, "").add(OPSET_VERSION, 23))
                .add(MODEL_OPSET, new Message().add(NAME, MICROSOFT).add(OPSET_VERSION, 1))
                .add(MODEL_GRAPH, graph.add(GRAPH_NODE, node))
                .toBytes();
    }

    private Message node(int heads, int causal) {
        return switch (this) {
            case ATTENTION -> node("", "Attention", Map.of("is_causal", causal));
            case MULTI_HEAD_ATTENTION ->
                node(MICROSOFT, "MultiHeadAttention", Map.of("num_heads", heads, "unidirectional", causal));
        };
    }

    private static Message node(String domain, String operator, Map<String, Integer> attributes) {
        Message node = new Message().add(NODE_DOMAIN, domain).add(NODE_OPERATOR, operator);
        attributes.forEach((name, value) -> node.add(
                NODE_ATTRIBUTE,
                new Message().add(NAME, name).add(ATTRIBUTE_TYPE, INT).add(ATTRIBUTE_INT, value)));
        return node;
    }

    private static Message floats(String name) {
        Message type = new Message().add(TYPE_TENSOR, new Message().add(TENSOR_ELEMENT, FLOAT));
        return new Message().add(NAME, name).add(VALUE_TYPE, type);
    }
}
