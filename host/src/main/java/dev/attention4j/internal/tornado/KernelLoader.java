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
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.ClassTransform;
import java.lang.constant.ClassDesc;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * Defines the kernels' classes again, around the {@code ScoreSteps} of one score program, or CUDA's {@code Widening}.
 * TornadoVM compiles no virtual call, and finds a class's annotations by its name on the class path, so each replacement
 * takes the name of a class there.
 */
final class KernelLoader extends ClassLoader {
    private static final String WIDENING = Spec.class.getPackageName() + ".Widening";
    private static final String CUDA_WIDENING = Spec.class.getPackageName() + ".CudaWidening";

    /** TornadoVM never lets go of a method that it has compiled, so nothing would be gained by dropping these. */
    private static final Map<Choice, ScoreKernels> LOADED = new ConcurrentHashMap<>();

    private record Choice(Optional<ScoreProgram> program, boolean shiftsToWiden) {}

    /** Class files by their resource names. */
    private final Map<String, byte[]> replacements = new HashMap<>();

    private KernelLoader(Choice choice) throws ClassNotFoundException {
        super("attention4j-kernels", Spec.class.getClassLoader());
        choice.program.ifPresent(it -> replacements.put(fileOf(ScoreStepsWriter.NAME), ScoreStepsWriter.classOf(it)));
        if (choice.shiftsToWiden) {
            ClassModel cuda = ClassFile.of().parse(read(CUDA_WIDENING));
            replacements.put(
                    fileOf(WIDENING),
                    ClassFile.of().transformClass(cuda, ClassDesc.of(WIDENING), ClassTransform.ACCEPT_ALL));
        }
    }

    static ScoreKernels kernels(Optional<ScoreProgram> program, boolean shiftsToWiden) {
        return program.isPresent() || shiftsToWiden
                ? LOADED.computeIfAbsent(new Choice(program, shiftsToWiden), KernelLoader::load)
                : new EntryPoints();
    }

    /** TornadoVM 6 reads bytecode through this. */
    @Override
    public InputStream getResourceAsStream(String name) {
        return replacements.containsKey(name)
                ? new ByteArrayInputStream(replacements.get(name))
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
        byte[] bytes = read(name);
        return defineClass(name, bytes, 0, bytes.length);
    }

    private byte[] read(String name) throws ClassNotFoundException {
        try (InputStream file = getResourceAsStream(fileOf(name))) {
            if (file == null) {
                throw new ClassNotFoundException(name);
            }
            return file.readAllBytes();
        } catch (IOException e) {
            throw new ClassNotFoundException(name, e);
        }
    }

    private static ScoreKernels load(Choice choice) {
        try {
            return new KernelLoader(choice)
                    .loadClass(EntryPoints.class.getName())
                    .asSubclass(ScoreKernels.class)
                    .getConstructor()
                    .newInstance();
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot load the kernels", e);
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
