local support = require "tests.support"

local function random_sparse(seed, rows, cols, count)
  local rng = data.random(seed)
  return data.sparse(rng:integers(count, rows), rng:integers(count, cols), rng:normal(count), rows, cols)
end

local function read(text) return support.with_file(".mtx", text, data.read) end

local function same(A, B, tolerance) assert.is_true((A - B):norm(math.huge) <= (tolerance or 1e-12)) end

local function refuses(words, f, ...) assert.matches(words, select(2, pcall(f, ...)), 1, true) end

describe("a sparse matrix", function()
  it("adds repeats, and takes its size from its entries", function()
    local A = data.sparse({ 2, 1, 2, 2 }, { 1, 3, 2, 1 }, { 1, 5, 4, 2 })
    assert.same({ { 0, 0, 5 }, { 3, 4, 0 } }, A:dense():totable())
    assert.matches("a sparse matrix of 2 by 3, with 3 entries", tostring(A))
  end)

  it("has the algebra of its dense form", function()
    local A, B, X = random_sparse(1, 7, 5, 20), random_sparse(2, 5, 4, 9), data.random(3):normal(5, 7)
    same(A * X, A:dense() * X)
    same(X * A, X * A:dense())
    same((A * B):dense(), A:dense() * B:dense())
    same((2 * A - A / 4):t():dense(), 1.75 * A:dense():t())
    same(A:take({ 3, 3, 1 }):dense(), A:dense():take { 3, 3, 1 })
  end)

  it("multiplies a reshaped image", function()
    local A, u, U = random_sparse(1, 30, 12, 150), variable(3, 4), data.random(2):normal(3, 4)
    local s = minimize { loss.squared(A * u:reshape(12) - A * U:reshape(12)) }
    same(s[u], U, 1e-9)
    same(s[u:reshape(2, 6)], U:reshape(2, 6), 1e-9)
    refuses("3 by 4 values cannot become 5", u.reshape, u, 5)
  end)

  for _, options in ipairs { {}, { intercept = false }, { standardize = true } } do
    it("gives space.linear the fit of its dense form: " .. tostring(next(options)), function()
      local A, new, y = random_sparse(1, 60, 8, 150), random_sparse(2, 5, 8, 12), data.random(3):normal(60) + 2
      y[4] = 0 / 0
      for _, penalty in ipairs { reg.l1, reg.ridge } do
        local f, g = space.linear(options), space.linear(options)
        local sparse = minimize { loss.squared(f(A) - y) + 2 * penalty(f) }
        local dense = minimize { loss.squared(g(A:dense()) - y) + 2 * penalty(g) }
        same(sparse[f].coefficients, dense[g].coefficients, 1e-6)
        same(sparse[f](new), dense[g](new:dense()), 1e-6)
        same(sparse[f](new:dense()), dense[g(new)], 1e-6)
        if penalty == reg.ridge then same(sparse[f]:stderr(new), dense:stderr(g(new)), 1e-6) end
        assert.is_string(tostring(sparse))
      end
    end)
  end

  it("names a faulty entry", function()
    refuses("the row of entry 2 is 0, and not a whole number from 1", data.sparse, { 1, 0 }, { 1, 1 }, 1)
    refuses("the column of entry 1 is 4", data.sparse, { 1 }, { 4 }, 1, 3, 3)
    refuses("three vectors of one length", data.sparse, { 1 }, { 1, 2 }, { 1 })
    refuses("needs 2 rows on the right, not 3", function() return data.sparse({ 1 }, { 2 }, 1) * { 1, 2, 3 } end)
  end)
end)

describe("a Matrix Market file", function()
  it("reads back exactly, packed or not", function()
    for _, ending in ipairs { ".mtx", ".MTX.gz" } do
      local base, A = os.tmpname(), random_sparse(1, 9, 6, 20)
      for _, value in ipairs { A, A:dense() } do
        data.write(base .. ending, value)
        assert.same(A:dense():totable(), data.matrix(data.read(base .. ending)):totable())
      end
      os.remove(base .. ending)
      os.remove(base)
    end
  end)

  it("may be a pattern, a triangle, or untidy", function()
    local pattern = read "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n"
    assert.same({ { 1, 1 }, { 1, 0 } }, pattern:dense():totable())
    local skew = read "%%MatrixMarket matrix array real skew-symmetric\n2 2\n3\n"
    assert.same({ { 0, -3 }, { 3, 0 } }, skew:totable())
    local triangle = read "%%MatrixMarket matrix array integer symmetric\n2 2\n1\n2\n3\n"
    assert.same({ { 1, 2 }, { 2, 3 } }, triangle:totable())
    local untidy =
      read "\u{FEFF}%MATRIXMARKET Matrix Coordinate Real General\r\n%\r\n\r\n 1\t2 2\r\n1 2 1D+1\r\n% x\r\n1 1 -.5"
    assert.same({ { -0.5, 10 } }, untidy:dense():totable())
  end)

  it("is refused with the cause", function()
    local banner = "%%MatrixMarket matrix coordinate real general\n"
    refuses("starts like", read, "2 2 1\n1 1 1\n")
    refuses("complex", read, "%%MatrixMarket matrix coordinate complex general\n1 1 1\n1 1 1 0\n")
    refuses("take 6 numbers, but 3 follow", read, banner .. "2 2 2\n1 1 1\n")
    refuses("indices start at 1", read, banner .. "2 2 1\n0 0 1\n")
    refuses("text where a number belongs, at line 3", read, banner .. "2 2 1\n1 1 one\n")
    refuses("both sides of the diagonal", read, banner:gsub("general", "symmetric") .. "2 2 2\n1 2 1\n2 1 1\n")
  end)
end)
