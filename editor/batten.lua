---@meta
-- Batten's names, for lua-language-server. `make reference` writes this file from modules/help/pages/; edit those.

---@alias ArrayLike Array|Table|number[]|number[][]|Array[]
---@alias Sites ArrayLike|number
---@alias Operand Expression|ArrayLike|number

---Prints the entry for a name, a function or a value. Without an argument it lists every name by topic. A string may be
---a whole name, its last part, a topic, or words to search for.
---```lua
---help "loss.huber"
---help(data.linspace)
---help(data.ones(3))
---```
---@param subject? any
function help(subject) end

---Wall seconds from an arbitrary start.
---```lua
---local start = clock()
---print(clock() >= start) --> true
---```
---@return number
function clock() end

---Makes, reads and writes arrays and tables.
---@class batten.data
---@field day number # A day in seconds.
---@field year number # A mean year, 365.2425 days, in seconds.
data = {}

---A vector that holds a copy of the numbers.
---```lua
---print(2 * data.vector{ 1, 2, 3 }) --> [2, 4, 6]
---```
---@param list ArrayLike
---@return Array
function data.vector(list) end

---A matrix that holds a copy of the rows.
---```lua
---print(data.matrix{ { 1, 2 }, { 3, 4 } }:get(2, 1)) --> 3
---```
---@param rows ArrayLike
---@return Array
function data.matrix(rows) end

---A matrix of vectors and matrices side by side.
---```lua
---print(data.columns{ { 1, 2 }, { 3, 4 } }:row(1)) --> [1, 3]
---```
---@param list ArrayLike[]
---@return Array
function data.columns(list) end

---A vector of n zeros, or an n by m matrix of them.
---```lua
---print(data.zeros(3)) --> [0, 0, 0]
---```
---@param n integer
---@param m? integer
---@return Array
function data.zeros(n, m) end

---A vector of n ones, or an n by m matrix of them.
---```lua
---print(data.ones(2, 3):sum()) --> 6
---```
---@param n integer
---@param m? integer
---@return Array
function data.ones(n, m) end

---The n by n identity matrix.
---```lua
---print(data.eye(3):col(2)) --> [0, 1, 0]
---```
---@param n integer
---@return Array
function data.eye(n) end

---n values at equal steps, from exactly a to exactly b.
---```lua
---print(data.linspace(0, 1, 5)) --> [0, 0.25, 0.5, 0.75, 1]
---```
---@param a number
---@param b number
---@param n integer
---@return Array
function data.linspace(a, b, n) end

---n values at equal ratios, from exactly a to exactly b.
---```lua
---print(data.geomspace(1, 1000, 4)) --> [1, 10, 100, 1000]
---```
---@param a number
---@param b number
---@param n integer
---@return Array
function data.geomspace(a, b, n) end

---A row for each node of the grid with these coordinates. The first coordinate runs fastest.
---```lua
---print(data.mesh({ 1, 2 }, { 10, 20 }):col(1)) --> [1, 2, 1, 2]
---```
---@param xs ArrayLike
---@param ... ArrayLike
---@return Array
function data.mesh(xs, ...) end

---The number π.
---```lua
---print(pi) --> 3.14159
---```
---@type number
pi = nil

---The sine of a number or of each element, in radians.
---```lua
---print(sin{ 0, pi / 2 }) --> [0, 1]
---```
---@generic T
---@param x T
---@return T
function sin(x) end

---The cosine of a number or of each element, in radians.
---```lua
---print(cos{ 0, pi }) --> [1, -1]
---```
---@generic T
---@param x T
---@return T
function cos(x) end

---The tangent of a number or of each element, in radians.
---```lua
---print(tan{ 0, pi / 4 }) --> [0, 1]
---```
---@generic T
---@param x T
---@return T
function tan(x) end

---The angle from −π/2 to π/2 whose tangent is a number or each element.
---```lua
---print(4 * atan(1)) --> 3.14159
---```
---@generic T
---@param x T
---@return T
function atan(x) end

---The hyperbolic tangent of a number or of each element.
---```lua
---print(tanh(log(2))) --> 0.6
---```
---@generic T
---@param x T
---@return T
function tanh(x) end

---e to the power of a number or of each element.
---```lua
---print(exp{ 0, 1 }) --> [1, 2.71828]
---```
---@generic T
---@param x T
---@return T
function exp(x) end

---The natural logarithm of a number or of each element. Below 0 it is NaN.
---```lua
---print(log{ 1, 2, -1 }) --> [0, 0.693147, NaN]
---```
---@generic T
---@param x T
---@return T
function log(x) end

---The square root of a number or of each element. Below 0 it is NaN.
---```lua
---print(sqrt{ 4, 9 }) --> [2, 3]
---```
---@generic T
---@param x T
---@return T
function sqrt(x) end

---The absolute value of a number or of each element.
---```lua
---print(abs{ -2, 3 }) --> [2, 3]
---```
---@generic T
---@param x T
---@return T
function abs(x) end

---−1, 0 or 1, for a number or for each element.
---```lua
---print(sign{ -2, 0, 3 }) --> [-1, 0, 1]
---```
---@generic T
---@param x T
---@return T
function sign(x) end

---A number or each element, rounded down to a whole one.
---```lua
---print(floor{ -1.5, 2.7 }) --> [-2, 2]
---```
---@generic T
---@param x T
---@return T
function floor(x) end

---The whole number nearest to a number or to each element. Halves go to the even one, as in NumPy and R.
---```lua
---print(round{ 2.6, 2.5, 3.5 }) --> [3, 2, 4]
---```
---@generic T
---@param x T
---@return T
function round(x) end

---1 / (1 + exp(−x)), for a number or for each element.
---```lua
---print(logistic{ 0, log(3) }) --> [0.5, 0.75]
---```
---@generic T
---@param x T
---@return T
function logistic(x) end

---The probability that a standard normal value is below a number or each element.
---```lua
---print(normal_cdf{ 0, 1.96 }) --> [0.5, 0.975002]
---```
---@generic T
---@param x T
---@return T
function normal_cdf(x) end

---A number or each element, moved to the nearest value from low to high. A bound left out or nil sets no limit, and a
---missing value stays missing.
---```lua
---print(clip({ -2, 0.5, 3 }, 0, 1), clip(-2, 0)) --> [0, 0.5, 1] 0
---```
---@generic T
---@param x T
---@param low? number
---@param high? number
---@return T
function clip(x, low, high) end

---The k-th forward differences of an array or an expression. One difference is a[i + 1] − a[i], down each column, so
---the result has k rows fewer. k defaults to 1.
---```lua
---print(diff({ 1, 4, 9, 16 }, 2)) --> [2, 2]
---```
---@overload fun(e: Expression, k?: integer): Expression
---@param a ArrayLike
---@param k? integer
---@return Array
function diff(a, k) end

---@class convolve.options
---@field edge? "zero"|"periodic"|"reflect" # what lies beyond the ends of a; reflection is c b a | a b c (default: "zero")

---The convolution of a vector or an image, as an array or an expression, with centred taps of odd length. It has the
---size of a. A vector of taps runs down each column of a matrix, and a matrix of taps works in two dimensions. A large
---one goes through the Fourier transform.
---```lua
---print(convolve({ 1, 2, 3 }, { 1, 1, 1 }, { edge = "reflect" })) --> [4, 6, 8]
---print(convolve({ 0, 1, 0, 0 }, { 1, 2, 3 })) --> [1, 2, 3, 0]
---```
---@overload fun(e: Expression, taps: ArrayLike, options?: Options): Expression
---@param a ArrayLike
---@param taps ArrayLike
---@param options? convolve.options
---@return Array
function convolve(a, taps, options) end

---A vector or a matrix of doubles. `v[i]` reads or sets an element of a vector, and `#a` counts rows. `+ - * / ^` work
---element by element, on arrays of one size or with a number, except that `*` with a matrix on the left and an array on
---the right is the matrix product. A reduction runs over all elements, unless it is given an axis, and is NaN if any of
---them is.
---```lua
---local v = data.vector{ 1, 2, 3 }
---v[1] = 5
---print(v ^ 2 + 1, #v) --> [26, 5, 10] 3
---```
---@class Array
---@field rows integer # The number of rows, or a vector's length.
---@field cols integer # The number of columns; 1 for a vector.
---@field [integer] number
---@operator add(ArrayLike|number): Array
---@operator add(Expression): Expression
---@operator sub(ArrayLike|number): Array
---@operator sub(Expression): Expression
---@operator mul(ArrayLike|number): Array
---@operator mul(Expression): Expression
---@operator div(ArrayLike|number): Array
---@operator pow(ArrayLike|number): Array
---@operator unm: Array
---@operator len: integer
local Array = {}

---The element in row i and column j.
---```lua
---print(data.eye(2):get(1, 2)) --> 0
---```
---@param i integer
---@param j integer
---@return number
function Array:get(i, j) end

---Changes the element in row i and column j.
---```lua
---local A = data.zeros(2, 2)
---A:set(1, 2, 7)
---print(A:row(1)) --> [0, 7]
---```
---@param i integer
---@param j integer
---@param value number
function Array:set(i, j, value) end

---A copy of row i, as a vector.
---```lua
---print(data.matrix{ { 1, 2 }, { 3, 4 } }:row(2)) --> [3, 4]
---```
---@param i integer
---@return Array
function Array:row(i) end

---A copy of column j, as a vector.
---```lua
---print(data.matrix{ { 1, 2 }, { 3, 4 } }:col(2)) --> [2, 4]
---```
---@param j integer
---@return Array
function Array:col(j) end

---A copy of the elements or rows i to j inclusive. j defaults to the last, and j = i − 1 gives none.
---```lua
---print(data.vector{ 5, 6, 7, 8 }:slice(2, 3)) --> [6, 7]
---```
---@param i integer
---@param j? integer
---@return Array
function Array:slice(i, j) end

---A copy of the elements or rows at these indices.
---```lua
---print(data.vector{ 5, 6, 7 }:take{ 3, 1, 1 }) --> [7, 5, 5]
---```
---@param indices ArrayLike
---@return Array
function Array:take(indices) end

---A copy with the same elements, column by column, as a vector or a rows by cols matrix.
---```lua
---print(data.vector{ 1, 2, 3, 4 }:reshape(2, 2):row(1)) --> [1, 3]
---```
---@param rows integer
---@param cols? integer
---@return Array
function Array:reshape(rows, cols) end

---A copy that can be changed without changing a.
---```lua
---local v = data.ones(2)
---v:copy()[1] = 9
---print(v) --> [1, 1]
---```
---@return Array
function Array:copy() end

---A Lua list of the elements, or of the rows of a matrix.
---```lua
---print(table.unpack(data.vector{ 4, 5 }:totable())) --> 4 5
---```
---@return table
function Array:totable() end

---fn of each element.
---```lua
---print(data.vector{ 1.5, 2.5 }:map(math.floor)) --> [1, 2]
---```
---@param fn fun(x: number): number
---@return Array
function Array:map(fn) end

---The product element by element, for matrices too.
---```lua
---local A = data.matrix{ { 1, 2 }, { 3, 4 } }
---print(A:times(A):row(2)) --> [9, 16]
---```
---@param b ArrayLike|number
---@return Array
function Array:times(b) end

---Σ aᵢ, or 0 if a is empty. Axis 1 gives a value for each column, and 2 for each row.
---```lua
---print(data.vector{ 1, 2, 6 }:sum(), data.matrix{ { 1, 2 }, { 3, 4 } }:sum(1)) --> 9 [4, 6]
---```
---@overload fun(self: Array): number
---@param axis? integer
---@return Array
function Array:sum(axis) end

---Σ aᵢ / n. Axis 1 gives a value for each column, and 2 for each row.
---```lua
---print(data.vector{ 1, 2, 6 }:mean()) --> 3
---```
---@overload fun(self: Array): number
---@param axis? integer
---@return Array
function Array:mean(axis) end

---The middle element in order of size, or the mean of the middle two.
---```lua
---print(data.vector{ 1, 2, 6, 100 }:median()) --> 4
---```
---@return number
function Array:median() end

---The standard deviation, √(Σ (aᵢ − mean)² / (n − 1)). Axis 1 gives a value for each column, and 2 for each row.
---```lua
---print(data.vector{ 1, 3, 5 }:std()) --> 2
---```
---@overload fun(self: Array): number
---@param axis? integer
---@return Array
function Array:std(axis) end

---The least element. Axis 1 gives a value for each column, and 2 for each row.
---```lua
---print(data.vector{ 3, 1, 2 }:min()) --> 1
---```
---@overload fun(self: Array): number
---@param axis? integer
---@return Array
function Array:min(axis) end

---The greatest element. Axis 1 gives a value for each column, and 2 for each row.
---```lua
---print(data.vector{ 3, 1, 2 }:max()) --> 3
---```
---@overload fun(self: Array): number
---@param axis? integer
---@return Array
function Array:max(axis) end

---The index of the first least element, or its row and column in a matrix. Missing values are passed over.
---```lua
---print(data.vector{ 3, 1, 1 }:argmin()) --> 2
---```
---@return integer, integer
function Array:argmin() end

