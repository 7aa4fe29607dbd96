package uk.ac.manchester.tornado.api.enums;

/** The kinds of device that attention4j tells apart. */
public enum TornadoDeviceType {
    CPU,
    GPU
}
