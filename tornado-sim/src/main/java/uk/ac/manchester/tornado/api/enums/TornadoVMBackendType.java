package uk.ac.manchester.tornado.api.enums;

/** The simulator's own back end. The others are known only by their names, since TornadoVM's lines differ in them. */
public enum TornadoVMBackendType {
    JAVA
}
