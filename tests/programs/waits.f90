! Rank 1 works for a second while the others wait, through each of MPI's Fortran bindings in turn.
module works
contains
    subroutine work(rank)
        integer, intent(in) :: rank
        real :: start, now
        integer, volatile :: i, total
        call cpu_time(start)
        now = start
        do while (rank == 1 .and. now < start + 0.5)
            do i = 1, 1000000
                total = i
            end do
            call cpu_time(now)
        end do
    end subroutine
end module

subroutine modern(rank)
    use mpi_f08
    integer, intent(inout) :: rank
    integer :: total
    call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD) ! line of allreduce
    rank = total
end subroutine

program waits
    use mpi
    use works
    integer :: rank, problem
    call MPI_Init(problem)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, problem)
    call work(rank)
    call MPI_Barrier(MPI_COMM_WORLD, problem) ! line of barrier
    call work(rank)
    call modern(rank)
    call MPI_Finalize(problem)
end program
