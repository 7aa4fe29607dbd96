package dev.attention4j.sim;

import uk.ac.manchester.tornado.api.TornadoBackend;
import uk.ac.manchester.tornado.api.TornadoRuntime;
import uk.ac.manchester.tornado.api.TornadoTargetDevice;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.TornadoDeviceType;
import uk.ac.manchester.tornado.api.enums.TornadoVMBackendType;

/**
 * A runtime that lists no back end, so that the simulator never shows up as a device. It hands its one device to whoever
 * asks for it by number, or as the default.
 */
public final class SimulatedRuntime implements TornadoRuntime, TornadoBackend, TornadoDevice, TornadoTargetDevice {
    private static final long MEMORY = 1L << 30;

    @Override
    public int getNumBackends() {
        return 0;
    }

    @Override
    public TornadoBackend getBackend(int index) {
        return this;
    }

    @Override
    public TornadoDevice getDefaultDevice() {
        return this;
    }

    @Override
    public int getNumDevices() {
        return 1;
    }

    @Override
    public TornadoDevice getDevice(int index) {
        return this;
    }

    @Override
    public TornadoTargetDevice getPhysicalDevice() {
        return this;
    }

    @Override
    public TornadoDeviceType getDeviceType() {
        return TornadoDeviceType.CPU;
    }

    @Override
    public TornadoVMBackendType getTornadoVMBackend() {
        return TornadoVMBackendType.JAVA;
    }

    @Override
    public long getMaxGlobalMemory() {
        return MEMORY;
    }

    @Override
    public long getMaxAllocMemory() {
        return MEMORY;
    }

    @Override
    public long getDeviceLocalMemorySize() {
        return 48 * 1024;
    }

    @Override
    public String getDeviceName() {
        return "simulator";
    }

    @Override
    public int getDeviceMaxComputeUnits() {
        return 1;
    }

    @Override
    public int getDeviceMaxClockFrequency() {
        return 1000;
    }

    @Override
    public long[] getDeviceMaxWorkItemSizes() {
        return new long[] {256, 1, 1};
    }
}