---The index of the first greatest element, or its row and column in a matrix. Missing values are passed over.
---```lua
---print(data.matrix{ { 1, 9 }, { 3, 4 } }:argmax()) --> 1 2
---```
---@return integer, integer
function Array:argmax() end

---The value at rank 1 + p (n − 1) among the sorted elements, between which it interpolates as NumPy and R do. A list of
---p gives a vector.
---```lua
---print(data.vector{ 1, 2, 6 }:quantile(0.75), data.vector{ 1, 2, 6 }:quantile{ 0, 0.5 }) --> 4 [1, 2]
---```
---@param p number|ArrayLike
---@return any
function Array:quantile(p) end

---The elements of a vector in ascending order, with missing values last.
---```lua
---print(data.vector{ 3, 0 / 0, 1 }:sort()) --> [1, 3, NaN]
---```
---@return Array
function Array:sort() end

---The indices that sort a vector. Equal elements keep their order.
---```lua
---print(data.vector{ 3, 1, 1 }:argsort()) --> [2, 3, 1]
---```
---@return Array
function Array:argsort() end

---The distinct elements in ascending order, and then one NaN if any is missing.
---```lua
---print(data.vector{ 3, 1, 3 }:unique()) --> [1, 3]
---```
---@return Array
function Array:unique() end

---The running sums, down each column.
---```lua
---print(data.vector{ 1, 2, 6 }:cumsum()) --> [1, 3, 9]
---```
---@return Array
function Array:cumsum() end

---1 where aᵢ > c, and 0 elsewhere and where either is missing: a test for `data.where`, or weights.
---```lua
---print(data.vector{ 1, 2, 6 }:above(2)) --> [0, 0, 1]
---```
---@param c ArrayLike|number
---@return Array
function Array:above(c) end

---1 where aᵢ < c, and 0 elsewhere and where either is missing.
---```lua
---print(data.vector{ 1, 2, 6 }:below(2)) --> [1, 0, 0]
---```
---@param c ArrayLike|number
---@return Array
function Array:below(c) end

---1 for each missing element, and 0 for the others.
---```lua
---print(data.vector{ 1, 0 / 0 }:missing()) --> [0, 1]
---```
---@return Array
function Array:missing() end

---(Σ |aᵢ|ᵖ)^(1/p), for p ≥ 1 or `math.huge`. p defaults to 2.
---```lua
---print(data.vector{ 3, -4 }:norm(), data.vector{ 3, -4 }:norm(1)) --> 5 7
---```
---@param p? number
---@return number
function Array:norm(p) end

---How many elements have |aᵢ| > tolerance, which defaults to 0.
---```lua
---print(data.vector{ 3, 0, -1e-9 }:nonzeros(), data.vector{ 3, 0, -1e-9 }:nonzeros(1e-6)) --> 2 1
---```
---@param tolerance? number
---@return integer
function Array:nonzeros(tolerance) end

---Σ aᵢbᵢ.
---```lua
---print(data.vector{ 1, 2 }:dot{ 3, 4 }) --> 11
---```
---@param b ArrayLike
---@return number
function Array:dot(b) end

---The transpose. That of a vector is a matrix of one row.
---```lua
---print(data.matrix{ { 1, 2 }, { 3, 4 } }:t():row(1)) --> [1, 3]
---```
---@return Array
function Array:t() end

---The x with a x = b, for a vector or a matrix b. It is the least-squares solution if a is tall, and that of least norm
---if a is wide. It raises if a lacks full rank.
---```lua
---print(data.matrix{ { 2, 0 }, { 1, 1 } }:solve{ 2, 4 }) --> [1, 3]
---```
---@param b ArrayLike
---@return Array
function Array:solve(b) end

---U, s and V of the thin decomposition a = U diag(s) Vᵀ, with s descending.
---```lua
---local U, s, V = data.matrix{ { 0, 2 }, { 3, 0 } }:svd()
---print(s, U.cols, V.cols) --> [3, 2] 2 2
---```
---@return Array, Array, Array
function Array:svd() end

---The eigenvalues of a symmetric matrix, ascending.
---```lua
---print(data.matrix{ { 2, 1 }, { 1, 2 } }:eigenvalues()) --> [1, 3]
---```
---@return Array
function Array:eigenvalues() end

---The condition number: the largest singular value over the smallest.
---```lua
---print(data.matrix{ { 2, 1 }, { 1, 2 } }:cond()) --> 3
---```
---@return number
function Array:cond() end

---A generator of random numbers. Each pair of whole numbers has its own sequence; stream defaults to 0.
---```lua
---print(data.random(7):uniform() == data.random(7):uniform()) --> true
---```
---@param seed integer
---@param stream? integer
---@return Random
function data.random(seed, stream) end

---A sparse matrix with `values[k]` in row `i[k]` and column `j[k]`. Repeats add. Its size, if left out, is the least
---that holds the entries.
---```lua
---print(data.sparse({ 1, 2, 2 }, { 2, 1, 1 }, { 5, 1, 2 }) * { 1, 10 }) --> [50, 3]
---```
---@param i ArrayLike
---@param j ArrayLike
---@param values ArrayLike|number
---@param rows? integer
---@param cols? integer
---@return SparseMatrix
function data.sparse(i, j, values, rows, cols) end

---A matrix that stores only its entries, and never changes. `*` is the matrix product with an array, an expression or
---another sparse matrix, or a multiple. Two of them add and subtract. It stays sparse as the sites of `space.linear`;
---wherever else an array is expected, it stands for its dense form.
---```lua
---local A = data.sparse({ 1, 2 }, { 2, 1 }, { 2, 3 })
---print((A * A - A):dense():row(1)) --> [6, -2]
---```
---@class SparseMatrix
---@field rows integer # The number of rows.
---@field cols integer # The number of columns.
---@field entries integer # The number of entries that it stores.
---@operator mul(ArrayLike): Array
---@operator mul(Expression): Expression
---@operator mul(SparseMatrix|number): SparseMatrix
---@operator add(SparseMatrix): SparseMatrix
---@operator sub(SparseMatrix): SparseMatrix
local SparseMatrix = {}

---The transpose.
---```lua
---print(data.sparse({ 3 }, { 2 }, 1):t().rows) --> 2
---```
---@return SparseMatrix
function SparseMatrix:t() end

---The same matrix as an array.
---```lua
---print(data.sparse({ 1 }, { 2 }, 7):dense():row(1)) --> [0, 7]
---```
---@return Array
function SparseMatrix:dense() end

---The rows at these indices.
---```lua
---print(data.sparse({ 1, 2 }, { 1, 1 }, { 5, 7 }):take{ 2 } * { 1 }) --> [7]
---```
---@param indices ArrayLike
---@return SparseMatrix
function SparseMatrix:take(indices) end

---The row, the column and the value of each entry, row by row.
---```lua
---print(data.sparse({ 2 }, { 3 }, 7):triplets()) --> [2] [3] [7]
---```
---@return Array, Array, Array
function SparseMatrix:triplets() end

---A stream of random numbers that is the same on every machine. Matrices fill by columns.
---```lua
---local rng = data.random(1)
---print(rng:uniform(3), rng:normal(3))
---```
---@class Random
local Random = {}

---Values in [0, 1): a number, a vector of n, or an n by m matrix.
---```lua
---print(data.random(1):uniform(100000):mean()) --> 0.5
---```
---@overload fun(self: Random): number
---@param n? integer
---@param m? integer
---@return Array
function Random:uniform(n, m) end

---Standard normal values: a number, a vector of n, or an n by m matrix.
---```lua
---print(data.random(1):normal(100000):std()) --> 1.0
---```
---@overload fun(self: Random): number
---@param n? integer
---@param m? integer
---@return Array
function Random:normal(n, m) end

---The numbers 1 to n, shuffled.
---```lua
---print(data.random(1):permutation(4):sum()) --> 10
---```
---@param n integer
---@return Array
function Random:permutation(n) end

---n whole numbers from 1 to k, each as likely, with repeats.
---```lua
---print(data.random(1):integers(100, 3):unique()) --> [1, 2, 3]
---```
---@param n integer
---@param k integer
---@return Array
function Random:integers(n, k) end

---A Poisson count for a mean or for each of an array's, from 0 to 10¹². A missing mean gives a missing count.
---```lua
---print(data.random(1):poisson(4 * data.ones(100000)):mean()) --> 4.0
---```
---@generic T
---@param means T
---@return T
function Random:poisson(means) end

---A Latin hypercube: n rows in the unit cube of d coordinates, with one in each n-th of every coordinate.
---```lua
---print(floor(4 * data.random(1):latin(4, 2):col(1)):sort()) --> [0, 1, 2, 3]
---```
---@param n integer
---@param d integer
---@return Array
function Random:latin(n, d) end

---@class data.read.options
---@field separator? string # one character; `" "` means runs of spaces and tabs (default: found)
---@field decimal? "."|"," # the decimal mark; the other one then groups thousands (default: found)
---@field header? boolean # `true` if the first row holds names although it looks like data; `false` if there are no names (default: found)
---@field skip? integer # how many lines to ignore at the start (default: 0)
---@field sheet? string|integer # of a workbook, by name or number (default: the first that is visible)
---@field table? integer # which table to read from a file of several; without it, such a file raises (default: none)
---@field missing? (number|string)[] # further numbers and words that mean a missing value (default: none)
---@field dates? "dmy"|"mdy"|"ymd" # the order in dates such as 03/04/21 (default: found)
---@field encoding? string # any name that `iconv -l` lists, such as `"latin1"` or `"utf-16"`; without it, text that is not UTF-8 raises (default: UTF-8)

---Reads a table, an array, an image or a fitted function. A table's separator, decimal mark and header are found from
---the file. A preamble, comments, a row of units and a footer are passed over with a note, and no row of data ever is.
---The options are for tables that are ambiguous.
---```lua
---io.open("gauge.csv", "w"):write("day;level\n1;2,5\n2;-99\n"):close()
---print(data.read("gauge.csv", { missing = { -99 } }).level) --> [2.5, NaN]
---```
---@param path string
---@param options? data.read.options
---@return any
function data.read(path, options) end

---Writes a table, an array, an image or a fitted function. After any error the old file is as it was. `.tsv` has tabs
---and other tables commas, and their numbers read back exactly. An image's values must lie in [0, 1]. A grid takes
---three columns, of which the first two lie on a square mesh. Workbooks, and other programs' endings such as `.nc`,
---raise.
---```lua
---data.write("third.npy", data.vector{ 1 / 3 })
---print(data.read("third.npy")[1] == 1 / 3) --> true
---```
---@param path string
---@param value ArrayLike|SparseMatrix|Fitted
function data.write(path, value) end

---A table of copies of these columns, each given as a name and its values.
---```lua
---local d = data.table{ { "x", { 1, 2 } }, { "site", { "a", "b" } } }
---print(d.x, d.site[2]) --> [1, 2] b
---```
---@param columns { [1]: string, [2]: ArrayLike|string[] }[]
---@return Table
function data.table(columns) end

---The list of a table's column names.
---```lua
---print(data.names(data.table{ { "x", { 1 } }, { "y", { 2 } } })[2]) --> y
---```
---@param d Table
---@return string[]
function data.names(d) end

---A copy of a table without these columns, given by name or number.
---```lua
---local d = data.table{ { "x", { 1 } }, { "y", { 2 } } }
---print(data.except(d, "x")[1]) --> [2]
---```
---@param d Table
---@param ... string|integer|(string|integer)[]
---@return Table
function data.except(d, ...) end

---A copy of the rows of a table, matrix, vector or list that pass a test. A vector as the test is 0 or missing for the
---rows to leave. A function is given each row of a table, by name, each row of a matrix, as a vector, or each element,
---and returns false, nil or 0 for those to leave.
---```lua
---local d = data.table{ { "site", { "a", "b", "a" } }, { "x", { 1, 2, 3 } } }
---print(data.where(d, function(row) return row.site == "a" end).x, data.where(d, d.x:above(1)).x) --> [1, 3] [2, 3]
---```
---@generic T
---@param d T
---@param test ArrayLike|boolean[]|function
---@return T
function data.where(d, test) end

---A copy of the rows of a table, matrix, vector or list at these indices.
---```lua
---print(data.rows(data.table{ { "x", { 5, 6, 7 } } }, { 3, 1 }).x) --> [7, 5]
---```
---@generic T
---@param d T
---@param indices ArrayLike
---@return T
function data.rows(d, indices) end

---A copy with the rows in ascending order of a key, then of any others. A key is a column's name or number, or a value
---for each row, so `-d.x` sorts downwards. Equal rows keep their order, and missing values come last.
---```lua
---local d = data.table{ { "site", { "b", "a", "b" } }, { "x", { 1, 2, 3 } } }
---print(data.sort(d, "site", -d.x).x) --> [2, 3, 1]
---```
---@generic T
---@param d T
---@param key string|integer|ArrayLike|string[]
---@param ... string|integer|ArrayLike|string[]
---@return T
function data.sort(d, key, ...) end

