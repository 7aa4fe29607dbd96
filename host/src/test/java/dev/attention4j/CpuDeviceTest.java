package dev.attention4j;

class CpuDeviceTest extends DeviceContract {
    @Override
    String deviceId() {
        return "cpu";
    }
}
