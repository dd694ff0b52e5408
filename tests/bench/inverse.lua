-- What the rows on inverse problems share.
local inverse = {}

-- The photograph, shrunk to n by n where that is smaller.
function inverse.photograph(n)
  local whole = data.read "scripts/data/camera.pgm"
  local lines = data.linspace(1, whole.rows, whole.rows)
  local shrink = data.sparse(floor((lines - 1) * n / whole.rows) + 1, lines, n / whole.rows)
  return shrink * whole * shrink:t()
end

-- A Gaussian blur of 2 pixels, and noise of 1% of white.
function inverse.blurred(rng, n, edge)
  local bell = data.columns { exp(-data.linspace(-6, 6, 13) ^ 2 / 8) }
  local sharp, taps = inverse.photograph(n), bell * bell:t() / bell:sum() ^ 2
  return { sharp = sharp, taps = taps, seen = convolve(sharp, taps, { edge = edge }) + 0.01 * rng:normal(n, n) }
end

-- Parallel beams through an n by n image. At each angle a pixel is shared between the two nearest rays.
function inverse.projector(n, angles)
  local pixel, rays = data.linspace(1, n * n, n * n), math.ceil(1.42 * n) + 2
  local centres = data.mesh(data.linspace(1, n, n), data.linspace(1, n, n)) - (n + 1) / 2
  local function beams(first, last)
    if first < last then return beams(first, (first + last) // 2) + beams((first + last) // 2 + 1, last) end
    local place = centres * { cos(pi * first / angles), sin(pi * first / angles) } + rays * (first + 0.5) + 0.5
    local ray = floor(place)
    return data.sparse(ray, pixel, 1 + ray - place, rays * angles, n * n)
      + data.sparse(ray + 1, pixel, place - ray, rays * angles, n * n)
  end
  return beams(0, angles - 1)
end

-- A row without a peer. Its one answer is the root mean square error of the image.
function inverse.row(fields)
  fields.seconds = function() return 10 * 92 / 150 end
  fields.megabytes = 500
  return fields
end

function inverse.error(image, sharp) return { (image - sharp):norm() / sharp.rows } end

return inverse