---For a loop: each distinct value of a key, in the order of `data.sort`, with a copy of its rows.
---```lua
---local d = data.table{ { "site", { "b", "a", "b" } }, { "x", { 1, 2, 3 } } }
---for site, part in data.groups(d, "site") do print(site, part.x:sum()) end
---```
---@param d Table|ArrayLike|string[]
---@param key string|integer|ArrayLike|string[]
---@return function
function data.groups(d, key) end

---The rows in two parts, at random. The first has that share of them, to the nearest row. Both keep their order.
---```lua
---local train, test = data.split(data.linspace(1, 10, 10), 0.8, data.random(1))
---print(#train, #test) --> 8 2
---```
---@generic T
---@param d T
---@param share number
---@param rng Random
---@return T, T
function data.split(d, share, rng) end

---Tables, arrays or lists of text, one below the other. Tables must have the same columns, which are matched by name.
---```lua
---local d, e = data.table{ { "x", { 1 } }, { "y", { 2 } } }, data.table{ { "y", { 4 } }, { "x", { 3 } } }
---print(data.stack{ d, e }.x) --> [1, 3]
---```
---@param list (Table|ArrayLike|string[])[]
---@return any
function data.stack(list) end

---A date, or a date and time, as seconds since 1970 UTC. The order is needed only where the text has two readings.
---```lua
---print(data.date "1970-01-02") --> 86400
---```
---@param text string
---@param order? "dmy"|"mdy"|"ymd"
---@return number
function data.date(text, order) end

---A copy of a vector of seconds since 1970 UTC that is printed, written and plotted as dates, like a column that was
---read as dates. Adding seconds to dates gives dates; all other arithmetic gives plain numbers.
---```lua
---local days = data.dates(data.date "2001-05-01" + data.day * data.vector{ 0, 1 })
---print(days + 7 * data.day) -- a week later
---```
---@param seconds ArrayLike
---@return Array
function data.dates(seconds) end

---Named columns of one length. `d.name`, `d["a name"]` and `d[3]` give a column: a vector, or a Lua list of strings for
---text. Names match in any letter case where that is unambiguous. `d.name = column` adds or replaces one with a copy,
---`d.name = nil` removes it, `#d` counts rows, and `pairs(d)` gives each name and column in order. A table has no
---methods, so any name can be a column's.
---```lua
---local d = data.table{ { "x", { 1, 2, 3 } } }
---d.square = d.x ^ 2
---print(#d, d["Square"]) --> 3 [1, 4, 9]
---```
---@class Table
---@field [string|integer] any
---@operator len: integer
---@operator mul(Expression): Expression
local Table = {}

---An unknown number, vector or image.
---```lua
---local v = variable(2)
---print(minimize{ loss.squared(v - { 3, 4 }) }[v]) --> [3, 4]
---```
---@param rows? integer
---@param cols? integer
---@return Expression
function variable(rows, cols) end

---Each of these makes an unknown function.
---@class batten.space
space = {}

---@class space.linear.options
---@field intercept? boolean # whether there is a b (default: true)
---@field standardize? boolean # a regularizer sees each w times the population standard deviation of its column; the coefficients stay in your units (default: false)

---f(x) = b + w·x. The coefficients are b and then w. Regularizers act on w alone. A column of text is a categorical
---predictor: it gets a dummy variable for each level but the first, named `column=level`. Without an intercept the
---first such column keeps every level. Text that is mostly numbers or dates raises.
---```lua
---local f = space.linear{ intercept = true }
---print(minimize{ loss.squared(f{ 0, 1, 2 } - { 1, 3, 5 }) }[f].coefficients) --> [1, 2]
---```
---@param options? space.linear.options
---@return Unknown
function space.linear(options) end

---Polynomials up to a total degree. The coefficients are those of 1, x, x², ... or of 1, x, y, x², xy, ...
---```lua
---local f = space.polynomial(2)
---print(minimize{ loss.squared(f{ 0, 1, 2 } - { 1, 6, 17 }) }[f].coefficients) --> [1, 2, 3]
---```
---@param degree integer
---@return Unknown
function space.polynomial(degree) end

---@class space.fourier.options
---@field terms integer # the highest harmonic (required)
---@field period? number # in the units of x (default: 2π)

---Trigonometric polynomials in one dimension. The coefficients are those of 1, sin t, cos t, sin 2t, cos 2t, ... with t =
---2πx / period.
---```lua
---local f, x = space.fourier{ terms = 1 }, data.linspace(0, 5, 9)
---print(minimize{ loss.squared(f(x) - (1 + 2 * sin(x) + 3 * cos(x))) }[f].coefficients) --> [1, 2, 3]
---```
---@param options space.fourier.options
---@return Unknown
function space.fourier(options) end

---f = Σ cⱼ fnⱼ, for your own functions. Each is called once with all sites, a vector for each coordinate, and returns a
---vector, or a number for a constant. In 1-D an entry may be a list of a function and its derivatives.
---```lua
---local f, x = space.basis{ exp, sqrt }, data.vector{ 1, 2, 3 }
---print(minimize{ loss.squared(f(x) - (2 * exp(x) - sqrt(x))) }[f].coefficients) --> [2, -1]
---```
---@param functions (function|function[])[]
---@return Unknown
function space.basis(functions) end

---@class space.spline.options
---@field order? integer # from 1 to 8; 2 is the cubic spline (default: 2)
---@field period? number # makes the spline wrap around (default: none)
---@field knots? "all"|integer|ArrayLike # `"all"`, a count of quantiles of the distinct sites, or their places, to which the outermost sites are added if they lie beyond. Left out, above 2,000 sites (300 in an additive model) knots are added only until the fit settles; and under `reg.smoothness` more are added where derivatives or a bound on the shape need them (default: every distinct site)

---Splines of degree 2·order − 1 in one dimension. They are natural: beyond the knots they go on as polynomials of
---degree order − 1. The coefficients are those of the B-splines.
---```lua
---local f = space.spline{ order = 1 }
---print(minimize{ loss.squared(f{ 0, 1, 2 } - { 0, 4, 2 }) }[f](1.5)) --> 3
---```
---@param options? space.spline.options
---@return Unknown
function space.spline(options) end

---@class space.grid.options
---@field from? number|number[] # where the axes start (default: the least site)
---@field to? number|number[] # where they end; on a periodic axis this is `from` again (default: the greatest site)
---@field points? integer|integer[] # nodes on each axis. Left out, under `reg.smoothness` they grow until they resolve the fit, and under `auto() * reg.tv` few sites get fewer (default: 201, 65 or 17 in 1, 2 or 3 dimensions)
---@field periodic? boolean|boolean[] # whether the axes wrap around (default: false)

---Values on a regular grid in 1 to 3 dimensions, multilinear between the nodes. Each option is one value for all axes
---or a list. The coefficients are the values at the nodes, first axis fastest. A site outside the grid raises.
---```lua
---local f = space.grid{ points = 3 }
---print(minimize{ loss.squared(f{ 0, 1 } - { 2, 4 }) + reg.smoothness(f) }[f].coefficients) --> [2, 3, 4]
---```
---@param options? space.grid.options
---@return Unknown
function space.grid(options) end

---@class space.rbf.options
---@field degree? integer # of p; −1 for none. Below the order less 1 it raises (default: the kernel's order less 1, at least 0)
---@field centers? ArrayLike # a row for each center (default: one for each distinct value, derivative or integral in use)
---@field scale? ArrayLike|Auto # a divisor for each coordinate, or `auto()` to tune them. Left out, coordinates whose ranges are over 10 times apart get a note, and over 100 raise (default: none)
---@field rotate? number|Auto # in 2-D, the degrees anticlockwise from the first coordinate's axis to the first scaled one. `auto()` tunes it, and the scales too unless they are given (default: none)
---@field sphere? number|boolean # sites are longitude and latitude in degrees on a sphere of this radius (`true` is 1), and distance is the chord (default: none)

---Radial basis functions: f(x) = Σ cᵢ G(‖x − xᵢ‖) + p(x). G is the kernel and p a polynomial, and c is orthogonal to
---the monomials of p at the centers xᵢ. With `auto()` for the kernel the data choose among the polyharmonic kernels 1,
---2 and 3, the Matérns and the Gaussian, by how well each predicts into gaps of all sizes; `g.kernel` says which. With
---its smoothness and a squared loss this is kriging, or Gaussian process regression, under the covariance (σ²/λ) G: σ²
---is the variogram's nugget and σ²/λ its partial sill. `scale` and `rotate` give geometric anisotropy.
---```lua
---local f = space.rbf(kernel.thin_plate())
---local x, y, z = { 0, 1, 0, 1 }, { 0, 0, 1, 1 }, { 0, 0, 0, 4 }
---print(minimize{ loss.squared(f(x, y) - z) + reg.smoothness(f) }[f](0.5, 0.5)) --> 1
---```
---@param kernel Kernel|Auto
---@param options? space.rbf.options
---@return Unknown
function space.rbf(kernel, options) end

---A value for each distinct label, text or number: a factor, or categorical predictor. The coefficients are in the
---sorted order of `g.levels`, and a new label raises. Under `auto() * reg.ridge(f)` it is a random effect, as in a
---mixed model: it leaves the constant to another term, and a new label gets 0 and the prior's error. `f(group) * x` is
---a random slope.
---```lua
---local f = space.levels()
---print(minimize{ loss.squared(f{ "b", "a", "b" } - { 1, 5, 3 }) }[f].coefficients) --> [5, 2]
---```
---@return Unknown
function space.levels() end

---The tensor product of two to four splines, polynomials, Fourier series and levels, with a coordinate each: an
---interaction. With `space.levels()` it is a curve for each group. The coefficients are those of the products of the
---factors' own, first factor fastest. Give each factor a `reg.smoothness(f, { along = j })`; knots that are left out
---then grow along each axis until the fit settles.
---```lua
---local f = space.product{ space.polynomial(1), space.levels() }
---local s = minimize{ loss.squared(f({ 0, 1, 0, 1 }, { "a", "a", "b", "b" }) - { 1, 3, 5, 4 }) }
---print(s[f].coefficients) --> [1, 2, 5, -1]
---```
---@param factors Unknown[]
---@return Unknown
function space.product(factors) end

---A function to be found. `f(sites)` is an expression, and `f(x) + g(z)` an additive model, in which the first function
---carries the constant and the others have mean zero. The constraints on shape are for splines, grids, levels and
---products, and hold over the whole grid or the whole range of the data.
---```lua
---local f = space.spline()
---print(#f{ 1, 2, 3 }) --> 3
---```
---@class Unknown
---@overload fun(...: Sites): Expression
local Unknown = {}

---`f:derivative(sites, k)` is the k-th derivative in one dimension, as an expression; k defaults to 1. In more, a list
---gives a partial derivative's order in each coordinate: `f:derivative(sites, { 1, 0 })` or `f:derivative(x, y, { 1, 0
---})`.
---```lua
---local f = space.polynomial(1)
---print(minimize{ loss.squared(f{ 0, 2 } - { 1, 1 }), f:derivative(0):equals(3) }[f].coefficients) --> [-2, 3]
---```
---@param ... Sites|integer
---@return Expression
function Unknown:derivative(...) end

---The gradient at sites, a row for each, as an expression: for a gradient-enhanced surrogate, a flow field, or a
---surface from its normals.
---```lua
---local f, X = space.polynomial(1), { { 0, 0 }, { 1, 1 } }
---print(minimize{ loss.squared(f:gradient(X) - { { 2, 3 }, { 2, 5 } }), f(0, 0):equals(1) }[f].coefficients) --> [1, 2, 4]
---```
---@param ... Sites
---@return Expression
function Unknown:gradient(...) end

---The integral from a to b, or over the box between two corners, as an expression: for averages as data, and block
---kriging. With an element (in 1-D) or a row for each, it is over many at once. Two vectors are one box if the function
---has that many coordinates.
---```lua
---local f = space.polynomial(1)
---print(minimize{ loss.squared(f:integral({ 0, 1 }, { 1, 2 }) - { 2, 4 }) }[f].coefficients) --> [1, 2]
---```
---@param a number|ArrayLike
---@param b number|ArrayLike
---@return Expression
function Unknown:integral(a, b) end

---The constraint f ≥ c everywhere; for an rbf, over the box of its data. For a spline, c may be another, so that two
---curves do not cross.
---```lua
---local f = space.grid{ points = 3 }
---print(minimize{ loss.squared(f{ 1, 2, 3 } - { 2, -5, 3 }), f:at_least(1) }[f].coefficients) --> [2, 1, 3]
---```
---@param c number|Unknown
---@return Constraint
function Unknown:at_least(c) end

---The constraint f ≤ c everywhere. For a spline, c may be another.
---```lua
---local f = space.grid{ points = 3 }
---print(minimize{ loss.squared(f{ 1, 2, 3 } - { 2, 9, 3 }), f:at_most(4) }[f].coefficients) --> [2, 4, 3]
---```
---@param c number|Unknown
---@return Constraint
function Unknown:at_most(c) end

---The constraint f′ ≥ 0, which makes f monotone. On a grid it holds along one axis, by default along each.
---```lua
---local f = space.grid{ points = 3 }
---print(minimize{ loss.squared(f{ 1, 2, 3 } - { 1, 4, 2 }), f:increasing() }[f].coefficients) --> [1, 3, 3]
---```
---@param axis? integer
---@return Constraint
function Unknown:increasing(axis) end

---The constraint f′ ≤ 0, which makes f monotone. On a grid it holds along one axis, by default along each.
---```lua
---local f = space.grid{ points = 3 }
---print(minimize{ loss.squared(f{ 1, 2, 3 } - { 2, 4, 1 }), f:decreasing() }[f].coefficients) --> [3, 3, 1]
---```
---@param axis? integer
---@return Constraint
function Unknown:decreasing(axis) end

---The constraint f″ ≥ 0, in one dimension.
---```lua
---local f = space.grid{ points = 3 }
---print(minimize{ loss.squared(f{ 1, 2, 3 } - { 0, 3, 0 }), f:convex() }[f].coefficients) --> [1, 1, 1]
---```
---@return Constraint
function Unknown:convex() end

---The constraint f″ ≤ 0, in one dimension.
---```lua
---local f = space.grid{ points = 3 }
---print(minimize{ loss.squared(f{ 1, 2, 3 } - { 3, 0, 3 }), f:concave() }[f].coefficients) --> [2, 2, 2]
---```
---@return Constraint
function Unknown:concave() end

---An affine function of the unknowns. Expressions add to and subtract from each other, arrays and numbers. They are
---multiplied or divided by numbers and by vectors, element by element, and multiplied by a matrix on the left. `e[i]`
---is one element and `#e` the number of rows; `diff` and `convolve` apply. One of length 1 broadcasts. An expression
---keeps the values that its arrays had when it was written.
---```lua
---local v = variable(2)
---local residual = data.matrix{ { 1, 1 }, { 1, -1 } } * v - { 3, 1 }
---print(minimize{ loss.squared(residual) }[v]) --> [2, 1]
---```
---@class Expression
---@field [integer] Expression
---@operator add(Operand): Expression
---@operator sub(Operand): Expression
---@operator mul(ArrayLike|number): Expression
---@operator div(ArrayLike|number): Expression
---@operator unm: Expression
---@operator len: integer
local Expression = {}

