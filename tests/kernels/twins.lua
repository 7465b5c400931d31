source "twins.cu"
define("BUG", tostring(param("bug", true)))
local x = array("x", "f32", {128}, function(i) return i end)
for kernel in param("kernels", "shared_histogram"):gmatch("[^,]+") do
  local out = array(kernel, "i32", {256})
  launch(kernel, {grid = 2, block = 64}, out, x, array(kernel .. "_flags", "i32", {128}),
         array(kernel .. "_unset", "i32", {512}, undefined))
  compare(out)
end
