! A Fortran module procedure whose time is all in an OpenMP loop.
module tracer
  implicit none
contains
  subroutine advect(total)
    real(8), intent(out) :: total
    integer :: i
    total = 0
    !$omp parallel do reduction(+:total)
    do i = 1, 300000000
      total = total + 1d0 / i ! line of advect
    end do
  end subroutine advect
end module tracer

program ocean
  use tracer
  implicit none
  real(8) :: total
  call advect(total)
  print *, total
end program ocean