---The constraint e = c, for a number, an array or an expression c.
---```lua
---local v = variable(2)
---print(minimize{ loss.squared(v - { 1, 2 }), v[1]:equals(5) }[v]) --> [5, 2]
---```
---@param c Operand
---@return Constraint
function Expression:equals(c) end

---The constraint e ≥ c, element by element. A bound may be infinite.
---```lua
---local v = variable(2)
---print(minimize{ loss.squared(v - { -1, 2 }), v:at_least(0) }[v]) --> [0, 2]
---```
---@param c Operand
---@return Constraint
function Expression:at_least(c) end

---The constraint e ≤ c, element by element. A bound may be infinite.
---```lua
---local v = variable(2)
---print(minimize{ loss.squared(v - { 1, 9 }), v:at_most{ 3, 4 } }[v]) --> [1, 4]
---```
---@param c Operand
---@return Constraint
function Expression:at_most(c) end

---The elements or rows i to j inclusive. j defaults to the last.
---```lua
---print(#variable(5):slice(2, 4)) --> 3
---```
---@param i integer
---@param j? integer
---@return Expression
function Expression:slice(i, j) end

---The elements or rows at these indices.
---```lua
---local v = variable(2)
---print(minimize{ loss.squared(v:take{ 1, 2, 2 } - { 1, 2, 4 }) }[v]) --> [1, 3]
---```
---@param indices ArrayLike
---@return Expression
function Expression:take(indices) end

---The product with an array, element by element, for an image too.
---```lua
---local v = variable(2)
---print(minimize{ loss.squared(v:times{ 2, 4 } - 8) }[v]) --> [4, 2]
---```
---@param a ArrayLike|number
---@return Expression
function Expression:times(a) end

---Σ aᵢeᵢ, an expression of length 1.
---```lua
---local v = variable(2)
---print(minimize{ reg.ridge(v), v:dot{ 1, 2 }:equals(5) }[v]) --> [1, 2]
---```
---@param a ArrayLike
---@return Expression
function Expression:dot(a) end

---Σ eᵢ, an expression of length 1.
---```lua
---local v = variable(2)
---print(minimize{ reg.ridge(v), v:sum():equals(1) }[v]) --> [0.5, 0.5]
---```
---@return Expression
function Expression:sum() end

---Σ eᵢ / n, an expression of length 1.
---```lua
---local v = variable(2)
---print(minimize{ loss.squared(v - { 1, 3 }), v:mean():equals(0) }[v]) --> [-1, 1]
---```
---@return Expression
function Expression:mean() end

---The element of an image in row i and column j.
---```lua
---local u = variable(2, 2)
---print(minimize{ loss.squared(u - 1), u:get(1, 2):equals(7) }[u]:row(1)) --> [1, 7]
---```
---@param i integer
---@param j integer
---@return Expression
function Expression:get(i, j) end

---Row i of an image.
---```lua
---print(#variable(2, 3):row(1)) --> 3
---```
---@param i integer
---@return Expression
function Expression:row(i) end

---Column j of an image.
---```lua
---print(#variable(2, 3):col(1)) --> 2
---```
---@param j integer
---@return Expression
function Expression:col(j) end

---The transpose of an image.
---```lua
---print(#variable(2, 3):t()) --> 3
---```
---@return Expression
function Expression:t() end

---The same elements, column by column, as a vector or as an image of another size.
---```lua
---print(#variable(2, 3):reshape(6)) --> 6
---```
---@param rows integer
---@param cols? integer
---@return Expression
function Expression:reshape(rows, cols) end

---A condition on the unknowns, listed after the objective. Methods such as `equals` and `at_least` make them, since
---Lua's `==` and `>=` cannot.
---```lua
---local v = variable(2)
---print(minimize{ loss.squared(v - { 2, -1 }), v:at_least(0), v:sum():equals(1) }[v]) --> [1, 0]
---```
---@class Constraint
local Constraint = {}

---Each of these makes a kernel. r is the distance and u = r / width.
---@class batten.kernel
kernel = {}

---G = exp(−u²/2), of order 0. u is r / width, and a width left out is tuned.
---```lua
---print(kernel.gaussian(2)(2)) --> 0.606531
---```
---@param width? number|Auto
---@return Kernel
function kernel.gaussian(width) end

---The Matérn kernel for nu = 1/2, 3/2 or 5/2, of order 0. G is exp(−u), (1 + √3u) exp(−√3u) or (1 + √5u + 5u²/3)
---exp(−√5u). u is r / width, and a width left out is tuned.
---```lua
---print(kernel.matern(1 / 2, 1)(1)) --> 0.367879
---```
---@param nu number
---@param width? number|Auto
---@return Kernel
function kernel.matern(nu, width) end

---G = 1 / √(1 + u²), of order 0. u is r / width, and a width left out is tuned.
---```lua
---print(kernel.inverse_multiquadric(4)(3)) --> 0.8
---```
---@param width? number|Auto
---@return Kernel
function kernel.inverse_multiquadric(width) end

---G = −√(1 + u²), of order 1. u is r / width, and a width left out is tuned.
---```lua
---print(kernel.multiquadric(4)(3)) --> -1.25
---```
---@param width? number|Auto
---@return Kernel
function kernel.multiquadric(width) end

---G = (1 − u)₊⁴ (1 + 4u), of order 0 in up to 3 dimensions. u is r / width, and a width left out is tuned.
---```lua
---print(kernel.wendland(2){ 1, 3 }) --> [0.1875, 0]
---```
---@param width? number|Auto
---@return Kernel
function kernel.wendland(width) end

---G = 1 − 1.5u + 0.5u³ below u = 1, and then 0, of order 0 in up to 3 dimensions: the spherical covariance of
---geostatistics, whose range is the width. u is r / width, and a width left out is tuned.
---```lua
---print(kernel.spherical(2){ 1, 3 }) --> [0.3125, 0]
---```
---@param width? number|Auto
---@return Kernel
function kernel.spherical(width) end

---G = −r, r² log r, r³, −r⁴ log r, −r⁵, ... for k = 1 to 20, of order ⌊k/2⌋ + 1.
---```lua
---print(kernel.polyharmonic(3)(2)) --> 8
---```
---@param k integer
---@return Kernel
function kernel.polyharmonic(k) end

---G = r² log r, of order 2. It is `kernel.polyharmonic(2)`.
---```lua
---print(kernel.thin_plate()(2)) --> 2.77259
---```
---@return Kernel
function kernel.thin_plate() end

---The polyharmonic kernel with k = 2m − d in d dimensions, of order m. It needs 2m > d. Since it depends on d, it has a
---matrix but cannot be called on distances.
---```lua
---print(kernel.duchon(2):matrix{ 0, 2 }:row(1)) --> [0, 8]
---```
---@param m integer
---@return Kernel
function kernel.duchon(m) end

---@class kernel.custom.options
---@field value fun(r: Array): Array # G of a vector of distances; it must be finite at 0 (required)
---@field order? integer # of its conditional positive definiteness (default: 0)

---A kernel from your own function. A fit checks that it is definite on the centers. Such a fit cannot be saved.
---```lua
---local cauchy = kernel.custom{ value = function(r) return 1 / (1 + r ^ 2) end }
---print(cauchy{ 0, 2 }) --> [1, 0.2]
---```
---@param options kernel.custom.options
---@return Kernel
function kernel.custom(options) end

---A radial function. `k(r)` gives G at a distance, or at each of an array of them.
---```lua
---print(kernel.polyharmonic(1){ 1, 2 }) --> [-1, -2]
---```
---@class Kernel
---@field width number? # The width, if the kernel has one and it is given or has been tuned.
---@field order integer # The order of its conditional positive definiteness.
---@overload fun(r: number): number
---@overload fun(r: ArrayLike): Array
local Kernel = {}

---The matrix of G(‖Xᵢ − Yⱼ‖), for a site in each row. Y defaults to X.
---```lua
---print(kernel.polyharmonic(1):matrix{ { 0, 0 }, { 3, 4 } }:row(1)) --> [0, -5]
---```
---@param X ArrayLike
---@param Y? ArrayLike
---@return Array
function Kernel:matrix(X, Y) end

---Each of these measures a residual r. Given an expression it makes a term, and given an array a number.
---@class batten.loss
loss = {}

---@class loss.squared.options
---@field weights? ArrayLike|number|Auto # w, a factor for each element; or `auto()` for heteroscedastic noise, whose variance is a smooth function of the first function's sites (default: 1)
---@field correlation? number|Auto # ρ, or `auto()`, for serial autocorrelation, AR(1): the noise of rows i and j has the correlation ρ to the power of their distance in rows (default: none)
---@field within? ArrayLike|string[] # with `correlation`, a label for each row: groups are independent (default: one group)

---Σ w r², for least squares. Under `correlation` it is generalized least squares, rᵀC⁻¹r.
---```lua
---print(loss.squared({ 1, 2 }, { weights = { 10, 1 } })) --> 14
---```
---@param r Operand
---@param options? loss.squared.options
---@return Term
function loss.squared(r, options) end

---@class loss.absolute.options
---@field weights? ArrayLike|number # w, a factor for each element (default: 1)

---Σ w |r|, which fits a median and is robust to outliers.
---```lua
---local c = variable()
---print(minimize{ loss.absolute(c - { 1, 2, 100 }) }[c]) --> 2
---```
---@param r Operand
---@param options? loss.absolute.options
---@return Term
function loss.absolute(r, options) end

---@class loss.huber.options
---@field weights? ArrayLike|number # w, a factor for each element (default: 1)

---Σ w h(r), where h is r² within delta and 2·delta·|r| − delta² beyond. It is robust to outliers. delta defaults to
---1.345 times a robust estimate of the noise, never below the step of rounded readings or 1e-8 of the data's spread,
---and is reported as `s.delta`.
---```lua
---print(loss.huber({ 0.5, 3 }, 1)) --> 5.25
---```
---@overload fun(r: Operand, options: loss.huber.options): Term
---@param r Operand
---@param delta? number
---@param options? loss.huber.options
---@return Term
function loss.huber(r, delta, options) end

---@class loss.lp.options
---@field weights? ArrayLike|number # w, a factor for each element (default: 1)

---Σ w |r|ᵖ, for p ≥ 1.
---```lua
---print(loss.lp({ 1, -2 }, 3)) --> 9
---```
---@param r Operand
---@param p number
---@param options? loss.lp.options
---@return Term
function loss.lp(r, p, options) end

---@class loss.insensitive.options
---@field weights? ArrayLike|number # w, a factor for each element (default: 1)

---Σ w max(|r| − eps, 0), the loss of support vector regression.
---```lua
---print(loss.insensitive({ 0.5, -3 }, 1)) --> 2
---```
---@param r Operand
---@param eps number
---@param options? loss.insensitive.options
---@return Term
function loss.insensitive(r, eps, options) end

---@class loss.log_barrier.options
---@field weights? ArrayLike|number # w, a factor for each element (default: 1)

