package dev.attention4j.internal.tornado;

import dev.attention4j.internal.function.ScoreProgram;
import dev.attention4j.kernels.tornado.EntryPoints;
import dev.attention4j.kernels.tornado.RowCount;
import dev.attention4j.kernels.tornado.ScoreKernels;
import dev.attention4j.kernels.tornado.Spec;
import dev.attention4j.kernels.tornado.TileSpec;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * Defines the kernels' classes again, around the {@code ScoreSteps} of one score program. TornadoVM compiles no virtual
 * call, and finds a class's annotations by its name on the class path, so the generated class takes the name of one there.
 */
final class KernelLoader extends ClassLoader {
    /** TornadoVM never lets go of a method that it has compiled, so nothing would be gained by dropping these. */
    private static final Map<ScoreProgram, ScoreKernels> LOADED = new ConcurrentHashMap<>();

    private final byte[] steps;

    private KernelLoader(ScoreProgram program) {
        super("attention4j-score", Spec.class.getClassLoader());
        steps = ScoreStepsWriter.classOf(program);
    }

    static ScoreKernels kernels(Optional<ScoreProgram> program) {
        return program.map(it -> LOADED.computeIfAbsent(it, KernelLoader::load)).orElseGet(EntryPoints::new);
    }

    /** TornadoVM 6 reads bytecode through this. */
    @Override
    public InputStream getResourceAsStream(String name) {
        return name.equals(fileOf(ScoreStepsWriter.NAME))
                ? new ByteArrayInputStream(steps)
                : super.getResourceAsStream(name);
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        if (!name.startsWith(Spec.class.getPackageName()) || isShared(name)) {
            return super.loadClass(name, resolve);
        }
        Class<?> known = findLoadedClass(name);
        return known == null ? findClass(name) : known;
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        try (InputStream file = getResourceAsStream(fileOf(name))) {
            if (file == null) {
                throw new ClassNotFoundException(name);
            }
            byte[] bytes = file.readAllBytes();
            return defineClass(name, bytes, 0, bytes.length);
        } catch (IOException e) {
            throw new ClassNotFoundException(name, e);
        }
    }

    private static ScoreKernels load(ScoreProgram program) {
        try {
            return new KernelLoader(program)
                    .loadClass(EntryPoints.class.getName())
                    .asSubclass(ScoreKernels.class)
                    .getConstructor()
                    .newInstance();
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot load the kernels for a score program", e);
        }
    }

    /** Returns whether the library hands objects of a class to the kernels, or gets them. */
    private static boolean isShared(String name) {
        return Stream.of(ScoreKernels.class, Spec.class, TileSpec.class, RowCount.class)
                .map(Class::getName)
                .anyMatch(shared -> name.equals(shared) || name.startsWith(shared + "$"));
    }

    private static String fileOf(String name) {
        return name.replace('.', '/') + ".class";
    }
}
