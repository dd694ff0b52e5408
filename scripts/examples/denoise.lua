-- An image denoised by total variation, which removes the grain and keeps the edges.
local here = arg[0]:match ".*/" or ""
local clean = data.read(here .. "../data/camera.pgm")
local noisy = clean + 0.1 * data.random(1):normal(clean.rows, clean.cols)
local u = variable(clean.rows, clean.cols)
local s = minimize { loss.squared(u - noisy) + 0.16 * reg.tv(u) }
print(("the error falls from %.3f to %.3f"):format((noisy - clean):std(), (s[u] - clean):std()))
plot { s, file = arg[1] }