---−Σ w a² log(1 − (r/a)²), which is infinite from |r| = a.
---```lua
---print(loss.log_barrier({ 1 }, 2)) --> 1.15073
---```
---@param r Operand
---@param a number
---@param options? loss.log_barrier.options
---@return Term
function loss.log_barrier(r, a, options) end

---@class loss.quantile.options
---@field weights? ArrayLike|number # w, a factor for each element (default: 1)

---Σ w max(tau·e, (tau − 1)·e) with e = y − fitted, which fits the quantile tau. tau lies between 0 and 1.
---```lua
---local c = variable()
---print(minimize{ loss.quantile(c, { 1, 2, 3, 4, 5 }, 0.7) }[c]) --> 4
---```
---@param fitted Operand
---@param y Operand
---@param tau number
---@param options? loss.quantile.options
---@return Term
function loss.quantile(fitted, y, tau, options) end

---@class loss.logistic.options
---@field weights? ArrayLike|number # w, the number of trials of which y is the share (default: 1)

---The binomial deviance 2 Σ w [y log(y/μ) + (1 − y) log((1 − y)/(1 − μ))] with μ = 1 / (1 + exp(−eta)): logistic
---regression, the GLM for yes or no, binary classes and proportions. y lies between 0 and 1, or is two texts, of which
---the later in sorted order counts as 1. To predict a probability, take `logistic` of the fitted eta.
---```lua
---local c = variable()
---print(logistic(minimize{ loss.logistic(c, { 1, 0, 0, 0 }) }[c])) --> 0.25
---```
---@param eta Operand
---@param y Operand
---@param options? loss.logistic.options
---@return Term
function loss.logistic(eta, y, options) end

---@class loss.poisson.options
---@field weights? ArrayLike|number # w, a factor for each element (default: 1)
---@field link? "log"|"identity" # with `"identity"`, μ is eta itself, as for photon counts behind a linear instrument (default: "log")

---Poisson's deviance 2 Σ w [y log(y/μ) − (y − μ)] with μ = exp(eta): the GLM for counts. For rates, add the logarithm
---of the exposure to eta as an offset. Under `auto()` overdispersion is estimated, as by R's quasipoisson.
---```lua
---local c = variable()
---print(exp(minimize{ loss.poisson(c, { 0, 2, 4 }) }[c])) --> 2.0
---```
---@param eta Operand
---@param y Operand
---@param options? loss.poisson.options
---@return Term
function loss.poisson(eta, y, options) end

---@class loss.negative_binomial.options
---@field weights? ArrayLike|number # w, a factor for each element (default: 1)

---The deviance 2 Σ w [y log(y/μ) − (y + θ) log((y + θ)/(μ + θ))] with μ = exp(eta): the GLM for overdispersed counts,
---of variance μ + μ²/θ. Left out, theta is estimated, and reported as `s.theta`.
---```lua
---local c = variable()
---print(exp(minimize{ loss.negative_binomial(c, { 0, 1, 11 }, 2) }[c])) --> 4.0
---```
---@overload fun(eta: Operand, y: Operand, options: loss.negative_binomial.options): Term
---@param eta Operand
---@param y Operand
---@param theta? number
---@param options? loss.negative_binomial.options
---@return Term
function loss.negative_binomial(eta, y, theta, options) end

---@class loss.gamma.options
---@field weights? ArrayLike|number # w, a factor for each element (default: 1)

---The gamma deviance 2 Σ w [(y − μ)/μ − log(y/μ)] with μ = exp(eta): the GLM for positive, skewed responses whose
---spread grows with their mean. `s.sigma` is their coefficient of variation.
---```lua
---local c = variable()
---print(exp(minimize{ loss.gamma(c, { 1, 2, 9 }) }[c])) --> 4.0
---```
---@param eta Operand
---@param y Operand
---@param options? loss.gamma.options
---@return Term
function loss.gamma(eta, y, options) end

---@class loss.hinge.options
---@field weights? ArrayLike|number # w, a factor for each element (default: 1)

---Σ w max(0, 1 − y·f), the loss of a support vector classifier (SVM). y is 1 or −1, and 0 counts as −1. Of two texts,
---the later in sorted order is 1.
---```lua
---print(loss.hinge({ 2, 0.5 }, { 1, 0 })) --> 1.5
---```
---@param f Operand
---@param y Operand
---@param options? loss.hinge.options
---@return Term
function loss.hinge(f, y, options) end

---@class loss.norm.options
---@field weights? ArrayLike|number # w, a factor for each element (default: 1)

---√(Σ w r²), the Euclidean norm.
---```lua
---print(loss.norm({ 3, 2 }, { weights = { 1, 4 } })) --> 5
---```
---@param r Operand
---@param options? loss.norm.options
---@return Term
function loss.norm(r, options) end

---@class loss.max.options
---@field weights? ArrayLike|number # w, a factor for each element (default: 1)

---The greatest w |r|, for a minimax fit.
---```lua
---print(loss.max({ 3, -2 }, { weights = { 1, 4 } })) --> 8
---```
---@param r Operand
---@param options? loss.max.options
---@return Term
function loss.max(r, options) end

---@class loss.custom.options
---@field value fun(r: Array): Array # the function (required)
---@field slope fun(r: Array): Array # its first derivative (required)
---@field curvature fun(r: Array): Array # its second derivative (required)

---Makes a loss Σ w value(r) from a smooth convex function. Each of the three is given a vector of all the residuals r,
---without their weights, and returns a number for each.
---```lua
---local soft = loss.custom{
---  value = function(r) return sqrt(1 + r ^ 2) end,
---  slope = function(r) return r / sqrt(1 + r ^ 2) end,
---  curvature = function(r) return (1 + r ^ 2) ^ -1.5 end,
---}
---local c = variable()
---print(minimize{ soft(c - { 1, 5 }) }[c]) --> 3
---```
---@param options loss.custom.options
---@return fun(r: Operand, options?: loss.squared.options): Term
function loss.custom(options) end

---Each of these is a regularizer, of an expression or of a function. Those of a function's coefficients leave out the
---constant, and the polynomial of an rbf.
---@class batten.reg
reg = {}

---@class reg.ridge.options
---@field weights? ArrayLike|number # w, a factor for each element (default: 1)

---Σ w e², of an expression or of a function's coefficients. The constant and an rbf's polynomial are left out.
---```lua
---local c = variable()
---print(minimize{ loss.squared(c - 6) + 2 * reg.ridge(c) }[c]) --> 2
---```
---@param e Operand|Unknown|Fitted
---@param options? reg.ridge.options
---@return Term
function reg.ridge(e, options) end

---@class reg.l1.options
---@field weights? ArrayLike|number # w, a factor for each element (default: 1)

---Σ w |e|, the lasso, of an expression or of a function's coefficients. The constant and an rbf's polynomial are left
---out.
---```lua
---local v = variable(2)
---print(minimize{ loss.squared(v - { 3, 0.5 }) + 2 * reg.l1(v) }[v]) --> [2, 0]
---```
---@param e Operand|Unknown|Fitted
---@param options? reg.l1.options
---@return Term
function reg.l1(e, options) end

---@class reg.l2.options
---@field weights? ArrayLike|number # w, a factor for each element (default: 1)

---√(Σ w e²), of an expression or of a function's coefficients. The constant and an rbf's polynomial are left out.
---```lua
---print(reg.l2{ 3, 4 }) --> 5
---```
---@param e Operand|Unknown|Fitted
---@param options? reg.l2.options
---@return Term
function reg.l2(e, options) end

---@class reg.group.options
---@field weights? ArrayLike|number # w, a factor for each element (default: 1)

---The sum of each group's √(Σ w e²), the group lasso. labels has a number or a name for each element or coefficient.
---```lua
---print(reg.group({ 3, 4, -2 }, { "a", "a", "b" })) --> 7
---```
---@param e Operand|Unknown|Fitted
---@param labels ArrayLike|string[]
---@param options? reg.group.options
---@return Term
function reg.group(e, labels, options) end

---@class reg.smoothness.options
---@field along? integer # of a product: that factor's smoothness, integrated over the other coordinates' ranges and summed over levels (default: the only factor that has a smoothness)
---@field operator? ArrayLike # `{ a0, a1, a2, ... }` in place of k, for ∫ (a0·f + a1·f′ + a2·f″ + ...)² in one dimension: a differential equation as the prior (default: none)

---The roughness of a function. For a spline, polynomial or Fourier series it is ∫ (f⁽ᵏ⁾)², over one period if there is
---one and else over the data's range. For a grid it is h·Σ (Δᵏf / hᵏ)². In several dimensions it sums every k-th
---partial derivative, as in f_xx² + 2f_xy² + f_yy². k may be 0, and defaults to a spline's order, else 2. For an rbf it
---is cᵀGc and takes no k; that is the bending energy over 8π for the thin plate, and over 12 for r³ in 1-D.
---```lua
---local f = space.polynomial(2)
---local square = minimize{ loss.squared(f{ 0, 1, 2 } - { 0, 1, 4 }) }[f]
---print(reg.smoothness(square)) --> 8
---```
---@overload fun(f: Unknown|Fitted, options: reg.smoothness.options): Term
---@param f Unknown|Fitted
---@param k? integer
---@param options? reg.smoothness.options
---@return Term
function reg.smoothness(f, k, options) end

---@class reg.tv.options
---@field anisotropic? boolean # sum the gradient's absolute values in place of its length (default: false)
---@field weights? ArrayLike|number # a factor for each difference, or for each pixel; a grid in 2-D or 3-D takes none (default: 1)

---The total variation of a vector, an image or a grid function. For a vector it is Σ |Δᵏe|, and for a 1-D grid h·Σ |Δᵏf
---/ hᵏ|. k defaults to 1, which gives flat stretches; a higher k is trend filtering. For an image it is the sum of the
---lengths of the forward-difference gradient, which is zero across the far edge. For a 2-D or 3-D grid it is the same
---with differences over h, times the cell's volume.
---```lua
---local v = variable(4)
---print(minimize{ loss.squared(v - { 1, 1, 5, 5 }) + 4 * reg.tv(v) }[v]) --> [2, 2, 4, 4]
---```
---@overload fun(e: Operand|Unknown|Fitted, options: reg.tv.options): Term
---@param e Operand|Unknown|Fitted
---@param k? integer
---@param options? reg.tv.options
---@return Term
function reg.tv(e, k, options) end

---A sum of losses and regularizers. Terms add to each other, and are multiplied by non-negative numbers or an `auto()`.
---```lua
---local c = variable()
---local objective = loss.squared(c - 4) / 2 + reg.l1(c)
---print(minimize{ objective }[c]) --> 3
---```
---@class Term
---@operator add(Term|number): Term
---@operator sub(number): Term
---@operator mul(number|Auto): Term
---@operator div(number): Term
local Term = {}

---The constraint term ≤ c. A problem may have one.
---```lua
---local v = variable(2)
---print(minimize{ loss.squared(v - { 6, 8 }), reg.l2(v):at_most(5) }[v]) --> [3, 4]
---```
---@param c number
---@return Constraint
function Term:at_most(c) end

---@class minimize.options
---@field start? table # with such a function, each parameter's first value, by name (default: none)
---@field bounds? table # by name, a parameter's least and greatest value, as in `{ rate = { 0, math.huge } }` (default: none)
---@field tolerance? number # the largest `s.gap` that is accepted (default: 1e-8, or 1e-5 for total variation in 2-D or 3-D)
---@field solver? Solver # such as `solver.direct()` (default: chosen from the problem)
---@field sigma? number # the noise's standard deviation at weight 1, where it is known: errors use it, and REML has objective / σ² in place of (n − m)·log(objective) (default: estimated)
---@field strict? boolean # raise on an answer short of the tolerance; with `false` it is returned, and `s.status` says so (default: true)
---@field [integer] Term|Constraint|function

---Solves `minimize{ objective, constraint, ..., option = value }`. It picks the solver, chooses each `auto()` and
---checks that the answer is optimal. For a nonlinear model, such as a peak or an exponential decay (curve_fit, nls),
---the first entry is a function of a table of parameters, which returns the objective and then any constraints. The
---convex problem is solved at each trial, so only the parameters need a start. Make the unknowns outside the function.
---```lua
---local x = data.linspace(0, 1, 50)
---local y = sin(6 * x) + 0.1 * data.random(1):normal(50)
---local f, lambda = space.spline(), auto()
---local s = minimize{ loss.huber(f(x) - y) + lambda * reg.smoothness(f), f(0):equals(0) }
---print(s.status, s[f](0.25)) --> optimal 1.0
---```
---@param options minimize.options
---@return Solution
function minimize(options) end

