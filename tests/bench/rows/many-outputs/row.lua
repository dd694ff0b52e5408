return {
  job = "interpolate 200 outputs at n sites in 2-D, and evaluate them at 10,000 others",
  sizes = { 3000 },
  make = function(rng, n)
    local inputs = require("tests.bench.samples").surface(rng, n, 10000)
    local function outputs(x, y)
      local columns = {}
      for j = 1, 200 do
        columns[j] = sin((3 + j / 50) * x + j) * cos((6 - j / 50) * y)
      end
      return data.columns(columns)
    end
    inputs.z = outputs(inputs.x, inputs.y)
    return inputs, outputs(inputs.at_x, inputs.at_y) * data.ones(200)
  end,
  peer = { name = "SciPy", script = "peer.py", packages = { "numpy", "scipy" } },
  goal = 3,
  tolerance = 1e-6, -- one linear system, whose condition number is near 1e10
}
