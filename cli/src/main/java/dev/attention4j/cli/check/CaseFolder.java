package dev.attention4j.cli.check;

import dev.attention4j.cli.files.BadFileException;
import dev.attention4j.cli.files.Format;
import java.io.IOException;
import java.nio.file.FileSystemLoopException;
import java.nio.file.FileVisitOption;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Finds case files and opens none, so that what is wrong with one keeps no other from running. */
public final class CaseFolder extends SimpleFileVisitor<Path> {
    private final List<Path> found = new ArrayList<>();

    private CaseFolder() {}

    /** Returns a file, or those below a folder. A folder that cannot be listed, or that has none, stands for itself. */
    public static List<Path> cases(Path root) {
        var folder = new CaseFolder();
        try {
            Files.walkFileTree(root, Set.of(FileVisitOption.FOLLOW_LINKS), Integer.MAX_VALUE, folder);
        } catch (IOException e) {
            throw new BadFileException(root + ": cannot be listed: " + e.getMessage());
        }
        return folder.found.isEmpty()
                ? List.of(root)
                : folder.found.stream().sorted().toList();
    }

    /** Returns the names of a case's folder and of its file, without the ending. */
    public static String nameOf(Path file) {
        Path whole = file.toAbsolutePath().normalize();
        int names = whole.getNameCount();
        return (names > 1 ? whole.getName(names - 2) + "/" : "")
                + String.valueOf(whole.getFileName()).replaceFirst("\\.[^.]*$", "");
    }

    @Override
    public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
        if (Format.ofName(file).filter(format -> format != Format.NPY).isPresent()
                && !file.getFileName().toString().startsWith(".")) {
            found.add(file);
        }
        return FileVisitResult.CONTINUE;
    }

    @Override
    public FileVisitResult visitFileFailed(Path file, IOException cause) {
        if (!(cause instanceof FileSystemLoopException)) {
            found.add(file);
        }
        return FileVisitResult.CONTINUE;
    }
}