---@class sweep.options
---@field over? Auto # the `auto()` to vary (default: the only one)
---@field values? ArrayLike # its values, which may include 0 (default: 100 across the range in which the fit changes)
---@field start? table # with such a function, each parameter's first value, by name (default: none)
---@field bounds? table # by name, a parameter's least and greatest value, as in `{ rate = { 0, math.huge } }` (default: none)
---@field tolerance? number # the largest `s.gap` that is accepted (default: 1e-8, or 1e-5 for total variation in 2-D or 3-D)
---@field solver? Solver # such as `solver.direct()` (default: chosen from the problem)
---@field sigma? number # the noise's standard deviation at weight 1, where it is known: errors use it, and REML has objective / σ² in place of (n − m)·log(objective) (default: estimated)
---@field strict? boolean # raise on an answer short of the tolerance; with `false` it is returned, and `s.status` says so (default: true)
---@field [integer] Term|Constraint

---Solves `sweep{ objective, constraint, ..., over = lambda }` at many values of lambda, and reuses work between them.
---Any other `auto()` is chosen anew at each value. It takes a function of parameters as `minimize` does, and starts
---each search where the last one ended.
---```lua
---local c, lambda = variable(), auto()
---local path = sweep{ loss.squared(c - 6) + lambda * reg.ridge(c), over = lambda, values = { 1, 2 } }
---print(path[1][c], path[2][c]) --> 3 2
---```
---@param options sweep.options
---@return Path
function sweep(options) end

---@class fit.options
---@field lambda? number|Auto|"reml"|"gcv"|"loo"|"cv"|"bic"|"lcurve" # a number, an `auto` or the name of its rule (default: `auto()`)
---@field weights? ArrayLike|Auto # w, a factor for each row; or `auto()` for heteroscedastic noise, whose variance is a smooth function of the sites (default: 1)
---@field correlation? number|Auto # ρ, or `auto()`, for serial autocorrelation, AR(1): the noise of rows i and j has the correlation ρ to the power of their distance in rows, in the order of the sites (default: none)
---@field within? ArrayLike|string[] # with `correlation`, a label for each row: groups are independent (default: one group)
---@field sigma? number # the noise's standard deviation at weight 1, where it is known: errors use it, and REML has objective / σ² in place of (n − m)·log(objective) (default: estimated)
---@field kernel? Kernel|Auto # fit with this kernel's `space.rbf`; `auto()`, which suits maps, lets the data choose it (default: a cubic spline in 1-D, else the thin plate)
---@field degree? integer # of the polynomial (default: as in `space.rbf`)
---@field scale? ArrayLike|Auto # a divisor for each coordinate, or `auto()`; needed where one coordinate ranges over 100 times another (default: none)
---@field rotate? number|Auto # in 2-D, the degrees anticlockwise from the first coordinate's axis to the first scaled one. `auto()` tunes it, and the scales too unless they are given (default: none)
---@field sphere? number|boolean # sites are longitude and latitude in degrees on a sphere of this radius (`true` is 1), and distance is the chord (default: none)
---@field tolerance? number # the largest `s.gap` that is accepted (default: 1e-8)
---@field solver? Solver # such as `solver.direct()` (default: chosen from the problem)

---Smooths data: the f with the least Σ w (f(x) − y)² + lambda · `reg.smoothness(f)`. It returns the fitted function and
---the solution. With a column of y for each of several outputs, which share the kernel and lambda, they are `Outputs`
---and `Several`.
---```lua
---local x = data.linspace(0, 1, 200)
---local g, s = fit(x, sin(6 * x) + 0.1 * data.random(1):normal(200))
---print(g(0.25), s.sigma) --> 1.0 0.1
---```
---@param sites ArrayLike
---@param y ArrayLike
---@param options? fit.options
---@return Fitted, Solution
function fit(sites, y, options) end

---@class interpolate.options
---@field kernel? Kernel|Auto # fit with this kernel's `space.rbf`; `auto()`, which suits maps, lets the data choose it (default: a cubic spline in 1-D, else the thin plate)
---@field degree? integer # of the polynomial (default: as in `space.rbf`)
---@field scale? ArrayLike|Auto # a divisor for each coordinate, or `auto()`; needed where one coordinate ranges over 100 times another (default: none)
---@field rotate? number|Auto # in 2-D, the degrees anticlockwise from the first coordinate's axis to the first scaled one. `auto()` tunes it, and the scales too unless they are given (default: none)
---@field sphere? number|boolean # sites are longitude and latitude in degrees on a sphere of this radius (`true` is 1), and distance is the chord (default: none)
---@field tolerance? number # the largest `s.gap` that is accepted (default: 1e-8)
---@field solver? Solver # such as `solver.direct()` (default: chosen from the problem)

---The smoothest function through the data: the limit of `fit` as lambda falls to 0. At a repeated site it passes
---through the mean. If it cannot pass through the data it raises. As in `fit`, y may have a column for each of several
---outputs.
---```lua
---local g = interpolate({ 0, 1, 2 }, { 0, 1, 0 })
---print(g(1), g(0.5)) --> 1 0.6875
---```
---@param sites ArrayLike
---@param y ArrayLike
---@param options? interpolate.options
---@return Fitted, Solution
function interpolate(sites, y, options) end

---@class auto.options
---@field by? "reml"|"gcv"|"loo"|"cv"|"bic"|"lcurve"|"discrepancy"|"edf" # the rule (default: as above, or the rule that the other options belong to)
---@field folds? integer|ArrayLike # for `"cv"`: how many, or a label for each row that names its fold (default: 10)
---@field one_se? boolean # for `"cv"`: take the largest lambda within one standard error of the least loss (default: false)
---@field sigma? number # for `"discrepancy"`: make RSS = n·sigma² (default: none)
---@field edf? number # make the degrees of freedom this many; it raises if no lambda gives them (default: none)

---A number that the data choose, given a rule's name or a table of options. The default is REML, under any loss that is
---a sum, where the regularizers are quadratic, and otherwise cross-validation. With n rows in use, `"reml"` takes the
---least (n − m)·log(objective) + log det(BᵀWB + S) − log det₊S, where B is the basis, S the whole penalty and m its
---nullity. `"gcv"` takes the least n·RSS / (n − edf)², `"loo"` the least Σ wᵢ (rᵢ / (1 − Hᵢᵢ))² with H the hat matrix,
---and `"cv"` the least held-out loss, over folds that a fixed permutation deals. `"bic"` takes the least RSS / σ² +
---edf·log n, with a robust σ found beforehand. `"lcurve"` takes the greatest curvature of log loss against log
---regularizer.
---```lua
---local x = data.linspace(0, 1, 50)
---local _, s = fit(x, sin(6 * x), { lambda = auto{ edf = 5 } })
---print(s.edf) --> 5.00
---```
---@param rule? "reml"|"gcv"|"loo"|"cv"|"bic"|"lcurve"|auto.options
---@return Auto
function auto(rule) end

---A number still to be chosen. It multiplies terms, and may be multiplied or divided by a number; it may also stand for
---a kernel's width or an rbf's scale or angle. `s[lambda]` is the value chosen.
---```lua
---local v, lambda = variable(4), auto{ edf = 1 }
---print(minimize{ loss.squared(v - { 1, 2, 3, 4 }) + lambda * reg.ridge(v) }[lambda]) --> 3.00
---```
---@class Auto
---@operator mul(Term): Term
---@operator mul(number): Auto
---@operator div(number): Auto
local Auto = {}

---Each of these forces a solver, as the option `solver`. One that cannot do the problem refuses by name.
---@class batten.solver
solver = {}

---A factorization that suits a quadratic problem's structure, then iterative refinement.
---```lua
---print(minimize{ loss.squared(variable() - 1), solver = solver.direct() }.solver) --> direct
---```
---@return Solver
function solver.direct() end

---@class solver.svd.options
---@field rcond? number # directions below this times the largest are left out, with a note (default: 1e-12)

---The truncated singular value decomposition, for a quadratic problem.
---```lua
---local v, A = variable(2), data.matrix{ { 1, 0 }, { 0, 1e-9 } }
---print(minimize{ loss.squared(A * v - 1), solver = solver.svd{ rcond = 1e-6 } }[v]) --> [1, 0]
---```
---@param options? solver.svd.options
---@return Solver
function solver.svd(options) end

---The interior-point method, which takes any problem.
---```lua
---print(minimize{ loss.absolute(variable() - 1), solver = solver.interior_point() }.solver) --> interior_point
---```
---@return Solver
function solver.interior_point() end

---Newton's method with exact line searches, for Huber and squared terms only.
---```lua
---local c = variable()
---print(minimize{ loss.huber(c - { 1, 2, 3, 50 }, 3), solver = solver.newton() }[c]) --> 3
---```
---@return Solver
function solver.newton() end

---Coordinate descent, for the lasso, the elastic net, and least squares with bounds at zero.
---```lua
---local v = variable(2)
---local objective = loss.squared(data.matrix{ { 1, 1 }, { 1, -1 } } * v - { 3, 3 }) + 4 * reg.l1(v)
---print(minimize{ objective, solver = solver.coordinate_descent() }[v]) --> [2, 0]
---```
---@return Solver
function solver.coordinate_descent() end

---Special methods for the total variation of a signal or an image, for trend filters and for monotone signals.
---```lua
---local v = variable(2)
---print(minimize{ loss.squared(v - { 0, 4 }) + 2 * reg.tv(v), solver = solver.total_variation() }[v]) --> [1, 3]
---```
---@return Solver
function solver.total_variation() end

---For variables seen through a convolution or a sparse matrix that is too large to factor, where it is the default: it
---only multiplies by the operators. It takes every loss, regularizer and constraint of an expression, but no function
---of a space, and no weights or correlation that are `auto()`. Its tolerance is 1e-5, and its degrees of freedom and
---standard errors are estimates.
---```lua
---local v = variable(2)
---print(minimize{ loss.squared(v - { 0, 4 }) + 2 * reg.l1(v), solver = solver.first_order() }.solver) --> first_order
---```
---@return Solver
function solver.first_order() end

---For one rbf function at very many sites, under a squared or Huber loss: conjugate gradients on fast sums in up to 3
---dimensions, and a growing subset of centers in more. It is the default above 5,000 sites. Its tolerance is 1e-6, and
---its degrees of freedom and standard errors are estimates.
---```lua
---local X = data.random(1):uniform(300, 2)
---print(select(2, interpolate(X, sin(X:col(1)), { solver = solver.krylov() })).solver) --> krylov
---```
---@return Solver
function solver.krylov() end

---A choice of solver, with its options.
---```lua
---print(solver.direct()) --> solver.direct
---```
---@class Solver
local Solver = {}

---The answer to a problem. `s[v]` is a variable's value, `s[f]` a fitted function and `s[lambda]` the value of an
---`auto()`. `s[expression]` and `s[term]` are values at the optimum; an expression stays aligned with the input even
---where rows were deleted.
---```lua
---local c = variable()
---local s = minimize{ loss.squared(c - { 1, 5 }) }
---print(s[c], s[c - { 1, 5 }], s[reg.l1(c)]) --> 3 [2, -2] 3
---```
---@class Solution
---@field objective number # The objective, computed afresh from the returned answer.
---@field gap number # The duality gap relative to the objective; for a linear solve, the backward error.
---@field status "optimal"|"local"|"inaccurate"|"infeasible" # How the solve ended: `"optimal"`, or `"local"` where parameters enter nonlinearly, since another start may find a lower objective. The other two need `strict = false`.
---@field parameters table<string, number> # The parameters that enter nonlinearly, by name: nonlinear least squares as in curve_fit or nls, under any loss. The methods for errors take a parameter's name, or a function of the parameters such as a peak's curve, and so does `s[...]` such a function. Errors, `s.edf` and `s.sigma` count the parameters.
---@field solver string # The name of the solver that found the answer.
---@field iterations integer # The solver's steps; for a direct solve, those of refinement.
---@field edf number # The effective degrees of freedom: the trace of the hat matrix. With kinks or bounds it is that of the problem on its active set.
---@field sigma number? # The estimate of the noise, √(RSS / (n − edf)). RSS is weighted and n counts the rows in use. It is 0 for an interpolant, and the option `sigma` where that is given. Under `loss.gamma` it is the root of the dispersion, and under the other likelihoods and `loss.hinge` it is nil.
---@field aic number? # Akaike's criterion, where every loss is squared: −2 log likelihood + 2·edf, for normal noise of variance σ² / wᵢ. σ is the option `sigma`; or else σ² is RSS / n, which adds 2 more. Under one loss of a likelihood it is the same with that likelihood, and 2 more for an estimated theta or dispersion.
---@field score number? # The value of the formula that `auto` gives for the rule, at the lambdas that it chose. Under a loss that is not squared, the rules for least squares give their working model's. A rule that meets a goal, or the L-curve, has none.
---@field lambda number? # The value of the only `auto()`, or the lambda of `fit` or `sweep`.
---@field criterion string? # The rule that chose lambda, widths and scales. The default may turn to `"sure"`, to `"decay"` for an ill-posed operator, or to `"risk"` for one that is too large to factor.
---@field correlation number? # The autocorrelation of neighbouring rows' noise, given or chosen, in the first loss with the option `correlation`.
---@field weights Array? # What `weights = auto()` fitted to heteroscedastic noise: for each row, `s.sigma`² over its variance. Their geometric mean is 1, and a deleted row's is missing.
---@field theta number? # The theta of a negative binomial loss that was left to the data.
---@field delta number? # The delta of a Huber loss that was left to the data.
---@field width number? # The width of the first kernel that has one, given or tuned.
---@field scale Array? # The divisors of the coordinates in the first rbf that has them, given or tuned.
---@field rotate number? # The angle of the first rbf that has one, in degrees from 0 up to 180. A tuned one is along the longer scale.
---@field notes string[] # Sentences on rows dropped, sites merged, rank lost and lambda at its limit. Each is also printed to standard error.
---@field [Unknown] Fitted
---@field [Expression|function] Array|any
---@field [Auto|Term] number
local Solution = {}

