package uk.ac.manchester.tornado.runtime.library.spi;

/** What a library keeps for one execution plan. */
public interface LibraryContext {}
