package dev.attention4j.cli.bench;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.FLOAT32;

import dev.attention4j.DataType;
import dev.attention4j.Options;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Named sets of workloads: those on which the project's speed is stated, and those of well-known models. */
public enum Preset {
    GRID,
    F32,
    MASKED,
    WINDOW,
    DROPOUT,
    DECODE,
    /** Decode over 8-bit pages, beside bf16. */
    QUANTIZED,
    /** DeepSeek's decode. */
    LATENT,
    /** A step of a chunk and single tokens, and its two parts. */
    MIXED,
    CPU,
    TUNING,
    MODELS,
    /** Shapes that nobody chose, which follow the seed of the options. */
    RANDOM;

    private static final int GRID_TOKENS = 16_384;
    private static final int GRID_WIDTH = 2048;

    /** Returns the workloads, each with its own options on top of the given ones. */
    public List<MadeUpWorkload> workloads(Options base) {
        var make = new Maker(base);
        Stream<MadeUpWorkload> workloads = switch (this) {
            case GRID -> make.grid();
            case F32 -> Stream.of(64, 128).map(size -> make.plain(FLOAT32, gridPoint(4096, size)));
            case MASKED -> make.masked();
            case WINDOW -> make.window();
            case DROPOUT -> Stream.of(make.dropout());
            case DECODE -> make.decode();
            case QUANTIZED -> make.quantized();
            case LATENT -> make.latent();
            case MIXED -> make.mixed();
            case CPU -> Stream.of(64, 128).flatMap(size -> make.pair(FLOAT32, Shape.of(1, 8, 2048, size)));
            case TUNING -> make.awkward();
            case MODELS -> make.models();
            case RANDOM -> new DrawnShapes(base).workloads();
        };
        return workloads.map(workload -> workload.in(this)).toList();
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }

    private static Shape gridPoint(int length, int headSize) {
        return Shape.of(GRID_TOKENS / length, GRID_WIDTH / headSize, length, headSize);
    }

    private record Maker(Options base) {
        MadeUpWorkload plain(DataType type, Shape shape) {
            return MadeUpWorkload.of(shape, type, base);
        }

        MadeUpWorkload causal(DataType type, Shape shape) {
            return MadeUpWorkload.of(shape, type, base.withCausal(true));
        }

        Stream<MadeUpWorkload> pair(DataType type, Shape shape) {
            return Stream.of(plain(type, shape), causal(type, shape));
        }

        /** FlashAttention's twelve points. */
        Stream<MadeUpWorkload> grid() {
            return Stream.of(64, 128)
                    .flatMap(size -> Stream.of(1024, 4096, 16_384).map(length -> gridPoint(length, size)))
                    .flatMap(shape -> pair(BFLOAT16, shape));
        }

        /** Masks of more than 2^31 elements. */
        Stream<MadeUpWorkload> masked() {
            return Stream.of(plain(FLOAT16, Shape.of(64, 16, 2048, 64)), plain(BFLOAT16, Shape.of(8, 28, 4096, 128)))
                    .flatMap(workload -> Stream.of(MaskPattern.TRIANGULAR, MaskPattern.PER_HEAD, MaskPattern.RANDOM)
                            .map(mask -> workload.withKeys(keys -> keys.withMask(mask))));
        }

        /** Causal attention, and the same with a window of 512 keys. */
        Stream<MadeUpWorkload> window() {
            MadeUpWorkload whole = causal(BFLOAT16, gridPoint(16_384, 128));
            return Stream.of(whole, whole.withOptions(options -> options.withWindow(511, Options.NO_LIMIT)));
        }

        MadeUpWorkload dropout() {
            return causal(FLOAT16, Shape.of(32, 8, 256, 64))
                    .withOptions(options -> options.withDropout(0.1, options.seed()))
                    .withPass(TimedPass.BOTH);
        }

        Stream<MadeUpWorkload> decode() {
            return Stream.of(new Shape(16, 32, 1, 128, 8, 8192), new Shape(1, 32, 1, 128, 8, 32_768))
                    .map(shape -> plain(BFLOAT16, shape))
                    .flatMap(workload -> Stream.of(workload, paged(workload, 16)));
        }

        Stream<MadeUpWorkload> quantized() {
            MadeUpWorkload wide = paged(plain(BFLOAT16, new Shape(16, 32, 1, 128, 8, 8192)), 16);
            MadeUpWorkload int8 = wide.withType(DataType.INT8);
            return Stream.of(
                    wide,
                    wide.withType(DataType.FLOAT8_E4M3),
                    int8,
                    int8.withKeys(keys -> keys.withScales(ScaleKind.TOKEN)));
        }

        /** With few heads memory is the limit, and with many the arithmetic. */
        Stream<MadeUpWorkload> latent() {
            return Stream.of(new Shape(128, 16, 1, 576, 1, 8192), new Shape(128, 128, 2, 576, 1, 8192))
                    .map(shape -> paged(causal(BFLOAT16, shape), 64).withKeys(keys -> keys.withValueSize(512)));
        }

        Stream<MadeUpWorkload> mixed() {
            MadeUpWorkload heads = paged(causal(BFLOAT16, new Shape(1, 32, 1, 128, 8, 1)), 16);
            return Stream.of("2048@4096+63x1@100..32000", "2048@4096", "63x1@100..32000")
                    .map(step -> heads.withKeys(keys -> keys.withStep(MixedStep.parse(step))));
        }

        private static MadeUpWorkload paged(MadeUpWorkload workload, int pageSize) {
            return workload.withKeys(keys -> keys.withPageSize(pageSize));
        }

        /** Shapes on which a default tiling is hard to get right. */
        Stream<MadeUpWorkload> awkward() {
            return Stream.of(
                    causal(BFLOAT16, Shape.of(32, 8, 256, 64)),
                    plain(BFLOAT16, Shape.of(64, 12, 197, 64)),
                    plain(BFLOAT16, Shape.of(2, 8, 4096, 40)),
                    causal(BFLOAT16, Shape.of(4, 32, 2047, 80)),
                    causal(BFLOAT16, Shape.of(1, 28, 8192, 128)),
                    causal(BFLOAT16, Shape.of(2, 8, 3000, 256)));
        }

        Stream<MadeUpWorkload> models() {
            return Stream.of(
                    plain(FLOAT16, Shape.of(32, 12, 512, 64)), // BERT base
                    plain(FLOAT16, Shape.of(64, 12, 197, 64)), // ViT-B/16
                    plain(FLOAT16, Shape.of(8, 20, 1500, 64)), // Whisper large, encoder
                    plain(FLOAT16, Shape.of(2, 8, 4096, 40)), // Stable Diffusion 1.5
                    causal(FLOAT16, Shape.of(8, 12, 1024, 64)), // GPT-2
                    causal(BFLOAT16, Shape.of(1, 32, 8192, 128).withKvHeads(8)), // Llama 3 8B
                    causal(BFLOAT16, Shape.of(1, 28, 8192, 128).withKvHeads(4)), // Qwen2 7B
                    causal(BFLOAT16, Shape.of(1, 16, 8192, 256).withKvHeads(8)) // Gemma 2 9B
                            .withOptions(options -> options.withSoftcap(50).withWindow(4095, Options.NO_LIMIT)));
        }
    }
}