---@class Solution:stderr.options
---@field noise? boolean # add the noise of a new observation of weight 1 (default: false)

---The standard error of any expression, at old sites or new, in its shape: the posterior standard deviation, jointly
---over all unknowns. Row i has noise of variance σ² / wᵢ, the regularizers are the prior, and lambda counts as known.
---Under any other loss it is that of the least-squares problem that agrees with the fit. It raises under `loss.max`,
---`loss.norm` and regularizers that are not quadratic.
---```lua
---local c = variable()
---local s = minimize{ loss.squared(c - { 5, 5, 5, 9 }) }
---print(s:stderr(c), s:stderr(c, { noise = true })) --> 1 2.23607
---```
---@param e Expression|string|function
---@param options? Solution:stderr.options
---@return Array|any
function Solution:stderr(e, options) end

---The posterior covariance of an expression's elements; an image's go column by column.
---```lua
---local v = variable(2)
---local s = minimize{ loss.squared(v - { 1, 2 }), v:sum():equals(3), sigma = 2 }
---print(s:covariance(v):row(1)) --> [2, -2]
---```
---@param e Expression|string|function
---@return Array|any
function Solution:covariance(e) end

---@class Solution:band.options
---@field noise? boolean # add the noise of a new observation of weight 1: a prediction interval (default: false)
---@field simultaneous? boolean # take the z at which the band holds at all the elements at once (default: false)

---The lower and upper ends of a band: `s[e]` ± z · stderr. z is the normal quantile for the level, which defaults to
---0.95 and may be left out before the options.
---```lua
---local c = variable()
---print(minimize{ loss.squared(c - { 5, 5, 5, 9 }) }:band(c, 0.9, { noise = true })) --> 2.322 9.678
---```
---@param e Expression|string|function
---@param level? number|Solution:band.options
---@param options? Solution:band.options
---@return Array|any, Array|any
function Solution:band(e, level, options) end

---Draws of an expression from the posterior, a column for each draw.
---```lua
---local c = variable()
---print(minimize{ loss.squared(c - { 5, 5, 5, 9 }) }:sample(2 * c, 10000, data.random(1)):mean()) --> 12.0
---```
---@param e Expression|string|function
---@param count integer
---@param rng Random
---@return Array
function Solution:sample(e, count, rng) end

---The whole fitted part of the loss with the most rows, as one fitted function: a sum of functions and numbers, each
---perhaps times a column. Its coordinates are in order of first use, a function's own before the column that multiplies
---it, and an offset last.
---```lua
---local d = data.table{ { "x", { 1, 2, 3, 4 } }, { "z", { 0, 1, 1, 0 } } }
---local f, b = space.polynomial(1), variable()
---local p = minimize{ loss.squared(f(d.x) + b * d.z - { 2, 9, 11, 8 }) }:predictor()
---print(p.names[2], p(10, 1)) --> z 25
---```
---@return Fitted
function Solution:predictor() end

---For each row of the losses, fitted minus observed in a fit without that row's fold, at the same lambdas; and its
---standard error, noise included, or nil where the solution has no errors. `folds` is a count or a label for each row;
---left out, each row is its own. A row that was deleted is missing, and so is one whose fold the fit cannot do without.
---```lua
---local r, se = minimize{ loss.squared(variable() - { 1, 2, 6 }), sigma = 2 }:held_out()
---print(r, se[1]) --> [3, 1.5, -4.5] 2.44949
---```
---@param folds? integer|ArrayLike|string[]
---@return Array, Array?
function Solution:held_out(folds) end

---The list of solutions from `sweep`, in the order of its values. Each has its value as `s.lambda`.
---```lua
---local c = variable()
---local path = sweep{ loss.squared(c - 6) + auto() * reg.l1(c), values = { 2, 20 } }
---print(#path, path[2].lambda, path[2][c]) --> 2 20 0
---```
---@class Path
---@field [integer] Solution
local Path = {}

---A function that was fitted. `g(sites)` gives a vector, or a number for one site given as numbers. It cannot be
---changed, and its fields are copies. `data.write` saves it as `.json`, unless it has your own basis or kernel.
---```lua
---local f = space.polynomial(2)
---local g = minimize{ loss.squared(f{ 0, 1, 2 } - { 0, 1, 4 }) }[f]
---print(g(3), g{ 4, 5 }) --> 9 [16, 25]
---```
---@class Fitted
---@field coefficients Array # The coefficients, constant first. For an rbf they are the kernel's c, and for a grid the values at the nodes. A predictor has those of its functions in turn.
---@field edf number? # This function's share of `s.edf`. The first function counts a constant that several share. A predictor that is a sum has none, nor has a function from a file.
---@field dimension integer # The number of coordinates of a site.
---@field polynomial Array? # An rbf's polynomial: the coefficients of 1, x, y, x², xy, ... in your coordinates.
---@field centers Array? # An rbf's centers, a row for each.
---@field kernel Kernel? # An rbf's kernel, with the width that was used.
---@field scale Array? # An rbf's divisors of the coordinates, if it has any.
---@field rotate number? # The degrees by which an rbf's scaled axes are turned, if they are.
---@field sphere number? # The radius of the sphere on which an rbf's sites lie, if they do.
---@field knots Array? # A spline's knots.
---@field levels (Array|string[])? # The labels of a function of `space.levels`, in sorted order. For any other function, those of its first coordinate that has labels.
---@field names string[]? # The names of the coordinates, if each was a column of a table. The function then finds them by name in any table that has one of them, and raises for one that is absent. Other sites go by position.
---@overload fun(...: Sites): Array|any
local Fitted = {}

---`g:derivative(sites, k)` is the k-th derivative in one dimension; k defaults to 1. In more, a list gives a partial
---derivative's order in each coordinate: `g:derivative(sites, { 1, 0 })` or `g:derivative(x, y, { 1, 0 })`.
---```lua
---local f = space.polynomial(2)
---local g = minimize{ loss.squared(f{ 0, 1, 2 } - { 0, 1, 4 }) }[f]
---print(g:derivative(3), g:derivative(3, 2)) --> 6 2
---```
---@param ... Sites|integer
---@return Array|any
function Fitted:derivative(...) end

---The gradient at sites, a row for each.
---```lua
---local g = interpolate({ { 0, 0 }, { 1, 0 }, { 0, 1 }, { 1, 1 } }, { 1, 3, 4, 6 })
---print(g:gradient(0.5, 0.5):row(1)) --> [2, 3]
---```
---@param ... Sites
---@return Array
function Fitted:gradient(...) end

---The integral from a to b, or over the box between two corners given as lists. With an element (in 1-D) or a row for
---each of many intervals or boxes, it is a vector; one end may serve them all.
---```lua
---local f = space.polynomial(2)
---local g = minimize{ loss.squared(f{ 0, 1, 2 } - { 0, 1, 4 }) }[f]
---print(g:integral(0, 3)) --> 9
---```
---@param a number|ArrayLike
---@param b number|ArrayLike
---@return number|Array|any
function Fitted:integral(a, b) end

---The sites, rising, at which a function of one coordinate takes a value, by default 0, within the range of its data. A
---site where it only touches the value counts once, and a stretch along which it keeps the value gives its middle.
---```lua
---local f = space.polynomial(2)
---local g = minimize{ loss.squared(f{ -3, 0, 3 } - { 9, 0, 9 }) }[f]
---print(g:roots(4)) --> [-2, 2]
---```
---@param level? number
---@return Array
function Fitted:roots(level) end

---The site of the least value in the box of the data, and that value. The site is a number in one dimension, and else a
---vector. In more than three dimensions the search starts from the data's sites and from random ones, and may miss a
---narrow dip far from both.
---```lua
---local f = space.polynomial(2)
---local g = minimize{ loss.squared(f{ 0, 1, 3 } - { 5, 2, 2 }) }[f]
---print(g:minimum()) --> 2 1
---```
---@return number|Array, number
function Fitted:minimum() end

---The same for the greatest value.
---```lua
---print(interpolate({ 0, 1, 2 }, { 1, 3, 4 }):maximum()) --> 2 4
---```
---@return number|Array, number
function Fitted:maximum() end

---@class Fitted:stderr.options
---@field noise? boolean # add the noise of a new observation of weight 1 (default: false)

---The standard error at sites, as `s:stderr` gives it. For an rbf it is the full kriging error. Options follow the
---sites.
---```lua
---local f = space.polynomial(0)
---local g = minimize{ loss.squared(f{ 1, 2, 3, 4 } - { 5, 5, 5, 9 }) }[f]
---print(g:stderr(2)) --> 1
---```
---@overload fun(self: Fitted, ...: number): number
---@param ... Sites|Fitted:stderr.options
---@return Array
function Fitted:stderr(...) end

---@class Fitted:band.options
---@field noise? boolean # add the noise of a new observation of weight 1: a prediction interval (default: false)
---@field simultaneous? boolean # take the z at which the band holds at all the sites at once (default: false)

---The lower and upper ends of a band: g ± z · stderr. z is the normal quantile for the level, which defaults to 0.95
---and may be left out before the options.
---```lua
---local f = space.polynomial(0)
---local g = minimize{ loss.squared(f{ 1, 2, 3, 4 } - { 5, 5, 5, 9 }) }[f]
---print(g:band(2)) --> 4.04004 7.95996
---```
---@overload fun(self: Fitted, ...: Sites|table): Array, Array
---@param sites Sites
---@param level? number|Fitted:band.options
---@param options? Fitted:band.options
---@return Array, Array
function Fitted:band(sites, level, options) end

---Draws from the posterior at sites, a column for each draw.
---```lua
---local f = space.polynomial(0)
---local g = minimize{ loss.squared(f{ 1, 2, 3, 4 } - { 5, 5, 5, 9 }) }[f]
---print(g:sample({ 2 }, 10000, data.random(1)):mean()) --> 6.0
---```
---@overload fun(self: Fitted, ...: Sites|Random): Array
---@param sites Sites
---@param count integer
---@param rng Random
---@return Array
function Fitted:sample(sites, count, rng) end

---What `fit` and `interpolate` give for values in several columns. `gs(sites)` has a column for each output, and is a
---vector for one site given as numbers. It has the fields `kernel`, `scale`, `rotate`, `sphere`, `dimension` and
---`names` of a fitted function, and `data.write` saves it as `.json`.
---```lua
---print(interpolate({ 0, 1 }, { { 0, 10 }, { 1, 30 } })(0.5)) --> [0.5, 20]
---```
---@class Outputs
---@field outputs (string|integer)[] # The outputs' names if they came from a table, and else their numbers.
---@overload fun(...: Sites): Array|any
---@field [string] any
local Outputs = {}

---One output as a fitted function of its own, by its number or name.
---```lua
---print(interpolate({ 0, 1 }, { { 0, 10 }, { 1, 30 } }):output(2)(0.5)) --> 20
---```
---@param which integer|string
---@return Fitted
function Outputs:output(which) end

---@class Outputs:stderr.options
---@field noise? boolean # add the noise of a new observation of weight 1 (default: false)

---Standard errors, a column for each output.
---```lua
---print(fit({ 0, 1 }, { { 0, 10 }, { 1, 30 } }, { lambda = 1, sigma = 2 }):stderr(0)) --> [2, 2]
---```
---@param sites Sites
---@param options? Outputs:stderr.options
---@return Array
function Outputs:stderr(sites, options) end

---@class Outputs:band.options
---@field noise? boolean # add the noise of a new observation of weight 1 (default: false)
---@field simultaneous? boolean # hold at all the sites at once, for each output (default: false)

---The low and the high ends of each output's band, a column each.
---```lua
---print((fit({ 0, 1 }, { { 0, 10 }, { 1, 30 } }, { lambda = 1, sigma = 1 }):band(0))) --> [-1.96, 8.04]
---```
---@param sites Sites
---@param level? number|Outputs:band.options
---@param options? Outputs:band.options
---@return Array, Array
function Outputs:band(sites, level, options) end

---A list with each output's gradient, which has a row for each site.
---```lua
---print(interpolate({ 0, 1 }, { { 0, 10 }, { 1, 30 } }):gradient(0.5)[2]:get(1, 1)) --> 20
---```
---@param sites Sites
---@return Array[]
function Outputs:gradient(sites) end

---A derivative, a column for each output.
---```lua
---print(interpolate({ 0, 1 }, { { 0, 10 }, { 1, 30 } }):derivative(0.5)) --> [1, 20]
---```
---@param sites Sites
---@param orders? integer|integer[]
---@return Array
function Outputs:derivative(sites, orders) end

