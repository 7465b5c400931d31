-- The benchmark's cases. Each leaves its result in `out`, as hand_port.c does.
source "kernels.cu"
local kind, n, steps = param("kind", "scatter"), param("n", 1024), param("steps", 1)
local function random(name, shape, high, seed) return array(name, "f64", shape, uniform(0, high, seed)) end
local each = {threads = n}

local kinds = {}
function kinds.scatter()
  local out, x, y, charge = array("out", "f64", {256, 256}), random("x", {n}, 255, 1), random("y", {n}, 255, 2), random("q", {n}, 1, 3)
  return function() launch("deposit", each, out, x, y, charge, 256, n) end
end
function kinds.reduction()
  local blocks = param("blocks", 64)
  local out, x, y = array("out", "f64", {blocks}), random("x", {n}, 1, 1), random("y", {n}, 1, 2)
  return function(step) launch("distance", {grid = blocks, block = 256}, out, x, y, 1 / step, n) end
end
kinds["n-body"] = function()
  local out, r, mass = array("out", "f64", {3, n}), random("r", {3, n}, 1, 1), random("mass", {n}, 1, 2)
  return function() launch("attract", each, out, r, mass, n) end
end
function kinds.matrix()
  local out, a, b = array("out", "f64", {n, n}), random("a", {n, n}, 1, 1), random("b", {n, n}, 1, 2)
  return function() launch("multiply", {grid = {n // 16, n // 16}, block = {16, 16}}, out, a, b, n) end
end
function kinds.sparse()
  local ends = {0}
  for row = 0, n - 1 do ends[row + 2] = ends[row + 1] + 3 + row * 7919 % 20 end
  local count = ends[n + 1]
  local out, values, x = array("out", "f64", {n}), random("values", {count}, 1, 1), random("x", {n}, 1, 2)
  local starts, columns = array("starts", "i32", {n + 1}, ends), array("columns", "i32", {count}, function(k) return k * 104729 % n end)
  return function() launch("apply_sparse", each, out, starts, columns, values, x, n) end
end
function kinds.math()
  local out, x = array("out", "f64", {n}), random("x", {n}, 10, 1)
  return function() launch("wave", each, out, x, n) end
end

local advance = kinds[kind]()
for count = 1, steps do
  advance(count)
  step()
end
