package dev.attention4j.cli.files;

import static dev.attention4j.cli.files.Samples.dictionary;
import static dev.attention4j.cli.files.Samples.elements;
import static dev.attention4j.cli.files.Samples.join;
import static dev.attention4j.cli.files.Samples.npy;
import static dev.attention4j.cli.files.Samples.npz;
import static dev.attention4j.cli.files.Samples.safetensors;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class DamagedFilesTest {
    private static final int MUTANTS = 1500;
    private static final byte[] DATA = elements("<f4", 1, 2, 3, 4, 5, 6);
    private static final byte[] NPY = npy("<f4", "2, 3", 1, 2, 3, 4, 5, 6);

    @TempDir
    Path folder;

    static Stream<Arguments> faults() {
        byte[] flipped = Samples.zip64("q.npy", NPY);
        flipped[55 + NPY.length - 1] ^= 1;
        return Stream.of(
                arguments("the file is empty", new byte[0]),
                arguments("is not a .safetensors, .npy or .npz file", text("1,2,3\n4,5,6\n")),
                arguments("Git LFS pointer", text("version https://git-lfs.github.com/spec/v1\n")),
                arguments("PyTorch or pickle", npz(Map.of("archive/data.pkl", DATA))),
                arguments("PyTorch or pickle", text("\u0080\u0002\u008a\nlegacy")),
                arguments("'q': float32[2, 3] takes 24 bytes, but there are 20", Arrays.copyOf(NPY, NPY.length - 4)),
                arguments("longer than its header says", join(NPY, NPY)),
                arguments("ends inside its header", Arrays.copyOf(NPY, 20)),
                arguments("takes 4000000000000 bytes", npy("<f4", "1000000, 1000000", 1)),
                arguments("is too large", npy("<f4", "4294967296, 4294967296", 1)),
                arguments("is too large", npy("<f4", "2000000000, 0")),
                arguments("negative size", npy("<f4", "-1, -1", 1)),
                arguments("has 9 axes, and the limit is 8", npy("<f4", "1,1,1,1,1,1,1,1,1", 1)),
                arguments("version 4", npy(4, dictionary("<f4", false, "6,"), DATA)),
                arguments("pickled array", npy(1, dictionary("|O", false, "6,"), DATA)),
                arguments("bfloat16, which needs .safetensors", npy(1, dictionary("|V2", false, "12,"), DATA)),
                arguments("structured array", npy(1, "{'descr': [('a', '<f4')]}", DATA)),
                arguments("holds 1.0E300, which float32 cannot", npy("<f8", "1,", 1e300)),
                arguments("'q': is damaged: its checksum is wrong", flipped),
                arguments("truncated or damaged", Arrays.copyOf(npz(Map.of("q", NPY)), 60)),
                arguments("said to take 4294967295 bytes", join(new byte[] {-1, -1, -1, -1, 0, 0, 0, 0}, text("{}"))),
                arguments("the limit is 16777216", safetensors("{" + " ".repeat(16 << 20) + "}", DATA)),
                arguments("not safetensors JSON, at '$.q.shape[1]'", safetensors("{'q':{'shape':[2,3.5]}}", DATA)),
                arguments("must give its dtype", safetensors("{'q':{'shape':[6]}}", DATA)),
                arguments("'q': its data_offsets [0, 48] pass", listed("'q'", "F32", "[12]", "[0,48]}")),
                arguments("must not fall", listed("'q'", "F32", "[6]", "[24,0]}")),
                arguments("'q': float32[5] takes 20 bytes", listed("'q'", "F32", "[5]", "[0,24]}")),
                arguments("type 'F8_E5M2' is not supported", listed("'q'", "F8_E5M2", "[24]", "[0,24]}")),
                arguments("tensor '?[2J'", listed("'\\u001b[2J'", "F32", "[5]", "[0,24]}")),
                arguments(
                        "'k': its data_offsets [4, 8] overlap those of 'q'",
                        listed("'q'", "F32", "[6]", "[0,24]},'k':{'dtype':'F32','shape':[],'data_offsets':[4,8]}")));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("faults")
    void namesTheFileAndTheCause(String cause, byte[] bytes) {
        String file = Samples.save(folder.resolve("q"), bytes);

        assertThatThrownBy(() -> load(file))
                .isInstanceOf(BadFileException.class)
                .hasMessageStartingWith(file + ": ")
                .hasMessageContaining(cause);
    }

    @Test
    void takesNoMemoryForAnArchiveThatLiesInBothItsHeaders() {
        byte[] array = npy("<f4", "250000000,", 1);
        byte[] archive = npz(Map.of("q", array));
        int directory = new String(archive, ISO_8859_1).indexOf("PK\1\2");
        ByteBuffer.wrap(archive).order(LITTLE_ENDIAN).putInt(directory + 24, array.length - 4 + 1_000_000_000);
        String file = Samples.save(folder.resolve("q.npz"), archive);
        long before = offHeapBytes();

        assertThatThrownBy(() -> load(file)).hasMessageContaining("does not unpack to the 1000000000 bytes");
        assertThat(offHeapBytes() - before).isLessThan(1 << 20);
    }

    static Stream<Arguments> soundFiles() {
        return Stream.of(
                arguments("a.npy", npy(2, dictionary(">f8", true, "1, 3"), elements(">f8", 1, 2, 3))),
                arguments("a.npz", npz(Map.of("q", NPY, "mask", npy("<i2", "2,", 0, 1)))),
                arguments("b.npz", Samples.zip64("q.npy", NPY)),
                arguments("a.safetensors", listed("'__metadata__':{'a':'b'},'q'", "F32", "[2,3]", "[0,24]}")));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("soundFiles")
    void readsOrRefusesEveryMutant(String name, byte[] sound) {
        var random = new Random(name.hashCode());
        long before = offHeapBytes();
        int refused = 0;
        for (int n = 0; n < MUTANTS; n++) {
            String file =
                    Samples.save(folder.resolve(name), mutate(n % 2 == 0 ? sound : mutate(sound, random), random));
            try {
                load(file);
            } catch (BadFileException refusal) {
                assertThat(refusal.getMessage()).startsWith(file + ": ").doesNotContain("\n", "Exception", "null");
                refused++;
            }
        }
        assertThat(refused).isBetween(MUTANTS / 3, MUTANTS - 1);
        assertThat(offHeapBytes() - before).isLessThan(16 << 20);
    }

    private static byte[] mutate(byte[] bytes, Random random) {
        int at = random.nextInt(bytes.length + 1);
        byte[] piece = switch (random.nextInt(5)) {
            case 0 -> new byte[] {(byte) random.nextInt()};
            case 1 -> new byte[] {(byte) "0123456789-,()[]{}\"':".charAt(random.nextInt(21))};
            case 2 -> text(Long.toString(random.nextLong() >> random.nextInt(64)));
            case 3 -> new byte[] {-1, -1, -1, random.nextBoolean() ? -1 : Byte.MAX_VALUE};
            default -> new byte[0];
        };
        int resume = piece.length == 0
                ? at + random.nextInt(bytes.length + 1)
                : at + (random.nextInt(4) == 0 ? 0 : piece.length);
        return join(
                Arrays.copyOf(bytes, at),
                piece,
                Arrays.copyOfRange(bytes, Math.min(resume, bytes.length), bytes.length));
    }

    private static void load(String file) {
        TensorFile.open(Path.of(file))
                .entries()
                .forEach(entry -> entry.read(StoredTensor::toTensor).toFloatArray());
    }

    private static byte[] listed(String name, String dtype, String shape, String offsets) {
        return safetensors(
                "{" + name + ":{'dtype':'" + dtype + "','shape':" + shape + ",'data_offsets':" + offsets + "}", DATA);
    }

    private static byte[] text(String text) {
        return text.getBytes(ISO_8859_1);
    }

    private static long offHeapBytes() {
        return ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .filter(pool -> pool.getName().equals("direct"))
                .mapToLong(BufferPoolMXBean::getMemoryUsed)
                .sum();
    }
}