---The integral over an interval or a box, or over many, with an element or a column for each output.
---```lua
---print(interpolate({ 0, 1 }, { { 0, 10 }, { 1, 30 } }):integral(0, 1)) --> [0.5, 20]
---```
---@param a number|ArrayLike
---@param b number|ArrayLike
---@return Array
function Outputs:integral(a, b) end

---A list with each output's draws, which are independent of the others'.
---```lua
---print(#fit({ 0, 1 }, { { 0, 10 }, { 1, 30 } }, { lambda = 1, sigma = 2 }):sample({ 0 }, 5, data.random(1))) --> 2
---```
---@param sites Sites
---@param count integer
---@param rng Random
---@return Array[]
function Outputs:sample(sites, count, rng) end

---The second result of such a fit. `ss.sigma` and `ss.edf` have an element for each output. All share `ss.lambda`,
---`ss.criterion`, `ss.width`, `ss.scale`, `ss.rotate`, `ss.solver`, `ss.status` and `ss.notes`.
---```lua
---local _, s = fit({ 0, 0, 1, 1 }, { { 0, 0 }, { 2, 20 }, { 0, 0 }, { 2, 20 } }, { lambda = 1 })
---print(s.sigma) --> [1.41421, 14.1421]
---```
---@class Several
---@field [string] any
local Several = {}

---The whole solution of one output, fitted again under the shared kernel and lambda.
---```lua
---local _, s = fit({ 0, 0, 1, 1 }, { { 0, 0 }, { 2, 20 }, { 0, 0 }, { 2, 20 } }, { lambda = 1 })
---print(s:output(2).objective) --> 400
---```
---@param which integer|string
---@return Solution
function Several:output(which) end

---The held-out residuals and their standard errors, a column for each output. Each output is fitted again.
---```lua
---local _, s = fit({ 0, 0, 1, 1 }, { { 0, 0 }, { 2, 20 }, { 0, 0 }, { 2, 20 } }, { lambda = 1 })
---print(s:held_out():row(1)) --> [2, 20]
---```
---@param folds? integer|ArrayLike|string[]
---@return Array, Array
function Several:held_out(folds) end

---@class plot.options
---@field title? string # above the figure (default: none)
---@field xlabel? string # of the x axis; `""` gives none (default: the column's name)
---@field ylabel? string # of the y axis (default: the column's name)
---@field xlog? boolean # a logarithmic x axis; values that are not positive are left out, with a note (default: false, except for lambda and a trade-off curve)
---@field ylog? boolean # the same for y (default: false, except for a trade-off curve)
---@field xrange? number[] # `{ low, high }`; a fitted function is drawn over all of it, and y then fits what is within it (default: to hold the layers)
---@field yrange? number[] # `{ low, high }` (default: to hold the layers)
---@field xdates? boolean # show seconds since 1970 as dates, in UTC (default: whether x holds dates)
---@field ydates? boolean # the same for y (default: whether y holds dates)
---@field file? string # a path that ends in `.svg`, `.png` or `.pdf`; it is replaced in one step, or not at all (default: the terminal)
---@field width? integer # in pixels, from 150 to 5,000 (default: 640 for one panel)
---@field height? integer # in pixels, from 150 to 5,000 (default: 420 for one panel)
---@field columns? integer # panels in each row (default: one row of up to 3 panels, else a square)
---@field [integer] Layer|Fitted|Solution|Path

---Draws `plot{ layer, ..., option = value }`, with the layers over each other. A fitted function is a curve or a
---contour map. A solution shows its data, fit and band, with a panel for each additive term. A path is the trade-off
---curve of loss against regularizer.
---```lua
---local x = data.linspace(0, 1, 50)
---local g, s = fit(x, sin(6 * x) + 0.1 * data.random(1):normal(50))
---plot{ s, plot.points({ 0.25 }, { g(0.25) }, { label = "crest" }), title = "A wave" }
---```
---@class batten.plot
---@overload fun(options: plot.options)
plot = {}

---@class plot.panels.options
---@field title? string # above the figure (default: none)
---@field file? string # a path that ends in `.svg`, `.png` or `.pdf`; it is replaced in one step, or not at all (default: the terminal)
---@field width? integer # in pixels, from 150 to 5,000 (default: to suit the panels)
---@field height? integer # in pixels, from 150 to 5,000 (default: to suit the panels)
---@field columns? integer # panels in each row (default: one row of up to 3 panels, else a square)
---@field [integer] table|Layer

---Draws up to 64 panels as one figure. Each entry is a layer, or a table as for `plot` without the options below.
---```lua
---local x = data.linspace(0, 6, 50)
---plot.panels{ { plot.line(x, sin(x)), title = "sin" }, { plot.line(x, cos(x)), title = "cos" }, columns = 1 }
---```
---@param options plot.panels.options
function plot.panels(options) end

---@class plot.points.options
---@field label? string # its name in the legend (default: none)
---@field error? number|ArrayLike # bars from y − error to y + error (default: none)
---@field color? string|ArrayLike|string[] # a column of numbers, for a color scale that `label` names, or of up to 18 labels, for a legend; or `"blue"`, `"red"`, `"green"`, `"purple"`, `"orange"`, `"cyan"`, `"brown"`, `"black"`, `"grey"` or `"#rrggbb"` (default: the next in turn)

---A point for each row. Given one array, it is y against 1, 2, ... Text in x makes categories, and a matrix or table as
---y gives a series for each column, up to 200.
---```lua
---plot{ plot.points({ 1, 2, 3 }, { 2, 4, 3 }, { label = "measured", color = "red", error = 0.5 }) }
---plot{ plot.points({ 1, 2, 3 }, { 2, 4, 3 }, { color = { "north", "south", "north" } }) }
---```
---@param x ArrayLike|string[]
---@param y? ArrayLike
---@param options? plot.points.options
---@return Layer
function plot.points(x, y, options) end

---@class plot.line.options
---@field label? string # its name in the legend (default: none)
---@field color? string # a name, as for `plot.points` (default: the next in turn)

---A line through the rows in their order. It takes x and y as `plot.points` does. A missing or infinite value breaks
---it.
---```lua
---local x = data.linspace(0, 6, 50)
---plot{ plot.line(x, sin(x)) }
---```
---@param x ArrayLike|string[]
---@param y? ArrayLike
---@param options? plot.line.options
---@return Layer
function plot.line(x, y, options) end

---@class plot.band.options
---@field label? string # its name in the legend (default: none)
---@field color? string # a name, as for `plot.points` (default: that of the next layer)

---The shaded area between two edges.
---```lua
---plot{ plot.band({ 1, 2, 3 }, { 0, 1, 1 }, { 2, 2, 3 }) }
---```
---@param x ArrayLike
---@param low ArrayLike
---@param high ArrayLike
---@param options? plot.band.options
---@return Layer
function plot.band(x, low, high, options) end

---@class plot.histogram.options
---@field bins? integer # how many, up to 2,000 (default: a round width, by Freedman and Diaconis's rule or Sturges's)
---@field label? string # its name in the legend (default: none)
---@field color? string # a name, as for `plot.points` (default: the next in turn)

---The counts of values in bins of equal width. The histograms of one panel share their bins, unless they ask for
---different numbers of them. With both `bins` and the plot's `xrange`, the bins divide that range, so panels can share
---too.
---```lua
---plot{ plot.histogram(data.random(1):normal(1000), { bins = 20 }) }
---```
---@param values ArrayLike
---@param options? plot.histogram.options
---@return Layer
function plot.histogram(values, options) end

---@class plot.image.options
---@field label? string # the name of its values (default: none)

---A matrix in shades of grey, with row 1 at the top. A missing pixel is pink.
---```lua
---plot{ plot.image(data.eye(8)) }
---```
---@param A ArrayLike
---@param options? plot.image.options
---@return Layer
function plot.image(A, options) end

---@class plot.curve.options
---@field stderr? boolean # the curve or map of `g:stderr`, in place of the values (default: false)
---@field derivative? integer # its order, in one dimension (default: 0)
---@field band? boolean|number # a confidence band, at this level or at 0.95; not for a derivative or a map (default: false)
---@field label? string # its name in the legend (default: none)
---@field color? string # a name, as for `plot.points` (default: the next in turn)

---A fitted function, its derivative or its standard error.
---```lua
---local x = data.linspace(0, 1, 50)
---local g = fit(x, sin(6 * x) + 0.1 * data.random(1):normal(50))
---plot{ plot.curve(g, { band = true }), plot.curve(g, { derivative = 1 }) }
---```
---@param g Fitted
---@param options? plot.curve.options
---@return Layer
function plot.curve(g, options) end

---@class plot.residuals.options
---@field label? string # its name in the legend (default: none)
---@field color? string # a name, as for `plot.points` (default: the next in turn)

---The data less the fit, for the first loss. They are drawn along the data's one coordinate, as an image, or else
---against the fit. Alone and without options for the axes, 20 or more get a second panel: their autocorrelation by lag,
---along that coordinate or the rows, with the 95% limits of independent noise and the loss's own `correlation`.
---```lua
---local x = data.linspace(0, 1, 50)
---local _, s = fit(x, sin(6 * x) + 0.1 * data.random(1):normal(50))
---plot{ plot.residuals(s) }
---```
---@param s Solution
---@param options? plot.residuals.options
---@return Layer
function plot.residuals(s, options) end

---The rule that chose lambda, against lambda, with the choice marked. There is a panel for each `auto()`.
---```lua
---local x = data.linspace(0, 1, 50)
---local _, s = fit(x, sin(6 * x) + 0.1 * data.random(1):normal(50))
---plot{ plot.criterion(s) }
---```
---@param s Solution
---@return Layer
function plot.criterion(s) end

---@class plot.variogram.options
---@field directions? integer|ArrayLike # in 2-D, angles in degrees anticlockwise from the first axis, or how many evenly spread ones (default: all together)
---@field cutoff? number # the longest distance (default: a third of the diagonal of the sites' box)
---@field bins? integer # of equal width (default: 15)

---The empirical semivariogram of the data of a solution's first rbf, less the drift, with the model's. The drift is the
---other terms and the least-squares polynomial. Under a kernel with a width the model rises from the nugget,
---`s.sigma^2`, by the partial sill, `s.sigma^2 / s.lambda`; the range is set by `s.width`. Directions show anisotropy.
---```lua
---local X = data.random(1):uniform(100, 2)
---local _, s = fit(X, sin(9 * X:col(1)) + X:col(2), { kernel = kernel.matern(3 / 2), lambda = 0.01 })
---plot{ plot.variogram(s, { directions = { 0, 90 } }) }
---```
---@param s Solution
---@param options? plot.variogram.options
---@return Layer
function plot.variogram(s, options) end

---@class plot.coefficients.options
---@field of? Unknown|Expression # whose coefficients (default: the first unknown that is more than a number)
---@field chosen? Solution|number # a lambda to mark on a path (default: none)

---The coefficients along a path against lambda, or those of one solution as stems. They are in your units and without
---the intercept. A path names the 8 that grow first, and draws at most 200.
---```lua
---local v = variable(3)
---plot{ plot.coefficients(sweep{ loss.squared(v - { 3, -2, 1 }) + auto() * reg.l1(v) }) }
---```
---@param source Path|Solution
---@param options? plot.coefficients.options
---@return Layer
function plot.coefficients(source, options) end

---A part of a figure. Nothing is drawn until it is listed in `plot` or `plot.panels`.
---```lua
---local zero = plot.line({ 0, 1 }, { 0, 0 })
---plot{ zero, plot.points({ 0.5 }, { 1 }) }
---```
---@class Layer
local Layer = {}

---@class study.options
---@field run fun(case: table, rng: Random): table # returns numbers, vectors, text or booleans by name; `case.trial` is the trial (required)
---@field cases? table # for each name, a list of numbers, text or booleans, or a vector (default: one case)
---@field trials? integer # how often each case is run (default: 1)
---@field seed? integer # `rng` is `data.random(seed, trial)` (default: 1)
---@field report? fun(results: DataTable, summary: DataTable) # what it prints and plots goes into the report. The summary has each case's means, and their standard errors as `NAME_se` (default: prints the summary)
---@field title? string # of the report (default: the file's name)
---@field description? string # a paragraph under the title, such as where the data came from (default: none)
---@field tolerance? number|table # relative, for `batten verify`; `{ 1e-6, seconds = math.huge }` sets it by result (default: 1e-6)
---@field threads? integer # for each run. Last digits depend on it, so it belongs to the study (default: 1)

---Declares a study: `run` is called for every combination of the cases' values, once for each trial. `batten study FILE
---[--out DIR] [--jobs N]` writes results.csv, report.html and lock.json, and resumes if it was interrupted. Anywhere
---else the study runs on the spot, prints its report and saves nothing. Each run starts from the state that the script
---left, and its `rng` depends only on the seed and the trial.
---```lua
---study {
---  trials = 3,
---  cases = { n = { 10, 1000 } },
---  run = function(case, rng) return { mean = rng:normal(case.n):mean() } end,
---  report = function(results, summary)
---    print(#results, #summary) --> 6 2
---  end,
---}
---```
---@param declaration table
function study(declaration) end
