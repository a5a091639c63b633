# The job that the tests of ranks start under a real mpirun.

MPI := $(CPROF_DEPS)/mpi
MPI_JOB := build/obj/host/tests/ranks/mpi_job.o build/lint/tests/ranks/mpi_job.tidy

$(MPI_JOB): COMMON += -isystem $(MPI)/include
$(MPI_JOB): | $(call conda,mpi)

build/tests/mpi_job: build/obj/host/tests/ranks/mpi_job.o
	$(call link,-L$(MPI)/lib -Xlinker -rpath=$(MPI)/lib -lmpi)

test-build: build/tests/mpi_job
bench-build: build/tests/programs/synthesize
