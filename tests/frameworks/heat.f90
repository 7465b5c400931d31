! Heat in a rod, with OpenACC. Its argument plants a fault: race.
program heat
  implicit none
  integer, parameter :: n = 2048
  real(8) :: u(n), next(n)
  character(16) :: mode
  integer :: i, step
  call get_command_argument(1, mode)
  u = [(1d0 / (1 + mod(i, 37)), i = 1, n)]
  !$acc data copy(u) create(next)
  do step = 1, 3
    if (mode == "race") then
      !$acc parallel loop gang vector num_gangs(8)
      do i = 2, n - 1
        u(i) = u(i) + 0.23d0 * (u(i - 1) - 2 * u(i) + u(i + 1)) ! RACE
      end do
    else
      !$acc parallel loop gang vector num_gangs(8)
      do i = 2, n - 1
        next(i) = u(i) + 0.23d0 * (u(i - 1) - 2 * u(i) + u(i + 1))
      end do
      !$acc parallel loop gang vector num_gangs(8)
      do i = 2, n - 1
        u(i) = next(i)
      end do
    end if
  end do
  !$acc end data
  print *, u(2)
end program
