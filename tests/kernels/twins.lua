source "twins.cu"
launch(param("kernel", "shared_histogram") .. "<" .. tostring(param("bug", true)) .. ">", {grid = 2, block = 64},
       array("out", "i32", {256}), array("x", "f32", {128}, function(i) return i end), array("flags", "i32", {128}),
       array("unset", "i32", {512}, undefined))
