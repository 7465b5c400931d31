source "idioms.cu"
local n, shape = 256, {grid = 4, block = 64}
local x = array("x", "f64", {n}, function(i) return (i * 37 % 256) / 256 end)

-- Launches a kernel on an array of its own name.
local function run(kernel, type, size, ...)
  launch(kernel, shape, array(kernel, type, {size}), ...)
end
local function zeros(name, size) return array(name, "i32", {size or 1}) end

run("equal_stores", "i32", 1, x)
run("raised_flag", "i32", 1, x)
run("cas_guide", "f64", 1, x)
run("cas_rereading", "f64", 1, x)
run("cas_maximum", "f64", 1, x)
run("cas_bytes", "u8", 8)
run("exchange_add", "f32", 1)
run("float_maximum", "f32", 1, x)
run("hash_insert", "i32", 64, zeros("distinct"))
run("lock_each_thread", "i32", 1, zeros("lock"))
run("lock_opened_plainly", "i32", 1, zeros("plain_lock"))
run("lock_in_block", "i32", 4)
run("spin_in_block", "f64", 4, x)
run("spin_across_blocks", "i32", 4, zeros("ready", 4))
run("retry_until_ready", "i32", n, n)
run("grid_barrier", "i32", n, zeros("scratch", n))
run("ticket", "f64", 1, array("parts", "f64", {n}, undefined), array("tickets", "u32", {1}), x)
launch("look_back", {grid = 20, block = 32}, zeros("look_back", 20), zeros("own", 20), zeros("status", 20))
run("release_and_acquire", "i32", 16, zeros("released", 16))
run("work_queue", "i32", 1000, zeros("next_job"))
run("count_after_atomic", "i32", n, zeros("next_lane"))
run("early_return", "f64", n, x, 200)
run("half_warps", "i32", n)
run("partial_warp", "i32", 8, 203)
run("unused_halo", "f64", n, x)
run("branch_on_halo", "f64", n, x)
launch("padded_struct", shape, array("padded_struct", "u32", {n, 4}, undefined), x)
launch("three_of_four", shape, array("three_of_four", "f32", {n, 4}, undefined))
launch("three_returned", shape, array("three_returned", "f32", {n, 4}, undefined))
launch("least_in_block", shape, array("least_in_block", "u32", {4, 4}), x)
run("bit_fields", "i32", n)
launch("whole_particle", shape, array("whole_particle", "f32", {n, 4}, function(i) return i end))
run("vote_on_halo", "i32", n, x)
run("all_fill_table", "f64", n, x)
run("widened_load", "f32", n)
run("arrays_as_vectors", "f64", n, x)
run("neighbouring_bytes", "u8", n)
run("set_where_used", "f64", n, x)

local lengths = array("lengths", "f64", {n}, function(i) return i * 37 % 256 end)
for k = 0, 15 do launch("shortest_paths", shape, lengths, k) end

local levels = array("levels", "i32", {n}, function(i) return i == 0 and 0 or -1 end)
local distances = array("distances", "i32", {n}, function(i) return i == 0 and 0 or 1000 end)
for level = 0, 11 do
  launch("search_level", shape, levels, level)
  launch("relax_edges", shape, distances)
end
