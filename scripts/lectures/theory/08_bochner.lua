-- Bochner's theorem
-- A kernel is positive definite when its Fourier transform is positive. The Gaussian's is. That of exp(−r⁴), a bump
-- that looks much the same, dips below zero, and its matrix has negative eigenvalues.
local kernels = {
  { "exp(−r²)", kernel.gaussian(sqrt(0.5)) },
  { "exp(−r⁴)", kernel.custom { value = function(r) return exp(-r ^ 4) end } },
}
local x, frequencies = data.linspace(-6, 6, 241), data.linspace(0, 8, 81)

local shapes, transforms, found = { title = "kernel", xrange = { -3, 3 } }, { title = "transform", xlabel = "s" }, {}
for i, each in ipairs(kernels) do
  local name, G = table.unpack(each)
  local values = G(abs(x))
  local transform = frequencies:map(function(s) return values:dot(cos(s * x)) * (x[2] - x[1]) end)
  shapes[i], transforms[i] = plot.line(x, values, { label = name }), plot.line(frequencies, transform)
  found[i] = { transform = transform:min(), eigenvalue = G:matrix(data.linspace(0, 10, 21)):eigenvalues()[1] }
end
plot.panels { shapes, transforms, file = arg[1] }
return { gaussian = found[1], bump = found[2] }
