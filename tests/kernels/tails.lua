source "tails.cu"
local type = param("type", "f64", {"f64", "f32"})
define("REAL", type == "f64" and "double" or "float")
local x = array("x", type, {128}, function(i) return (i * 37 % 128 + 0.3) / 129 end)
local scratch = array("scratch", type, {256})
local kernels = [[arithmetic decisions special_values integers rounds_on_purpose in_shared in_local shuffled in_a_tile as_vectors as_bytes
  by_sign_bits in_calls by_function_pointer to_variable from_variable atomic_sums sum_by_swaps largest_by_swaps
  largest_by_bits last_block copied_asynchronously math checks_and_prints]]
local results = {}
for kernel in kernels:gmatch("%S+") do
  results[#results + 1] = array(kernel, type, {128}, 0)
  launch(kernel, {grid = 2, block = 64, shared = 512}, results[#results], scratch, x)
end
results[#results + 1] = array("copied", type, {128})
copy(results[#results], results[1])
compare(table.unpack(results))
