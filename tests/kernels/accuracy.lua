source "accuracy.cu"
local names = {"series", "rump", "cross", "residue", "three_sources", "outside_domain", "half_square", "twins",
               "exact_steps", "count_steps", "fusable", "half_zero", "absorbed", "tie"}
local which = {}
for number, name in ipairs(names) do which[name] = number end
local y, x = array("y", "f64", {64}), array("x", "f64", {64}, uniform(param("low", 1.0), param("high", 2.0), 1))
launch("choose", {grid = 1, block = 64}, y, array("other", "f64", {64}), x, which[param("name", "series", names)])
compare(y)
