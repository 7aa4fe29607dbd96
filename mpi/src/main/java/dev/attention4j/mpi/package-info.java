/** Context-parallel attention: each rank of an MPI communicator holds a slice of the sequence. */
package dev.attention4j.mpi;
