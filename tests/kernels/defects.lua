source "defects.cu"
local x = array("x", "f64", {256}, function(i) return (i * 37 % 256 + 1) / 256 end)
local unset = array("unset", "f64", {256}, undefined)
for kernel in ([[
  sum_without_atomic unlike_stores shift_in_place missing_barrier missing_second_barrier lockstep_sum
  narrow_mask ticket_without_fence flag_without_fence outside_the_lock zeroing_against_atomics
  maximum_without_atomic barrier_in_branch mask_names_absent_lanes sum_never_zeroed set_in_one_branch
  unwritten_global unwritten_shared unwritten_pairs unwritten_bins unwritten_local shuffle_from_exited
  past_global before_global past_shared past_dynamic_shared past_constant past_local misaligned past_heap
  after_free maximum_without_barrier branch_on_unwritten unwritten_member unwritten_flags different_barriers
  flag_never_set]]):gmatch("%S+") do
  launch(kernel, {grid = 4, block = 64, shared = 256}, array(kernel, "f64", {256}),
         (kernel == "unwritten_global" or kernel == "branch_on_unwritten") and unset or x)
end
