-- Runs one kernel of mutants.cu on the inputs in `file`, and expects what that holds at `expected`.
source "mutants.cu"
local file, type = param("file", ""), param("type", "f64")
local out = array("out", type, {256})
launch(type == "f64" and "mutant<double>" or "mutant<float>", {grid = 1, block = 256}, out,
       array("x", type, nil, dataset(file, "x")), array("y", type, nil, dataset(file, "y")),
       param("which", 0), param("bug", 0))
expect(out, dataset(file, param("expected", "")))
