-- A blurred and noisy photograph, restored by total variation with lambda chosen. Photograph: Lav Varshney, CC0.
local sharp = data.read((arg[0]:match ".*/" or "") .. "../data/camera.pgm")
local bell = data.columns { exp(-data.linspace(-9, 9, 19) ^ 2 / 18) }
local function blur(image) return convolve(image, bell * bell:t() / bell:sum() ^ 2, { edge = "reflect" }) end
local seen = blur(sharp) + 0.005 * data.random(1):normal(sharp.rows, sharp.cols)

local u = variable(sharp.rows, sharp.cols)
local s = minimize { loss.squared(blur(u) - seen) + auto() * reg.tv(u) }
print(("the error falls from %.3f to %.3f"):format((seen - sharp):std(), (s[u] - sharp):std()))
plot.panels {
  { plot.image(seen), title = "blurred" },
  { plot.image(clip(s[u], 0, 1)), title = "restored" },
  file = arg[1],
}
